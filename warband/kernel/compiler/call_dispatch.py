"""Finds the plan of a call from its callee. What is not a helper, a struct or listed here is refused."""

import dataclasses
import inspect
import itertools
import math
import operator
import sys
from collections.abc import Callable
from enum import EnumType
from functools import partial
from pathlib import Path
from types import MethodType
from typing import Any, get_origin

import numpy as np
from numba.core import types
from numba.core.dispatcher import Dispatcher
from numba.np.ufunc.dufunc import DUFunc

from warband.kernel import maths
from warband.kernel.annotations import is_struct, layout_of, struct_layout_of
from warband.kernel.compiler import (
    arithmetic,
    calls,
    enum_members,
    fields,
    intrinsics,
    iteration,
    jit_builtins,
    lists,
    math_functions,
    numpy_arrays,
    operators,
    sequences,
    span_methods,
    tuples,
)
from warband.kernel.compiler.bytecode_frames import InnerFunction
from warband.kernel.compiler.constants import constant_operand, constant_plan, fold
from warband.kernel.compiler.opcode_tables import CLOSURE_PASSED_MESSAGE
from warband.kernel.compiler.plans import Operand, Plan, Refusal
from warband.kernel.compiler.types import (
    MIXED_SIGN,
    BoundMethodType,
    CompileTimeType,
    CompoundType,
    declared_type,
    is_integer,
    is_number,
    is_vector,
    name_of,
    span_type_of,
    struct_of,
)
from warband.kernel.fingerprint_text import is_from_library
from warband.kernel.helpers import helper_of

_NONE = constant_operand(None)
_ZERO = constant_operand(0)
_REFUSED = {
    print: "Compiled code cannot print. Send an event, or set WARBAND_DEBUG=1 to run as plain Python.",
    tuple: "A tuple has a fixed length in compiled code. Write its items in parentheses, or use list().",
    super: "Compiled code has no super(). Move what the classes share to a @jit function.",
    itertools.product: "Compiled code has no itertools.product. Write nested `for` loops.",
    dataclasses.replace: "Compiled code has no dataclasses.replace. Set the fields of a local(value).",
} | dict.fromkeys([set, frozenset, dict], "Compiled code has no dicts or sets. Use a list, or an Array of bool.")
_REFUSED |= dict.fromkeys(
    [str, repr, format], "Text in compiled code must be constant. Send an event, and format that."
)
_REFUSED |= dict.fromkeys(
    [map, filter, iter, next], "Compiled code has no map, filter, iter or next. Write a `for` loop."
)
_REFUSED |= {
    each: f"Types are fixed in compiled code, so it has no {each.__name__}(). Name what you mean."
    for each in (isinstance, getattr, setattr, hasattr, type)
}


def call(callee: Operand, operands: list[Operand], keywords: dict[str, Operand]) -> Plan:
    if isinstance(callee.type, BoundMethodType):
        return _call_method(callee.type.detail, [callee.part(0), *operands], keywords)
    function = callee.constant
    if not isinstance(callee.type, CompileTimeType):
        if (layout := struct_of(callee.type)) and "__call__" in dir(layout.cls):
            return calls.call_method("__call__", [callee, *operands], keywords)
        raise Refusal(f"It calls {name_of(callee.type)}, which is no function. Leave out the parentheses.")
    if isinstance(function, MethodType) and helper_of(function.__func__):
        return calls.call_helper(function.__func__, [constant_operand(function.__self__), *operands], keywords)
    if function is maths.clamp:
        return _call_numeric_planner("clamp", arithmetic.clamp, operands, keywords)
    if helper_of(function):
        return calls.call_helper(function, operands, keywords)
    if isinstance(function, Dispatcher):
        return numpy_arrays.call_njit(function, operands, keywords)
    if isinstance(function, DUFunc) and not keywords:
        return numpy_arrays.call_vectorized(function, [each.unwrapped() for each in operands])
    if is_struct(get_origin(function) or function):
        return fields.construct(struct_layout_of(function), operands, keywords)
    if isinstance(function, type) and issubclass(function, tuple) and hasattr(function, "_fields"):
        return _named_tuple(function, operands, keywords)
    if function in intrinsics.INTRINSICS:
        bound = calls.bind(function.__name__, function, operands, keywords, with_defaults=False)
        return intrinsics.INTRINSICS[function](*(each.unwrapped() for each in bound))
    return _call_library(function, [each.unwrapped() for each in operands], keywords)


