"""The types of values in compiled code, and their LLVM form. Numbers, tuples, lists and NumPy arrays have numba's."""

from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import types
from numba.core.datamodel import DataModelManager, default_manager, models, register_default
from numba.np.numpy_support import from_dtype

from warband.kernel.compiler.aliasing import is_aggregate
from warband.kernel.containers import BufferLayout, SpanWrapper
from warband.kernel.layout import ArrayLayout, EnumLayout, Layout, ScalarLayout, SpanLayout
from warband.kernel.simd import LANES
from warband.kernel.struct_layout import FixedListLayout, PointerLayout, StructLayout, VectorLayout

I1, I8, I32, I64, I128 = (ir.IntType(bits) for bits in (1, 8, 32, 64, 128))
ADDRESS = I8.as_pointer()
SPAN = ir.LiteralStructType([ADDRESS, I64])


@cache
def memory_type(layout: Layout) -> ir.Type:
    """The LLVM type that has this layout."""
    if isinstance(layout, ScalarLayout):
        return {"f": ir.FloatType(), "d": ir.DoubleType()}.get(layout.format) or ir.IntType(8 * layout.size)
    if isinstance(layout, ArrayLayout):
        return ir.ArrayType(memory_type(layout.item), layout.length)
    if isinstance(layout, StructLayout):
        return ir.LiteralStructType([memory_type(field.layout) for field in layout.fields] or [I8])
    return SPAN if isinstance(layout, SpanLayout) else ADDRESS


@cache
def llvm_type(type: types.Type) -> ir.Type:
    return type.llvm if isinstance(type, KernelType) else default_manager[type].get_value_type()


class KernelType(types.Type):  # type: ignore[misc]
    def __init__(self, name: str, llvm: ir.Type, *key: object) -> None:
        self.llvm = llvm
        self._key = key
        super().__init__(name)

    @property
    def key(self) -> tuple[object, ...]:
        return self._key


class ValueType(KernelType):
    """A struct or array held in registers."""

    def __init__(self, layout: Any) -> None:
        self.layout = layout
        super().__init__(layout.name, memory_type(layout), layout)


class RefType(KernelType):
    """A reference to a struct or array in memory."""

    def __init__(self, layout: Any, writable: bool) -> None:
        self.layout = layout
        self.writable = writable
        super().__init__(f"Mut[{layout.name}]" if writable else layout.name, ADDRESS, layout, writable)


class EnumMemberType(KernelType):
    """A member of an enum that is not an integer."""

    def __init__(self, layout: EnumLayout) -> None:
        self.layout = layout
        super().__init__(layout.name, memory_type(layout), layout)


class IntEnumMemberType(KernelType):
    """A member of an `IntEnum` or `IntFlag`. Unless `is_always_member`, it is a plain integer on some paths."""

    def __init__(self, layout: EnumLayout, is_always_member: bool = True) -> None:
        self.layout = layout
        self.is_always_member = is_always_member
        super().__init__(layout.name if is_always_member else "int", I64, layout, is_always_member)


class MixedSignType(KernelType):
    """An integer from -2**63 to 2**64 - 1, which is what arithmetic on a `u64` may give."""

    def __init__(self) -> None:
        super().__init__("u64", I128)


class SpanType(KernelType):
    """A `Span`."""

    def __init__(self, item: Layout, writable: bool) -> None:
        self.item = item
        self.writable = writable
        super().__init__(f"Span[Mut[{item.name}]]" if writable else f"Span[{item.name}]", SPAN, item, writable)


class CompileTimeType(KernelType):
    """Something that exists only while compiling: a function, a class, a module, text, `EMPTY`."""

    def __init__(self, value: Any) -> None:
        self.value = value
        name = "str" if isinstance(value, str) else getattr(value, "__name__", None)
        super().__init__(name or repr(value), ADDRESS, type(value), value)


class CompoundType(KernelType):
    """A few values that are passed around as one: a range, a slice, an exception."""

    def __init__(self, kind: str, parts: tuple[types.Type, ...], detail: Any = None) -> None:
        self.kind = kind
        self.parts = parts
        self.detail = detail
        super().__init__(kind, ir.LiteralStructType(list(map(llvm_type, parts))), kind, parts, detail)


class IteratorType(CompoundType):
    """The state of a `for` loop."""


class BoundMethodType(CompoundType):
    """Its part is the receiver, and its detail a helper or the name of a built-in method."""


class SimdType(KernelType):
    """`F32x8`."""

    def __init__(self) -> None:
        super().__init__("F32x8", ir.VectorType(ir.FloatType(), LANES))


class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: DataModelManager, type: KernelType) -> None:
        super().__init__(manager, type, type.llvm)


for _class in (
    ValueType,
    RefType,
    EnumMemberType,
    IntEnumMemberType,
    MixedSignType,
    SpanType,
    CompileTimeType,
    CompoundType,
    IteratorType,
    BoundMethodType,
    SimdType,
):
    register_default(_class)(_Model)

F32X8 = SimdType()
MIXED_SIGN = MixedSignType()
EXCEPTION = CompoundType("exception", (types.int64, types.int64))  # its status, and the address of its description
NO_ITEM_TYPE = CompileTimeType(types.undefined)  # the type of the items of a list that nothing has been put into yet


