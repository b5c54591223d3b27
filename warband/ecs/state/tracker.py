"""The state tracker: it finds what has changed in a world since a mark, by comparing its memory with a copy.

So every way of writing is noticed, a NumPy view's included. The changes are to the arrays of the serialised state.
"""

import struct as packing
from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

import numpy as np

from warband.ecs.reflection import container_leaves
from warband.ecs.state.capture import WorldState, stateful_resources
from warband.ecs.state.serialisation import (
    FREE,
    NEXT_RUN,
    SLOTS,
    ArrayChange,
    ArrayKey,
    SerialisedState,
    channel_keys,
    resource_keys,
    serialise_channel,
    serialise_resource,
    table_keys,
)
from warband.ecs.storage.directory import FREE_COUNT, ID_COLUMN, SLOTS_USED, Directory
from warband.ecs.storage.event_channels import EventChannel
from warband.ecs.storage.resources import Resource
from warband.ecs.storage.spans import addresses_of, as_span, byte_reader
from warband.kernel import EMPTY, Buffer, Mut, Span, jit, local, native, struct, u8
from warband.kernel.annotations import struct_layout_of
from warband.kernel.entry_points import prepare_all
from warband.kernel.primitives import address_of, load_word, move_bytes, span_at, unchecked
from warband.kernel.span import Pointer, array_address

_WORD = 8


@struct
class _Region:
    """An array in a world's memory: a table's column, one whose address is kept somewhere, or one item in place."""

    mask: Span[u8]  # as long as an item
    address: int = 0
    address_at: int = 0
    count_at: int = 0  # the address of its length; 0 for one item
    table: int = -1
    component: int = 0
    copy: Buffer[u8] = EMPTY


@struct
class _ChangedRegion:
    """One region that differs, and where its rows and items are in the `_Comparison`."""

    region: int
    kept: int
    rows_start: int  # in bytes, as the next three
    rows_size: int
    items_start: int
    items_size: int


@struct
class _Comparison:
    """The regions to compare, and the results."""

    directory: Pointer[Directory]
    regions: Span[Pointer[Mut[_Region]]] = EMPTY
    found: Buffer[_ChangedRegion] = EMPTY
    rows: Buffer[int] = EMPTY
    items: Buffer[u8] = EMPTY


@jit
def _current_bytes(directory: Directory, region: _Region) -> Span[u8]:
    address = load_word(region.address_at) if region.address_at else region.address
    if region.table >= 0:
        address = directory.column(region.table, region.component)
    count = load_word(region.count_at) if region.count_at else 1
    return span_at(region.mask, address, count * len(region.mask))


@native
def _copy_regions(comparison: Mut[_Comparison]) -> None:
    for region in comparison.regions:
        now = _current_bytes(comparison.directory, region)
        region.copy.set_length(len(now))
        move_bytes(address_of(region.copy.items), address_of(now), len(now))


@jit
def _bytes_differ(now: Span[u8], before: Span[u8], start: int, end: int) -> bool:
    bits = u8(0)
    for at in range(start, end):
        bits = u8(bits | (unchecked(now, at) ^ unchecked(before, at)))
    return bits != 0


@jit
def _append_masked_item(items: Mut[Buffer[u8]], item: Span[u8], mask: Span[u8]) -> None:
    used = len(items)
    items.set_length(used + len(mask))
    for at in range(len(mask)):
        items[used + at] = item[at] & mask[at]


