"""The functions of `math`, and NumPy's on single numbers. Those that are no instruction come from the C library."""

import math
import operator
from collections.abc import Callable
from functools import cache, reduce
from typing import TYPE_CHECKING, Any

import numpy as np
from numba.core import types

from warband.kernel.compiler import arithmetic, calls, operators, sequences, stand_ins, tuples
from warband.kernel.compiler.constants import constant_operand
from warband.kernel.compiler.plans import Operand, Plan, Refusal
from warband.kernel.compiler.types import BIT, INT, WORD, is_integer

if TYPE_CHECKING:
    from warband.kernel.compiler.emitter import Emitter

_DOMAIN = "math domain error"
_TOTAL = "atan tanh sinh cosh asinh exp expm1 erf erfc degrees radians fabs"  # defined for every number
_PERIODIC = "sin cos tan"  # defined for every finite one
_PARTIAL = "asin acos acosh atanh log2 log10 log1p gamma lgamma"
_NUMPY_NAMES = {"arcsin": "asin", "arccos": "acos", "arctan": "atan", "arctan2": "atan2", "arcsinh": "asinh"}
_NUMPY_NAMES |= {"arccosh": "acosh", "arctanh": "atanh", "deg2rad": "radians", "rad2deg": "degrees"}
_MAX_DIGITS = 22  # the largest power of ten that a float holds exactly
_POWERS_OF_TEN = tuple(float(10**digits) for digits in range(_MAX_DIGITS + 1))


def _library(function: Any, *numbers: Operand) -> Plan:
    result = arithmetic.float_type(list(numbers))
    typed = result(*[result] * len(numbers))
    return Plan(result, lambda code: code.numbas(function, typed, code.values(result, *numbers)))


def _instruction(name: str, *numbers: Operand) -> Plan:
    result = arithmetic.float_type(list(numbers))
    return Plan(result, lambda code: code.float_intrinsic(f"llvm.{name}", *code.values(result, *numbers)))


def _checked(plan: Plan, numbers: list[Operand], has_pole: Callable[["Emitter", list[Any]], Any] | None = None) -> Plan:
    """Raises for NaN out of numbers that are not NaN, and for infinity at a pole."""

    def emit(code: "Emitter") -> Any:
        builder, result, values = code.builder, plan.emit(code), code.values(plan.type, *numbers)
        are_numbers = builder.fcmp_ordered("ord", values[0], values[-1])
        is_outside = builder.and_(builder.fcmp_unordered("uno", result, result), are_numbers)
        if has_pole:
            is_outside = builder.or_(is_outside, builder.and_(_is_infinite(code, result), has_pole(code, values)))
        code.fail_if(is_outside, ValueError, _DOMAIN)
        return result

    return Plan(plan.type, emit)


def _is_infinite(code: "Emitter", value: Any) -> Any:
    return code.builder.fcmp_ordered("==", code.float_intrinsic("llvm.fabs", value), value.type(math.inf))


def _is_at_most_one(code: "Emitter", values: list[Any]) -> Any:
    return code.builder.fcmp_ordered("<=", values[0], values[0].type(1))


def _is_zero(code: "Emitter", values: list[Any]) -> Any:
    is_zero = code.builder.fcmp_ordered("==", values[0], values[0].type(0))
    return code.builder.and_(is_zero, code.builder.not_(_is_infinite(code, values[1])))


def _sqrt(x: Operand, /) -> Plan:
    root = _instruction("sqrt", x)

    def emit(code: "Emitter") -> Any:
        value = code.value(x, root.type)
        code.fail_if(code.builder.fcmp_ordered("<", value, value.type(0)), ValueError, _DOMAIN)
        return root.emit(code)

    return Plan(root.type, emit)


def _log(x: Operand, base: Operand | None = None, /) -> Plan:
    if base is None:
        return _checked(_library(math.log, x), [x], _is_at_most_one)
    common = arithmetic.float_type([x, base])
    above, below = (_log(arithmetic.conversion(common, each).operand()).operand() for each in (x, base))
    return operators.binary(operator.truediv, above, below)


def _remainder(x: Operand, y: Operand, /) -> Plan:
    result = arithmetic.float_type([x, y])
    return Plan(result, lambda code: code.builder.frem(*code.values(result, x, y)))


def _hypot(*numbers: Operand) -> Plan:
    result = arithmetic.float_type(list(numbers))
    first, *others = [arithmetic.conversion(result, each).operand() for each in numbers or [constant_operand(0)]]
    if not others:
        return _instruction("fabs", first)
    return reduce(
        lambda plan, each: _library(math.hypot, plan.operand(), each), others, arithmetic.conversion(result, first)
    )


