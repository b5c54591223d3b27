"""Structs that act as collections: a growing `Buffer`, and a `Cursor` that a `for` loop can drive."""

import ctypes
import weakref
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Generic, TypeVar, dataclass_transform, overload

import numpy as np
from numpy.typing import DTypeLike, NDArray

from warband.kernel.helpers import jit
from warband.kernel.layout import Layout, SpanLayout
from warband.kernel.primitives import (
    address_of,
    cold_path,
    copy,
    foreign_function,
    item_size,
    load_word,
    local,
    move_bytes,
    notify_moved,
    notify_replacing,
    span_at,
    store_word,
    zero_bytes,
)
from warband.kernel.scalars import EMPTY, Mut
from warband.kernel.span import Array, KeepAlive, Span
from warband.kernel.struct_layout import Accessor, FieldDefinition, OwningLayout, TypeBindings
from warband.kernel.structs import define_struct

T = TypeVar("T")

MAX_BUFFER_BYTES = 2**31
_HEADER_BYTES = 16  # before a block's items; the first word is the address of the previous block's items, or 0

allocate_bytes = foreign_function("allocate", ctypes.pythonapi.PyMem_RawMalloc)
free_bytes = foreign_function("free", ctypes.pythonapi.PyMem_RawFree)


class SpanWrapper(Generic[T]):
    """A struct that is measured, indexed, sliced and looped over as the span `items`."""

    if TYPE_CHECKING:

        @property
        def items(self) -> Span[T]: ...

    def __len__(self) -> int:
        return len(self.items)

    @overload
    def __getitem__(self, index: int) -> T: ...
    @overload
    def __getitem__(self, index: slice) -> Span[T]: ...
    @overload
    def __getitem__(self, index: tuple[int, ...]) -> Any: ...
    def __getitem__(self, index: int | slice | tuple[int, ...]) -> Any:
        return self._pinned(self.items[index])

    @overload
    def __setitem__(self, index: int, value: T) -> None: ...
    @overload
    def __setitem__(self, index: tuple[int, ...], value: object) -> None: ...
    def __setitem__(self, index: Any, value: Any) -> None:
        self.items[index] = value

    def __iter__(self) -> Iterator[T]:
        """Iterate as a list does: items that are appended meanwhile are included."""
        index = 0
        while index < len(self.items):
            yield self[index]
            index += 1

    def sort(self, *, key: Callable[[T], Any] | None = None, reverse: bool = False) -> None:
        self.items.sort(key=key, reverse=reverse)

    def fill(self, value: Any) -> None:
        self.items.fill(value)

    def argmin(self, *, key: Callable[[T], Any] | None = None) -> int:
        return self.items.argmin(key=key)

    def argmax(self, *, key: Callable[[T], Any] | None = None) -> int:
        return self.items.argmax(key=key)

    def _pinned(self, item: object) -> object:
        """An item, made to stay right if the items move."""
        return item

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return self.items.__array__()


class Cursor(Generic[T]):
    """A struct with `advance`, true while there is another item, and `current`, which gives that item."""

    def advance(self) -> bool:
        raise NotImplementedError

    def current(self) -> T:
        raise NotImplementedError

    def __iter__(self) -> Iterator[T]:
        cursor = local(self)
        while cursor.advance():
            yield cursor.current()


class _BufferHandle:
    """Lives as long as any accessor of the struct around a buffer. After that, the buffer's blocks can be freed.

    A `__del__` that freed them would swallow a Ctrl-C, as Python drops whatever a finalizer raises. So a dying handle
    is only queued, by a callback that runs no bytecode, and its blocks are freed when the next handle is made.
    """


# For each handle: the buffer's layout and address, and the memory that it lies in.
_buffers: dict[weakref.ref[_BufferHandle], tuple["BufferLayout", int, object]] = {}
_dead_handles: deque[weakref.ref[_BufferHandle]] = deque()


def _free_dead_buffers() -> None:
    with suppress(IndexError):  # another thread took the last one
        while _dead_handles:
            layout, address, _memory = _buffers.pop(_dead_handles.popleft())
            layout.free(address)


class _ItemAddress:
    """An address relative to a buffer's items, which stays valid when they move."""

    __slots__ = ("buffer", "offset")

    def __init__(self, buffer: int, offset: int) -> None:
        self.buffer = buffer
        self.offset = offset

    def __add__(self, offset: int) -> "_ItemAddress":
        return _ItemAddress(self.buffer, self.offset + offset)

    def __index__(self) -> int:
        return load_word(self.buffer) + self.offset


