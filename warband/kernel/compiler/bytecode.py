"""Translates the bytecode of Python 3.11 to 3.14 to a control-flow graph. An instruction not listed is refused."""

import builtins
import dis
import inspect
import operator
import sys
from collections.abc import Callable
from types import CodeType
from typing import Any

from warband.kernel.compiler.bytecode_calls import CallTranslator
from warband.kernel.compiler.bytecode_frames import (
    IGNORED_OPCODES,
    NULL,
    GraphBuilder,
    InnerFunction,
    KeywordDict,
)
from warband.kernel.compiler.control_flow import CURRENT_EXCEPTION, BasicBlock, ControlFlowGraph, Edge
from warband.kernel.compiler.opcode_tables import (
    DICT_MESSAGE,
    OPERATORS,
    REFUSED_OPCODES,
    STAR_MESSAGE,
    UNARY_OPCODES,
    Operator,
)
from warband.kernel.compiler.plans import UNDEFINED, Refusal
from warband.kernel.helpers import Helper


def translate(helper: Helper) -> ControlFlowGraph:
    code = helper.function.__code__
    if code.co_flags & inspect.CO_VARKEYWORDS:
        raise Refusal(STAR_MESSAGE)
    graph = GraphBuilder(helper)
    entry = graph.block
    graph.add("no_exception", CURRENT_EXCEPTION, [])
    for index, name in enumerate(helper.signature.parameters):
        graph.add("parameter", name, [], index)
    _Translator(graph, code, None, None).run()
    return ControlFlowGraph(entry)


