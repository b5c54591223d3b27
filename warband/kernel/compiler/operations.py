"""Finds the plan for one instruction of numba's IR."""

import operator
from collections.abc import Callable
from typing import Any, get_origin

from numba.core import ir, types

from warband.kernel.annotations import is_struct, layout_of, struct_layout_of
from warband.kernel.compiler import arithmetic, calls, fields, members, sequences, simd, stand_ins, vectors
from warband.kernel.compiler.constants import constant_operand, own_type
from warband.kernel.compiler.intrinsics import INTRINSICS, call_foreign
from warband.kernel.compiler.plans import Operand, Plan, Refusal
from warband.kernel.compiler.types import WIDE, Known, Member, Method, Ref, Value, is_vector, view_of
from warband.kernel.helpers import helper_of

OperandOf = Callable[[Any], Operand]


def may_have_plan(statement: Any) -> bool:
    if isinstance(statement, ir.Assign):
        return isinstance(statement.value, ir.Expr) and statement.value.op not in ("phi", "null", "undef")
    return isinstance(statement, ir.SetAttr | ir.SetItem)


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
        parts = [operand(statement.target), operand(statement.index), whole(statement.value)]
        return sequences.set_item(*parts) or _special_method("__setitem__", parts)
    node = statement.value
    match node.op:
        case "getattr":
            return fields.get_attribute(operand(node.value), node.attr)
        case "getitem":
            parts = [operand(node.value), operand(node.index)]
            return sequences.get_item(*parts) or _special_method("__getitem__", parts)
        case "binop" | "inplace_binop":
            return _binary(node.fn if node.op == "binop" else node.immutable_fn, whole(node.lhs), whole(node.rhs))
        case "unary":
            return _unary(node.fn, operand(node.value))
        case "getiter":
            return sequences.iterate(operand(node.value))
        case "iternext":
            return sequences.step_cursor(operand(node.value))
        case "exhaust_iter" if is_vector(operand(node.value).type) and node.count == 3:
            return vectors.unpacked(operand(node.value))
        case "call" if node.vararg is not None and isinstance(whole(node.func).type, Known | Method):
            raise Refusal("Compiled code cannot spread arguments with `*`. Pass them one by one.")
        case "call" if node.vararg is None:
            return _call(whole(node.func), list(map(whole, node.args)), {name: whole(each) for name, each in node.kws})
    return None


def _binary(function: Any, left: Operand, right: Operand) -> Plan | None:
    if types.none in (left.type, right.type):
        return None
    left, right = left.present(), right.present()
    if function is operator.contains:
        return _contains(left, right)
    if WIDE in (left.type, right.type):
        return simd.binary(function, left, right)
    if is_vector(left.type) or is_vector(right.type):
        return vectors.binary(function, left, right)
    if isinstance(left.type, Member) or isinstance(right.type, Member):
        return members.compare(function, left, right)
    if function in (operator.eq, operator.ne) and any(isinstance(each.type, Ref | Value) for each in (left, right)):
        raise Refusal("A struct or an array cannot be compared as a whole. Compare its parts.")
    return arithmetic.binary(function, left, right)


def _unary(function: Any, operand: Operand) -> Plan | None:
    if function is operator.not_:
        test = _truth(operand)
        return test and Plan(types.boolean, lambda code: code.builder.not_(test.emit(code)))
    return vectors.unary(function, operand)


def _contains(options: Operand, item: Operand) -> Plan | None:
    if view_of(options.type):
        return calls.call_helper(stand_ins.contains, [options, item], {})
    return members.among(item, options) or _special_method("__contains__", [options, item])


def _truth(operand: Operand) -> Plan | None:
    if arithmetic.is_number(operand.type):
        return arithmetic.truth(operand)
    if operand.optional:
        if view_of(operand.type) and not is_vector(operand.type):
            raise Refusal(f"This {operand.type} may be None or empty. Test it with `is None` or len().")
        return Plan(types.boolean, lambda code: code.is_present(operand)) if hasattr(operand.type, "layout") else None
    if not is_vector(operand.type) and (length := sequences.length(operand)):
        return Plan(types.boolean, lambda code: code.cast(length.emit(code), types.int64, types.boolean))
    if hasattr(operand.type, "layout"):
        raise Refusal(f"A {operand.type} is always true. Compare it, or one of its fields, with something.")
    return None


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
    if type(getattr(function, "__self__", None)).__name__ in ("Random", "RandomState"):
        raise Refusal("Its random numbers would differ from run to run. Use random(seed, entity, tick).")
    if len(operands) + len(keywords) < len(getattr(function, "_fields", ())):
        raise Refusal(f"Compiled code does not know the defaults of {function.__name__}. Give it every value.")
    for builtin, stand_in in stand_ins.REDUCTIONS:
        if function is builtin and len(operands) == 1 and (view_of(operands[0].type) or builtin in (any, all)):
            return calls.call_helper(stand_in, operands, keywords)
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
    if function is isinstance or function is getattr or function is hasattr:
        raise Refusal(f"Types are fixed in compiled code, so it has no {function.__name__}(). Name what you mean.")
    if function is range and any(isinstance(each.type, types.Float) for each in operands):
        raise Refusal("range() takes integers. Convert its bounds with int().")
    if function is enumerate or function is zip:
        return sequences.through_numba(function, operands)
    if len(operands) == 1 and (plan := _builtin_of_one(function, operands[0])):
        return plan
    return arithmetic.builtin(function, operands)


def _builtin_of_one(function: Any, operand: Operand) -> Plan | None:
    if function is len:
        return sequences.length(operand) or _special_method("__len__", [operand])
    if function is bool:
        return _truth(operand)
    if function is int or function is float:
        return arithmetic.conversion(layout_of(function), operand)
    return vectors.unary(function, operand) if function is abs else None
