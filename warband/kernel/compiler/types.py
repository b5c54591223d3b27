"""The numba types of our values, their LLVM form, and the conversions between them."""

from enum import Enum
from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.datamodel import models, register_default
from numba.core.imputils import lower_cast
from numba.core.typeconv import Conversion
from numba.np.numpy_support import from_dtype

from warband.kernel.compiler.aliasing import Path, mark, path_of, path_of_field, stays_in_place
from warband.kernel.containers import BufferLayout, Viewed
from warband.kernel.lanes import LANES
from warband.kernel.layout import ArrayLayout, EnumLayout, Layout, ScalarLayout, SpanLayout
from warband.kernel.struct_layout import PointerLayout, StructLayout, VectorLayout

BYTE, INT, WORD = ir.IntType(8), ir.IntType(32), ir.IntType(64)
ADDRESS = BYTE.as_pointer()
SPAN = ir.LiteralStructType([ADDRESS, WORD])


@cache
def in_memory(layout: Layout) -> Any:
    """The LLVM type that has this layout."""
    if isinstance(layout, ScalarLayout):
        return {"f": ir.FloatType(), "d": ir.DoubleType()}.get(layout.format) or ir.IntType(8 * layout.size)
    if isinstance(layout, ArrayLayout):
        return ir.ArrayType(in_memory(layout.item), layout.length)
    if isinstance(layout, StructLayout):
        return ir.LiteralStructType([in_memory(field.layout) for field in layout.fields] or [BYTE])
    return SPAN if isinstance(layout, SpanLayout) else ADDRESS


class Ours(types.Type):  # type: ignore[misc]
    def __init__(self, name: str, llvm: Any, *key: Any) -> None:
        self.llvm, self._key = llvm, key
        super().__init__(name)

    @property
    def key(self) -> Any:
        return self._key

    def can_convert_to(self, context: Any, other: Any) -> Any:
        return _conversion(context, self, other)

    def can_convert_from(self, context: Any, other: Any) -> Any:
        return _conversion(context, other, self)


class Value(Ours):
    """A struct or array held in registers."""

    def __init__(self, layout: Any) -> None:
        self.layout = layout
        super().__init__(layout.name, in_memory(layout), layout)


class Ref(Ours):
    """A struct or array where it lies."""

    def __init__(self, layout: Any, writable: bool) -> None:
        self.layout, self.writable = layout, writable
        super().__init__(f"Mut[{layout.name}]" if writable else layout.name, ADDRESS, layout, writable)


class Member(Ours):
    """A member of an enum that is not an integer."""

    def __init__(self, layout: EnumLayout) -> None:
        self.layout = layout
        super().__init__(layout.name, in_memory(layout), layout)


class View(Ours, types.IterableType):  # type: ignore[misc]
    """A `Span`."""

    def __init__(self, item: Layout, writable: bool) -> None:
        self.item, self.writable = item, writable
        super().__init__(f"Span[Mut[{item.name}]]" if writable else f"Span[{item.name}]", SPAN, item, writable)

    @property
    def iterator_type(self) -> "Walk":
        return Walk(self, read_type(self.item, self.writable))


class Walk(Ours, types.IteratorType):  # type: ignore[misc]
    """The state of a `for` loop over a span or a cursor, on the stack."""

    def __init__(self, over: Any, yields: Any) -> None:
        self.over, self._yields = over, yields
        Ours.__init__(self, f"iterator of {over}", ADDRESS, over, yields)

    @property
    def yield_type(self) -> Any:
        return self._yields


class Known(Ours):
    """Something that exists only while compiling: a helper, a class, `EMPTY`."""

    def __init__(self, value: Any) -> None:
        self.value = value
        super().__init__(getattr(value, "__name__", repr(value)), ADDRESS, value)


class Method(Ours):
    def __init__(self, receiver: Any, function: Any) -> None:
        self.receiver, self.function = receiver, function
        super().__init__(f"the method {function.__qualname__}", receiver.llvm, receiver, function)

    def unify(self, context: Any, other: Any) -> Any:
        receiver = isinstance(other, Method) and context.unify_pairs(self.receiver, other.receiver)
        return Method(receiver, self.function) if receiver and other.function is self.function else None


class Wide(Ours):
    """`Lanes`."""

    def __init__(self) -> None:
        super().__init__("Lanes", ir.VectorType(ir.FloatType(), LANES))


class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, type: Ours) -> None:
        super().__init__(manager, type, type.llvm)


for _class in (Value, Ref, Member, View, Walk, Known, Method, Wide):
    register_default(_class)(_Model)

WIDE = Wide()


def held_type(layout: Layout) -> Any:
    """The type of a variable that holds all of a value. Integers are widened, so that only two kinds ever mix."""
    if isinstance(layout, EnumLayout) and not layout.is_integer:
        return Member(layout)
    if isinstance(layout, ScalarLayout):
        return types.int64 if layout.dtype.kind in "iu" and layout.dtype != np.uint64 else from_dtype(layout.dtype)
    if isinstance(layout, SpanLayout):
        return View(layout.item, layout.mutable)
    return Ref(layout.target, layout.mutable) if isinstance(layout, PointerLayout) else Value(layout)


def read_type(layout: Layout, writable: bool) -> Any:
    """The type of a field or item: structs and arrays stay where they are."""
    return Ref(layout, writable) if stays_in_place(layout) else held_type(layout)


def is_vector(type: Any) -> bool:
    return isinstance(type, Value) and isinstance(type.layout, VectorLayout)


