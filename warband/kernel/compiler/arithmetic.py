"""Operators on numbers.

Numbers mix as NumPy 2 mixes Python's with its own: an integer or a literal beside an f32 gives an f32, and an
integer beside a u64 a u64. Left to numba, both would become 64-bit floats.
"""

import math
import operator
from functools import reduce
from typing import TYPE_CHECKING, Any

import numpy as np
from numba.core import types

from warband.kernel.compiler.plans import Operand, Plan, Refusal, name_of
from warband.kernel.compiler.types import WORD, from_memory, held_type, to_memory
from warband.kernel.layout import Layout

if TYPE_CHECKING:
    from warband.kernel.compiler.emitter import Emitter

COMPARISONS = {operator.lt: "<", operator.le: "<=", operator.gt: ">", operator.ge: ">="}
COMPARISONS |= {operator.eq: "==", operator.ne: "!="}
ON_FLOATS = {operator.add: "fadd", operator.sub: "fsub", operator.mul: "fmul", operator.truediv: "fdiv"}
_ON_INTEGERS = {operator.add: "add", operator.sub: "sub", operator.mul: "mul"}
_ON_INTEGERS |= {operator.and_: "and_", operator.or_: "or_", operator.xor: "xor"}


def is_number(type: Any) -> bool:
    return isinstance(type, types.Integer | types.Float | types.Boolean)


def _common_type(operands: list[Operand]) -> Any:
    firm = {types.unliteral(each.type) for each in operands if not each.is_literal}
    every = {types.unliteral(each.type) for each in operands}
    if types.float32 in firm and types.float64 not in firm:
        return types.float32
    return next((each for each in (types.float64, types.uint64) if each in every), types.int64)


def binary(function: Any, left: Operand, right: Operand) -> Plan | None:
    if not (is_number(left.type) and is_number(right.type)):
        return None
    if isinstance(left.type, types.Boolean) and isinstance(right.type, types.Boolean):
        return None
    common = _common_type([left, right])
    if function is operator.truediv and isinstance(common, types.Integer):
        common = types.float64
    if function is operator.pow:
        return _power(left, right, common)
    if function in (operator.lshift, operator.rshift) and isinstance(common, types.Integer):
        return _shift(function, left, right, common if left.is_literal else _common_type([left]))
    if function in COMPARISONS:
        if common == types.uint64 and any(_may_be_negative(each) for each in (left, right)):
            return None
        symbol = COMPARISONS[function]
        return Plan(types.boolean, lambda code: compare(code, symbol, common, *code.values(common, left, right)))
    instruction = (ON_FLOATS if isinstance(common, types.Float) else _ON_INTEGERS).get(function)
    if instruction:
        return Plan(common, lambda code: getattr(code.builder, instruction)(*code.values(common, left, right)))
    return _division(function, left, right, common) if function in (operator.mod, operator.floordiv) else None


def _division(function: Any, left: Operand, right: Operand, result: Any) -> Plan:
    def emit(code: "Emitter") -> Any:
        values = code.values(result, left, right)
        if result == types.int64 and right.is_literal and 0 < right.constant < 2**63:
            return _by_constant(code.builder, function, values[0], right.constant)
        if isinstance(result, types.Integer) and not (right.is_literal and right.constant):
            code.fail_if(compare(code, "==", result, values[1], WORD(0)), ZeroDivisionError, "integer division by zero")
        return code.numbas(function, result(result, result), values)

    return Plan(result, emit)


def _by_constant(builder: Any, function: Any, value: Any, divisor: int) -> Any:
    """Rounds down with no branch: the complement of a negative number is not negative."""
    if divisor.bit_count() == 1:
        quotient = builder.ashr(value, WORD(divisor.bit_length() - 1))
    else:
        sign = builder.ashr(value, WORD(63))
        quotient = builder.xor(builder.udiv(builder.xor(value, sign), WORD(divisor)), sign)
    return quotient if function is operator.floordiv else builder.sub(value, builder.mul(quotient, WORD(divisor)))


def _power(base: Operand, exponent: Operand, common: Any) -> Plan:
    is_inverse = exponent.is_literal and exponent.constant < 0
    result = types.float64 if is_inverse and isinstance(common, types.Integer) else common

    def emit(code: "Emitter") -> Any:
        values = code.values(result, base, exponent)
        if isinstance(result, types.Float):
            return float_power(code, values[0], values[1], exponent.constant)
        if _may_be_negative(exponent):
            is_negative = compare(code, "<", types.int64, values[1], WORD(0))
            code.fail_if(is_negative, ValueError, "an integer has a negative power; make it a float first")
        return code.numbas(operator.pow, result(result, result), values)

    return Plan(result, emit)


