"""Finds what has changed in a world since a mark, by comparing its memory with a copy in compiled code.

So every way of writing is noticed, a NumPy view's included. The changes are to the arrays of `images`.
"""

import struct as packing
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from warband.ecs.channels import Channel, byte_reader
from warband.ecs.directory import FREE_COUNT, SLOTS_USED, Directory
from warband.ecs.images import NEXT_RUN, Change, Image, Key, channel_image, containers, resource_image, table_keys
from warband.ecs.resources import Resource
from warband.ecs.snapshots import State
from warband.kernel import EMPTY, Buffer, Mut, Span, jit, local, native, struct, u8
from warband.kernel.annotations import struct_layout_of
from warband.kernel.entries import prepare_all
from warband.kernel.layout import SpanLayout
from warband.kernel.primitives import address_of, load_word, move_bytes, respan, unchecked
from warband.kernel.span import Pointer, start_of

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
class _Found:
    region: int
    kept: int
    rows_start: int  # in bytes, as the next three
    rows_size: int
    items_start: int
    items_size: int


@struct
class _Comparison:
    directory: Pointer[Directory]
    regions: Span[Pointer[Mut[_Region]]] = EMPTY
    found: Buffer[_Found] = EMPTY
    rows: Buffer[int] = EMPTY
    items: Buffer[u8] = EMPTY


@jit
def _bytes_now(directory: Directory, region: _Region) -> Span[u8]:
    address = load_word(region.address_at) if region.address_at else region.address
    if region.table >= 0:
        address = directory.column(region.table, region.component)
    count = load_word(region.count_at) if region.count_at else 1
    return respan(region.mask, address, count * len(region.mask))


@native
def _copy_regions(comparison: Mut[_Comparison]) -> None:
    for region in comparison.regions:
        now = _bytes_now(comparison.directory, region)
        region.copy.set_length(len(now))
        move_bytes(address_of(region.copy.items), address_of(now), len(now))


@jit
def _differ(now: Span[u8], before: Span[u8], start: int, end: int) -> bool:
    bits = u8(0)
    for at in range(start, end):
        bits = u8(bits | (unchecked(now, at) ^ unchecked(before, at)))
    return bits != 0


