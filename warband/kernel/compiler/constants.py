"""Constants: their types, their code, and folding them, so that `2 * math.pi` stays a literal."""

import operator
from collections.abc import Callable, Iterator
from enum import Enum
from itertools import islice
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType, ModuleType
from typing import TYPE_CHECKING, Any, get_origin

import numpy as np
from llvmlite import ir
from numba.core import types
from numba.core.dispatcher import Dispatcher
from numba.np.numpy_support import from_dtype, map_layout
from numba.np.ufunc.dufunc import DUFunc
from numpy.typing import NDArray

from warband.errors import WarbandError
from warband.kernel.annotations import enum_layout, is_struct, layout_of
from warband.kernel.compiler import libm_functions
from warband.kernel.compiler.bytecode_frames import InnerFunction, KeywordDict
from warband.kernel.compiler.memory import from_memory, pack
from warband.kernel.compiler.plans import UNDEFINED, Operand, Plan, Refusal
from warband.kernel.compiler.types import (
    CompileTimeType,
    CompoundType,
    EnumMemberType,
    is_number,
    llvm_type,
    memory_type,
    parts_of,
    register_type,
    tuple_type,
    widened,
)
from warband.kernel.layout import ArrayLayout, Layout, ScalarLayout
from warband.kernel.scalars import EMPTY
from warband.kernel.struct_layout import StructLayout

if TYPE_CHECKING:
    from warband.kernel.compiler.emitter import Emitter

MAX_ARRAY_BYTES = 10**6
_MAX_FOLDED_BITS = 4096
_FUNCTIONS = (FunctionType, BuiltinFunctionType, MethodType, np.ufunc, type(np.sum), Dispatcher, DUFunc, InnerFunction)
_COMPILE_TIME_CLASSES = (*_FUNCTIONS, str, type, frozenset, ModuleType, CodeType, np.dtype, KeywordDict)
_USE_RESOURCE_HINT = "Keep the data in a resource, or in a constant number or tuple."


def constant_type(value: Any, name: str = "") -> types.Type:
    if value is None:
        return types.none
    if isinstance(value, Enum):
        return register_type(enum_layout(type(value)))
    if type(value) in (bool, float):
        return types.boolean if type(value) is bool else types.float64
    if type(value) is int:
        return (
            CompileTimeType(value) if not -(2**63) <= value < 2**64 else types.int64 if value < 2**63 else types.uint64
        )
    if isinstance(value, np.bool_ | np.integer | np.float32 | np.float64):
        return widened(from_dtype(value.dtype))
    if type(value) is tuple or (isinstance(value, tuple) and hasattr(value, "_fields")):
        return tuple_type([constant_type(each, name) for each in value], None if type(value) is tuple else type(value))
    if type(value) in (range, slice):
        parts = tuple(constant_type(each, name) for each in (value.start, value.stop, value.step))
        return CompoundType(type(value).__name__, parts)
    if is_struct(type(value)):
        return register_type(layout_of(type(value)))
    if type(value) is np.ndarray:
        return _array_type(value, name)
    if (
        isinstance(value, _COMPILE_TIME_CLASSES)
        or value is EMPTY
        or get_origin(value)
        or hasattr(value, "__supertype__")
    ):
        return CompileTimeType(value)
    raise Refusal(_unsupported_constant_message(name or "A constant", value))


def _array_type(array: NDArray[np.generic], name: str) -> types.Type:
    fields = array.dtype.fields
    parts = [field[0].base for field in fields.values()] if fields else [array.dtype]
    if not array.ndim or not all(each.kind in "biuf" and each != np.float16 and each.isnative for each in parts):
        raise Refusal(f"{name} is no array of plain numbers, so compiled code cannot read it. Keep it in a resource.")
    if array.nbytes > MAX_ARRAY_BYTES:
        raise Refusal(f"{name} is over 1 MB, too large to be compiled in. Keep it in a Span of a resource.")
    return types.Array(from_dtype(array.dtype), array.ndim, "F" if map_layout(array) == "F" else "C", readonly=True)


def _unsupported_constant_message(name: str, value: object) -> str:
    if value is UNDEFINED:
        return f"The name {name} is not defined. Import it, or correct its spelling."
    if callable(value):
        return f"Compiled code cannot call {name}. Write it out in a function that is marked with @jit."
    if isinstance(value, complex | bytes):
        return f"Compiled code has no {type(value).__name__}. Use a tuple of numbers."
    return f"{name} is a {type(value).__name__}, which compiled code cannot read. {_USE_RESOURCE_HINT}"


def constant_plan(value: object, name: str = "") -> Plan:
    type = constant_type(value, name)
    return Plan(type, lambda code: emit_constant(code, type, value), constant=value)


def constant_operand(value: object, name: str = "") -> Operand:
    return constant_plan(value, name).operand()


def fold(function: Callable[..., object], operands: list[Operand]) -> Plan | None:
    """What Python makes of an operation on literals. One that fails is left to fail when it is reached."""
    values = [each.constant for each in operands]
    if not all(type(each) in (bool, int, float, str) or isinstance(each, Enum) for each in values):
        return None
    is_text = [isinstance(each, str) or (isinstance(each, Enum) and not isinstance(each, int)) for each in values]
    if any(is_text) and not all(type(each) is str for each in values):
        return None
    if function in (operator.pow, operator.lshift) and isinstance(values[1], int) and values[1] > _MAX_FOLDED_BITS:
        return None
    try:
        result = libm_functions.evaluate(function, *values)
    except (ArithmeticError, TypeError, ValueError):
        return None
    return constant_plan(result) if isinstance(result, int | float | str) else None


def emit_constant(code: "Emitter", type: types.Type, value: Any) -> ir.Value:
    llvm = llvm_type(type)
    if is_number(type):
        return llvm(float(value) if isinstance(type, types.Float) else int(value))
    if isinstance(type, CompileTimeType) or type == types.none:
        return llvm(None)
    if isinstance(type, EnumMemberType):
        if value not in type.layout.codes:
            raise Refusal(f"{value} is no single member of {type}. To combine members, make it an IntFlag.")
        return llvm(type.layout.codes[value])
    if isinstance(type, types.Array):
        return code.context.make_constant_array(code.builder, type, np.asarray(value, order=type.layout))
    if isinstance(type, types.BaseTuple | CompoundType):
        parts = value if isinstance(value, tuple) else (value.start, value.stop, value.step)
        return pack(
            code.builder, llvm, [emit_constant(code, *each) for each in zip(parts_of(type), parts, strict=True)]
        )
    return from_memory(code.builder, type.layout, memory_constant(type.layout, value))


def memory_constant(layout: Layout, value: object) -> ir.Value:
    if value is EMPTY:
        return memory_type(layout)(None)
    try:
        return _from_numbers(layout, iter(layout.packer.unpack(layout.pack(value))))
    except WarbandError as error:
        raise Refusal(str(error)) from None


def _from_numbers(layout: Layout, numbers: Iterator[float]) -> ir.Value:
    if isinstance(layout, ScalarLayout):
        number = next(numbers)
        return memory_type(layout)(int(number) if isinstance(number, bool) else number)
    if isinstance(layout, ArrayLayout):
        return memory_type(layout)([_from_numbers(layout.item, numbers) for _ in range(layout.length)])
    if isinstance(layout, StructLayout):
        return memory_type(layout)([_from_numbers(field.layout, numbers) for field in layout.fields] or None)
    if any(tuple(islice(numbers, len(layout.format)))):
        raise Refusal(f"A constant cannot hold a {layout.name}. Put it in a resource.")
    return memory_type(layout)(None)
