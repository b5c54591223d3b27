"""Operators on numbers.

Numbers mix as NumPy 2 mixes Python's with its own: an integer or a literal beside an f32 gives an f32. Arithmetic on a
u64 is done in 128 bits where it may be negative; LLVM drops the upper half if the result is only stored or masked.
"""

import math
import operator
from enum import Flag
from functools import reduce
from typing import TYPE_CHECKING

from llvmlite import ir
from numba.core import types

from warband.kernel import libm
from warband.kernel.compiler.opcode_tables import Operator
from warband.kernel.compiler.plans import Operand, Plan, Refusal
from warband.kernel.compiler.types import (
    I1,
    I64,
    I128,
    MIXED_SIGN,
    EnumMemberType,
    IntEnumMemberType,
    is_integer,
    is_number,
    name_of,
    widened,
)

if TYPE_CHECKING:
    from warband.kernel.compiler.emitter import Emitter

COMPARISONS: dict[Operator, str] = {operator.lt: "<", operator.le: "<=", operator.gt: ">", operator.ge: ">="}
COMPARISONS |= {operator.eq: "==", operator.ne: "!="}
FLOAT_INSTRUCTIONS = {operator.add: "fadd", operator.sub: "fsub", operator.mul: "fmul", operator.truediv: "fdiv"}
_BITWISE_INSTRUCTIONS = {operator.and_: "and_", operator.or_: "or_", operator.xor: "xor"}
_INTEGER_INSTRUCTIONS = {operator.add: "add", operator.sub: "sub", operator.mul: "mul"} | _BITWISE_INSTRUCTIONS


def common_type(operands: list[Operand]) -> types.Type:
    """The type that holds the operands of one operation."""
    non_literals = {each.type for each in operands if not each.is_literal}
    every = {each.type for each in operands}
    if types.float32 in non_literals and types.float64 not in non_literals:
        return types.float32
    if types.float64 in every:
        return types.float64
    if not every & {types.uint64, MIXED_SIGN}:
        return types.int64
    return MIXED_SIGN if any(map(_may_be_negative, operands)) else types.uint64


def float_type(operands: list[Operand]) -> types.Type:
    return types.float32 if common_type(operands) == types.float32 else types.float64


def _may_be_negative(operand: Operand) -> bool:
    return bool(operand.constant < 0) if operand.is_constant else operand.type not in (types.uint64, types.boolean)


def binary(function: Operator, left: Operand, right: Operand) -> Plan | None:
    if not (is_number(left.type) and is_number(right.type)):
        return None
    common = common_type([left, right])
    if function in COMPARISONS:
        symbol = COMPARISONS[function]
        return Plan(types.boolean, lambda code: compare(code, symbol, common, *code.values(common, left, right)))
    if function is operator.pow:
        return _power(left, right, common)
    if isinstance(common, types.Float):
        return _float_binary(function, left, right, common)
    if function is operator.truediv:
        return _true_division(left, right)
    if function in (operator.mod, operator.floordiv):
        return _division(function, left, right, common)
    if function in (operator.lshift, operator.rshift):
        return _shift(function, left, right)
    return _integer_binary(function, left, right, common) if function in _INTEGER_INSTRUCTIONS else None


def _float_binary(function: Operator, left: Operand, right: Operand, result: types.Type) -> Plan | None:
    if function in FLOAT_INSTRUCTIONS:
        return Plan(
            result, lambda code: getattr(code.builder, FLOAT_INSTRUCTIONS[function])(*code.values(result, left, right))
        )
    if function in (operator.mod, operator.floordiv):
        return Plan(
            result, lambda code: code.call_numba(function, result(result, result), code.values(result, left, right))
        )
    return None


def _integer_binary(function: Operator, left: Operand, right: Operand, result: types.Type) -> Plan:
    flags = [each.type for each in (left, right) if is_flag(each.type)]
    if function in _BITWISE_INSTRUCTIONS and left.type == right.type == types.boolean:
        result = types.boolean
    elif function in _BITWISE_INSTRUCTIONS and flags and result == types.int64:
        is_always_member = flags[0].is_always_member or flags[-1] == IntEnumMemberType(flags[0].layout)
        result = IntEnumMemberType(flags[0].layout, is_always_member and left.type != types.boolean)
    elif function is operator.sub and result == types.uint64:
        result = MIXED_SIGN
    elif function is operator.and_ and result == MIXED_SIGN and not all(map(_may_be_negative, (left, right))):
        result = types.uint64

    def emit(code: "Emitter") -> ir.Value:
        return _wrap_to_u64(
            code, getattr(code.builder, _INTEGER_INSTRUCTIONS[function])(*code.values(result, left, right))
        )

    return Plan(result, emit)