class _Translator(CallTranslator):
    """Translates each instruction into statements."""

    def _run_instruction(self, instruction: dis.Instruction) -> None:
        name = instruction.opname.replace("_BORROW", "")
        if name in UNARY_OPCODES:
            self._unary(UNARY_OPCODES[name])
        elif "JUMP" in name:
            self._jump(name, instruction.argval)
        elif name in _OPCODE_HANDLERS:
            _OPCODE_HANDLERS[name](self, instruction)
        elif name not in IGNORED_OPCODES:
            reasons = (reason for starts, reason in REFUSED_OPCODES.items() if name.startswith(starts))
            raise Refusal(next(reasons, "Compiled code has no such statement. See docs/kernels.md for what it has."))

    # Variables.

    def _load(self, *names: str) -> None:
        for name in names:
            if variable := self._variable(name):
                self._push("load", [variable])
                if variable in self.graph.constants:
                    self.graph.constants[self.stack[-1]] = self.graph.constants[variable]
                continue
            function = self.graph.helper.function
            cell = (function.__closure__ or ())[function.__code__.co_freevars.index(name)]
            try:
                value = cell.cell_contents
            except ValueError:
                value = UNDEFINED
            self.stack.append(self._constant(value, name))

    def _load_fast(self, instruction: dis.Instruction) -> None:
        if instruction.argval in self.code.co_cellvars + self.code.co_freevars and self._is_capturing():
            self.stack.append(self._constant(None))  # from 3.13, this also loads the cells of an inner function
        else:
            self._load(instruction.argval)

    def _is_capturing(self) -> bool:
        rest = [each for each in self.instructions[self.index :] if each.opname not in IGNORED_OPCODES]
        first, second, *_ = (each for each in [*rest, rest[-1]] if not each.opname.startswith("LOAD_FAST"))
        return first.opname == "BUILD_TUPLE" and isinstance(second.argval, CodeType)

    def _load_global(self, instruction: dis.Instruction) -> None:
        name = instruction.argval
        value = self.graph.helper.function.__globals__.get(name, vars(builtins).get(name, UNDEFINED))
        pushed = [self._constant(value, name), *[NULL] * ((instruction.arg or 0) & 1)]
        self.stack += pushed if sys.version_info >= (3, 13) else pushed[::-1]

    def _load_common_constant(self, instruction: dis.Instruction) -> None:
        """3.14 asks whether `any` is the built-in one, to unroll a generator expression. It is told no."""
        self.stack.append(self._constant(AssertionError if instruction.arg == 0 else None))

    def _store(self, *names: str) -> None:
        for name in names:
            source = self.stack.pop()
            variable = self._variable(name)
            if variable is None:
                raise Refusal("Compiled code cannot change a global. Keep the value in a Mut[resource].")
            self.graph.constants.pop(variable, None)
            if isinstance(self.graph.constants.get(source), InnerFunction):
                self.graph.constants[variable] = self.graph.constants[source]
            if layout := self.graph.helper.variables.get((self.code.co_name, name)):
                source = self._value("annotated", [source], layout)  # if it fails, the variable is as it was
            self._add("copy", variable, [source])

    def _store_and_load(self, instruction: dis.Instruction) -> None:
        self._store(instruction.argval[0])
        self._load(instruction.argval[1])

    def _load_and_clear(self, instruction: dis.Instruction) -> None:
        self._push("copy", [instruction.argval + self.suffix])
        self._add("delete", instruction.argval + self.suffix, [])

    def _copy(self, instruction: dis.Instruction) -> None:
        source = self.stack[-instruction.argval]
        self.stack.append(source and self._value("copy", [source]))

    def _swap(self, instruction: dis.Instruction) -> None:
        stack = self.stack
        at = -instruction.argval
        stack[-1], stack[at] = stack[at], stack[-1]

    # Operators.

    def _unary(self, function: Operator) -> None:
        is_mask = function is operator.invert and self._next_instruction().argrepr in ("&", "&=")
        self._push("unary", self._pop(1), (function, is_mask))

    def _binary(self, instruction: dis.Instruction) -> None:
        symbol = instruction.argrepr
        if symbol == "[]":
            self._push("item", self._pop(2))
        else:
            self._push("binary", self._pop(2), (OPERATORS[symbol.removesuffix("=")], symbol.endswith("=")))

    def _comparison(self, function: Operator, is_negated: bool) -> None:
        operands = self._pop(2)
        self._push("binary", operands[::-1] if function is operator.contains else operands, (function, False))
        if is_negated:
            self._unary(operator.not_)

    def _compare(self, instruction: dis.Instruction) -> None:
        self._comparison(OPERATORS[instruction.argval], False)

    def _load_attribute(self, instruction: dis.Instruction) -> None:
        self._push("attribute", self._pop(1), instruction.argval)
        if instruction.opname == "LOAD_METHOD" or (sys.version_info >= (3, 12) and (instruction.arg or 0) & 1):
            self.stack.append(NULL)

    def _store_attribute(self, instruction: dis.Instruction) -> None:
        self._add("set_attribute", None, self._pop(2)[::-1], instruction.argval)

    def _store_item(self, instruction: dis.Instruction) -> None:
        value, owner, index = self._pop(3)
        self._add("set_item", None, [owner, index, value])

    def _build_slice(self, count: int) -> None:
        self._push("slice", self._pop(count) + [self._constant(None)] * (3 - count))

    def _slice(self, instruction: dis.Instruction) -> None:
        self._build_slice(2)
        if instruction.opname == "STORE_SLICE":
            self._store_item(instruction)
        else:
            self._push("item", self._pop(2))

    def _intrinsic(self, instruction: dis.Instruction) -> None:
        if instruction.argrepr == "INTRINSIC_UNARY_POSITIVE":
            self._unary(operator.pos)
        elif instruction.argrepr == "INTRINSIC_LIST_TO_TUPLE":
            self._list_to_tuple(instruction)
        else:
            raise Refusal("Compiled code has no such statement. Move it to the top of the module.")

    # Displays. Python builds a long tuple, or the arguments of a long call, by appending to a list.

    def _build_list(self, items: list[str]) -> None:
        block = self.graph.block
        self._push("list", items)
        self.graph.displays[self.stack[-1]] = (block, block.statements[-1])

    def _list_append(self, instruction: dis.Instruction) -> None:
        item = self.stack.pop()
        if instruction.argval == 1:
            self._build_list([*self._undo_display(), item])
        else:
            append = self._value("attribute", [self.stack[-instruction.argval]], "append")
            self._add("call", None, [append, item], ())

    def _list_extend(self, instruction: dis.Instruction) -> None:
        items = self.graph.constants.get(self.stack.pop())
        if type(items) is not tuple:
            raise Refusal(STAR_MESSAGE)
        self._build_list([*self._undo_display(), *map(self._constant, items)])

    def _list_to_tuple(self, instruction: dis.Instruction) -> None:
        items = self._undo_display()
        block = self.graph.block
        self._push("tuple", items)
        self.graph.displays[self.stack[-1]] = (block, block.statements[-1])

    def _build_tuple(self, instruction: dis.Instruction) -> None:
        block = self.graph.block
        self._push("tuple", self._pop(instruction.argval))
        self.graph.displays[self.stack[-1]] = (block, block.statements[-1])

    def _build_set(self, instruction: dis.Instruction) -> None:
        if self._next_instruction().opname != "CONTAINS_OP":
            raise Refusal(DICT_MESSAGE)
        self._build_tuple(instruction)

    def _build_map(self, instruction: dis.Instruction) -> None:
        if instruction.opname == "BUILD_MAP":
            pairs = self._pop(2 * instruction.argval)
            names, values = [self.graph.constants.get(each) for each in pairs[::2]], pairs[1::2]
        else:
            names, values = self.graph.constants[self.stack.pop()], self._pop(instruction.argval)
        self._push_keywords(dict(zip(names, values, strict=True)))

    def _map_add(self, instruction: dis.Instruction) -> None:
        if instruction.argval != 1:
            raise Refusal(DICT_MESSAGE)
        keywords, name, value = self._pop(3)
        self._push_keywords(self.graph.constants[keywords].variables | {self.graph.constants.get(name): value})

    def _push_keywords(self, variables: dict[Any, str]) -> None:
        if not all(isinstance(name, str) for name in variables) or self._next_instruction().opname.startswith("STORE_"):
            raise Refusal(DICT_MESSAGE)
        self.stack.append(self._constant(KeywordDict(variables)))

    def _unpack(self, instruction: dis.Instruction) -> None:
        items = self._value("unpack", self._pop(1), instruction.argval)
        for index in reversed(range(instruction.argval)):
            self._push("pick", [items], index)

    # Control flow.

    def _jump(self, name: str, offset: int) -> None:
        if "IF" not in name:
            self._end_block(self._edge(offset))
            return
        keeps_value = name.endswith("OR_POP")
        tested = self.stack[-1] if keeps_value else self.stack.pop()
        if name.endswith("NONE"):
            test = self._value("binary", [tested, self._constant(None)], (operator.is_, False))
        else:
            test = self._value("unary", [tested], (operator.truth, False))
        self.graph.add("branch", None, [test])
        taken = self._edge(offset)
        self._pop(keeps_value)
        fallthrough = self._edge(self.instructions[self.index + 1].offset)
        self._end_block(*((fallthrough, taken) if "FALSE" in name or "NOT_NONE" in name else (taken, fallthrough)))

    def _for(self, instruction: dis.Instruction) -> None:
        stack = self.stack
        item = self.graph.temporary()
        body = BasicBlock()
        self.stack = [*stack, NULL] if sys.version_info >= (3, 12) else stack[:-1]
        done = self._edge(instruction.argval)
        self.stack = stack
        self._end_block_with_handler("next", item, [stack[-1]], Edge(body), done)
        self.graph.block = body
        self.is_open = True
        self.stack.append(item)

    def _return(self, instruction: dis.Instruction) -> None:
        value = self._constant(instruction.argval) if instruction.opname == "RETURN_CONST" else self.stack.pop()
        if self.outer:
            self._end_block(Edge(self.exit_block, {self.result: value}))
        else:
            self.graph.add("return", None, [value])
            self._end_block()

    def _raise(self, instruction: dis.Instruction) -> None:
        if instruction.argval == 0:
            self._end_block_with_handler("reraise", None, [CURRENT_EXCEPTION])
        else:
            self._end_block_with_handler("raise", None, self._pop(instruction.argval)[:1])

    def _push_exception(self, instruction: dis.Instruction) -> None:
        exception = self.stack.pop()
        self._push("copy", [CURRENT_EXCEPTION])
        self._add("copy", CURRENT_EXCEPTION, [exception])
        self.stack.append(exception)


