"""Abstract interpretation of a code object: follows each path with a stack of variable names, building the graph."""

import dis
from dataclasses import dataclass, field, replace
from heapq import heappop, heappush
from itertools import count
from types import CodeType
from typing import Any

from warband.kernel.compiler.control_flow import BasicBlock, Edge, Statement
from warband.kernel.compiler.opcode_tables import STAR_MESSAGE
from warband.kernel.compiler.plans import Refusal
from warband.kernel.helpers import Helper

NULL = ""  # a place on the stack that holds no value
IGNORED_OPCODES = {"NOP", "RESUME", "PRECALL", "EXTENDED_ARG", "MAKE_CELL", "COPY_FREE_VARS", "NOT_TAKEN"}
_CANNOT_FAIL = {"constant", "copy", "delete", "pick", "tuple", "slice", "caught", "no_exception"}


@dataclass(eq=False)
class InnerFunction:
    """A lambda, an inner `def` or a comprehension. Its body is translated in the place of each call."""

    code: CodeType
    outer: "BytecodeFrame"
    defaults: str = NULL  # the variable that holds their tuple
    keyword_defaults: dict[str, str] = field(default_factory=dict)


@dataclass(eq=False)
class KeywordDict:
    """The dict that Python builds for a call with many keywords."""

    variables: dict[str, str]


class GraphBuilder:
    """What the frames of a function and of its inner functions share."""

    def __init__(self, helper: Helper) -> None:
        self.helper = helper
        self.block = BasicBlock()
        self.line = helper.function.__code__.co_firstlineno
        self.numbers = count()
        self.constants: dict[str, Any] = {}  # by variable: the constants that the bytecode's own conventions need
        self.displays: dict[str, tuple[BasicBlock, Statement]] = {}  # lists that may yet get items, or become tuples
        self.inline_stack: list[CodeType] = []

    def add(self, operation: str, target: str | None, inputs: list[str], detail: object = None) -> None:
        self.block.statements.append(Statement(operation, target, inputs, detail, self.line))

    def temporary(self) -> str:
        return f"${next(self.numbers)}"