def is_flag(type: types.Type) -> bool:
    return isinstance(type, IntEnumMemberType) and issubclass(type.layout.cls, Flag)


def _wrap_to_u64(code: "Emitter", value: ir.Value) -> ir.Value:
    """A result of 128 bits that fits neither an int nor a u64 wraps as a u64."""
    if value.type != I128:
        return value
    builder = code.builder
    is_negative_int = builder.icmp_unsigned(">=", value, I128(-(2**63)))
    return builder.select(is_negative_int, value, builder.zext(builder.trunc(value, I64), I128))


def _require_nonzero(code: "Emitter", divisor: Operand, message: str) -> None:
    if not (divisor.is_constant and divisor.constant):
        code.fail_if(code.builder.not_(code.value(divisor, types.boolean)), ZeroDivisionError, message)


def _true_division(left: Operand, right: Operand) -> Plan:
    def emit(code: "Emitter") -> ir.Value:
        _require_nonzero(code, right, "division by zero")
        return code.builder.fdiv(*code.values(types.float64, left, right))

    return Plan(types.float64, emit)


def _division(function: Operator, left: Operand, right: Operand, result: types.Type) -> Plan:
    def emit(code: "Emitter") -> ir.Value:
        builder = code.builder
        value, divisor = code.values(result, left, right)
        _require_nonzero(code, right, "integer division by zero")
        if result == types.uint64:
            return builder.udiv(value, divisor) if function is operator.floordiv else builder.urem(value, divisor)
        if result == types.int64 and right.is_constant and right.constant > 0:
            quotient = _quotient_by_constant(builder, value, int(right.constant))
        else:
            quotient = _quotient(builder, value, divisor)
        if function is operator.floordiv:
            return _wrap_to_u64(code, quotient)
        return _wrap_to_u64(code, builder.sub(value, builder.mul(quotient, divisor)))

    return Plan(result, emit)


def _quotient_by_constant(builder: ir.IRBuilder, value: ir.Value, divisor: int) -> ir.Value:
    """Rounds down with no branch: the complement of a negative number is not negative."""
    if divisor.bit_count() == 1:
        return builder.ashr(value, I64(divisor.bit_length() - 1))
    sign = builder.ashr(value, I64(63))
    return builder.xor(builder.udiv(builder.xor(value, sign), I64(divisor)), sign)


def _quotient(builder: ir.IRBuilder, value: ir.Value, divisor: ir.Value) -> ir.Value:
    """Rounds down. It divides magnitudes, which cannot overflow and always fit 64 bits."""
    zero = value.type(0)
    magnitudes = [builder.trunc(_magnitude(builder, each), I64) for each in (value, divisor)]
    quotient = builder.zext(builder.udiv(*magnitudes), value.type)
    is_inexact = builder.zext(builder.icmp_unsigned("!=", builder.urem(*magnitudes), I64(0)), value.type)
    signs_differ = builder.icmp_signed("<", builder.xor(value, divisor), zero)
    return builder.select(signs_differ, builder.neg(builder.add(quotient, is_inexact)), quotient)


