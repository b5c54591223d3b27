"""Functions that the compiler implements itself. The bodies here are what they do in plain Python."""

import copy as copying
import ctypes
import struct as packing
import sys
import weakref
from collections.abc import Callable
from enum import Enum
from typing import TYPE_CHECKING, Any, TypeVar

from warband.kernel.annotations import enum_layout, role_of, struct_layout_of
from warband.kernel.span import MEMORY, Span
from warband.kernel.struct_layout import Accessor, StructLayout

if TYPE_CHECKING:
    from _ctypes import CFuncPtr

T = TypeVar("T")


def local(value: T) -> T:
    """A writable copy of a struct: on the stack in compiled code, in native memory of its own in Python."""
    accessor: T = _layout(value).allocate(value)
    return accessor


def copy(value: T) -> T:
    """The value that a reference has now, which later writes do not change."""
    return copying.copy(value)


def assign(target: T, value: T) -> None:
    """Overwrite the whole of a struct."""
    if isinstance(target, Accessor):
        target._layout.write(target._address, value, target._owner)
    else:
        vars(target).update(vars(copy(value)))


def code_of(member: Enum) -> int:
    """The number that an enum's member is stored as."""
    return enum_layout(type(member)).codes[member]


# What follows is unchecked, and is for the engine's own use.


def address_of(value: Any) -> int:
    """Where a reference points, or where a span starts."""
    return int(value._address)


def item_size(span: Span[T]) -> int:
    return span._item.size


def span_at(like: Span[T], address: int, length: int) -> Span[T]:
    """A span of the same type over other memory."""
    return Span(like._item, address, length, like._owner)


def unchecked(items: Span[T], index: int) -> T:
    """`items[index]`, for an index that is known to be in range."""
    return items[index]


def row_of(columns: Any, row: int) -> tuple[Any, ...]:
    """The item at one index of each field of a struct of spans. The index is known to be in range."""
    return tuple(getattr(columns, name)[row] for name in columns._layout.by_name)


def writable(items: Span[T]) -> Span[T]:
    """The same span, though it came from something read-only. No other thread may touch the items that are written."""
    return items


def truncate_i32(number: float) -> int:
    """`int(number)` in one instruction, for a float that fits an i32. Any other gives some i32."""
    return int(number) if abs(number) < 2**31 else -(2**31)


def bits_of_float(number: float) -> int:
    return int(packing.unpack("q", packing.pack("d", number))[0])


def float_of_bits(bits: int) -> float:
    return float(packing.unpack("d", packing.pack("q", bits))[0])


def cold_path() -> None:
    """Mark a branch as seldom taken, so that its code is placed away from the hot path. Call it first there."""


def prefetch(items: object, index: int) -> None:
    """Start to load `items[index]` into the cache, and do not wait for it. An index out of range does no harm."""


def load_word(address: int) -> int:
    """Load 64 bits atomically, with acquire order."""
    return int.from_bytes(MEMORY[address : address + 8], sys.byteorder, signed=True)


def store_word(address: int, value: int) -> None:
    """Store 64 bits atomically, with release order."""
    MEMORY[address : address + 8] = value.to_bytes(8, sys.byteorder, signed=True)


def fetch_add_word(address: int, amount: int) -> int:
    """Add to 64 bits atomically, and return the previous value."""
    before = load_word(address)
    store_word(address, before + amount)
    return before


def move_bytes(target: int, source: int, count: int) -> None:
    ctypes.memmove(target, source, count)


def zero_bytes(target: int, count: int) -> None:
    ctypes.memset(target, 0, count)


def require_instances(values: tuple[object, ...]) -> None:
    """Refuse a class where its instance is needed."""
    for value in values:
        if isinstance(value, type):
            raise TypeError(f"{value.__name__} is a class. Pass an instance of it: {value.__name__}().")


def unwrap(value: T | None) -> T:
    """The same value, with `| None` taken off its type."""
    if value is None:
        raise TypeError("this is None")
    return value


def initialise_first(items: Span[T], value: T) -> None:
    """`items[0] = value`, for memory that nothing refers to yet."""
    items[0] = value


def notify_replacing(items: Span[T]) -> None:
    """Tell the compiler that these structs are about to be overwritten as bytes. References keep the old values."""


def notify_moved(old: Span[T], new: Span[T]) -> None:
    """Tell the compiler that items have moved, so that references to them follow."""


def component_payload_words(values: tuple[object, ...]) -> int:
    """How many 8-byte words `store_component_payload` writes."""
    return len(_component_payload(values)) // 8


def store_component_payload(address: int, values: tuple[object, ...]) -> None:
    """Write, for each struct or struct class, its layout's code, a count of words, and that many words of value."""
    data = _component_payload(values)
    MEMORY[address : address + len(data)] = data


def _component_payload(values: tuple[object, ...]) -> bytes:
    data = b""
    layouts = [struct_layout_of(each) if isinstance(each, type) else _layout(each) for each in values]
    for value, layout in zip(values, layouts, strict=True):
        if role_of(layout.cls) != "component" or layouts.count(layout) > 1:
            raise TypeError(f"{layout.name} is not a component, or is given twice.")
        body = b"" if isinstance(value, type) else layout.pack(value) + bytes(-layout.size % 8)
        data += layout.code.to_bytes(8, sys.byteorder) + (len(body) // 8).to_bytes(8, sys.byteorder) + body
    return data


def _layout(value: object) -> StructLayout:
    if isinstance(value, Accessor):
        return value._layout
    return struct_layout_of(getattr(value, "__orig_class__", type(value)))


# What `call_address` reaches in debug mode, by a made-up address.
INTERPRETED_FUNCTIONS: dict[int, weakref.ref[Callable[..., int]]] = {}


def call_address(address: int, *words: int) -> int:
    """Call a C function that takes and returns 64-bit integers."""
    return unwrap(INTERPRETED_FUNCTIONS[address]())(*words)


FOREIGN_SYMBOLS: dict[str, int] = {}  # symbol to address


def foreign_function(name: str, c_function: "CFuncPtr") -> Callable[..., int]:
    """Make a C function of 64-bit integers callable from both sides. It must not need the GIL."""
    address = FOREIGN_SYMBOLS[f"warband_{name}"] = ctypes.cast(c_function, ctypes.c_void_p).value or 0

    def call(*words: int) -> int:
        return int(ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_int64] * len(words))(address)(*words))

    vars(call)["__symbol__"] = f"warband_{name}"
    return call
