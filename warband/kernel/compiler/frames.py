"""Follows every path through a code object, with a stack of the names of variables, and builds the flow graph."""

import dis
from dataclasses import dataclass, field, replace
from heapq import heappop, heappush
from itertools import count
from types import CodeType
from typing import Any

from warband.kernel.compiler.flow import Block, Edge, Statement
from warband.kernel.compiler.plans import Refusal
from warband.kernel.helpers import Helper

NULL = ""  # a place on the stack that holds no value
IGNORED = {"NOP", "RESUME", "PRECALL", "EXTENDED_ARG", "MAKE_CELL", "COPY_FREE_VARS", "NOT_TAKEN"}
_CANNOT_FAIL = {"constant", "copy", "delete", "pick", "tuple", "slice", "caught", "no_exception"}


@dataclass(eq=False)
class InnerFunction:
    """A lambda, an inner `def` or a comprehension. Its body is translated in the place of each call."""

    code: CodeType
    outer: "Frame"
    defaults: str = NULL  # the variable that holds their tuple
    keyword_defaults: dict[str, str] = field(default_factory=dict)


@dataclass(eq=False)
class Keywords:
    """The dict that Python builds for a call with many keywords."""

    variables: dict[str, str]


class Output:
    """What the frames of a function and of its inner functions share."""

    def __init__(self, helper: Helper) -> None:
        self.helper, self.block, self.line = helper, Block(), helper.function.__code__.co_firstlineno
        self.numbers = count()
        self.known: dict[str, Any] = {}  # by variable: the constants that the bytecode's own conventions need
        self.displays: dict[str, tuple[Block, Statement]] = {}  # lists that may yet get items, or become tuples
        self.running: list[CodeType] = []

    def add(self, operation: str, target: str | None, inputs: list[str], detail: Any = None) -> None:
        self.block.statements.append(Statement(operation, target, inputs, detail, self.line))

    def temporary(self) -> str:
        return f"${next(self.numbers)}"


class Frame:
    """One code object: the function itself, or an inner one where it is called."""

    def __init__(self, output: Output, code: CodeType, outer: "Frame | None", handler: Edge | None) -> None:
        self.output, self.code, self.outer, self.outer_handler = output, code, outer, handler
        self.suffix = f"#{next(output.numbers)}" if outer else ""
        bytecode: Any = dis.Bytecode(code)
        self.instructions: list[dis.Instruction] = list(bytecode)
        self.regions = bytecode.exception_entries
        self.index_at = {each.offset: index for index, each in enumerate(self.instructions)}
        self.joins = {each.argval for each in self.instructions if each.opcode in dis.hasjrel}
        self.joins |= {each.target for each in self.regions}
        self.stack: list[str] = []
        self.entered: dict[Any, tuple[Block, list[str]]] = {}  # by offset or region: the block, and its stack
        self.pending: list[int] = []
        self.index, self.is_open = 0, True
        self.keyword_names: tuple[str, ...] = ()
        self.result, self.after = output.temporary(), Block()

    def run(self) -> None:
        self.output.running.append(self.code)
        self._run_block()
        while self.pending:
            offset = heappop(self.pending)  # in order, so that all that is on the stack where paths meet is known
            self.output.block, stack = self.entered[offset]
            self.stack, self.index, self.is_open = list(stack), self.index_at[offset], True
            self._run_block()
        self.output.running.pop()

    def _run_block(self) -> None:
        while self.is_open:
            instruction = self.instructions[self.index]
            self.output.line = (instruction.positions and instruction.positions.lineno) or self.output.line
            try:
                self._run_instruction(instruction)
            except Refusal as refusal:  # it counts only if the block turns out to be reachable
                self.output.add("refuse", None, [], refusal.reason)
                self.is_open = False
            self.index += 1
            if self.is_open and (offset := self.instructions[self.index].offset) in self.joins:
                self._end(self._edge(offset))

    def _run_instruction(self, instruction: dis.Instruction) -> None:
        raise NotImplementedError

    def _variable(self, name: str) -> str | None:
        """None for a variable of a function that is not being compiled."""
        if name not in self.code.co_freevars:
            return name + self.suffix
        return self.outer._variable(name) if self.outer else None

    def _pop(self, count: int) -> list[str]:
        first = len(self.stack) - count
        taken, self.stack = self.stack[first:], self.stack[:first]
        return taken

    def _add(self, operation: str, target: str | None, inputs: list[str], detail: Any = None) -> None:
        self.output.add(operation, target, inputs, detail)
        if operation not in _CANNOT_FAIL and (handler := self._handler()):
            block, self.output.block = self.output.block, Block()
            block.handler, block.edges = handler, [Edge(self.output.block)]

    def _value(self, operation: str, inputs: list[str], detail: Any = None) -> str:
        target = self.output.temporary()
        self._add(operation, target, inputs, detail)
        return target

    def _push(self, operation: str, inputs: list[str], detail: Any = None) -> None:
        target = self._value(operation, inputs, detail)
        self.stack.append(target)

    def _constant(self, value: Any, name: str = "") -> str:
        target = self._value("constant", [], (value, name))
        self.output.known[target] = value
        return target

    def _edge(self, offset: int) -> Edge:
        if offset not in self.entered:
            self.entered[offset] = (Block(), list(self.stack))
            heappush(self.pending, offset)
        return self._edge_to(*self.entered[offset])

    def _edge_to(self, block: Block, names: list[str]) -> Edge:
        moves = {name: source for name, source in zip(names, self.stack, strict=False) if name != source}
        for name in moves:
            self.output.known.pop(name, None)
            self.output.displays.pop(name, None)
        return Edge(block, moves)

    def _handler(self) -> Edge | None:
        offset = self.instructions[self.index].offset
        region = next((each for each in self.regions if each.start <= offset < each.end), None)
        if region is None:  # a copy, as inference keeps a state for each edge
            return self.outer_handler and replace(self.outer_handler)
        key = ("handler", region.target)
        if key not in self.entered:
            stack, exception = self.stack, self.output.temporary()
            self.stack = [*stack[: region.depth], *[NULL] * region.lasti, exception]
            caught = Statement("caught", exception, [], None, self.output.line)
            self.entered[key] = (Block([caught], [self._edge(region.target)]), stack[: region.depth])
            self.stack = stack
        return self._edge_to(*self.entered[key])

    def _end(self, *edges: Edge) -> None:
        self.output.block.edges, self.is_open = list(edges), False

    def _end_failing(self, operation: str, target: str | None, inputs: list[str], *edges: Edge) -> None:
        self.output.add(operation, target, inputs)
        self.output.block.handler = self._handler()
        self._end(*edges)

    def _following(self) -> dis.Instruction:
        return next(each for each in self.instructions[self.index + 1 :] if each.opname not in IGNORED)
