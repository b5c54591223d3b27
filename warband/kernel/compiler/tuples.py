"""Tuples, and `NamedTuple`s."""

import operator
from collections.abc import Callable
from typing import TYPE_CHECKING

from llvmlite import ir
from numba.core import cgutils, types

from warband.kernel.compiler import operators
from warband.kernel.compiler.arithmetic import COMPARISONS
from warband.kernel.compiler.constants import constant_operand, emit_constant
from warband.kernel.compiler.conversions import join_all, origins_as
from warband.kernel.compiler.memory import pack
from warband.kernel.compiler.opcode_tables import Operator
from warband.kernel.compiler.origins import NO_ORIGINS
from warband.kernel.compiler.plans import (
    NOT_CONSTANT,
    Operand,
    PartlyConstant,
    Plan,
    Refusal,
    constant_bool,
    mismatch_hint,
)
from warband.kernel.compiler.types import (
    I64,
    EnumMemberType,
    ValueType,
    is_compound,
    is_number,
    llvm_type,
    name_of,
    tuple_type,
)

if TYPE_CHECKING:
    from warband.kernel.compiler.emitter import Emitter


def build(items: list[Operand], cls: type | None = None) -> Plan:
    result = tuple_type([each.type for each in items], cls)
    constants = [each.constant for each in items]
    is_constant = cls is None and all(each.is_constant for each in items)
    return Plan(
        result,
        lambda code: pack(code.builder, llvm_type(result), list(map(code.value, items))),
        NO_ORIGINS.union(*(each.origins for each in items)),
        tuple(constants) if is_constant else PartlyConstant(constants),
    )


def of_set(items: frozenset[object]) -> Operand:
    return constant_operand(tuple(sorted(items, key=repr)), "The set")


def item(items: Operand, index: int) -> Plan:
    """A number that comes out of a tuple is no literal."""
    part = items.part(index)
    return Plan(
        part.type, lambda code: code.value(part), items.origins, NOT_CONSTANT if part.is_literal else part.constant
    )


def item_type(items: Operand) -> types.Type:
    result = join_all(list(items.type)) if len(items.type) else None
    if result is None:
        remedy = mismatch_hint(items.type, "Give them one type, or index it with constants.")
        remedy = remedy if len(items.type) else "Give it an item."
        raise Refusal(f"The items of {name_of(items.type)} have no type in common. {remedy}")
    return result


def get_item(items: Operand, index: Operand, position: Callable[["Emitter"], ir.Value]) -> Plan:
    """`position` emits the index, checked and counted from the start."""
    if is_compound(index.type, "slice"):
        if not index.is_constant:
            raise Refusal("A tuple has a fixed length, so its slice must be constant. Index it in a loop.")
        return build([item(items, at).operand() for at in range(len(items.type))[index.constant]])
    if index.is_constant:
        if not -len(items.type) <= index.constant < len(items.type):
            raise Refusal(f"The index {index.constant} is out of range for a tuple of {len(items.type)}. Correct it.")
        return item(items, index.constant % len(items.type))
    result = item_type(items)
    if items.is_constant and all(map(_fits_constant_table, items.type)):
        table = types.UniTuple(result, len(items.type))

        def look_up(code: "Emitter") -> ir.Value:
            memory = cgutils.global_constant(code.builder, "items", emit_constant(code, table, items.constant))
            return code.builder.load(code.builder.gep(memory, [I64(0), position(code)], inbounds=True))

        return Plan(result, look_up)
    parts = items.parts()

    def emit(code: "Emitter") -> ir.Value:
        builder = code.builder
        at = position(code)
        values = code.values(result, *parts)
        chosen = values[0]
        for number, value in enumerate(values[1:], 1):
            chosen = builder.select(builder.icmp_unsigned("==", at, I64(number)), value, chosen)
        return chosen

    return Plan(result, emit, NO_ORIGINS.union(*(origins_as(each, result) for each in parts)))


def _fits_constant_table(type: types.Type) -> bool:
    """Whether constants of this type can be stored in a global table."""
    if isinstance(type, types.BaseTuple):
        return all(map(_fits_constant_table, type))
    return is_number(type) or isinstance(type, EnumMemberType | ValueType)


def binary(function: Operator, left: Operand, right: Operand) -> Plan | None:
    if function is operator.mul and isinstance(left.type, types.BaseTuple) and type(right.constant) is int:
        return build([item(left, at).operand() for at in range(len(left.type))] * right.constant)
    if not (isinstance(left.type, types.BaseTuple) and isinstance(right.type, types.BaseTuple)):
        return None
    if function is operator.add:
        return build([*left.parts(), *right.parts()])
    if function not in COMPARISONS:
        return None
    by_length = constant_bool(bool(function(len(left.type), len(right.type))))
    return _compare_lexicographically(function, list(zip(left.parts(), right.parts(), strict=False)), by_length)


def _compare_lexicographically(function: Operator, pairs: list[tuple[Operand, Operand]], if_all_equal: Plan) -> Plan:
    """By the first pair of items that differ."""
    if not pairs:
        return if_all_equal
    are_equal = operators.truth_of(operators.binary(operator.eq, *pairs[0]))
    rest = _compare_lexicographically(function, pairs[1:], if_all_equal)
    if function in (operator.eq, operator.ne):
        decision = constant_bool(function is operator.ne)
    else:
        decision = operators.truth_of(operators.binary(function, *pairs[0]))
    return Plan(
        types.boolean,
        lambda code: code.select_lazily(are_equal.emit(code), lambda: rest.emit(code), decision.emit(code)),
    )
