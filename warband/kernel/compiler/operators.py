"""Operators and truth, by the types of their operands."""

import operator
from functools import reduce
from typing import TYPE_CHECKING

from llvmlite import ir
from numba.core import types

from warband.kernel.compiler import (
    arithmetic,
    calls,
    enum_members,
    jit_builtins,
    lists,
    numpy_arrays,
    sequences,
    simd,
    tuples,
    vectors,
)
from warband.kernel.compiler.constants import fold
from warband.kernel.compiler.opcode_tables import OPERATORS, Operator
from warband.kernel.compiler.plans import NOT_CONSTANT, Operand, Plan, Refusal, constant_bool
from warband.kernel.compiler.types import (
    F32X8,
    I1,
    CompileTimeType,
    EnumMemberType,
    IntEnumMemberType,
    RefType,
    ValueType,
    is_compound,
    is_integer,
    is_number,
    is_vector,
    name_of,
    span_type_of,
    struct_of,
)

if TYPE_CHECKING:
    from warband.kernel.compiler.emitter import Emitter

_SYMBOLS: dict[Operator, str] = {function: symbol for symbol, function in OPERATORS.items()}
_REFLECTED = {"lt": "gt", "gt": "lt", "le": "ge", "ge": "le", "eq": "eq", "ne": "ne"}
_UNARY_SYMBOLS: dict[Operator, str] = {operator.neg: "-", operator.pos: "+", operator.invert: "~", abs: "abs() of "}


def binary(function: Operator, left: Operand, right: Operand, in_place: bool = False) -> Plan:
    if function is operator.contains:
        return _contains(left.unwrapped(), right)
    if function in (operator.eq, operator.ne, operator.is_):
        return _compare_optionals(function, left, right)
    return _binary_unwrapped(function, left.unwrapped(), right.unwrapped(), in_place)


def _binary_unwrapped(function: Operator, left: Operand, right: Operand, in_place: bool = False) -> Plan:
    if function is operator.is_:
        return _identity(left, right)
    pair = (left.type, right.type)
    symbol = _SYMBOLS[function]
    if plan := _overloaded(function, left, right, in_place):
        return plan
    if plan := fold(function, [left, right]) or arithmetic.binary(function, left, right):
        return plan
    if F32X8 in pair:
        return simd.binary(function, left, right)
    if any(map(is_vector, pair)):
        return vectors.binary(function, symbol, left, right)
    if any(isinstance(each, EnumMemberType) for each in pair):
        return enum_members.compare(function, left, right)
    if any(isinstance(each, types.Array) for each in pair):
        return numpy_arrays.binary(function, left, right, in_place)
    if plan := tuples.binary(function, left, right) or lists.binary(function, left, right, in_place):
        return plan
    if (
        function is operator.mod
        and is_integer(left.type)
        and isinstance(right.type, CompileTimeType)
        and right.constant == 2**64
    ):
        return arithmetic.conversion(types.uint64, left)
    if any(isinstance(each, CompileTimeType) and isinstance(each.value, int) for each in pair):
        raise Refusal("An integer here does not fit 64 bits. Write a float, or mask it with 2**64 - 1.")
    if function in (operator.eq, operator.ne) and any(isinstance(each, RefType | ValueType) for each in pair):
        raise Refusal("A struct or an array cannot be compared as a whole. Compare its parts.")
    raise Refusal(f"There is no {name_of(left.type)} {symbol} {name_of(right.type)}. {_operator_hint(function, *pair)}")


def _operator_hint(function: Operator, *pair: types.Type) -> str:
    if layout := struct_of(pair[0]) or struct_of(pair[1]):
        return f"Work on its fields, or give {layout.name} a @jit method __{function.__name__.strip('_')}__."
    if any(isinstance(each, CompileTimeType) and isinstance(each.value, str) for each in pair):
        return "Text in compiled code must be constant. Use an enum."
    if types.none in pair:
        return "Give the variable a value first."
    if any(map(span_type_of, pair)):
        return "Work on the items in a `for` loop."
    return "Convert floats with int()." if all(map(is_number, pair)) else "Use it on numbers or vectors."


def _overloaded(function: Operator, left: Operand, right: Operand, in_place: bool) -> Plan | None:
    """An operator that a struct or an enum defines."""
    name = function.__name__.strip("_")
    mirrored = _REFLECTED.get(name, f"r{name}")
    tries = [(f"i{name}", left, right)] * in_place + [(name, left, right), (mirrored, right, left)]
    for method, owner, other in tries:
        if not is_vector(owner.type) and (plan := calls.special_method(f"__{method}__", [owner, other])):
            return plan
    equal = _overloaded(operator.eq, left, right, False) if function is operator.ne else None
    return equal and _negated(truth_of(equal))


def _compare_optionals(function: Operator, left: Operand, right: Operand) -> Plan:
    """`==`, `!=` and `is`, for which None is a value like any other."""
    if not any(each.type == types.none or isinstance(each.type, types.Optional) for each in (left, right)):
        return _binary_unwrapped(function, left, right)
    if function is operator.ne:
        return _negated(_compare_optionals(operator.eq, left, right))
    if left.type == types.none or right.type == types.none:
        other = right if left.type == types.none else left
        if not isinstance(other.type, types.Optional):
            return constant_bool(other.type == types.none)
        return Plan(types.boolean, lambda code: code.builder.not_(code.is_present(other)))
    maybe = [each for each in (left, right) if isinstance(each.type, types.Optional)]
    inner = truth_of(_binary_unwrapped(function, left.unwrapped(), right.unwrapped()))

    def emit(code: "Emitter") -> ir.Value:
        builder = code.builder
        flags = [code.is_present(each) for each in maybe]
        are_both_none = builder.not_(builder.or_(*flags)) if len(flags) == 2 else I1(0)
        return code.select_lazily(reduce(builder.and_, flags), lambda: inner.emit(code), are_both_none)

    return inner._replace(emit=emit, constant=NOT_CONSTANT)