class BytecodeFrame:
    """One code object: the function itself, or an inner one where it is called."""

    def __init__(
        self, graph: GraphBuilder, code: CodeType, outer: "BytecodeFrame | None", handler: Edge | None
    ) -> None:
        self.graph = graph
        self.code = code
        self.outer = outer
        self.outer_handler = handler
        self.suffix = f"#{next(graph.numbers)}" if outer else ""
        bytecode: Any = dis.Bytecode(code)  # its stub lacks `exception_entries`
        self.instructions: list[dis.Instruction] = list(bytecode)
        self.exception_regions = bytecode.exception_entries
        self.index_at = {each.offset: index for index, each in enumerate(self.instructions)}
        self.jump_targets = {each.argval for each in self.instructions if each.opcode in dis.hasjrel}
        self.jump_targets |= {each.target for each in self.exception_regions}
        self.stack: list[str] = []
        # By offset or handler: the block, and its stack.
        self.entered: dict[int | tuple[str, int], tuple[BasicBlock, list[str]]] = {}
        self.pending: list[int] = []
        self.index = 0
        self.is_open = True
        self.keyword_names: tuple[str, ...] = ()
        self.result = graph.temporary()
        self.exit_block = BasicBlock()

    def run(self) -> None:
        self.graph.inline_stack.append(self.code)
        self._run_block()
        while self.pending:
            offset = heappop(self.pending)  # in order, so that all that is on the stack where paths meet is known
            self.graph.block, stack = self.entered[offset]
            self.stack = list(stack)
            self.index = self.index_at[offset]
            self.is_open = True
            self._run_block()
        self.graph.inline_stack.pop()

    def _run_block(self) -> None:
        while self.is_open:
            instruction = self.instructions[self.index]
            self.graph.line = (instruction.positions and instruction.positions.lineno) or self.graph.line
            try:
                self._run_instruction(instruction)
            except Refusal as refusal:  # it counts only if the block turns out to be reachable
                self.graph.add("refuse", None, [], refusal.reason)
                self.is_open = False
            self.index += 1
            if self.is_open and (offset := self.instructions[self.index].offset) in self.jump_targets:
                self._end_block(self._edge(offset))

    def _run_instruction(self, instruction: dis.Instruction) -> None:
        raise NotImplementedError

    def _variable(self, name: str) -> str | None:
        """None for a variable of a function that is not being compiled."""
        if name not in self.code.co_freevars:
            return name + self.suffix
        return self.outer._variable(name) if self.outer else None

    def _pop(self, count: int) -> list[str]:
        first = len(self.stack) - count
        taken = self.stack[first:]
        self.stack = self.stack[:first]
        return taken

    def _add(self, operation: str, target: str | None, inputs: list[str], detail: object = None) -> None:
        self.graph.add(operation, target, inputs, detail)
        if operation not in _CANNOT_FAIL and (handler := self._handler()):
            block = self.graph.block
            self.graph.block = BasicBlock()
            block.handler = handler
            block.edges = [Edge(self.graph.block)]

    def _value(self, operation: str, inputs: list[str], detail: object = None) -> str:
        target = self.graph.temporary()
        self._add(operation, target, inputs, detail)
        return target

    def _push(self, operation: str, inputs: list[str], detail: object = None) -> None:
        target = self._value(operation, inputs, detail)
        self.stack.append(target)

    def _constant(self, value: object, name: str = "") -> str:
        target = self._value("constant", [], (value, name))
        self.graph.constants[target] = value
        return target

    def _undo_display(self) -> list[str]:
        """Takes the list or tuple on top of the stack out of the graph, and gives its items."""
        if self.stack[-1] not in self.graph.displays:
            raise Refusal(STAR_MESSAGE)
        block, statement = self.graph.displays.pop(self.stack.pop())
        block.statements.remove(statement)
        block.handler = block.handler if statement.operation == "tuple" else None
        return statement.inputs

    def _edge(self, offset: int) -> Edge:
        if offset not in self.entered:
            self.entered[offset] = (BasicBlock(), list(self.stack))
            heappush(self.pending, offset)
        return self._edge_to(*self.entered[offset])

    def _edge_to(self, block: BasicBlock, names: list[str]) -> Edge:
        moves = {name: source for name, source in zip(names, self.stack, strict=False) if name != source}
        for name in moves:
            self.graph.constants.pop(name, None)
            self.graph.displays.pop(name, None)
        return Edge(block, moves)

    def _handler(self) -> Edge | None:
        offset = self.instructions[self.index].offset
        region = next((each for each in self.exception_regions if each.start <= offset < each.end), None)
        if region is None:  # a copy, as inference keeps a state for each edge
            return self.outer_handler and replace(self.outer_handler)
        key = ("handler", region.target)
        if key not in self.entered:
            stack = self.stack
            exception = self.graph.temporary()
            self.stack = [*stack[: region.depth], *[NULL] * region.lasti, exception]
            caught = Statement("caught", exception, [], None, self.graph.line)
            self.entered[key] = (BasicBlock([caught], [self._edge(region.target)]), stack[: region.depth])
            self.stack = stack
        return self._edge_to(*self.entered[key])

    def _end_block(self, *edges: Edge) -> None:
        self.graph.block.edges = list(edges)
        self.is_open = False

    def _end_block_with_handler(self, operation: str, target: str | None, inputs: list[str], *edges: Edge) -> None:
        self.graph.add(operation, target, inputs)
        self.graph.block.handler = self._handler()
        self._end_block(*edges)

    def _next_instruction(self) -> dis.Instruction:
        return next(each for each in self.instructions[self.index + 1 :] if each.opname not in IGNORED_OPCODES)