@cache
def declared_type(layout: Layout) -> types.Type:
    """What a value is converted to for a layout. It is `register_type`, except that narrow integers stay narrow."""
    if isinstance(layout, EnumLayout):
        return IntEnumMemberType(layout) if layout.is_integer else EnumMemberType(layout)
    if isinstance(layout, ScalarLayout):
        return from_dtype(np.dtype(layout.dtype))
    if isinstance(layout, SpanLayout):
        return SpanType(layout.item, layout.mutable)
    return RefType(layout.target, layout.mutable) if isinstance(layout, PointerLayout) else ValueType(layout)


@cache
def register_type(layout: Layout) -> types.Type:
    """The type of a variable that holds all of a value."""
    return widened(declared_type(layout))


def widened(type: types.Type) -> types.Type:
    if isinstance(type, types.Optional):
        return types.Optional(widened(type.type))
    if isinstance(type, types.BaseTuple):
        return tuple_like(type, list(map(widened, type)))
    return types.int64 if isinstance(type, types.Integer) and type.bitwidth < 64 else type


@cache
def read_type(layout: Layout, writable: bool) -> types.Type:
    """The type of a field or item: structs and arrays stay where they are."""
    return RefType(layout, writable) if is_aggregate(layout) else register_type(layout)


def tuple_type(items: list[types.Type], cls: type | None = None) -> types.Type:
    """The type of a tuple, or of the `NamedTuple` class `cls`."""
    is_uniform = len(set(items)) == 1
    if cls:
        return types.NamedUniTuple(items[0], len(items), cls) if is_uniform else types.NamedTuple(items, cls)
    return types.UniTuple(items[0], len(items)) if is_uniform else types.Tuple(items)


def tuple_like(type: types.Type, items: list[types.Type]) -> types.Type:
    return tuple_type(items, getattr(type, "instance_class", None))


def parts_of(type: types.Type) -> list[types.Type]:
    """The types of the values that one is made of, in the order of its LLVM form."""
    if isinstance(type, types.Optional):
        return [type.type]
    if isinstance(type, types.BaseTuple):
        return list(type)
    return list(type.parts) if isinstance(type, CompoundType) else []


def is_integer(type: types.Type) -> bool:
    return isinstance(type, types.Integer | types.Boolean | IntEnumMemberType | MixedSignType)


def is_number(type: types.Type) -> bool:
    return isinstance(type, types.Float) or is_integer(type)


def is_vector(type: types.Type) -> bool:
    return isinstance(type, ValueType) and isinstance(type.layout, VectorLayout)


def axis_count(vector: types.Type) -> int:
    return len(vector.layout.fields)


def is_compound(type: types.Type, kind: str) -> bool:
    return type.__class__ is CompoundType and type.kind == kind


def struct_of(type: types.Type) -> StructLayout | None:
    return type.layout if isinstance(type, RefType | ValueType) and isinstance(type.layout, StructLayout) else None


def is_buffer(type: types.Type) -> bool:
    return isinstance(struct_of(type), BufferLayout)


def is_fixed_list(type: types.Type) -> bool:
    return isinstance(struct_of(type), FixedListLayout)


def is_resizable(type: types.Type) -> bool:
    """Whether it is a container that may grow or shrink while a loop goes over it."""
    return is_buffer(type) or is_fixed_list(type)


@cache
def span_type_of(type: types.Type) -> SpanType | None:
    """The span that something is indexed and looped over as."""
    if isinstance(type, SpanType):
        return type
    if not isinstance(type, RefType | ValueType):
        return None
    writable = isinstance(type, RefType) and type.writable
    if isinstance(type.layout, ArrayLayout):
        return SpanType(type.layout.item, writable)
    if is_vector(type):
        return SpanType(type.layout.fields[0].layout, False)
    if is_fixed_list(type):
        return SpanType(type.layout.slots.item, writable)
    if issubclass(type.layout.cls, SpanWrapper):
        items = type.layout.fields[0].layout
        return SpanType(items.item, writable if is_buffer(type) else items.mutable)
    return None


def name_of(type: types.Type) -> str:
    """The name of a type, as a user writes it."""
    if isinstance(type, types.Optional):
        return f"{name_of(type.type)} | None"
    if isinstance(type, types.BaseNamedTuple):
        return str(type.instance_class.__name__)
    if isinstance(type, types.BaseTuple):
        return f"tuple[{', '.join(map(name_of, type))}]"
    if isinstance(type, types.List):
        return "an empty list" if type.dtype == NO_ITEM_TYPE else f"list[{name_of(type.dtype)}]"
    if isinstance(type, types.Array | types.Record):
        return "a NumPy array" if isinstance(type, types.Array) else "a NumPy record"
    if isinstance(type, types.Integer | types.Float):
        return {"int64": "int", "float64": "float"}.get(type.name) or f"{type.name[0]}{type.bitwidth}"
    if type == NO_ITEM_TYPE:
        return "an item of an empty list"
    if isinstance(type, IteratorType | BoundMethodType):
        return "an iterator" if isinstance(type, IteratorType) else "a method"
    if isinstance(type, CompileTimeType) and not isinstance(type.value, str):
        return _compile_time_name(type.value)
    return "None" if type == types.none else str(type) if isinstance(type, KernelType | types.Boolean) else "that value"


def _compile_time_name(value: object) -> str:
    if isinstance(value, int):
        return "an integer that does not fit 64 bits"
    if isinstance(value, type):
        return f"the class {value.__name__}"
    if isinstance(value, BaseException):
        return "an exception"
    kinds = {"InnerFunction": "an inner function", "KeywordDict": "a dict", "frozenset": "a set", "_Empty": "EMPTY"}
    return str(getattr(value, "__name__", None) or kinds.get(type(value).__name__, "that value"))