def _identity(left: Operand, right: Operand) -> Plan:
    pair = (left.type, right.type)
    if all(isinstance(each, CompileTimeType) and not isinstance(each.value, str | int) for each in pair):
        return constant_bool(left.constant is right.constant)
    if all(isinstance(each, EnumMemberType) for each in pair):
        return enum_members.compare(operator.eq, left, right)
    enums = {each.layout for each in pair if isinstance(each, IntEnumMemberType) and each.is_always_member}
    if len(enums) == 2:
        return constant_bool(False)
    if pair == (types.boolean, types.boolean) or (enums and all(map(is_integer, pair))):
        return _binary_unwrapped(operator.eq, left, right)
    if all(isinstance(each, RefType) for each in pair) and left.type.layout is right.type.layout:
        return Plan(types.boolean, lambda code: code.builder.icmp_unsigned("==", code.value(left), code.value(right)))
    remedy = "Compare their fields." if any(map(struct_of, pair)) else "Compare them with ==."
    raise Refusal(f"`is` cannot tell {name_of(left.type)} from {name_of(right.type)} in compiled code. {remedy}")


def _contains(options: Operand, item: Operand) -> Plan:
    if plan := calls.special_method("__contains__", [options, item]):
        return plan
    if isinstance(options.constant, frozenset):
        options = tuples.of_set(options.constant)
    if isinstance(options.type, types.BaseTuple):
        tests = [truth_of(binary(operator.eq, each, item)) for each in options.unwrapped().parts()]
        return Plan(types.boolean, lambda code: reduce(code.builder.or_, [each.emit(code) for each in tests], I1(0)))
    if is_integer(options.type) and (arithmetic.is_flag(options.type) or arithmetic.is_flag(item.unwrapped().type)):
        shared = _binary_unwrapped(operator.and_, options, item.unwrapped()).operand()
        return _binary_unwrapped(operator.eq, shared, item.unwrapped())
    if isinstance(options.type, EnumMemberType) or is_number(options.type):
        raise Refusal(f"`in` cannot look into {name_of(options.type)}. Use a tuple, or make it an IntFlag.")
    if is_compound(options.type, "range") and is_integer(item.type):
        return calls.call_helper(jit_builtins.is_in_range, [item, *options.parts()], {})
    if isinstance(options.type, types.Array) and options.type.ndim > 1:
        raise Refusal("`in` takes a NumPy array of one dimension. Loop over the rows.")
    return calls.call_helper(jit_builtins.contains, [options, sequences.coerce_to_item_type(item, options)], {})


def unary(function: Operator, operand: Operand, is_mask: bool = False) -> Plan:
    """A `~` that `is_mask` has its result go straight into `&`."""
    if function in (operator.truth, operator.not_):
        return truth(operand) if function is operator.truth else _negated(truth(operand))
    operand = operand.unwrapped()
    if plan := calls.special_method(f"__{function.__name__}__", [operand]):
        return plan
    if function is not abs and (plan := fold(function, [operand])):
        return plan
    if (
        function is operator.invert
        and arithmetic.is_flag(operand.type)
        and (operand.type.is_always_member or not is_mask)
    ):
        return enum_members.complement(operand)
    if is_number(operand.type):
        plan = arithmetic.unary(function, operand)
    elif is_vector(operand.type):
        plan = vectors.unary(function, operand)
    elif isinstance(operand.type, types.Array):
        plan = numpy_arrays.elementwise(function, [operand])
    if plan is None:
        hint = _operator_hint(function, operand.type, None)
        raise Refusal(f"There is no {_UNARY_SYMBOLS[function]}{name_of(operand.type)}. {hint}")
    return plan


def _negated(test: Plan) -> Plan:
    if test.operand().is_constant:
        return constant_bool(not test.constant)
    return test._replace(emit=lambda code: code.builder.not_(test.emit(code)))


def truth_of(plan: Plan) -> Plan:
    if plan.type == types.boolean:
        return plan
    test = truth(plan.operand())
    return plan._replace(type=types.boolean, emit=test.emit, constant=test.constant)


def truth(operand: Operand) -> Plan:
    if isinstance(operand.type, types.Optional):
        inner = constant_bool(True) if _is_always_true(operand.type.type) else truth(operand.part(0))
        return Plan(
            types.boolean, lambda code: code.select_lazily(code.is_present(operand), lambda: inner.emit(code), I1(0))
        )
    if plan := calls.special_method("__bool__", [operand]):
        return truth_of(plan)
    if operand.is_constant and (is_number(operand.type) or isinstance(operand.constant, str | None)):
        return constant_bool(bool(operand.constant))
    if is_number(operand.type):
        return Plan(types.boolean, lambda code: code.value(operand, types.boolean))
    if isinstance(operand.type, EnumMemberType):
        return enum_members.tabulate(operand, bool)
    if isinstance(operand.type, types.Array):
        raise Refusal("A NumPy array is neither true nor false. Test its len(), .any() or .all().")
    if not is_vector(operand.type) and (length := sequences.length(operand)):
        return truth_of(length)
    if _is_always_true(operand.type):
        raise Refusal(f"A {operand.type} is always true. Compare it, or one of its fields, with something.")
    raise Refusal(f"Compiled code cannot test {name_of(operand.type)} for truth. Compare it with something.")


def _is_always_true(type: types.Type) -> bool:
    layout = struct_of(type)
    return is_vector(type) or bool(layout and not (hasattr(layout.cls, "__bool__") or hasattr(layout.cls, "__len__")))
