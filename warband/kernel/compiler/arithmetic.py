"""Operators on numbers, vectors and enum members.

Numbers mix as NumPy 2 mixes Python's with its own: an integer or a literal beside an f32 gives an f32, and an
integer beside a u64 a u64. Left to numba, both would become 64-bit floats.
"""

import math
import operator
from functools import reduce
from typing import TYPE_CHECKING, Any

from llvmlite import ir
from numba.core import types

from warband.kernel.annotations import layout_of
from warband.kernel.compiler.plans import Operand, Plan, Refusal, name_of, require
from warband.kernel.compiler.types import WORD, Member, Value, from_memory, held_type, is_vector, to_memory
from warband.kernel.layout import Layout
from warband.kernel.vector import Point, Vec3, Vec3d

if TYPE_CHECKING:
    from warband.kernel.compiler.emitter import Emitter

_COMPARISONS = {operator.lt: "<", operator.le: "<=", operator.gt: ">", operator.ge: ">="}
_COMPARISONS |= {operator.eq: "==", operator.ne: "!="}
_ON_FLOATS = {operator.add: "fadd", operator.sub: "fsub", operator.mul: "fmul", operator.truediv: "fdiv"}
_ON_INTEGERS = {operator.add: "add", operator.sub: "sub", operator.mul: "mul"}
_ON_INTEGERS |= {operator.and_: "and_", operator.or_: "or_", operator.xor: "xor"}
_VEC3, _VEC3D, _POINT = (Value(layout_of(each)) for each in (Vec3, Vec3d, Point))


def is_number(type: Any) -> bool:
    return isinstance(type, types.Integer | types.Float | types.Boolean)


def _common_type(operands: list[Operand]) -> Any:
    firm = {types.unliteral(each.type) for each in operands if not each.is_literal}
    every = {types.unliteral(each.type) for each in operands}
    if types.float32 in firm and types.float64 not in firm:
        return types.float32
    return next((each for each in (types.float64, types.uint64) if each in every), types.int64)


def binary(function: Any, left: Operand, right: Operand) -> Plan | None:
    if is_vector(left.type) or is_vector(right.type):
        return _on_vectors(function, left, right)
    if isinstance(left.type, Member) or isinstance(right.type, Member):
        return _on_members(function, left, right)
    if not (is_number(left.type) and is_number(right.type)) or function is operator.pow:
        return None
    if isinstance(left.type, types.Boolean) and isinstance(right.type, types.Boolean):
        return None
    common = _common_type([left, right])
    if function is operator.truediv and isinstance(common, types.Integer):
        common = types.float64
    if function in (operator.lshift, operator.rshift) and isinstance(common, types.Integer):
        return _shift(function, left, right, common if left.is_literal else _common_type([left]))
    if function in _COMPARISONS:
        if common == types.uint64 and any(_may_be_negative(each) for each in (left, right)):
            return None
        symbol = _COMPARISONS[function]
        return Plan(types.boolean, lambda code: _compare(code, symbol, common, *code.values(common, left, right)))
    instruction = (_ON_FLOATS if isinstance(common, types.Float) else _ON_INTEGERS).get(function)
    if instruction:
        return Plan(common, lambda code: getattr(code.builder, instruction)(*code.values(common, left, right)))
    if function in (operator.mod, operator.floordiv):
        return Plan(
            common, lambda code: code.numbas(function, common(common, common), code.values(common, left, right))
        )
    return None


def _may_be_negative(operand: Operand) -> bool:
    return bool(operand.constant < 0 if operand.is_literal else getattr(operand.type, "signed", False))


def _shift(function: Any, left: Operand, right: Operand, result: Any) -> Plan:
    instruction = "shl" if function is operator.lshift else "ashr" if result.signed else "lshr"

    def emit(code: "Emitter") -> Any:
        value, count = code.values(result, left, right)
        return getattr(code.builder, instruction)(value, code.builder.and_(count, WORD(63)))

    return Plan(result, emit)


def _compare(code: "Emitter", symbol: str, type: Any, left: Any, right: Any) -> Any:
    if isinstance(type, types.Float):
        return (code.builder.fcmp_unordered if symbol == "!=" else code.builder.fcmp_ordered)(symbol, left, right)
    return (code.builder.icmp_signed if type == types.int64 else code.builder.icmp_unsigned)(symbol, left, right)


def _on_members(function: Any, left: Operand, right: Operand) -> Plan:
    enum = left.type if isinstance(left.type, Member) else right.type
    if function not in (operator.eq, operator.ne, operator.is_, operator.is_not):
        raise Refusal(f"Members of {enum} can only be compared with == and !=. For a member's number use code_of().")
    for each in (left, right):
        require(each, enum, f"A comparison with {enum}")
    symbol = "==" if function in (operator.eq, operator.is_) else "!="
    return Plan(types.boolean, lambda code: code.builder.icmp_unsigned(symbol, *code.values(enum, left, right)))