@jit
def _add_item(items: Mut[Buffer[u8]], item: Span[u8], mask: Span[u8]) -> None:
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
        now, size = _bytes_now(comparison.directory, region), len(region.mask)
        before = respan(region.mask, address_of(region.copy.items), len(region.copy))
        shared = min(len(now), len(before))
        if len(now) == len(before) and not _differ(now, before, 0, shared):
            continue
        rows_start, items_start = len(comparison.rows), len(comparison.items)
        for start in range(0, len(now), size):
            if start >= shared or _differ(now, before, start, start + size):
                if start < shared:
                    comparison.rows.append(start // size)
                _add_item(comparison.items, now[start:], region.mask)
        rows_size, items_size = (len(comparison.rows) - rows_start) * _WORD, len(comparison.items) - items_start
        comparison.found.append(_Found(number, shared // size, rows_start * _WORD, rows_size, items_start, items_size))
    return len(comparison.found)


class RawChange(NamedTuple):
    """A `Change` as bytes, which is all that a file needs of it."""

    key: Key
    kept: int
    rows: bytes
    items: bytes


Rewrite = Callable[[], list[Change]]  # gives whole arrays, for a region that only tells that they have changed


class ChangeTracker:
    def __init__(self, state: State) -> None:
        prepare_all([_copy_regions, _compare_regions])
        self._state = state
        self._restores: int
        self._compare: Callable[[], int]
        self._results: list[Callable[[], bytes]]
        self._start()

    def mark(self) -> None:
        """Changes count from now."""
        self._watch_what_is_new()
        self._copy()

    def changes(self) -> tuple[list[RawChange], list[Change]] | None:
        """Since the mark; or None if only a whole new image can tell them."""
        _, resources, channels = self._state
        if resources.removals != self._removals:
            return None
        self._watch_what_is_new()
        raw: list[RawChange] = []
        rewrites: dict[Rewrite, None] = {}
        if channels.restores != self._restores:
            rewrites = {rewrite: None for channel, rewrite in self._channels.items() if channel.marks[1]}
        if self._compare():
            found, rows, items = (read() for read in self._results)
            for number, kept, rows_at, rows_size, items_at, items_size in packing.iter_unpack("6q", found):
                meaning = self._meanings[number]
                if isinstance(meaning, Key):
                    own_rows, own_items = rows[rows_at : rows_at + rows_size], items[items_at : items_at + items_size]
                    raw.append(RawChange(meaning, kept, own_rows, own_items))
                else:
                    rewrites[meaning] = None
        self._restores = channels.restores
        return raw, [change for rewrite in rewrites for change in rewrite()]

    def _start(self) -> None:
        storage, resources, channels = self._state
        self._removals, self._restores = resources.removals, channels.restores
        self._comparison = comparison = local(_Comparison(storage.directory))
        self._copy, self._compare = _copy_regions.bind(comparison), _compare_regions.bind(comparison)
        self._results = [byte_reader(each) for each in (comparison.found, comparison.rows, comparison.items)]
        self._regions: list[_Region] = []
        self._meanings: list[Key | Rewrite] = []
        self._channels: dict[Channel, Rewrite] = {}
        self._arrays: dict[type, tuple[Any, ...]] = {}  # held, so that no other array can come to have their addresses
        self._counts = (0, 0, 0)
        counts = address_of(storage.directory.counts)
        free = address_of(storage.directory) + struct_layout_of(Directory).by_name["free"].offset
        self._watch(Key("slots"), address=counts + _WORD * SLOTS_USED)
        self._watch(Key("free"), address_at=free, count_at=counts + _WORD * FREE_COUNT)

    def _watch_what_is_new(self) -> None:
        storage, resources, channels = self._state
        if resources.removals != self._removals:
            self._start()
        counts = (len(storage.tables), len(resources), len(channels))
        if counts == self._counts:
            return
        for table in storage.tables[self._counts[0] :]:
            for number, key in table_keys(table):
                self._watch(key, table=table.number, component=number, count_at=address_of(table.header))
        for resource in list(resources.values())[self._counts[1] :]:
            if not resource.is_scratch:
                self._watch_resource(resource)
        for channel in list(channels.values())[self._counts[2] :]:
            rewrite = self._channels[channel] = partial(_whole_channel, channel)
            for address in (channel.end_address, *map(start_of, channel.saved_cursors().values())):
                self._watch(rewrite, _WORD, address=address)
        addresses: Any = np.array(list(map(address_of, self._regions)), np.int64)
        self._comparison.regions, self._counts = addresses, counts

    def _watch_resource(self, resource: Resource) -> None:
        layout, address = resource.layout, resource.accessor._address
        self._arrays[layout.cls] = resource.arrays
        whole = partial(self._whole_resource, resource)
        self._watch(whole if resource.is_table else Key("resource", layout.cls), layout.size, address=address)
        for path, (offset, leaf) in containers(layout).items():
            key = Key("items", layout.cls, name=path)
            if not isinstance(leaf, SpanLayout):
                items = address + offset
                self._watch(
                    whole if resource.is_table else key, key.layout.size, address_at=items, count_at=items + _WORD
                )
            elif not resource.is_table:
                self._watch(partial(self._whole_resource, resource, key), leaf.size, address=address + offset)

    def _watch(self, meaning: Key | Rewrite, size: int = 0, **place: int) -> None:
        mask: Any = meaning.layout.mask if isinstance(meaning, Key) else np.zeros(size, np.uint8)
        self._regions.append(local(_Region(mask, **place)))  # type: ignore[arg-type]
        self._meanings.append(meaning)

    def _whole_resource(self, resource: Resource, *only: Key) -> list[Change]:
        cls = resource.layout.cls
        self._arrays[cls] = resource.arrays
        keys = only or [Key("resource", cls), *(Key("items", cls, name=path) for path in containers(resource.layout))]
        return _replacing(keys, resource_image(resource))


def _whole_channel(channel: Channel) -> list[Change]:
    cls = channel.layout.cls
    keys = [
        Key("count", cls),
        Key("events", cls),
        *(Key("unseen", cls, name=name) for name in (*channel.saved_cursors(), NEXT_RUN)),
    ]
    return _replacing(keys, channel_image(channel))


def _replacing(keys: Any, image: Image) -> list[Change]:
    return [Change(key, image.get(key)) for key in keys]