def _test(symbol: str, x: Operand, /) -> Plan:
    """Compares its magnitude with infinity."""

    def emit(code: "Emitter") -> Any:
        size = _instruction("fabs", x).emit(code)
        return (code.builder.fcmp_unordered if symbol == "uno" else code.builder.fcmp_ordered)(
            symbol, size, size.type(math.inf)
        )

    return Plan(types.boolean, emit)


def _whole(name: str, x: Operand, /) -> Plan:
    if is_integer(x.type):
        return operators.unary(operator.pos, x)
    return arithmetic.conversion(types.int64, _instruction(name, x).operand())


def round_to(number: Operand, ndigits: Operand) -> Plan:
    if ndigits.type == types.none:
        return _whole("rint", number)
    if not is_integer(ndigits.present().type):
        raise Refusal("round() takes a whole number of digits. Convert it with int().")
    if is_integer(number.type):
        return calls.call_helper(stand_ins.round_integer, [number, ndigits], {})
    power = sequences.get_item(constant_operand(_POWERS_OF_TEN), operators.unary(abs, ndigits).operand())

    def emit(code: "Emitter") -> Any:
        builder, value, digits = code.builder, code.value(number, types.float64), code.value(ndigits, types.int64)
        is_beyond = builder.icmp_unsigned(">", builder.add(digits, WORD(_MAX_DIGITS)), WORD(2 * _MAX_DIGITS))
        code.fail_if(is_beyond, ValueError, f"round() takes at most {_MAX_DIGITS} digits")
        scale, grows = power.emit(code), builder.icmp_signed(">=", digits, WORD(0))
        scaled = builder.select(grows, builder.fmul(value, scale), builder.fdiv(value, scale))
        lost_in_product = code.float_intrinsic("llvm.fma", value, scale, builder.fneg(scaled))
        lost_in_quotient = code.float_intrinsic("llvm.fma", builder.fneg(scaled), scale, value)
        whole = _nearest_whole(code, scaled, builder.select(grows, lost_in_product, lost_in_quotient))
        rounded = builder.select(grows, builder.fdiv(whole, scale), builder.fmul(whole, scale))
        has_digits = builder.fcmp_ordered("<", code.float_intrinsic("llvm.fabs", scaled), value.type(2.0**53))
        result = builder.select(has_digits, code.float_intrinsic("llvm.copysign", rounded, value), value)
        return code.cast(result, types.float64, number.type)

    return Plan(number.type, emit)


def _nearest_whole(code: "Emitter", value: Any, lost: Any) -> Any:
    """The sign of what was `lost` when the value was rounded decides what only seems a tie."""
    builder, below, zero = code.builder, code.float_intrinsic("llvm.floor", value), value.type(0)
    is_tie = builder.fcmp_ordered("==", builder.fsub(value, below), value.type(0.5))
    nearer = builder.fadd(below, builder.uitofp(builder.fcmp_ordered(">", lost, zero), value.type))
    is_false_tie = builder.and_(is_tie, builder.fcmp_ordered("!=", lost, zero))
    return builder.select(is_false_tie, nearer, code.float_intrinsic("llvm.rint", value))


def quotient_and_remainder(x: Operand, y: Operand, /) -> Plan:
    return tuples.build([operators.binary(each, x, y).operand() for each in (operator.floordiv, operator.mod)])


def _gcd(a: Operand, b: Operand, /) -> Plan:
    if arithmetic.common_type([a, b]) != types.int64:
        raise Refusal("gcd() takes two of int. Convert them with i64().")
    return calls.call_helper(stand_ins.gcd, [a, b], {})


def bits(name: str, number: Operand) -> Plan:
    """The methods `bit_count` and `bit_length`."""
    size = operators.unary(abs, number).operand()

    def emit(code: "Emitter") -> Any:
        builder, value = code.builder, code.value(size, types.uint64)
        return builder.ctpop(value) if name == "bit_count" else builder.sub(WORD(64), builder.ctlz(value, BIT(0)))

    return Plan(types.int64, emit)


def _extreme_or_nan(symbol: str, x1: Operand, x2: Operand, /) -> Plan:
    plan = arithmetic.extreme(symbol, [x1, x2])
    if is_integer(plan.type):
        return plan

    def emit(code: "Emitter") -> Any:
        second = code.value(x2, plan.type)
        return code.builder.select(code.builder.fcmp_unordered("uno", second, second), second, plan.emit(code))

    return Plan(plan.type, emit)