def float_power(code: "Emitter", base: Any, exponent: Any, constant: Any) -> Any:
    """The usual powers avoid the C library, which is slow and differs from one machine to the next."""
    if constant in (1, 2, 3, 4):
        return reduce(code.builder.fmul, [base] * int(constant))
    if constant == 0.5:
        return code.intrinsic("llvm.sqrt", base.type, [base], [base.type])
    return code.intrinsic("llvm.pow", base.type, [base, exponent], [base.type])


def _may_be_negative(operand: Operand) -> bool:
    return bool(operand.constant < 0 if operand.is_literal else getattr(operand.type, "signed", False))


def _shift(function: Any, left: Operand, right: Operand, result: Any) -> Plan:
    instruction = "shl" if function is operator.lshift else "ashr" if result.signed else "lshr"

    def emit(code: "Emitter") -> Any:
        value, count = code.values(result, left, right)
        shift, is_within = getattr(code.builder, instruction), compare(code, "<", types.uint64, count, WORD(64))
        return code.builder.select(is_within, shift(value, count), shift(shift(value, WORD(63)), WORD(1)))

    return Plan(result, emit)


def compare(code: "Emitter", symbol: str, type: Any, left: Any, right: Any) -> Any:
    if isinstance(type, types.Float):
        return (code.builder.fcmp_unordered if symbol == "!=" else code.builder.fcmp_ordered)(symbol, left, right)
    return (code.builder.icmp_signed if type == types.int64 else code.builder.icmp_unsigned)(symbol, left, right)


def truth(number: Operand) -> Plan:
    def emit(code: "Emitter") -> Any:
        if not number.optional:
            return code.value(number, types.boolean)
        is_nonzero = code.cast(code.if_present(number), number.type, types.boolean)
        return code.builder.select(code.is_present(number), is_nonzero, is_nonzero.type(0))

    return Plan(types.boolean, emit)


def conversion(layout: Layout, operand: Operand) -> Plan:
    """`f32(x)`, `int(x)` and the like."""
    result = held_type(layout)
    if not is_number(operand.type) or not is_number(result):
        raise Refusal(f"{name_of(operand.type)} cannot be converted to {layout.name}. For an enum use code_of().")

    def emit(code: "Emitter") -> Any:
        if isinstance(operand.type, types.Float) and isinstance(result, types.Integer):
            value = _to_integer(code, code.value(operand), result.signed)
        else:
            value = code.value(operand, result)
        return from_memory(code.builder, layout, to_memory(code.builder, layout, value))

    return Plan(result, emit)


def _to_integer(code: "Emitter", value: Any, signed: bool = True) -> Any:
    """Saturating, with NaN as 0. The plain instruction is undefined there, and so would a bounds check be."""
    return code.intrinsic("llvm.fptosi.sat" if signed else "llvm.fptoui.sat", WORD, [value], [WORD, value.type])


def builtin(function: Any, operands: list[Operand]) -> Plan | None:
    """`min`, `max`, `np.clip`, `math.sqrt`, `math.floor` and `math.ceil`, as single instructions."""
    if not operands or not all(is_number(each.type) for each in operands):
        return None
    common = _common_type(operands)

    def choose(code: "Emitter", symbol: str, values: list[Any]) -> Any:
        return reduce(
            lambda best, each: code.builder.select(compare(code, symbol, common, each, best), each, best), values
        )

    if function in (min, max) and len(operands) > 1:
        if common == types.uint64 and any(each.is_literal and each.constant < 0 for each in operands):
            raise Refusal("A u64 cannot be negative. Convert it with int() first.")
        return Plan(common, lambda code: choose(code, "<" if function is min else ">", code.values(common, *operands)))
    if function is np.clip and len(operands) == 3:

        def clip(code: "Emitter") -> Any:
            value, low, high = code.values(common, *operands)
            return choose(code, "<", [choose(code, ">", [value, low]), high])

        return Plan(common, clip)
    if function in (math.sqrt, math.floor, math.ceil) and len(operands) == 1 and isinstance(common, types.Float):

        def emit(code: "Emitter") -> Any:
            value = code.value(operands[0], common)
            result = code.intrinsic(f"llvm.{function.__name__}", value.type, [value], [value.type])
            return result if function is math.sqrt else _to_integer(code, result)

        return Plan(common if function is math.sqrt else types.int64, emit)
    return None