class BufferLayout(OwningLayout):
    def __init__(self, cls: type, name: str, parts: list[FieldDefinition], bindings: TypeBindings) -> None:
        super().__init__(cls, name, parts, bindings)
        self.expected = "nothing at first, and append to it once it is in place"

    def make_handle(self, address: int, memory: object) -> object:
        _free_dead_buffers()
        handle = _BufferHandle()
        _buffers[weakref.ref(handle, _dead_handles.append)] = self, address, memory
        return handle

    def free(self, address: int) -> None:
        """Free a buffer's blocks, and those of any buffers in its items. A buffer of such items must never shrink."""
        if items := load_word(address):
            span = self.by_name["items"].layout
            assert isinstance(span, SpanLayout)
            for offset, inner in span.item.leaves():
                if isinstance(inner, BufferLayout):
                    for row in range(load_word(address + 8)):
                        inner.free(items + row * span.item.size + offset)
            free_old_blocks(items)
            free_bytes(items - _HEADER_BYTES)

    def flatten(self, value: Any, numbers: list[object], owner: KeepAlive) -> None:
        if value is not EMPTY and value.items is not EMPTY and len(value):
            raise ValueError
        numbers += (0, 0, 0)

    def load(self, address: int) -> NDArray[np.generic]:
        return np.asarray(self.read(address, None))

    def leaves(self, offset: int = 0) -> list[tuple[int, Layout]]:
        return [(offset, self)]


@dataclass_transform()
def _buffer(cls: type[T]) -> type[T]:
    return define_struct(cls, "struct", BufferLayout)


@_buffer
class Buffer(SpanWrapper[T]):
    """A list in native memory, for a field of a resource.

    Growing moves the items. References follow them, in compiled code only through `append` and `resize`. Outgrown
    blocks are kept until the buffer goes, so any other reference still reads the old values.
    """

    items: Span[Mut[T]] = EMPTY
    capacity: int = 0

    def _pinned(self, item: object) -> object:
        if isinstance(item, Accessor | Array):  # it refers to the items, so it must follow them
            offset = address_of(item) - address_of(self.items)
            object.__setattr__(item, "_address", _ItemAddress(address_of(self), offset))
        return item

    @jit
    def append(self: Mut["Buffer[T]"], item: T) -> None:
        value = copy(item)
        old = self.items
        index = len(self.items)
        self.set_length(index + 1)
        notify_moved(old, self.items)
        slot = self.items[index:]
        self.items = self.items[:index]  # so that an item that is refused adds nothing
        slot[0] = value
        self.items = span_at(self.items, address_of(self.items), index + 1)

    @jit
    def pop(self: Mut["Buffer[T]"]) -> T:
        last = copy(self.items[len(self.items) - 1])
        self.set_length(len(self.items) - 1)
        return last

    @jit
    def clear(self: Mut["Buffer[T]"]) -> None:
        self.items = self.items[:0]

    @jit
    def resize(self: Mut["Buffer[T]"], length: int) -> None:
        """Set the length. New items are zero."""
        old = self.items
        old_length = len(self.items)
        size = item_size(self.items)
        self.set_length(length)
        notify_moved(old, self.items)
        if length > old_length:
            notify_replacing(self.items[old_length:])
            zero_bytes(address_of(self.items) + old_length * size, (length - old_length) * size)

    @jit
    def set_length(self: Mut["Buffer[T]"], length: int) -> None:
        """Like `resize`, but new items hold anything until they are written, and references do not follow."""
        address = address_of(self.items)
        if not 0 <= length <= self.capacity:
            cold_path()
            size = item_size(self.items)
            address, self.capacity = _reallocate(address, len(self.items) * size, length, size)
        self.items = span_at(self.items, address, length)


@jit(inline=False)
def _reallocate(old: int, used_bytes: int, length: int, size: int) -> tuple[int, int]:
    """The address and the capacity of a block that has room for `length` items, and as many again."""
    if length < 0:
        raise ValueError("a Buffer cannot have a negative length")
    max_length = MAX_BUFFER_BYTES // size
    capacity = min(2 * min(length, max_length) + 6, max_length)
    block = allocate_bytes(_HEADER_BYTES + capacity * size) if length <= max_length else 0
    if block == 0:
        raise MemoryError("a buffer of events, commands or items has passed 2 GiB, or the memory that is free")
    store_word(block, old)
    move_bytes(block + _HEADER_BYTES, old, used_bytes)
    return block + _HEADER_BYTES, capacity


@jit
def free_old_blocks(items: int) -> None:
    """Free the blocks that came before the one with these items. Nothing may refer to them any more."""
    while items and (outgrown := load_word(items - _HEADER_BYTES)):
        store_word(items - _HEADER_BYTES, load_word(outgrown - _HEADER_BYTES))
        free_bytes(outgrown - _HEADER_BYTES)
