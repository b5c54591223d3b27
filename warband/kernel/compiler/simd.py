"""Operations on `F32x8`, each one instruction on a vector register."""

import operator
from collections.abc import Callable
from typing import TYPE_CHECKING

from llvmlite import ir
from numba.core import cgutils, types

from warband.kernel import f32, simd
from warband.kernel.annotations import layout_of
from warband.kernel.compiler.arithmetic import COMPARISONS, FLOAT_INSTRUCTIONS
from warband.kernel.compiler.conversions import require_convertible
from warband.kernel.compiler.opcode_tables import Operator
from warband.kernel.compiler.plans import Operand, Plan, Refusal
from warband.kernel.compiler.types import F32X8, I32, I64, SpanType, is_number, name_of

if TYPE_CHECKING:
    from warband.kernel.compiler.emitter import Emitter


def binary(function: Operator, left: Operand, right: Operand) -> Plan:
    _require_numbers(left, right)
    if function in FLOAT_INSTRUCTIONS:
        return Plan(
            F32X8, lambda code: getattr(code.builder, FLOAT_INSTRUCTIONS[function])(*_broadcast(code, left, right))
        )
    if function not in (operator.lt, operator.gt):
        raise Refusal("An F32x8 has + - * / < and >.")

    def emit(code: "Emitter") -> ir.Value:
        flags = code.builder.fcmp_ordered(COMPARISONS[function], *_broadcast(code, left, right))
        return code.builder.zext(code.builder.bitcast(flags, ir.IntType(simd.LANES)), I64)

    return Plan(types.int64, emit)


def _require_numbers(*operands: Operand) -> None:
    for each in operands:
        if each.type != F32X8 and not is_number(each.type):
            raise Refusal(f"An F32x8 mixes with numbers, not with {name_of(each.type)}.")


def _broadcast(code: "Emitter", *operands: Operand) -> list[ir.Value]:
    def splat(number: ir.Value) -> ir.Value:
        first = code.builder.insert_element(F32X8.llvm(ir.Undefined), number, I32(0))
        return code.builder.shuffle_vector(first, first, ir.VectorType(I32, simd.LANES)([0] * simd.LANES))

    return [code.value(each) if each.type == F32X8 else splat(code.value(each, types.float32)) for each in operands]


def _checked_address(numbers: Operand, first: Operand | None, writable: bool) -> Callable[["Emitter"], ir.Value]:
    view = SpanType(layout_of(f32), writable)
    require_convertible(numbers, view, "A load or a store of an F32x8")

    def emit(code: "Emitter") -> ir.Value:
        builder = code.builder
        at = I64(0) if first is None else code.value(first, types.int64)
        start, count = cgutils.unpack_tuple(builder, code.value(numbers, view), 2)
        places = builder.sub(count, I64(simd.LANES - 1))
        places = builder.select(builder.icmp_signed(">", places, I64(0)), places, I64(0))
        code.fail_if(builder.icmp_unsigned(">=", at, places), IndexError, f"lanes of {numbers.type} are out of range")
        return builder.bitcast(builder.gep(start, [builder.mul(at, I64(4))], inbounds=True), F32X8.llvm.as_pointer())

    return emit


def _load(numbers: Operand, first: Operand | None = None) -> Plan:
    place = _checked_address(numbers, first, writable=False)
    return Plan(F32X8, lambda code: code.builder.load(place(code), align=4))


def _store(numbers: Operand, first: Operand, value: Operand) -> Plan:
    place = _checked_address(numbers, first, writable=True)

    def emit(code: "Emitter") -> None:
        code.builder.store(*_broadcast(code, value), place(code), align=4)

    return Plan(types.none, emit)


def _select_less(left: Operand, right: Operand, then: Operand, otherwise: Operand) -> Plan:
    _require_numbers(left, right, then, otherwise)

    def emit(code: "Emitter") -> ir.Value:
        is_less = code.builder.fcmp_ordered("<", *_broadcast(code, left, right))
        return code.builder.select(is_less, *_broadcast(code, then, otherwise))

    return Plan(F32X8, emit)


def _sqrt(value: Operand) -> Plan:
    name = f"llvm.sqrt.v{simd.LANES}f32"
    return Plan(F32X8, lambda code: code.intrinsic(name, F32X8.llvm, _broadcast(code, value), []))


def _count_trailing_zeros(bits: Operand) -> Plan:
    return Plan(types.int64, lambda code: code.builder.cttz(code.value(bits, types.int64), cgutils.false_bit))


INTRINSICS: dict[object, Callable[..., Plan]] = {
    simd.load: _load,
    simd.store: _store,
    simd.select_less: _select_less,
    simd.sqrt: _sqrt,
    simd.count_trailing_zeros: _count_trailing_zeros,
}