def _call_library(function: Any, operands: list[Operand], keywords: dict[str, Operand]) -> Plan:
    name = getattr(function, "__name__", "that")
    if function in _BUILTINS:
        return _call_planner(name, _BUILTINS[function], operands, keywords)
    if hasattr(function, "__symbol__"):
        return intrinsics.call_foreign(function.__symbol__, operands)
    if isinstance(function, EnumType):
        return _call_planner(name, lambda value: enum_members.by_value(function, value.unwrapped()), operands, keywords)
    if isinstance(function, type) and issubclass(function, BaseException):
        return _exception(function, operands, keywords)
    if function is int and len(operands) == 1 and operands[0].type in (types.uint64, MIXED_SIGN) and not keywords:
        return operators.unary(operator.pos, operands[0])
    if number := _number_type(function):
        return _call_planner(name, partial(_convert, number), operands, keywords)
    has_array = any(isinstance(each.type, types.Array) for each in operands)
    is_listed = function in math_functions.planners() and not has_array
    if not is_listed and not keywords and numpy_arrays.is_elementwise(function, len(operands)):
        return numpy_arrays.elementwise(function, operands)
    if function in math_functions.planners() and not (has_array and function in numpy_arrays.PARAMETERS):
        folded = getattr(function, "__self__", None) is math and not keywords and fold(function, operands)
        return folded or _call_numeric_planner(name, math_functions.planners()[function], operands, keywords)
    if function in numpy_arrays.PARAMETERS:
        return numpy_arrays.call(function, name, operands, keywords)
    raise Refusal(_unsupported_call_message(function, name))


def _unsupported_call_message(function: object, name: str) -> str:
    if function in _REFUSED:
        return _REFUSED[function]
    if type(getattr(function, "__self__", None)).__name__ in ("Random", "RandomState") or name == "default_rng":
        return "Its random numbers would differ from run to run. Use random(seed, entity, tick)."
    if isinstance(function, InnerFunction):
        return CLOSURE_PASSED_MESSAGE
    if isinstance(function, type) and not _is_users(function):
        return f"Compiled code cannot call {name}. Write what it does with loops, lists and structs of your own."
    if isinstance(function, type):
        return f"{name} is a plain class, which compiled code cannot make. Mark it with @struct."
    if inspect.isfunction(function) and helper_of(inspect.unwrap(function)):
        return f"A decorator over {name} is plain Python. Do its work in a @jit function instead."
    if (inspect.isfunction(function) or inspect.ismethod(function)) and _is_users(function):
        return f"{name} is a plain Python function. Mark it with @jit."
    if not callable(function):
        return f"It calls {name_of(CompileTimeType(function))}, which is no function. Leave out the parentheses."
    return f"Compiled code cannot call {name}. Write it out in a function that is marked with @jit."


def _is_users(value: object) -> bool:
    """Whether the user can put a decorator on it: it is not of the standard library or of an installed package."""
    module = str(getattr(value, "__module__", None))
    package = module.partition(".")[0]
    folders = Path(getattr(sys.modules.get(module), "__file__", None) or "").parts
    is_installed = package == "warband" or "site-packages" in folders or "dist-packages" in folders
    is_standard = package in sys.stdlib_module_names and package != "builtins"  # which `exec` may give as the module
    return not (is_installed or is_standard or is_from_library(value))


def _call_planner(
    name: str, planner: Callable[..., Plan], operands: list[Operand], keywords: dict[str, Operand]
) -> Plan:
    """The planner has the signature of the function that it stands for."""
    calls.match_arguments(name, inspect.signature(planner), operands, keywords)
    return planner(*operands, **keywords)


def _call_numeric_planner(
    name: str, planner: Callable[..., Plan], operands: list[Operand], keywords: dict[str, Operand]
) -> Plan:
    operands = [each.unwrapped() for each in operands]
    keywords = {key: each.unwrapped() for key, each in keywords.items()}
    for each in (*operands, *keywords.values()):
        if not is_number(each.type):
            remedy = "Call it on each axis." if is_vector(each.type) else "Pass one number at a time."
            raise Refusal(f"{name}() takes numbers, not {name_of(each.type)}. {remedy}")
    return _call_planner(name, planner, operands, keywords)


def _call_method(method: Any, operands: list[Operand], keywords: dict[str, Operand]) -> Plan:
    receiver = operands[0]
    if helper_of(method):
        return calls.call_helper(method, operands, keywords)
    if isinstance(receiver.type, types.List):
        return lists.call_method(method, operands, keywords)
    if isinstance(receiver.type, types.Array):
        return numpy_arrays.call(
            numpy_arrays.METHODS[method], method, [each.unwrapped() for each in operands], keywords
        )
    if span_type_of(receiver.type):
        return span_methods.call_method(method, operands, keywords)
    if is_integer(receiver.type):
        return _call_planner(method, lambda self, /: math_functions.bit_method(method, self), operands, keywords)
    items, wanted = calls.bind(method, getattr(jit_builtins, method), operands, keywords)
    return calls.call_helper(getattr(jit_builtins, method), [items, sequences.coerce_to_item_type(wanted, items)], {})