def _magnitude(builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
    return builder.select(builder.icmp_signed("<", value, value.type(0)), builder.neg(value), value)


def _power(base: Operand, exponent: Operand, common: types.Type) -> Plan:
    if isinstance(common, types.Float) or (exponent.is_constant and exponent.constant < 0):
        return _float_power(base, exponent, float_type([base, exponent]))

    def emit(code: "Emitter") -> ir.Value:
        builder = code.builder
        _require_not_negative(code, exponent, "an integer has a negative power; make it a float first")
        factor, count = code.value(base, common), code.value(exponent, types.uint64)
        before, body, after = builder.block, builder.append_basic_block(), builder.append_basic_block()
        builder.branch(body)
        builder.position_at_end(body)
        starts = (factor, count, factor.type(1))
        factor, count, product = state = [builder.phi(each.type) for each in starts]
        multiplied = builder.select(builder.trunc(count, I1), builder.mul(product, factor), product)
        following = (builder.mul(factor, factor), builder.lshr(count, I64(1)), multiplied)
        for variable, first, then in zip(state, starts, following, strict=True):
            variable.add_incoming(first, before)
            variable.add_incoming(then, body)
        builder.cbranch(builder.icmp_unsigned("!=", following[1], I64(0)), body, after)
        builder.position_at_end(after)
        return _wrap_to_u64(code, multiplied)

    return Plan(common, emit)


def _float_power(base: Operand, exponent: Operand, result: types.Type) -> Plan:
    def emit(code: "Emitter") -> ir.Value:
        builder = code.builder
        value, power = code.values(result, base, exponent)
        if is_integer(base.type) and is_integer(exponent.type):
            _require_nonzero(code, base, "zero has a negative power")
        if not is_integer(exponent.type) and not (exponent.is_constant and exponent.constant % 1 == 0):
            is_fraction = builder.fcmp_ordered("!=", code.float_intrinsic("llvm.floor", power), power)
            is_infinite = builder.and_(builder.fcmp_ordered("==", value, value.type(-math.inf)), is_fraction)
            value = builder.select(is_infinite, value.type(math.inf), value)
            is_complex = builder.and_(builder.fcmp_ordered("<", value, value.type(0)), is_fraction)
            code.fail_if(is_complex, ValueError, "a negative number has a fractional power, which is not real")
        return float_power(code, value, power, exponent)

    return Plan(result, emit)


def float_power(code: "Emitter", base: ir.Value, power: ir.Value, exponent: Operand) -> ir.Value:
    """The usual powers need no call."""
    if exponent.is_constant and exponent.constant in (1, 2, 3, 4):
        return reduce(code.builder.fmul, [base] * int(exponent.constant))
    if exponent.is_constant and exponent.constant == 0.5:
        return code.float_intrinsic("llvm.sqrt", base)
    return code.call_libm(libm.pow, base, power)


def _require_not_negative(code: "Emitter", number: Operand, message: str) -> None:
    if _may_be_negative(number):
        value = code.value(number)
        code.fail_if(code.builder.icmp_signed("<", value, value.type(0)), ValueError, message)


def _shift(function: Operator, left: Operand, right: Operand) -> Plan:
    is_unsigned = left.is_literal and right.type in (types.uint64, MIXED_SIGN)
    result = common_type([left, left._replace(type=types.uint64)] if is_unsigned else [left])
    instruction = "shl" if function is operator.lshift else "lshr" if result == types.uint64 else "ashr"

    def emit(code: "Emitter") -> ir.Value:
        _require_not_negative(code, right, "negative shift count")
        builder = code.builder
        value = code.value(left, result)
        count = code.value(right, types.uint64)
        shift = getattr(builder, instruction)
        is_within = builder.icmp_unsigned("<", count, I64(64))
        beyond = shift(shift(value, value.type(63)), value.type(1))
        return _wrap_to_u64(code, builder.select(is_within, shift(value, builder.zext(count, value.type)), beyond))

    return Plan(result, emit)


def compare(code: "Emitter", symbol: str, type: types.Type, left: ir.Value, right: ir.Value) -> ir.Value:
    if isinstance(type, types.Float):
        return (code.builder.fcmp_unordered if symbol == "!=" else code.builder.fcmp_ordered)(symbol, left, right)
    is_unsigned = type in (types.uint64, types.boolean)
    return (code.builder.icmp_unsigned if is_unsigned else code.builder.icmp_signed)(symbol, left, right)


def unary(function: Operator, number: Operand) -> Plan | None:
    """`-x`, `+x`, `~x` and `abs(x)`."""
    result = number.type if isinstance(number.type, types.Float) else common_type([number])
    if function is operator.pos or (function is abs and result == types.uint64):
        return Plan(result, lambda code: code.value(number, result))
    if isinstance(result, types.Float):
        if function is abs:
            return Plan(result, lambda code: code.float_intrinsic("llvm.fabs", code.value(number)))
        return Plan(result, lambda code: code.builder.fneg(code.value(number))) if function is operator.neg else None
    result = MIXED_SIGN if result == types.uint64 else result

    def emit(code: "Emitter") -> ir.Value:
        builder = code.builder
        value = code.value(number, result)
        if function is abs:
            return _magnitude(builder, value)
        return _wrap_to_u64(code, builder.neg(value) if function is operator.neg else builder.not_(value))

    return Plan(result, emit)


def conversion(target: types.Type, operand: Operand) -> Plan:
    """`f32(x)`, `int(x)` and the like."""
    if not is_number(operand.type):
        remedy = "For an enum use code_of()." if isinstance(operand.type, EnumMemberType) else "Pass a number."
        raise Refusal(f"{name_of(operand.type)} cannot be converted to {name_of(target)}. {remedy}")
    return Plan(widened(target), lambda code: code.value(operand, target))


def min_or_max(symbol: str, operands: list[Operand]) -> Plan:
    """`min` for `<` and `max` for `>`. As in Python, the first stays unless a later one compares so."""
    result = operands[0].type if len({each.type for each in operands}) == 1 else common_type(operands)

    def emit(code: "Emitter") -> ir.Value:
        best, *others = code.values(result, *operands)
        for each in others:
            best = code.builder.select(compare(code, symbol, result, each, best), each, best)
        return best

    return Plan(result, emit)


def clamp(value: Operand, low: Operand, high: Operand) -> Plan:
    common = common_type([value, low, high])
    value, low, high = (conversion(common, each).operand() for each in (value, low, high))
    return min_or_max("<", [min_or_max(">", [value, low]).operand(), high])
