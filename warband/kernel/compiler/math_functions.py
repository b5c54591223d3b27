"""The functions of `math`, and NumPy's on single numbers. Those that must be rounded come from our own `libm`."""

import math
import operator
from collections.abc import Callable
from functools import cache, reduce
from typing import TYPE_CHECKING

import numpy as np
from llvmlite import ir
from numba.core import types

from warband.kernel import libm
from warband.kernel.compiler import arithmetic, calls, jit_builtins, libm_calls, operators, sequences, tuples
from warband.kernel.compiler.constants import constant_operand
from warband.kernel.compiler.libm_functions import OF_MATH, OF_NUMPY
from warband.kernel.compiler.plans import Operand, Plan, Refusal
from warband.kernel.compiler.types import I1, I32, I64, is_integer

if TYPE_CHECKING:
    from warband.kernel.compiler.emitter import Emitter

_DOMAIN_ERROR = "math domain error"
_TOTAL = "atan tanh sinh cosh asinh exp exp2 expm1 cbrt erf erfc degrees radians fabs"  # defined for every number
_PERIODIC = "sin cos tan"  # defined for every finite one
_PARTIAL = "asin acos acosh atanh log2 log10 log1p gamma lgamma"
_NUMPY_NAMES = {"arcsin": "asin", "arccos": "acos", "arctan": "atan", "arctan2": "atan2", "arcsinh": "asinh"}
_NUMPY_NAMES |= {"arccosh": "acosh", "arctanh": "atanh", "deg2rad": "radians", "rad2deg": "degrees"}
_NUMPY_ONLY = ("float_power", "logaddexp", "logaddexp2")
_MAX_DIGITS = 22  # the largest power of ten that a float holds exactly
_POWERS_OF_TEN = tuple(float(10**digits) for digits in range(_MAX_DIGITS + 1))


def _library_call(function: object, *numbers: Operand) -> Plan:
    if function in OF_MATH:
        return libm_calls.call(OF_MATH[function], *numbers)
    result = arithmetic.float_type(list(numbers))
    signature = result(*[result] * len(numbers))
    return Plan(result, lambda code: code.call_numba(function, signature, code.values(result, *numbers)))


def _llvm_intrinsic(name: str, *numbers: Operand) -> Plan:
    result = arithmetic.float_type(list(numbers))
    return Plan(result, lambda code: code.float_intrinsic(f"llvm.{name}", *code.values(result, *numbers)))


def _with_domain_check(
    plan: Plan, numbers: list[Operand], has_pole: Callable[["Emitter", list[ir.Value]], ir.Value] | None = None
) -> Plan:
    """Raises for NaN out of numbers that are not NaN, and for infinity at a pole."""

    def emit(code: "Emitter") -> ir.Value:
        builder = code.builder
        result = plan.emit(code)
        values = code.values(plan.type, *numbers)
        are_numbers = builder.fcmp_ordered("ord", values[0], values[-1])
        is_outside = builder.and_(builder.fcmp_unordered("uno", result, result), are_numbers)
        if has_pole:
            is_outside = builder.or_(is_outside, builder.and_(_is_infinite(code, result), has_pole(code, values)))
        code.fail_if(is_outside, ValueError, _DOMAIN_ERROR)
        return result

    return Plan(plan.type, emit)


def _is_infinite(code: "Emitter", value: ir.Value) -> ir.Value:
    return code.builder.fcmp_ordered("==", code.float_intrinsic("llvm.fabs", value), value.type(math.inf))


def _may_be_pole(code: "Emitter", values: list[ir.Value]) -> ir.Value:
    """Every pole is at a whole number that is at most 1. Infinity from any other is an overflow."""
    builder = code.builder
    (x,) = values
    is_whole = builder.fcmp_ordered("==", builder.fsub(x, code.float_intrinsic("llvm.floor", x)), x.type(0))
    return builder.and_(is_whole, builder.fcmp_ordered("<=", x, x.type(1)))


def _is_zero(code: "Emitter", values: list[ir.Value]) -> ir.Value:
    is_zero = code.builder.fcmp_ordered("==", values[0], values[0].type(0))
    return code.builder.and_(is_zero, code.builder.not_(_is_infinite(code, values[1])))


def _sqrt(x: Operand, /) -> Plan:
    sqrt = _llvm_intrinsic("sqrt", x)

    def emit(code: "Emitter") -> ir.Value:
        value = code.value(x, sqrt.type)
        code.fail_if(code.builder.fcmp_ordered("<", value, value.type(0)), ValueError, _DOMAIN_ERROR)
        return sqrt.emit(code)

    return Plan(sqrt.type, emit)