def _named_tuple(cls: Any, operands: list[Operand], keywords: dict[str, Operand]) -> Plan:
    if len(operands) + len(keywords) < len(cls._fields):
        raise Refusal(f"Compiled code does not know the defaults of {cls.__name__}. Give it every value.")
    if "_fields" not in vars(cls) and "__new__" in vars(cls):
        raise Refusal(f"Compiled code would not run {cls.__name__}.__new__. Make it a @struct.")
    return tuples.build(calls.bind(cls.__name__, cls, operands, keywords), cls)


def _exception(cls: type[BaseException], operands: list[Operand], keywords: dict[str, Operand]) -> Plan:
    if keywords or not all(isinstance(each.constant, str | int | float) for each in operands):
        raise Refusal("An exception's text must be constant, and have no keyword. The fault names the entity anyway.")
    result = CompoundType("error", (), (cls, tuple(each.constant for each in operands)))
    return Plan(result, lambda code: result.llvm(None))


def _number_type(function: object) -> types.Type | None:
    """What `f32`, `int`, `np.uint8`, `Entity` and the like convert to."""
    base = getattr(function, "__supertype__", function)
    base = getattr(base, "__origin__", base)
    is_numpys = base in (np.float32, np.float64, np.bool_) or (isinstance(base, type) and issubclass(base, np.integer))
    return declared_type(layout_of(function)) if base in (int, float) or is_numpys else None


def _convert(number: types.Type, x: Operand = _ZERO, /) -> Plan:
    if number == types.float64 and type(x.constant) is str:
        return fold(float, [x]) or arithmetic.conversion(number, x)
    return arithmetic.conversion(number, x)


def _length(obj: Operand, /) -> Plan:
    if isinstance(obj.constant, EnumType | str | frozenset):
        return constant_plan(len(obj.constant))
    if plan := sequences.length(obj):
        return plan
    raise Refusal(f"{name_of(obj.type)} has no length. Pass a tuple, a list, an Array, a Span or a Buffer.")


def _min_or_max(
    symbol: str, first: Operand, /, *others: Operand, key: Operand = _NONE, default: Operand | None = None
) -> Plan:
    choose = jit_builtins.lesser if symbol == "<" else jit_builtins.greater
    if not others:
        given = [first, constant_operand(choose), key, *([default] if default else [])]
        return calls.call_helper(jit_builtins.best_or_default if default else jit_builtins.best_of, given, {})
    if default:
        raise Refusal("min() and max() take a default only with one sequence. Leave it out.")
    if key.type == types.none and all(is_number(each.type) for each in (first, *others)):
        return arithmetic.min_or_max(symbol, [first, *others])
    return _min_or_max(symbol, calls.as_tuple([first, *others]), key=key)


def _sum(iterable: Operand, /, start: Operand | None = None) -> Plan:
    item = iteration.item_type(iterable)
    if is_vector(item) and (start is None or start.constant == 0):
        start = constant_operand(item.layout.cls())
    return calls.call_helper(jit_builtins.sum_of, [iterable, *([start] if start else [])], {})


def _round(number: Operand, ndigits: Operand = _NONE) -> Plan:
    return _call_numeric_planner("round", partial(math_functions.round_to, ndigits=ndigits), [number], {})


_BUILTINS: dict[object, Callable[..., Plan]] = {
    abs: lambda x, /: operators.unary(abs, x),
    all: lambda iterable, /: calls.call_helper(jit_builtins.all_of, [iterable], {}),
    any: lambda iterable, /: calls.call_helper(jit_builtins.any_of, [iterable], {}),
    bool: lambda x=_NONE, /: operators.truth(x.rewrapped()),
    divmod: lambda x, y, /: _call_numeric_planner("divmod", math_functions.quotient_and_remainder, [x, y], {}),
    enumerate: lambda iterable, start=_ZERO: iteration.make_enumerate(iterable.unwrapped(), start.unwrapped()),
    len: _length,
    list: lambda *iterable: _call_planner("list", lists.from_items, list(iterable), {}),
    max: partial(_min_or_max, ">"),
    min: partial(_min_or_max, "<"),
    pow: lambda base, exp: operators.binary(operator.pow, base, exp),
    range: lambda *bounds: iteration.make_range(*bounds),
    reversed: lambda sequence, /: iteration.make_reversed(sequence),
    round: _round,
    sorted: lambda iterable, /, **options: lists.sorted_list(iterable, **options),
    sum: _sum,
    zip: lambda *iterables, strict=_NONE: iteration.make_zip(*iterables, strict=strict),
}
