"""Operators on vectors and points, axis by axis."""

import operator
from functools import reduce
from typing import TYPE_CHECKING

from llvmlite import ir
from numba.core import types

from warband.kernel.annotations import layout_of
from warband.kernel.compiler.arithmetic import FLOAT_INSTRUCTIONS, compare, float_power
from warband.kernel.compiler.memory import pack
from warband.kernel.compiler.opcode_tables import Operator
from warband.kernel.compiler.plans import Operand, Plan, Refusal
from warband.kernel.compiler.types import ValueType, axis_count, is_number, is_vector, llvm_type, name_of, register_type
from warband.kernel.vector import Point, Vec2, Vec3, Vec3d

if TYPE_CHECKING:
    from warband.kernel.compiler.emitter import Emitter

_VEC2, _VEC3, _VEC3D, _POINT = (ValueType(layout_of(each)) for each in (Vec2, Vec3, Vec3d, Point))
_OFFSETS = (_VEC2, _VEC3, _VEC3D)


def binary(function: Operator, symbol: str, left: Operand, right: Operand) -> Plan:
    pair = (left.type, right.type)
    scalar = types.float64 if _POINT in pair or _VEC3D in pair else types.float32
    result = _vector_result(function, symbol, *pair)
    count = 2 if _VEC2 in pair else 3

    def emit(code: "Emitter") -> ir.Value:
        pairs = list(zip(_axes(code, left, scalar, count), _axes(code, right, scalar, count), strict=True))
        if result == types.boolean:
            each_axis = [compare(code, symbol, scalar, *each) for each in pairs]
            return reduce(code.builder.and_ if symbol == "==" else code.builder.or_, each_axis)
        if function is operator.pow:
            return _vector(code, result, scalar, [float_power(code, *each, right) for each in pairs])
        return _vector(
            code, result, scalar, [getattr(code.builder, FLOAT_INSTRUCTIONS[function])(*each) for each in pairs]
        )

    return Plan(result, emit)


def _vector_result(function: Operator, symbol: str, left: types.Type, right: types.Type) -> types.Type:
    pair = (left, right)
    if all(map(is_vector, pair)):
        if pair.count(_VEC2) == 1:
            raise Refusal(f"There is no {left} {symbol} {right}. Convert one, with `.with_z(0)` or `Vec2(v.x, v.y)`.")
        if function in (operator.eq, operator.ne) and left != right:
            raise Refusal(f"A {left} never equals a {right}. Make them one type, or compare their axes.")
        if function in (operator.eq, operator.ne):
            return types.boolean
        if function is operator.sub and left == _POINT:
            return _VEC3 if right == _POINT else _POINT
        if function is operator.add and pair.count(_POINT) == 1:
            return _POINT
    if function is operator.pow and left in _OFFSETS and is_number(right):
        return left
    if function in FLOAT_INSTRUCTIONS and all(each in _OFFSETS or is_number(each) for each in pair):
        return _VEC3D if _VEC3D in pair else next(filter(is_vector, pair))
    raise Refusal(
        f"There is no {name_of(left)} {symbol} {name_of(right)}. "
        "A Vec2 or a Vec3 has + - * / ** and ==; a Point has + and - with a Vec3, and - with a Point."
    )


def _axes(code: "Emitter", operand: Operand, scalar: types.Type, count: int) -> list[ir.Value]:
    if not is_vector(operand.type):
        return [code.value(operand, scalar)] * count
    value = code.value(operand)
    own = _axis_type(operand.type)
    return [code.cast(code.builder.extract_value(value, axis), own, scalar) for axis in range(count)]


def _vector(code: "Emitter", result: types.Type, scalar: types.Type, axes: list[ir.Value]) -> ir.Value:
    value = result.llvm(ir.Undefined)
    for axis, each in enumerate(axes):
        value = code.builder.insert_value(value, code.cast(each, scalar, _axis_type(result)), axis)
    return value


def _axis_type(vector: types.Type) -> types.Type:
    return register_type(vector.layout.fields[0].layout)


def unpacked(vector: Operand) -> Plan:
    """`x, y, z = vector`."""
    scalar = _axis_type(vector.type)
    count = axis_count(vector.type)
    result = types.UniTuple(scalar, count)
    return Plan(result, lambda code: pack(code.builder, llvm_type(result), _axes(code, vector, scalar, count)))


def unary(function: Operator, vector: Operand) -> Plan | None:
    """`-v`, `+v` and `abs(v)`."""
    if vector.type not in _OFFSETS or function not in (operator.neg, operator.pos, abs):
        return None
    scalar = _axis_type(vector.type)

    def on_axis(code: "Emitter", value: ir.Value) -> ir.Value:
        if function is abs:
            return code.float_intrinsic("llvm.fabs", value)
        return code.builder.fneg(value) if function is operator.neg else value

    def emit(code: "Emitter") -> ir.Value:
        axes = _axes(code, vector, scalar, axis_count(vector.type))
        return _vector(code, vector.type, scalar, [on_axis(code, each) for each in axes])

    return Plan(vector.type, emit)
