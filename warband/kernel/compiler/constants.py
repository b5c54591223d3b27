"""Constants: folding them, so that `2 * math.pi` stays a literal and `Mode.WALKING` a member, and emitting ours."""

import math
import types as python_types
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum, EnumType
from itertools import islice
from typing import Any, get_origin

from numba.core import ir, types
from numba.core.registry import cpu_target

from warband.kernel.annotations import enum_layout, is_struct, layout_of
from warband.kernel.compiler.plans import VARIES, Operand, Refusal
from warband.kernel.compiler.types import Known, held_type, in_memory
from warband.kernel.helpers import helper_of
from warband.kernel.layout import ArrayLayout, Layout, ScalarLayout
from warband.kernel.scalars import EMPTY
from warband.kernel.struct_layout import StructLayout


def fold_constants(function_ir: Any) -> dict[str, Any]:
    """The value of each variable that has only one. The IR must be in SSA form."""
    known: dict[str, Any] = {}
    for label in sorted(function_ir.blocks):
        for statement in function_ir.blocks[label].find_insts(ir.Assign):
            value = _evaluate(statement.value, known)
            if isinstance(value, Enum) and isinstance(value, int):
                value = int(value)
            if value is VARIES or (type(value) is int and not -(2**63) <= value < 2**64):
                continue
            known[statement.target.name] = value
            if isinstance(statement.value, ir.Expr) or type(value) is int:
                statement.value = ir.Global(getattr(value, "__name__", "the value"), value, statement.loc)
    return known


def _evaluate(node: Any, known: dict[str, Any]) -> Any:
    if isinstance(node, ir.Const | ir.Global | ir.FreeVar):
        return node.value
    if isinstance(node, ir.Var):
        return known.get(node.name, VARIES)
    if not isinstance(node, ir.Expr) or node.op not in ("getattr", "binop", "unary", "call"):
        return VARIES
    if node.op == "getattr":
        owner = known.get(node.value.name)
        return getattr(owner, node.attr, VARIES) if isinstance(owner, type | python_types.ModuleType) else VARIES
    function: Any
    if node.op == "call":
        function, operands = known.get(node.func.name), node.args
        if function is len and len(operands) == 1 and isinstance(known.get(operands[0].name), EnumType):
            return len(known[operands[0].name])
        if function is float and len(operands) == 1 and isinstance(known.get(operands[0].name), str):
            return float(known[operands[0].name])
        if getattr(function, "__self__", None) is not math or node.kws or node.vararg:
            return VARIES
    else:
        function, operands = node.fn, [node.value] if node.op == "unary" else [node.lhs, node.rhs]
    values = [known.get(each.name) for each in operands]
    if all(type(each) in (int, float) for each in values):
        with suppress(ArithmeticError, TypeError, ValueError):
            result = function(*values)
            return result if type(result) in (int, float) else VARIES
    return VARIES


def own_type(value: Any) -> Any:
    """The type of a constant that numba would not understand; None for the rest."""
    if isinstance(value, Enum):
        return held_type(enum_layout(type(value)))
    if is_struct(type(value)):
        return held_type(layout_of(type(value)))
    if type(value) is tuple and any(map(own_type, value)):
        return types.Tuple([types.unliteral(constant_operand(each).type) for each in value])
    if value is any or value is all:
        return Known(value)
    is_enum = isinstance(value, type) and issubclass(value, Enum)
    is_primitive = getattr(value, "__module__", None) in ("warband.kernel.primitives", "warband.kernel.lanes")
    if helper_of(value) or is_struct(value) or is_enum or is_primitive or get_origin(value) or value is EMPTY:
        return Known(value)
    if isinstance(value, type) and not issubclass(value, BaseException | tuple) and not _is_numbas(value):
        return Known(value)
    return None


def _is_numbas(value: Any) -> bool:
    return value.__module__.partition(".")[0] in ("builtins", "numba", "numpy")


def constant_operand(value: Any) -> Operand:
    return Operand(own_type(value) or cpu_target.typing_context.resolve_value_type_prefer_literal(value), None, value)


def in_memory_constant(layout: Layout, value: Any) -> Any:
    if value is EMPTY:
        return in_memory(layout)(None)
    return _from_numbers(layout, iter(layout.packer.unpack(layout.pack(value))))


def _from_numbers(layout: Layout, numbers: Iterator[Any]) -> Any:
    if isinstance(layout, ScalarLayout):
        number = next(numbers)
        return in_memory(layout)(int(number) if isinstance(number, bool) else number)
    if isinstance(layout, ArrayLayout):
        return in_memory(layout)([_from_numbers(layout.item, numbers) for _ in range(layout.length)])
    if isinstance(layout, StructLayout):
        return in_memory(layout)([_from_numbers(field.layout, numbers) for field in layout.fields] or None)
    if any(tuple(islice(numbers, len(layout.format)))):
        raise Refusal(f"A constant cannot hold a {layout.name}. Put it in a resource.")
    return in_memory(layout)(None)
