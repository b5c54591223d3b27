"""Finds the plan for one statement, or refuses it."""

import operator
from typing import Any, get_origin

from numba.core import types

from warband.kernel.annotations import is_struct
from warband.kernel.compiler import arithmetic, call_dispatch, fields, iteration, lists, operators, sequences, tuples
from warband.kernel.compiler.constants import constant_plan
from warband.kernel.compiler.control_flow import Statement
from warband.kernel.compiler.memory import pack
from warband.kernel.compiler.opcode_tables import Operator
from warband.kernel.compiler.plans import Operand, Plan, Refusal, constant_bool
from warband.kernel.compiler.types import (
    EXCEPTION,
    CompileTimeType,
    CompoundType,
    declared_type,
    is_compound,
    is_integer,
    is_number,
    name_of,
    widened,
)


def plan_statement(statement: Statement, operands: list[Operand]) -> Plan:
    detail = statement.detail
    first = operands[0].unwrapped() if operands else None
    match statement.operation, first:
        case "constant", _:
            return constant_plan(*detail)
        case "tuple", _:
            return tuples.build(operands)
        case "list", _:
            return lists.build(operands)
        case "caught", _:
            return Plan(EXCEPTION, lambda code: code.current_exception())
        case "no_exception", _:
            return Plan(EXCEPTION, lambda code: EXCEPTION.llvm(None))
        case _, None:
            raise Refusal(detail)
    assert first is not None
    return _plan_operation(statement.operation, detail, first, operands)


def _plan_operation(operation: str, detail: Any, first: Operand, operands: list[Operand]) -> Plan:
    """`first` is the first operand, with any `| None` taken off."""
    match operation:
        case "attribute":
            return fields.get_attribute(first, detail)
        case "set_attribute":
            return fields.set_attribute(first, detail, operands[1])
        case "item":
            return _subscript_of_type(*operands) or sequences.get_item(first, operands[1].unwrapped())
        case "set_item":
            return sequences.set_item(first, operands[1].unwrapped(), operands[2])
        case "delete_item":
            return lists.delete_item(first, operands[1].unwrapped())
        case "binary":
            return _union_of_types(detail[0], *operands) or operators.binary(
                detail[0], operands[0], operands[1], detail[1]
            )
        case "unary":
            return operators.unary(detail[0], operands[0], is_mask=detail[1])
        case "call":
            count = len(operands) - len(detail)
            return call_dispatch.call(first, operands[1:count], dict(zip(detail, operands[count:], strict=True)))
        case "slice":
            bounds = CompoundType("slice", tuple(each.type for each in operands))
            if all(each.is_constant for each in operands):
                return constant_plan(slice(*(each.constant for each in operands)))
            return Plan(bounds, lambda code: pack(code.builder, bounds.llvm, list(map(code.value, operands))))
        case "unpack":
            return sequences.unpack(first, detail)
        case "pick":
            return tuples.item(first, detail)
        case "default":
            if -detail[0] > len(first.type):
                raise Refusal(detail[1])
            default = first.part(detail[0] % len(first.type))
            return Plan(default.type, lambda code: code.value(default), constant=default.constant)
        case "iterate":
            return iteration.make_iterator(first)
        case "next":
            return iteration.next_item(first)
        case "annotated":
            return _convert_to_annotation(operands[0], declared_type(detail))
        case "inner_call":
            if first.constant is not detail:
                raise Refusal("This name is given to more than one function. Give each a name of its own.")
            return constant_bool(True)
        case "branch":
            return Plan(types.none, lambda code: code.branch(first))
        case "return":
            return Plan(types.none, lambda code: code.value(operands[0], code.source.summary.returned))
        case "catches":
            if first.constant not in (Exception, BaseException):
                raise Refusal("Compiled code cannot tell exceptions apart. Write `except Exception`.")
            return constant_bool(True)
    return _raise(first)


def _raise(exception: Operand) -> Plan:
    if exception.type == EXCEPTION:
        return Plan(types.none, lambda code: code.reraise(exception))
    cls, arguments = exception.type.detail if is_compound(exception.type, "error") else (exception.constant, ())
    if not (isinstance(cls, type) and issubclass(cls, Exception)):
        raise Refusal('Compiled code raises only a named class, as in `raise ValueError("why")`.')
    return Plan(types.none, lambda code: code.throw(lambda: code.fail(cls, arguments)))


def _convert_to_annotation(value: Operand, number: types.Type) -> Plan:
    """The value of a variable that is annotated with a type of number."""
    given = value.unwrapped().type
    if not is_number(given):
        return Plan(value.type, lambda code: code.value(value))
    if is_integer(number) and not is_integer(given):
        raise Refusal(f"This variable is annotated {name_of(number)}, but is given a float. Convert it with int(...).")
    if isinstance(value.type, types.Optional):
        return Plan(types.Optional(widened(number)), lambda code: code.value(value, types.Optional(number)))
    return arithmetic.conversion(number, value)


def _is_annotation(operand: Operand) -> bool:
    value = operand.constant
    return isinstance(operand.type, CompileTimeType) and bool(isinstance(value, type) or get_origin(value))


def _subscript_of_type(owner: Operand, index: Operand) -> Plan | None:
    """`Pair[f32]`, `Mode["WALK"]`, or an annotation of an inner function."""
    if not _is_annotation(owner) or not index.is_constant:
        return None
    try:
        return constant_plan(owner.constant[index.constant])
    except (KeyError, TypeError):
        remedy = "Call it with parentheses." if is_struct(owner.constant) else "Correct what is in the brackets."
        raise Refusal(f"{owner.type}[{index.constant!r}] does not exist. {remedy}") from None


def _union_of_types(function: Operator, left: Operand, right: Operand) -> Plan | None:
    if function is operator.or_ and _is_annotation(left) and (_is_annotation(right) or right.type == types.none):
        return constant_plan(left.constant | right.constant)
    return None