def _sign(x: Operand, /) -> Plan:
    if not is_integer(x.type):
        return _library(np.sign, x)
    above, below = (operators.binary(each, x, constant_operand(0)).operand() for each in (operator.gt, operator.lt))
    return arithmetic.conversion(types.int64, operators.binary(operator.sub, above, below).operand())


def _clip(a: Operand, a_min: Operand, a_max: Operand) -> Plan:
    return arithmetic.clamp(a, a_min, a_max)


def _where(condition: Operand, x: Operand, y: Operand, /) -> Plan:
    result = arithmetic.common_type([x, y])
    return Plan(
        result, lambda code: code.builder.select(code.value(condition, types.boolean), *code.values(result, x, y))
    )


def _frexp(x: Operand, /) -> Plan:
    number = arithmetic.float_type([x])
    returned, result = types.Tuple([number, types.intc]), types.Tuple([number, types.int64])

    def emit(code: "Emitter") -> Any:
        parts = code.numbas(math.frexp, returned(number), [code.value(x, number)])
        return code.context.cast(code.builder, parts, returned, result)

    return Plan(result, emit)


def _ldexp(x: Operand, i: Operand, /) -> Plan:
    if not is_integer(i.type):
        raise Refusal("ldexp() takes an integer exponent. Convert it with int().")
    result, exponent = arithmetic.float_type([x]), arithmetic.clamp(i, *map(constant_operand, (-9999, 9999))).operand()

    def emit(code: "Emitter") -> Any:
        values = [code.value(x, result), code.builder.trunc(code.value(exponent, types.int64), INT)]
        return code.numbas(math.ldexp, result(result, types.intc), values)

    return Plan(result, emit)


def _of_one(planner: Callable[..., Plan], *first: Any) -> Callable[[Operand], Plan]:
    return lambda x, /: planner(*first, x)


def _of_two(planner: Callable[..., Plan], *first: Any) -> Callable[[Operand, Operand], Plan]:
    return lambda x, y, /: planner(*first, x, y)


def _with_domain(function: Any, has_pole: bool, x: Operand) -> Plan:
    return _checked(_library(function, x), [x], _is_at_most_one if has_pole else None)


@cache
def functions() -> dict[Any, Callable[..., Plan]]:
    shared: dict[str, Callable[..., Plan]] = {name: _of_one(_library, getattr(math, name)) for name in _TOTAL.split()}
    shared |= {"atan2": _of_two(_library, math.atan2), "copysign": _of_two(_instruction, "copysign"), "gcd": _gcd}
    shared |= {"isnan": _of_one(_test, "uno"), "isinf": _of_one(_test, "=="), "isfinite": _of_one(_test, "<")}
    shared |= {"hypot": _hypot, "exp2": _of_one(_instruction, "exp2"), "cbrt": _of_one(_library, np.cbrt)}
    bounded = f"{_PERIODIC} {_PARTIAL}".split()
    of_math = shared | {name: _of_one(_with_domain, getattr(math, name), name in _PARTIAL.split()) for name in bounded}
    of_math |= {name: _of_one(_whole, name) for name in ("floor", "ceil", "trunc")} | {"sqrt": _sqrt, "log": _log}
    of_math["pow"] = lambda x, y, /: _checked(_instruction("pow", x, y), [x, y], _is_zero)
    of_math |= {"frexp": _frexp, "ldexp": _ldexp, "nextafter": _of_two(_library, math.nextafter)}
    of_math["fmod"] = lambda x, y, /: _checked(_remainder(x, y), [x, y])
    of_numpy = shared | {name: _of_one(_library, getattr(math, name)) for name in [*bounded, "log"]}
    of_numpy |= {name: of_numpy[same] for name, same in _NUMPY_NAMES.items()}
    of_numpy |= {name: _of_one(_instruction, name) for name in ("sqrt", "floor", "ceil", "trunc", "rint")}
    of_numpy |= {"minimum": _of_two(_extreme_or_nan, "<"), "maximum": _of_two(_extreme_or_nan, ">"), "sign": _sign}
    of_numpy |= {"abs": _of_one(operators.unary, abs), "negative": _of_one(operators.unary, operator.neg)}
    of_numpy |= {"square": lambda x, /: operators.binary(operator.mul, x, x), "clip": _clip}
    of_numpy |= {"where": _where}
    same = {
        "add": "add",
        "subtract": "sub",
        "multiply": "mul",
        "power": "pow",
        "mod": "mod",
        "floor_divide": "floordiv",
    }
    of_numpy |= {name: _of_two(operators.binary, getattr(operator, each)) for name, each in same.items()}
    found = {getattr(math, name): each for name, each in of_math.items()}
    return found | {getattr(np, name): each for name, each in of_numpy.items() if hasattr(np, name)}
