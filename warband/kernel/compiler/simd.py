"""Operations on `Lanes`, each one instruction on a vector register."""

import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from llvmlite import ir
from numba.core import cgutils, types

from warband.kernel import f32, lanes
from warband.kernel.annotations import layout_of
from warband.kernel.compiler.arithmetic import COMPARISONS, ON_FLOATS
from warband.kernel.compiler.conversions import require
from warband.kernel.compiler.plans import Operand, Plan, Refusal
from warband.kernel.compiler.types import INT, WIDE, WORD, View, is_number, name_of

if TYPE_CHECKING:
    from warband.kernel.compiler.emitter import Emitter


def binary(function: Any, left: Operand, right: Operand) -> Plan:
    _require_numbers(left, right)
    if function in ON_FLOATS:
        return Plan(WIDE, lambda code: getattr(code.builder, ON_FLOATS[function])(*_spread(code, left, right)))
    if function not in (operator.lt, operator.gt):
        raise Refusal("Lanes have + - * / < and >.")

    def emit(code: "Emitter") -> Any:
        flags = code.builder.fcmp_ordered(COMPARISONS[function], *_spread(code, left, right))
        return code.builder.zext(code.builder.bitcast(flags, ir.IntType(lanes.LANES)), WORD)

    return Plan(types.int64, emit)


def _require_numbers(*operands: Operand) -> None:
    for each in operands:
        if each.type != WIDE and not is_number(each.type):
            raise Refusal(f"Lanes mix with numbers, not with {name_of(each.type)}.")


def _spread(code: "Emitter", *operands: Operand) -> list[Any]:
    def to_all(number: Any) -> Any:
        first = code.builder.insert_element(WIDE.llvm(ir.Undefined), number, INT(0))
        return code.builder.shuffle_vector(first, first, ir.VectorType(INT, lanes.LANES)([0] * lanes.LANES))

    return [code.value(each) if each.type == WIDE else to_all(code.value(each, types.float32)) for each in operands]


def _place(numbers: Operand, first: Operand | None, writable: bool) -> Callable[["Emitter"], Any]:
    view = View(layout_of(f32), writable)
    require(numbers, view, "A load or a store of Lanes")

    def emit(code: "Emitter") -> Any:
        builder, at = code.builder, WORD(0) if first is None else code.value(first, types.int64)
        start, count = cgutils.unpack_tuple(builder, code.value(numbers, view), 2)
        places = builder.sub(count, WORD(lanes.LANES - 1))
        places = builder.select(builder.icmp_signed(">", places, WORD(0)), places, WORD(0))
        code.fail_if(builder.icmp_unsigned(">=", at, places), IndexError, f"lanes of {numbers.type} are out of range")
        return builder.bitcast(builder.gep(start, [builder.mul(at, WORD(4))], inbounds=True), WIDE.llvm.as_pointer())

    return emit


def _load(numbers: Operand, first: Operand | None = None) -> Plan:
    place = _place(numbers, first, writable=False)
    return Plan(WIDE, lambda code: code.builder.load(place(code), align=4))


def _store(numbers: Operand, first: Operand, value: Operand) -> Plan:
    place = _place(numbers, first, writable=True)

    def emit(code: "Emitter") -> None:
        code.builder.store(*_spread(code, value), place(code), align=4)

    return Plan(types.none, emit)


def _if_less(left: Operand, right: Operand, then: Operand, otherwise: Operand) -> Plan:
    _require_numbers(left, right, then, otherwise)

    def emit(code: "Emitter") -> Any:
        is_less = code.builder.fcmp_ordered("<", *_spread(code, left, right))
        return code.builder.select(is_less, *_spread(code, then, otherwise))

    return Plan(WIDE, emit)


def _root(value: Operand) -> Plan:
    name = f"llvm.sqrt.v{lanes.LANES}f32"
    return Plan(WIDE, lambda code: code.intrinsic(name, WIDE.llvm, _spread(code, value), []))


def _lowest_bit(bits: Operand) -> Plan:
    return Plan(types.int64, lambda code: code.builder.cttz(code.value(bits, types.int64), cgutils.false_bit))


INTRINSICS: dict[Any, Callable[..., Plan]] = {
    lanes.load: _load,
    lanes.store: _store,
    lanes.if_less: _if_less,
    lanes.root: _root,
    lanes.lowest_bit: _lowest_bit,
}