@native
def _compare_regions(comparison: Mut[_Comparison]) -> int:
    """Returns how many differ from their copies."""
    comparison.found.clear()
    comparison.rows.clear()
    comparison.items.clear()
    for number, region in enumerate(comparison.regions):
        now = _current_bytes(comparison.directory, region)
        size = len(region.mask)
        before = span_at(region.mask, address_of(region.copy.items), len(region.copy))
        shared = min(len(now), len(before))
        if len(now) == len(before) and not _bytes_differ(now, before, 0, shared):
            continue
        rows_start = len(comparison.rows)
        items_start = len(comparison.items)
        for start in range(0, len(now), size):
            if start >= shared or _bytes_differ(now, before, start, start + size):
                if start < shared:
                    comparison.rows.append(start // size)
                _append_masked_item(comparison.items, now[start:], region.mask)
        rows_size = (len(comparison.rows) - rows_start) * _WORD
        items_size = len(comparison.items) - items_start
        comparison.found.append(
            _ChangedRegion(number, shared // size, rows_start * _WORD, rows_size, items_start, items_size)
        )
    return len(comparison.found)


class RawChange(NamedTuple):
    """An `ArrayChange` as bytes, which is all that a file needs of it."""

    key: ArrayKey
    kept: int
    rows: bytes
    items: bytes


Reserialise = Callable[[], list[ArrayChange]]  # gives whole arrays, for a region that shows only that they have changed


class StateTracker:
    """Tracks the changes to one world, for a recording."""

    def __init__(self, state: WorldState) -> None:
        prepare_all([_copy_regions, _compare_regions])
        self._state = state
        self._restore_count: int
        self._compare: Callable[[], int]
        self._result_readers: list[Callable[[], bytes]]
        self._reset()

    def mark(self) -> None:
        """Count changes from now."""
        self._track_new_regions()
        self._copy()

    def changes(self) -> tuple[list[RawChange], list[ArrayChange]] | None:
        """The edited arrays and the replaced ones, since the mark; or None if the whole state must be written."""
        _, resources, channels = self._state
        if resources.removal_count != self._removal_count:
            return None
        self._track_new_regions()
        raw: list[RawChange] = []
        reserialisers: dict[Reserialise, None] = {}
        if channels.restore_count != self._restore_count:
            reserialisers = {reserialise: None for channel, reserialise in self._channels.items() if channel.marks[1]}
        if self._compare():
            found, rows, items = (read() for read in self._result_readers)
            for number, kept, rows_at, rows_size, items_at, items_size in packing.iter_unpack("6q", found):
                target = self._targets[number]
                if isinstance(target, ArrayKey):
                    own_rows = rows[rows_at : rows_at + rows_size]
                    own_items = items[items_at : items_at + items_size]
                    raw.append(RawChange(target, kept, own_rows, own_items))
                else:
                    reserialisers[target] = None
        self._restore_count = channels.restore_count
        return raw, [change for reserialise in reserialisers for change in reserialise()]

    def _reset(self) -> None:
        storage, resources, channels = self._state
        self._removal_count = resources.removal_count
        self._restore_count = channels.restore_count
        self._comparison = comparison = local(_Comparison(storage.directory))
        self._copy = _copy_regions.bind(comparison)
        self._compare = _compare_regions.bind(comparison)
        self._result_readers = [
            byte_reader(comparison.found),
            byte_reader(comparison.rows),
            byte_reader(comparison.items),
        ]
        self._regions: list[_Region] = []
        self._targets: list[ArrayKey | Reserialise] = []
        self._channels: dict[EventChannel, Reserialise] = {}
        self._arrays: dict[type, tuple[object, ...]] = {}  # held, so that no other array takes their addresses
        self._counts = (0, 0, 0)
        counts = address_of(storage.directory.counts)
        free = address_of(storage.directory) + struct_layout_of(Directory).by_name["free"].offset
        self._track(SLOTS, address=counts + _WORD * SLOTS_USED)
        self._track(FREE, address_at=free, count_at=counts + _WORD * FREE_COUNT)

    def _track_new_regions(self) -> None:
        storage, resources, channels = self._state
        if resources.removal_count != self._removal_count:
            self._reset()
        counts = (len(storage.tables), len(resources), len(channels))
        if counts == self._counts:
            return
        for table in storage.tables[self._counts[0] :]:
            numbers = sorted(table.components)
            keys = table_keys([table.layouts[each].cls for each in numbers])
            for number, key in zip((ID_COLUMN, *numbers), keys, strict=True):
                self._track(key, table=table.number, component=number, count_at=address_of(table.header))
        for resource in stateful_resources(list(resources.values())[self._counts[1] :]):
            self._track_resource(resource)
        for channel in list(channels.values())[self._counts[2] :]:
            reserialise = self._channels[channel] = partial(_reserialise_channel, channel)
            for address in (channel.end_address, *map(array_address, channel.saved_cursors().values())):
                self._track(reserialise, _WORD, address=address)
        self._comparison.regions = as_span(addresses_of(self._regions))
        self._counts = counts

    def _track_resource(self, resource: Resource) -> None:
        layout = resource.layout
        address = address_of(resource.accessor)
        self._arrays[layout.cls] = resource.arrays
        reserialise = partial(self._reserialise_resource, resource)
        fields_key, *item_keys = resource_keys(layout)
        self._track(reserialise if resource.is_table else fields_key, layout.size, address=address)
        for key, leaf in zip(item_keys, container_leaves(layout).values(), strict=True):
            at = address + leaf.offset
            if leaf.is_buffer:
                self._track(
                    reserialise if resource.is_table else key, leaf.item.size, address_at=at, count_at=at + _WORD
                )
            elif not resource.is_table:
                self._track(partial(self._reserialise_resource, resource, key), leaf.layout.size, address=at)

    def _track(self, target: ArrayKey | Reserialise, size: int = 0, **location: int) -> None:
        mask = target.layout.mask if isinstance(target, ArrayKey) else np.zeros(size, np.uint8)
        self._regions.append(local(_Region(as_span(mask), **location)))  # type: ignore[arg-type]
        self._targets.append(target)

    def _reserialise_resource(self, resource: Resource, *only: ArrayKey) -> list[ArrayChange]:
        self._arrays[resource.layout.cls] = resource.arrays
        return _replacement_changes(only or resource_keys(resource.layout), serialise_resource(resource))


def _reserialise_channel(channel: EventChannel) -> list[ArrayChange]:
    keys = channel_keys(channel.layout.cls, (*channel.saved_cursors(), NEXT_RUN))
    return _replacement_changes(keys, serialise_channel(channel))


def _replacement_changes(keys: Iterable[ArrayKey], arrays: SerialisedState) -> list[ArrayChange]:
    return [ArrayChange(key, arrays.get(key)) for key in keys]
