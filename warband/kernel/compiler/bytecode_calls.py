"""Translates the bytecode of calls and of inner functions, which are inlined at each call."""

import dis
import inspect
import sys
from types import FunctionType

from warband.kernel.compiler.bytecode_frames import NULL, BytecodeFrame, InnerFunction, KeywordDict
from warband.kernel.compiler.opcode_tables import STAR_MESSAGE
from warband.kernel.compiler.plans import Refusal
from warband.kernel.helpers import jit

# The flags of MAKE_FUNCTION and SET_FUNCTION_ATTRIBUTE.
_DEFAULTS, _KEYWORD_DEFAULTS, _ANNOTATIONS, _CLOSURE = 1, 2, 4, 8


class CallTranslator(BytecodeFrame):
    """The instructions that make and call functions. `bytecode` adds all the others."""

    def _call(self, instruction: dis.Instruction) -> None:
        names = self.keyword_names
        self.keyword_names = ()
        if instruction.opname == "CALL_KW":
            names = self.graph.constants[self.stack.pop()]
        callee, *arguments = filter(None, self._pop(instruction.argval + 2))
        self._call_with(callee, arguments, names)

    def _call_starred(self, instruction: dis.Instruction) -> None:
        has_keywords = sys.version_info >= (3, 14) or (instruction.arg or 0) & 1
        variable = self.stack.pop() if has_keywords else NULL
        keywords = self.graph.constants.get(variable) if variable else KeywordDict({})
        if not isinstance(keywords, KeywordDict):
            raise Refusal(STAR_MESSAGE)
        constants = self.graph.constants.get(self.stack[-1])
        if type(constants) is tuple and keywords.variables:
            self.stack.pop()
            arguments = list(map(self._constant, constants))
        else:
            arguments = self._undo_display()
        (callee,) = filter(None, self._pop(2))
        self._call_with(callee, [*arguments, *keywords.variables.values()], tuple(keywords.variables))

    def _call_with(self, callee: str, arguments: list[str], names: tuple[str, ...]) -> None:
        function = self.graph.constants.get(callee)
        if isinstance(function, InnerFunction):
            self._add("inner_call", None, [callee], function)
            self._inline(function, arguments, names)
        else:
            self._push("call", [callee, *map(self._lambda_as_helper, arguments)], names)

    def _lambda_as_helper(self, argument: str) -> str:
        """A lambda that needs nothing from the function around it, as a `key=` may be, becomes a helper."""
        inner = self.graph.constants.get(argument)
        if not isinstance(inner, InnerFunction) or inner.code.co_freevars or inner.defaults or inner.keyword_defaults:
            return argument
        self._add("inner_call", None, [argument], inner)
        return self._constant(jit(FunctionType(inner.code, self.graph.helper.function.__globals__)))

    def _make_function(self, instruction: dis.Instruction) -> None:
        code = self.graph.constants[self.stack.pop()]
        if code.co_flags & (inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR):
            raise Refusal("Compiled code has no generators. Write a `for` loop.")
        if code.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS):
            raise Refusal(STAR_MESSAGE)
        function = InnerFunction(code, self)
        for flag in (_CLOSURE, _ANNOTATIONS, _KEYWORD_DEFAULTS, _DEFAULTS):
            if (instruction.arg or 0) & flag:
                self._set_defaults(function, flag, self.stack.pop())
        self.stack.append(self._constant(function))

    def _set_function_attribute(self, instruction: dis.Instruction) -> None:
        attribute, function = self._pop(2)
        self._set_defaults(self.graph.constants[function], instruction.argval, attribute)
        self.stack.append(function)

    def _set_defaults(self, function: InnerFunction, flag: int, attribute: str) -> None:
        if flag == _DEFAULTS:
            function.defaults = attribute
        elif flag == _KEYWORD_DEFAULTS:
            function.keyword_defaults = self.graph.constants[attribute].variables

    def _inline(self, function: InnerFunction, arguments: list[str], names: tuple[str, ...]) -> None:
        code = function.code
        if code in self.graph.inline_stack:
            raise Refusal(f"{code.co_name} calls itself, which compiled code cannot do. Write it as a loop.")
        parameters = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        positional = len(arguments) - len(names)
        given = dict(zip((*parameters[:positional], *names), arguments, strict=False))
        wrong = Refusal(f"{code.co_name} is called wrongly. It takes {', '.join(parameters) or 'nothing'}.")
        if positional > code.co_argcount or len(given) < len(arguments) or given.keys() - parameters:
            raise wrong
        given = function.keyword_defaults | given
        for index, name in enumerate(parameters):
            if name not in given and not (function.defaults and index < code.co_argcount):
                raise wrong
            if name not in given:
                given[name] = self._value("default", [function.defaults], (index - code.co_argcount, wrong.reason))
        frame = type(self)(self.graph, code, function.outer, self._handler())
        for name in {*code.co_varnames, *code.co_cellvars} - given.keys():
            self._add("delete", name + frame.suffix, [])
        for name, source in given.items():
            self._add("copy", name + frame.suffix, [source])
        frame.run()
        self.graph.block = frame.exit_block
        self.stack.append(frame.result)