def view_of(type: Any) -> View | None:
    """The span that something is indexed and looped over as."""
    if isinstance(type, View):
        return type
    if not isinstance(type, Ref | Value):
        return None
    writable = isinstance(type, Ref) and type.writable
    if isinstance(type.layout, ArrayLayout):
        return View(type.layout.item, writable)
    if is_vector(type):
        return View(type.layout.fields[0].layout, False)
    if issubclass(type.layout.cls, Viewed):
        items = type.layout.fields[0].layout
        return View(items.item, writable if isinstance(type.layout, BufferLayout) else items.mutable)
    return None


def to_memory(builder: Any, layout: Layout, value: Any) -> Any:
    """From the LLVM form of `held_type(layout)`."""
    stored = in_memory(layout)
    if value.type == stored:
        return value
    return builder.zext(value, stored) if value.type.width < stored.width else builder.trunc(value, stored)


def from_memory(builder: Any, layout: Layout, value: Any) -> Any:
    held = held_type(layout)
    if held == types.boolean:
        return builder.icmp_unsigned("!=", value, BYTE(0))
    if held == types.int64:
        return builder.sext(value, WORD) if layout.dtype.kind == "i" else builder.zext(value, WORD)
    return value


def read(builder: Any, layout: Layout, address: Any, path: Path | None = None) -> Any:
    """A value of `read_type(layout)`. A field has its `path`."""
    if stays_in_place(layout):
        return builder.bitcast(address, ADDRESS)
    return from_memory(builder, layout, _load(builder, layout, address, path or path_of(layout)))


def write(builder: Any, layout: Layout, address: Any, value: Any, path: Path | None = None) -> None:
    place = builder.bitcast(address, in_memory(layout).as_pointer())
    mark(builder.store(to_memory(builder, layout, value), place), path or path_of(layout))


def _load(builder: Any, layout: Layout, address: Any, path: Path) -> Any:
    return mark(builder.load(builder.bitcast(address, in_memory(layout).as_pointer())), path)


def stack_slot(builder: Any, type: Any) -> Any:
    with builder.goto_entry_block():
        return builder.alloca(type)


def on_stack(builder: Any, value: Any) -> Any:
    slot = stack_slot(builder, value.type)
    builder.store(value, slot)
    return builder.bitcast(slot, ADDRESS)


def item_address(builder: Any, item: Layout, start: Any, index: Any) -> Any:
    items = builder.bitcast(start, in_memory(item).as_pointer())
    return builder.bitcast(builder.gep(items, [index], inbounds=True), ADDRESS)


def make_span(builder: Any, address: Any, length: Any) -> Any:
    return cgutils.make_anonymous_struct(builder, [address, length], SPAN)


def code_of_text(layout: EnumLayout, text: str) -> int | None:
    member: Enum | None = layout.cls._value2member_map_.get(text)
    return None if member is None else layout.codes[member]


def _conversion(context: Any, source: Any, target: Any) -> Any:
    """A safe conversion also happens where two branches meet; an unsafe one only on assignment or in a call."""
    if isinstance(source, Ref | Value) and isinstance(target, Ref | Value) and source.layout is target.layout:
        if isinstance(target, Ref) and target.writable:
            return None
        return Conversion.safe if isinstance(source, Ref) else Conversion.unsafe
    if isinstance(target, View) and (view := view_of(source)) and view.item is target.item:
        return (Conversion.safe if view is source else Conversion.unsafe) if view.writable >= target.writable else None
    if isinstance(source, types.StringLiteral) and isinstance(target, Member):
        return None if code_of_text(target.layout, source.literal_value) is None else Conversion.safe
    if isinstance(source, types.BaseTuple) and isinstance(target, Value) and len(source) == len(_parts(target)):
        fits = all(context.can_convert(each, held_type(_parts(target)[0])) for each in source)
        return Conversion.unsafe if fits and len(source) else None
    return Conversion.unsafe if is_vector(source) and is_vector(target) else None


def _parts(type: Value | Ref) -> list[Layout]:
    if isinstance(type.layout, ArrayLayout):
        return [type.layout.item] * type.layout.length
    return [field.layout for field in type.layout.fields] if is_vector(type) else []


@lower_cast(Ours, Ours)  # type: ignore[untyped-decorator]
@lower_cast(types.BaseTuple, Value)  # type: ignore[untyped-decorator]
@lower_cast(types.StringLiteral, Member)  # type: ignore[untyped-decorator]
def _convert(context: Any, builder: Any, source: Any, target: Any, value: Any) -> Any:
    if isinstance(target, Member):
        return target.llvm(code_of_text(target.layout, source.literal_value))
    if isinstance(source, types.BaseTuple) or (is_vector(source) and is_vector(target)):
        sources = source if isinstance(source, types.BaseTuple) else map(held_type, _parts(source))
        result = target.llvm(ir.Undefined)
        for index, (each, part) in enumerate(zip(sources, _parts(target), strict=True)):
            item = context.cast(builder, builder.extract_value(value, index), each, held_type(part))
            result = builder.insert_value(result, to_memory(builder, part, item), index)
        return result
    if isinstance(source, View):
        return value
    address = value if isinstance(source, Ref) else on_stack(builder, value)
    if not isinstance(target, View):
        return address if isinstance(target, Ref) else _load(builder, target.layout, address, path_of(target.layout))
    if length := len(_parts(source)):
        return make_span(builder, address, WORD(length))
    items = source.layout.fields[0]
    return read(builder, items.layout, address, path_of_field(source.layout, items.name))
