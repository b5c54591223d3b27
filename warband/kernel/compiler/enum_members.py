"""Operations on the members of enums."""

import operator
from collections.abc import Callable
from enum import Enum, Flag
from functools import reduce
from typing import TYPE_CHECKING, Any

from llvmlite import ir
from numba.core import types

from warband.kernel.annotations import enum_layout
from warband.kernel.compiler.constants import constant_operand, constant_plan
from warband.kernel.compiler.conversions import join_all, require_convertible
from warband.kernel.compiler.opcode_tables import Operator
from warband.kernel.compiler.plans import Operand, Plan, Refusal
from warband.kernel.compiler.types import I1, I64, EnumMemberType, is_integer, is_number, name_of, register_type

if TYPE_CHECKING:
    from warband.kernel.compiler.emitter import Emitter


def compare(function: Operator, left: Operand, right: Operand) -> Plan:
    enum = left.type if isinstance(left.type, EnumMemberType) else right.type
    if function not in (operator.eq, operator.ne):
        is_flag = issubclass(enum.layout.cls, Flag)
        remedy = "To combine them, make it an IntFlag." if is_flag else "For a member's number use code_of()."
        raise Refusal(f"Members of {enum} can only be compared with == and !=. {remedy}")
    for each in (left, right):
        require_convertible(each, enum, f"A comparison with {enum}")
    symbol = "==" if function is operator.eq else "!="
    return Plan(types.boolean, lambda code: code.builder.icmp_unsigned(symbol, *code.values(enum, left, right)))


def tabulate(member: Operand, function: Callable[[Enum], object]) -> Plan:
    """A function of a member, worked out for each of them while compiling."""
    codes = member.type.layout.codes
    answers = [constant_operand(function(each)) for each in codes]
    result = join_all([each.type for each in answers])
    if result is None:
        raise Refusal(f"The values of {member.type} are not of one type. Compare it with a member, or use code_of().")

    def emit(code: "Emitter") -> ir.Value:
        given = code.value(member)
        chosen = code.value(answers[0], result)
        for number, each in zip(codes.values(), answers, strict=True):
            is_this = code.builder.icmp_unsigned("==", given, given.type(number))
            chosen = code.builder.select(is_this, code.value(each, result), chosen)
        return chosen

    return Plan(result, emit)


def attribute(member: Operand, name: str) -> Plan:
    if name == "value" and not any(isinstance(each.value, str) for each in member.type.layout.codes):
        return tabulate(member, lambda each: each.value)
    raise Refusal(f"A {member.type} has no {name} in compiled code. Compare it with a member, or use code_of().")


def by_value(cls: Any, value: Operand) -> Plan:
    """`Rank(5)`."""
    layout = enum_layout(cls)
    result = register_type(layout)
    message = f"that is no value of {cls.__name__}"
    if value.type == result:
        return Plan(result, lambda code: code.value(value))
    if "_missing_" in vars(cls) or getattr(cls, "_boundary_", None) not in (None, "keep"):
        raise Refusal(f"{cls.__name__} has its own rule for unknown values. Compare the number with its members.")
    if isinstance(value.constant, str | int) and value.constant in cls._value2member_map_:
        return constant_plan(cls(value.constant))
    if not is_integer(value.type) or not all(type(each.value) is int for each in cls):
        remedy = "Convert it with int()." if is_number(value.type) else "Name the member."
        raise Refusal(
            f"Compiled code finds a member of {cls.__name__} by an integer, not {name_of(value.type)}. {remedy}"
        )

    def emit(code: "Emitter") -> ir.Value:
        builder = code.builder
        number = code.value(value, types.int64)
        if issubclass(cls, Flag):
            return _as_flags(code, cls, number)
        matches = {stored: builder.icmp_signed("==", number, I64(each.value)) for each, stored in layout.codes.items()}
        code.fail_if(builder.not_(reduce(builder.or_, matches.values(), I1(0))), ValueError, message)
        chosen = result.llvm(0)
        for stored, is_this in matches.items():
            chosen = builder.select(is_this, result.llvm(stored), chosen)
        return chosen

    return Plan(result, emit)


def complement(flags: Operand) -> Plan:
    cls = flags.type.layout.cls
    if not flags.type.is_always_member:
        raise Refusal(
            f"`~` differs for an int and a {cls.__name__}, and this may be either. Start it as {cls.__name__}(0)."
        )
    if cls._boundary_ != "keep":
        every = reduce(operator.or_, (each.value for each in cls), 0)
        return Plan(flags.type, lambda code: code.builder.and_(code.builder.not_(code.value(flags)), I64(every)))
    return Plan(flags.type, lambda code: _as_flags(code, cls, code.builder.not_(code.value(flags))))


def _as_flags(code: "Emitter", cls: Any, number: ir.Value) -> ir.Value:
    """An `IntFlag` takes a negative number modulo a power of two: that above its members, or that above the number."""
    builder = code.builder
    every = cls._all_bits_
    size = builder.neg(number)
    has_unnamed = builder.icmp_unsigned("!=", builder.and_(number, I64(every ^ cls._flag_mask_)), I64(0))
    is_wider = builder.or_(builder.icmp_unsigned(">", size, I64(every + 1)), has_unnamed)
    wider = builder.lshr(I64(-1), builder.ctlz(builder.or_(size, I64(every | 1)), I1(0)))
    mask = builder.select(is_wider, wider, I64(every))
    return builder.select(builder.icmp_signed("<", number, I64(0)), builder.and_(number, mask), number)