_OPCODE_HANDLERS: dict[str, Callable[[_Translator, Any], object]] = {
    "POP_TOP": lambda frame, _: frame._pop(1),
    "POP_ITER": lambda frame, _: frame._pop(1),
    "END_FOR": lambda frame, _: frame._pop(2 if sys.version_info < (3, 13) else 1),
    "PUSH_NULL": lambda frame, _: frame.stack.append(NULL),
    "COPY": _Translator._copy,
    "SWAP": _Translator._swap,
    "LOAD_CONST": lambda frame, each: frame.stack.append(frame._constant(each.argval)),
    "LOAD_SMALL_INT": lambda frame, each: frame.stack.append(frame._constant(each.argval)),
    "LOAD_ASSERTION_ERROR": lambda frame, _: frame.stack.append(frame._constant(AssertionError)),
    "LOAD_COMMON_CONSTANT": _Translator._load_common_constant,
    "LOAD_CLOSURE": lambda frame, _: frame.stack.append(frame._constant(None)),
    "LOAD_GLOBAL": _Translator._load_global,
    "LOAD_FAST": _Translator._load_fast,
    "LOAD_FAST_CHECK": _Translator._load_fast,
    "LOAD_DEREF": lambda frame, each: frame._load(each.argval),
    "LOAD_FAST_LOAD_FAST": lambda frame, each: frame._load(*each.argval),
    "LOAD_FAST_AND_CLEAR": _Translator._load_and_clear,
    "STORE_FAST": lambda frame, each: frame._store(each.argval),
    "STORE_DEREF": lambda frame, each: frame._store(each.argval),
    "STORE_FAST_STORE_FAST": lambda frame, each: frame._store(*each.argval),
    "STORE_FAST_LOAD_FAST": _Translator._store_and_load,
    "DELETE_FAST": lambda frame, each: frame._add("delete", each.argval + frame.suffix, []),
    "LOAD_ATTR": _Translator._load_attribute,
    "LOAD_METHOD": _Translator._load_attribute,
    "STORE_ATTR": _Translator._store_attribute,
    "BINARY_OP": _Translator._binary,
    "COMPARE_OP": _Translator._compare,
    "IS_OP": lambda frame, each: frame._comparison(operator.is_, each.arg),
    "CONTAINS_OP": lambda frame, each: frame._comparison(operator.contains, each.arg),
    "CALL_INTRINSIC_1": _Translator._intrinsic,
    "BINARY_SUBSCR": lambda frame, _: frame._push("item", frame._pop(2)),
    "STORE_SUBSCR": _Translator._store_item,
    "DELETE_SUBSCR": lambda frame, _: frame._add("delete_item", None, frame._pop(2)),
    "BINARY_SLICE": _Translator._slice,
    "STORE_SLICE": _Translator._slice,
    "BUILD_SLICE": lambda frame, each: frame._build_slice(each.arg),
    "BUILD_TUPLE": _Translator._build_tuple,
    "BUILD_LIST": lambda frame, each: frame._build_list(frame._pop(each.arg)),
    "BUILD_SET": _Translator._build_set,
    "BUILD_MAP": _Translator._build_map,
    "BUILD_CONST_KEY_MAP": _Translator._build_map,
    "MAP_ADD": _Translator._map_add,
    "LIST_APPEND": _Translator._list_append,
    "LIST_EXTEND": _Translator._list_extend,
    "LIST_TO_TUPLE": _Translator._list_to_tuple,
    "UNPACK_SEQUENCE": _Translator._unpack,
    "KW_NAMES": lambda frame, each: setattr(frame, "keyword_names", frame.code.co_consts[each.arg]),
    "CALL": _Translator._call,
    "CALL_KW": _Translator._call,
    "CALL_FUNCTION_EX": _Translator._call_starred,
    "MAKE_FUNCTION": _Translator._make_function,
    "SET_FUNCTION_ATTRIBUTE": _Translator._set_function_attribute,
    "GET_ITER": lambda frame, _: frame._push("iterate", frame._pop(1)),
    "FOR_ITER": _Translator._for,
    "RETURN_VALUE": _Translator._return,
    "RETURN_CONST": _Translator._return,
    "RAISE_VARARGS": _Translator._raise,
    "RERAISE": lambda frame, _: frame._end_block_with_handler("reraise", None, frame._pop(1)),
    "PUSH_EXC_INFO": _Translator._push_exception,
    "POP_EXCEPT": lambda frame, _: frame._add("copy", CURRENT_EXCEPTION, frame._pop(1)),
    "CHECK_EXC_MATCH": lambda frame, _: frame._push("catches", frame._pop(1)),
}