def _log(x: Operand, base: Operand | None = None, /) -> Plan:
    if base is None:
        return _with_domain_check(_library_call(math.log, x), [x], _may_be_pole)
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
        return _llvm_intrinsic("fabs", first)
    return reduce(
        lambda plan, each: _library_call(math.hypot, plan.operand(), each), others, arithmetic.conversion(result, first)
    )


def _compare_with_infinity(symbol: str, x: Operand, /) -> Plan:
    """Compares its magnitude with infinity."""

    def emit(code: "Emitter") -> ir.Value:
        size = _llvm_intrinsic("fabs", x).emit(code)
        return (code.builder.fcmp_unordered if symbol == "uno" else code.builder.fcmp_ordered)(
            symbol, size, size.type(math.inf)
        )

    return Plan(types.boolean, emit)


def _to_integer(name: str, x: Operand, /) -> Plan:
    if is_integer(x.type):
        return operators.unary(operator.pos, x)
    return arithmetic.conversion(types.int64, _llvm_intrinsic(name, x).operand())


def round_to(number: Operand, ndigits: Operand) -> Plan:
    if ndigits.type == types.none:
        return _to_integer("rint", number)
    if not is_integer(ndigits.unwrapped().type):
        raise Refusal("round() takes a whole number of digits. Convert it with int().")
    if is_integer(number.type):
        return calls.call_helper(jit_builtins.round_integer, [number, ndigits], {})
    power = sequences.get_item(constant_operand(_POWERS_OF_TEN), operators.unary(abs, ndigits).operand())

    def emit(code: "Emitter") -> ir.Value:
        builder = code.builder
        value = code.value(number, types.float64)
        digits = code.value(ndigits, types.int64)
        is_beyond = builder.icmp_unsigned(">", builder.add(digits, I64(_MAX_DIGITS)), I64(2 * _MAX_DIGITS))
        code.fail_if(is_beyond, ValueError, f"round() takes at most {_MAX_DIGITS} digits")
        scale = power.emit(code)
        grows = builder.icmp_signed(">=", digits, I64(0))
        scaled = builder.select(grows, builder.fmul(value, scale), builder.fdiv(value, scale))
        product_residual = code.float_intrinsic("llvm.fma", value, scale, builder.fneg(scaled))
        quotient_residual = code.float_intrinsic("llvm.fma", builder.fneg(scaled), scale, value)
        whole = _round_with_residual(code, scaled, builder.select(grows, product_residual, quotient_residual))
        rounded = builder.select(grows, builder.fdiv(whole, scale), builder.fmul(whole, scale))
        has_digits = builder.fcmp_ordered("<", code.float_intrinsic("llvm.fabs", scaled), value.type(2.0**53))
        result = builder.select(has_digits, code.float_intrinsic("llvm.copysign", rounded, value), value)
        return code.cast(result, types.float64, number.type)

    return Plan(number.type, emit)


def _round_with_residual(code: "Emitter", value: ir.Value, residual: ir.Value) -> ir.Value:
    """Rounds to even. The sign of `residual`, the value's own rounding error, decides what only seems a tie."""
    builder = code.builder
    below = code.float_intrinsic("llvm.floor", value)
    zero = value.type(0)
    is_tie = builder.fcmp_ordered("==", builder.fsub(value, below), value.type(0.5))
    nearer = builder.fadd(below, builder.uitofp(builder.fcmp_ordered(">", residual, zero), value.type))
    is_false_tie = builder.and_(is_tie, builder.fcmp_ordered("!=", residual, zero))
    return builder.select(is_false_tie, nearer, code.float_intrinsic("llvm.rint", value))


def quotient_and_remainder(x: Operand, y: Operand, /) -> Plan:
    return tuples.build([operators.binary(each, x, y).operand() for each in (operator.floordiv, operator.mod)])


def _gcd(a: Operand, b: Operand, /) -> Plan:
    if arithmetic.common_type([a, b]) != types.int64:
        raise Refusal("gcd() takes two of int. Convert them with i64().")
    return calls.call_helper(jit_builtins.gcd, [a, b], {})


def bit_method(name: str, number: Operand) -> Plan:
    """The methods `bit_count` and `bit_length`."""
    size = operators.unary(abs, number).operand()

    def emit(code: "Emitter") -> ir.Value:
        builder = code.builder
        value = code.value(size, types.uint64)
        return builder.ctpop(value) if name == "bit_count" else builder.sub(I64(64), builder.ctlz(value, I1(0)))

    return Plan(types.int64, emit)


