"""Comparing the members of enums."""

import operator
from functools import reduce
from typing import TYPE_CHECKING, Any

from llvmlite import ir
from numba.core import types

from warband.kernel.compiler.plans import Operand, Plan, Refusal, require
from warband.kernel.compiler.types import Member

if TYPE_CHECKING:
    from warband.kernel.compiler.emitter import Emitter


def compare(function: Any, left: Operand, right: Operand) -> Plan:
    enum = left.type if isinstance(left.type, Member) else right.type
    if function not in (operator.eq, operator.ne, operator.is_, operator.is_not):
        raise Refusal(f"Members of {enum} can only be compared with == and !=. For a member's number use code_of().")
    for each in (left, right):
        require(each, enum, f"A comparison with {enum}")
    symbol = "==" if function in (operator.eq, operator.is_) else "!="
    return Plan(types.boolean, lambda code: code.builder.icmp_unsigned(symbol, *code.values(enum, left, right)))


def among(item: Operand, options: Operand) -> Plan | None:
    """`member in (a, b)`, or `flag in flags`."""
    if isinstance(item.type, types.Integer) and isinstance(options.type, types.Integer):
        return Plan(types.boolean, lambda code: _has_bits(code, *code.values(types.int64, options, item)))
    if not isinstance(item.type, Member) or not isinstance(options.type, types.BaseTuple):
        return None
    if type(options.constant) is tuple:
        codes = [item.type.layout.codes.get(each) for each in options.constant]
        if None in codes:
            raise Refusal(f"{options.constant} holds something that is no {item.type}. List only its members.")
        return Plan(types.boolean, lambda code: _any_equal(code, code.value(item), list(map(item.type.llvm, codes))))
    wanted = types.UniTuple(item.type, len(options.type))
    require(options, wanted, f"`in` with a {item.type}")

    def emit(code: "Emitter") -> Any:
        values = code.value(options, wanted)
        return _any_equal(code, code.value(item), [code.builder.extract_value(values, at) for at in range(len(wanted))])

    return Plan(types.boolean, emit)


def _has_bits(code: "Emitter", flags: Any, bits: Any) -> Any:
    return code.builder.icmp_unsigned("==", code.builder.and_(flags, bits), bits)


def _any_equal(code: "Emitter", value: Any, options: list[Any]) -> Any:
    return reduce(
        code.builder.or_, [code.builder.icmp_unsigned("==", value, each) for each in options], ir.IntType(1)(0)
    )
