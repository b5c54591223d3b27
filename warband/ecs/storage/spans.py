"""Python's access to the spans and buffers of the engine's own structs."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from warband.kernel import Buffer
from warband.kernel.primitives import address_of, item_size
from warband.kernel.span import MEMORY
from warband.kernel.struct_layout import Accessor

T = TypeVar("T")


def as_span(items: NDArray[np.generic] | list[T]) -> Any:
    """The items, for a `Span` field. Python gives it an array or a list, which its annotation cannot say."""
    return items


def addresses_of(structs: Iterable[object]) -> NDArray[np.int64]:
    """The items of a span of pointers. The caller keeps the structs alive."""
    return np.array(list(map(address_of, structs)), np.int64)


def set_spans(struct: object, **spans: NDArray[np.generic]) -> None:
    """Set spans of an engine struct. The caller keeps the arrays alive, so that replaced ones can be freed."""
    assert isinstance(struct, Accessor)
    for name, array in spans.items():
        field = struct._layout.by_name[name]
        field.layout.write(struct._address + field.offset, array, None)


def byte_reader(buffer: Buffer[T]) -> Callable[[], bytes]:
    """A function that copies out the buffer's present items. The caller keeps the buffer alive."""
    words = MEMORY[address_of(buffer) : address_of(buffer) + 16].cast("q")
    size = item_size(buffer.items)
    return lambda: bytes(MEMORY[words[0] : words[0] + words[1] * size])


def refill_buffer(buffer: Buffer[T], data: bytes) -> None:
    """Replace a buffer's items."""
    buffer.set_length(len(data) // item_size(buffer.items))
    MEMORY[address_of(buffer.items) : address_of(buffer.items) + len(data)] = data