def _min_or_max_with_nan(symbol: str, x1: Operand, x2: Operand, /) -> Plan:
    plan = arithmetic.min_or_max(symbol, [x1, x2])
    if is_integer(plan.type):
        return plan

    def emit(code: "Emitter") -> ir.Value:
        second = code.value(x2, plan.type)
        return code.builder.select(code.builder.fcmp_unordered("uno", second, second), second, plan.emit(code))

    return Plan(plan.type, emit)


def _sign(x: Operand, /) -> Plan:
    if not is_integer(x.type):
        return _library_call(np.sign, x)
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
    returned = types.Tuple([number, types.intc])
    result = types.Tuple([number, types.int64])

    def emit(code: "Emitter") -> ir.Value:
        parts = code.call_numba(math.frexp, returned(number), [code.value(x, number)])
        return code.context.cast(code.builder, parts, returned, result)

    return Plan(result, emit)


def _ldexp(x: Operand, i: Operand, /) -> Plan:
    if not is_integer(i.type):
        raise Refusal("ldexp() takes an integer exponent. Convert it with int().")
    result = arithmetic.float_type([x])
    exponent = arithmetic.clamp(i, *map(constant_operand, (-9999, 9999))).operand()

    def emit(code: "Emitter") -> ir.Value:
        values = [code.value(x, result), code.builder.trunc(code.value(exponent, types.int64), I32)]
        return code.call_numba(math.ldexp, result(result, types.intc), values)

    return Plan(result, emit)


def _unary(planner: Callable[..., Plan], *first: object) -> Callable[[Operand], Plan]:
    return lambda x, /: planner(*first, x)


def _binary(planner: Callable[..., Plan], *first: object) -> Callable[[Operand, Operand], Plan]:
    return lambda x, y, /: planner(*first, x, y)


def _checked_library_call(function: object, has_pole: bool, x: Operand) -> Plan:
    return _with_domain_check(_library_call(function, x), [x], _may_be_pole if has_pole else None)


@cache
def planners() -> dict[object, Callable[..., Plan]]:
    shared: dict[str, Callable[..., Plan]] = {
        name: _unary(_library_call, getattr(math, name)) for name in _TOTAL.split()
    }
    shared |= {
        "atan2": _binary(_library_call, math.atan2),
        "copysign": _binary(_llvm_intrinsic, "copysign"),
        "gcd": _gcd,
        "hypot": _hypot,
    }
    shared |= {
        "isnan": _unary(_compare_with_infinity, "uno"),
        "isinf": _unary(_compare_with_infinity, "=="),
        "isfinite": _unary(_compare_with_infinity, "<"),
    }
    bounded = f"{_PERIODIC} {_PARTIAL}".split()
    of_math = shared | {
        name: _unary(_checked_library_call, getattr(math, name), name in _PARTIAL.split()) for name in bounded
    }
    of_math |= {name: _unary(_to_integer, name) for name in ("floor", "ceil", "trunc")} | {"sqrt": _sqrt, "log": _log}
    of_math["pow"] = lambda x, y, /: _with_domain_check(libm_calls.call(libm.pow, x, y), [x, y], _is_zero)
    of_math |= {"frexp": _frexp, "ldexp": _ldexp, "nextafter": _binary(_library_call, math.nextafter)}
    of_math["fmod"] = lambda x, y, /: _with_domain_check(_remainder(x, y), [x, y])
    of_numpy = shared | {name: _unary(_library_call, getattr(math, name)) for name in [*bounded, "log"]}
    of_numpy |= {name: of_numpy[same] for name, same in _NUMPY_NAMES.items()}
    of_numpy |= {name: _unary(_llvm_intrinsic, name) for name in ("sqrt", "floor", "ceil", "trunc", "rint")}
    of_numpy |= {
        "minimum": _binary(_min_or_max_with_nan, "<"),
        "maximum": _binary(_min_or_max_with_nan, ">"),
        "sign": _sign,
    }
    of_numpy |= {"abs": _unary(operators.unary, abs), "negative": _unary(operators.unary, operator.neg)}
    of_numpy |= {"square": lambda x, /: operators.binary(operator.mul, x, x), "clip": _clip}
    of_numpy |= {"where": _where, "sinc": _unary(libm_calls.call, OF_NUMPY[np.sinc])}
    of_numpy |= {name: _binary(libm_calls.call, OF_NUMPY[getattr(np, name)]) for name in _NUMPY_ONLY}
    same = {
        "add": "add",
        "subtract": "sub",
        "multiply": "mul",
        "power": "pow",
        "mod": "mod",
        "floor_divide": "floordiv",
    }
    of_numpy |= {name: _binary(operators.binary, getattr(operator, each)) for name, each in same.items()}
    found = {getattr(math, name): each for name, each in of_math.items()}
    return found | {getattr(np, name): each for name, each in of_numpy.items() if hasattr(np, name)}