def among(item: Operand, options: Operand) -> Plan | None:
    """`item in (a, b)`, for enum members."""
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


def _any_equal(code: "Emitter", value: Any, options: list[Any]) -> Any:
    return reduce(
        code.builder.or_, [code.builder.icmp_unsigned("==", value, each) for each in options], ir.IntType(1)(0)
    )


def _on_vectors(function: Any, left: Operand, right: Operand) -> Plan:
    pair = (left.type, right.type)
    part = types.float64 if _POINT in pair or _VEC3D in pair else types.float32
    result, symbol = _vector_result(function, *pair), _COMPARISONS.get(function, "")

    def emit(code: "Emitter") -> Any:
        pairs = list(zip(_axes(code, left, part), _axes(code, right, part), strict=True))
        if result == types.boolean:
            each_axis = [_compare(code, symbol, part, *each) for each in pairs]
            return reduce(code.builder.and_ if symbol == "==" else code.builder.or_, each_axis)
        return _vector(code, result, part, [getattr(code.builder, _ON_FLOATS[function])(*each) for each in pairs])

    return Plan(result, emit)


def _vector_result(function: Any, left: Any, right: Any) -> Any:
    pair = (left, right)
    if all(map(is_vector, pair)):
        if function in (operator.eq, operator.ne):
            return types.boolean
        if function is operator.sub and left == _POINT:
            return _VEC3 if right == _POINT else _POINT
        if function is operator.add and pair.count(_POINT) == 1:
            return _POINT
    if function in _ON_FLOATS and all(each in (_VEC3, _VEC3D) or is_number(each) for each in pair):
        return _VEC3D if _VEC3D in pair else _VEC3
    raise Refusal(
        f"There is no {function.__name__.strip('_')} of {name_of(left)} and {name_of(right)}. "
        "A Vec3 has + - * / and ==; a Point has + and - with a Vec3, and - with a Point."
    )


def _axes(code: "Emitter", operand: Operand, part: Any) -> list[Any]:
    if not is_vector(operand.type):
        return [code.value(operand, part)] * 3
    value, own = code.value(operand), _axis_type(operand.type)
    return [code.cast(code.builder.extract_value(value, axis), own, part) for axis in range(3)]


def _vector(code: "Emitter", result: Any, part: Any, axes: list[Any]) -> Any:
    value = result.llvm(ir.Undefined)
    for axis, each in enumerate(axes):
        value = code.builder.insert_value(value, code.cast(each, part, _axis_type(result)), axis)
    return value


def _axis_type(vector: Any) -> Any:
    return held_type(vector.layout.fields[0].layout)


def unpacked(vector: Operand) -> Plan:
    """`x, y, z = vector`."""
    part = _axis_type(vector.type)
    result = types.UniTuple(part, 3)
    return Plan(result, lambda code: code.context.make_tuple(code.builder, result, _axes(code, vector, part)))


def unary(function: Any, operand: Operand) -> Plan | None:
    if function is operator.not_:
        test = truth(operand)
        return test and Plan(types.boolean, lambda code: code.builder.not_(test.emit(code)))
    if function is operator.neg and operand.type in (_VEC3, _VEC3D):
        type, part = operand.type, _axis_type(operand.type)
        return Plan(
            type, lambda code: _vector(code, type, part, list(map(code.builder.fneg, _axes(code, operand, part))))
        )
    return None


def truth(operand: Operand) -> Plan | None:
    if is_number(operand.type) and not operand.optional:
        return Plan(types.boolean, lambda code: code.value(operand, types.boolean))
    if operand.optional and hasattr(operand.type, "layout"):
        return Plan(types.boolean, lambda code: code.is_present(operand))
    return None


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
    """`min`, `max`, `math.sqrt`, `math.floor` and `math.ceil`, as single instructions."""
    if not operands or not all(is_number(each.type) for each in operands):
        return None
    common = _common_type(operands)
    if function in (min, max) and len(operands) > 1:

        def choose(code: "Emitter", best: Any, other: Any) -> Any:
            return code.builder.select(
                _compare(code, "<" if function is min else ">", common, other, best), other, best
            )

        return Plan(common, lambda code: reduce(lambda a, b: choose(code, a, b), code.values(common, *operands)))
    if function in (math.sqrt, math.floor, math.ceil) and len(operands) == 1 and isinstance(common, types.Float):

        def emit(code: "Emitter") -> Any:
            value = code.value(operands[0], common)
            result = code.intrinsic(f"llvm.{function.__name__}", value.type, [value], [value.type])
            return result if function is math.sqrt else _to_integer(code, result)

        return Plan(common if function is math.sqrt else types.int64, emit)
    return None
