"""Finds the plan for one instruction of numba's IR."""

import operator
from collections.abc import Callable
from typing import Any, get_origin

from numba.core import ir, types

from warband.kernel.annotations import is_struct, layout_of, struct_layout_of
from warband.kernel.compiler import arithmetic, calls, fields, sequences
from warband.kernel.compiler.constants import constant_operand, own_type
from warband.kernel.compiler.intrinsics import INTRINSICS, call_foreign
from warband.kernel.compiler.plans import Operand, Plan, Refusal
from warband.kernel.compiler.types import Known, Method, is_vector
from warband.kernel.helpers import helper_of

OperandOf = Callable[[Any], Operand]


def inputs_of(statement: Any) -> list[Any]:
    """The variables that a statement reads."""
    if not isinstance(statement, ir.Assign):
        return list(statement.list_vars())
    return list(statement.value.list_vars()) if isinstance(statement.value, ir.Expr) else []


def may_have_plan(statement: Any) -> bool:
    if isinstance(statement, ir.Assign):
        return isinstance(statement.value, ir.Expr) and statement.value.op not in ("phi", "null", "undef")
    return isinstance(statement, ir.SetAttr | ir.SetItem | ir.StaticSetItem)


def constant_plan(statement: Any) -> Plan | None:
    if isinstance(statement, ir.Assign) and isinstance(statement.value, ir.Const | ir.Global | ir.FreeVar):
        value = statement.value.value
        if type := own_type(value):
            return Plan(type, lambda code: code.value(constant_operand(value)))
    return None


def plan_for(statement: Any, whole: OperandOf) -> Plan | None:
    """`whole` gives a variable's operand. Most operations want it with any `| None` taken off."""

    def operand(variable: Any) -> Operand:
        return whole(variable).present()

    if isinstance(statement, ir.SetAttr):
        return fields.set_attribute(operand(statement.target), statement.attr, whole(statement.value))
    if not isinstance(statement, ir.Assign):
        index = statement.index_var if isinstance(statement, ir.StaticSetItem) else statement.index
        parts = [operand(statement.target), operand(index), whole(statement.value)]
        return sequences.set_item(*parts) or _special_method("__setitem__", parts)
    node = statement.value
    match node.op:
        case "getattr":
            return fields.get_attribute(operand(node.value), node.attr)
        case "getitem" | "static_getitem" if index := node.index if node.op == "getitem" else node.index_var:
            parts = [operand(node.value), operand(index)]
            return sequences.get_item(*parts) or _special_method("__getitem__", parts)
        case "binop" | "inplace_binop":
            return _binary(node.fn if node.op == "binop" else node.immutable_fn, whole(node.lhs), whole(node.rhs))
        case "unary":
            return arithmetic.unary(node.fn, operand(node.value))
        case "getiter":
            return sequences.iterate(operand(node.value))
        case "iternext":
            return sequences.step_cursor(operand(node.value))
        case "exhaust_iter" if is_vector(operand(node.value).type) and node.count == 3:
            return arithmetic.unpacked(operand(node.value))
        case "call" if node.vararg is None:
            return _call(whole(node.func), list(map(whole, node.args)), {name: whole(each) for name, each in node.kws})
    return None


def _binary(function: Any, left: Operand, right: Operand) -> Plan | None:
    if types.none in (left.type, right.type):
        return None
    if function is operator.contains:
        return arithmetic.among(right.present(), left) or _special_method("__contains__", [left.present(), right])
    return arithmetic.binary(function, left.present(), right.present())


def _special_method(name: str, operands: list[Operand]) -> Plan | None:
    layout = fields.struct_of(operands[0].type)
    method = layout and getattr(layout.cls, name, None)
    return calls.call_helper(method, operands, {}) if helper_of(method) else None


def _call(callee: Operand, operands: list[Operand], keywords: dict[str, Operand]) -> Plan | None:
    if isinstance(callee.type, Method):
        return calls.call_helper(
            callee.type.function, [callee._replace(type=callee.type.receiver), *operands], keywords
        )
    function = callee.type.value if isinstance(callee.type, Known) else callee.constant
    if helper_of(function):
        return calls.call_helper(function, operands, keywords)
    if is_struct(get_origin(function) or function):
        return fields.construct(struct_layout_of(function), operands, keywords)
    operands = [each.present() for each in operands]
    if function is print:
        raise Refusal("Compiled code cannot print. Send an event, or set WARBAND_DEBUG=1 to run as plain Python.")
    if not isinstance(callee.type, Known):
        return None if keywords else _builtin(function, operands)
    if function in INTRINSICS and not keywords:
        try:
            return INTRINSICS[function](*operands)
        except TypeError:
            raise Refusal(f"{function.__name__}() is given {len(operands)} arguments, which is wrong.") from None
    if hasattr(function, "__symbol__"):
        return call_foreign(function.__symbol__, operands)
    if get_origin(function) and len(operands) == 1:
        return arithmetic.conversion(layout_of(function), operands[0])
    raise Refusal(f"{callee.type} cannot be called in compiled code. Use a struct, or a function marked with @jit.")


def _builtin(function: Any, operands: list[Operand]) -> Plan | None:
    if len(operands) == 1:
        if function is len:
            return sequences.length(operands[0]) or _special_method("__len__", operands)
        if function is bool:
            return arithmetic.truth(operands[0])
        if function is enumerate:
            return sequences.enumerated(operands[0])
        if function is int or function is float:
            return arithmetic.conversion(layout_of(function), operands[0])
    return arithmetic.builtin(function, operands)
