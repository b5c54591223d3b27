"""Reflection: a type's layout as a flat list of named leaves. Saves and the network both read layouts through it.

A *leaf* is a number, an array of numbers, or a *container*: a `Span` or a `Buffer`.
"""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from warband.kernel.containers import BufferLayout
from warband.kernel.layout import ArrayLayout, EnumLayout, Layout, ScalarLayout, SpanLayout
from warband.kernel.struct_layout import FixedListLayout, StructLayout, VectorLayout

ByteRows = NDArray[np.uint8]  # records as bytes, one to a row
StructuredArray = NDArray[np.void]  # records, with a field for each of their type's
Memory = bytes | memoryview | NDArray[np.generic]  # contiguous items


class Leaf(NamedTuple):
    """One leaf of a type."""

    path: str  # such as "slots[2].position.x"; empty if the type is itself a leaf
    offset: int
    layout: Layout
    is_in_vector: bool = False

    @property
    def is_buffer(self) -> bool:
        return isinstance(self.layout, BufferLayout)

    @property
    def item(self) -> Layout:
        """The layout of each number, or of each item of a container."""
        layout = self.layout.fields[0].layout if isinstance(self.layout, BufferLayout) else self.layout
        return layout.item if isinstance(layout, ArrayLayout | SpanLayout) else layout

    @property
    def bytes(self) -> slice:
        """Where it lies in a record."""
        return slice(self.offset, self.offset + self.layout.size)

    def values_in(self, records: ByteRows) -> NDArray[np.generic]:
        """A view of its numbers, with a row for each record."""
        return records[:, self.bytes].view(self.item.dtype)


def is_container(layout: Layout) -> bool:
    return isinstance(layout, SpanLayout | BufferLayout)


@cache
def value_leaves(layout: Layout) -> tuple[Leaf, ...]:
    """The numbers and arrays of numbers, in order of offset."""
    return tuple(leaf for leaf in _leaves(Leaf("", 0, layout)) if not is_container(leaf.layout))


@cache
def container_leaves(layout: Layout) -> dict[str, Leaf]:
    """The spans and buffers by path, in order of offset."""
    return {leaf.path: leaf for leaf in _leaves(Leaf("", 0, layout)) if is_container(leaf.layout)}


def first_invalid_leaf(layout: Layout, records: ByteRows) -> Leaf | None:
    """A bool, or an enum that is stored by index, to which some record gives a number that stands for nothing."""
    for leaf, count in _enumerated_leaves(layout):
        if (records[:, leaf.bytes].view(f"u{leaf.item.size}") >= count).any():
            return leaf
    return None


@cache
def _enumerated_leaves(layout: Layout) -> list[tuple[Leaf, int]]:
    """Each with the count of its valid numbers."""
    found = []
    for leaf in value_leaves(layout):
        if leaf.item.dtype.kind == "b":
            found.append((leaf, 2))
        elif isinstance(leaf.item, EnumLayout) and not leaf.item.is_integer:
            found.append((leaf, len(leaf.item.members)))
    return found


@cache
def fixed_lists(layout: Layout) -> list[Leaf]:
    """Every `FixedList` within a type, also those that are items of another."""
    found = [Leaf("", 0, layout)] if isinstance(layout, FixedListLayout) else []
    parts: list[tuple[str, int, Layout]] = []
    if isinstance(layout, ArrayLayout) and fixed_lists(layout.item):
        parts = [(f"[{index}]", index * layout.item.size, layout.item) for index in range(layout.length)]
    elif isinstance(layout, StructLayout):
        parts = [(f".{field.name}", field.offset, field.layout) for field in layout.fields]
    for path, offset, part in parts:
        found += [Leaf(path + each.path, offset + each.offset, each.layout) for each in fixed_lists(part)]
    return found


def clear_unused_slots(layout: Layout, records: ByteRows) -> None:
    """Zero the slots past the length of each `FixedList`. Its methods do so, but a write through a view need not."""
    for leaf in fixed_lists(layout):
        assert isinstance(leaf.layout, FixedListLayout)
        slots = leaf.layout.slots
        is_used = np.arange(slots.size) // slots.item.size < list_lengths(leaf, records)
        records[:, leaf.offset : leaf.offset + slots.size] *= is_used


def list_lengths(fixed_list: Leaf, records: ByteRows) -> NDArray[np.uint32]:
    """A view of the length of one `FixedList`, with a row for each record."""
    assert isinstance(fixed_list.layout, FixedListLayout)
    start = fixed_list.offset + fixed_list.layout.by_name["length"].offset
    return records[:, start : start + 4].view(np.uint32)


def _leaves(part: Leaf) -> Iterator[Leaf]:
    path, offset, layout, _ = part
    if isinstance(layout, ArrayLayout) and not isinstance(layout.item, ScalarLayout):
        for index in range(layout.length):
            yield from _leaves(Leaf(f"{path}[{index}]", offset + index * layout.item.size, layout.item))
    elif isinstance(layout, StructLayout) and not isinstance(layout, BufferLayout):
        is_vector = isinstance(layout, VectorLayout)
        for field in layout.fields:
            yield from _leaves(Leaf(f"{path}.{field.name}".lstrip("."), offset + field.offset, field.layout, is_vector))
    else:
        yield part
