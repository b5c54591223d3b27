"""A world's state, copied out and put back, and its checksum."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from warband.ecs.channels import NEVER, Channel, Channels
from warband.ecs.directory import FREE_COUNT, ID_COLUMN, SLOTS_USED, VACANT
from warband.ecs.relations import mark_targets
from warband.ecs.resources import Resources, ResourceState
from warband.ecs.storage import Storage
from warband.kernel.layout import Layout
from warband.kernel.struct_layout import StructLayout


class State(NamedTuple):
    storage: Storage
    resources: Resources
    channels: Channels


class _TableCopy(NamedTuple):
    number: int
    ids: NDArray[Any]
    columns: dict[type, NDArray[Any]]


class _ChannelCopy(NamedTuple):
    marks: tuple[int, int, int, int]
    data: bytes
    cursors: dict[Any, int]
    held_from: int = NEVER
    guests: tuple[Any, ...] = ()


class Origin(NamedTuple):
    """What a simulation's state has its meaning by. It goes with a snapshot, and the engine does not look inside."""

    setup: object = None  # a simulation's world takes only snapshots that have its own
    content: Any = None


@dataclass(frozen=True, repr=False, eq=False)
class Snapshot:
    """All of a world's state at one moment. It can be restored any number of times, into any world."""

    _slots: NDArray[np.int64]
    _free: NDArray[np.int64]
    _tables: list[_TableCopy]
    _resources: dict[StructLayout, ResourceState]
    _channels: dict[StructLayout, _ChannelCopy]
    _origin: Origin
    _unchecked: list[type]  # components that were shown as views since the last run

    def __repr__(self) -> str:
        return f"<Snapshot of {sum(len(table.ids) for table in self._tables):,} entities>"


def take(state: State, origin: Origin, unchecked: Iterable[int]) -> Snapshot:
    storage, resources, channels = state
    entities = storage.entities
    tables = []
    for table in filter(len, storage.tables):
        columns = {each: column[: len(table)].copy() for each, column in table.columns.items()}
        ids = columns.pop(ID_COLUMN)
        tables.append(_TableCopy(table.number, ids, {table.layouts[n].cls: each for n, each in columns.items()}))
    return Snapshot(
        entities.slots[: entities.counts[SLOTS_USED]].view(np.int64).copy(),
        entities.free[: entities.counts[FREE_COUNT]].copy(),
        tables,
        {each.layout: each.state() for each in resources.values() if not each.is_scratch},
        {each.layout: _copy_channel(each) for each in channels.values() if each.marks[1]},
        origin,
        [storage.layouts[number].cls for number in unchecked],
    )


def _copy_channel(channel: Channel) -> _ChannelCopy:
    first, end, run_start, tick_start = channel.marks
    cursors = {reader: cursor.item() for reader, cursor in channel.cursors.items()}
    guests = tuple(channel.guests) if channel.guests else ()
    return _ChannelCopy((first, end, run_start, tick_start), bytes(channel.kept()), cursors, channel.held_from, guests)


def restore(state: State, snapshot: Snapshot) -> None:
    storage, resources, channels = state
    _restore_entities(storage, snapshot)
    mark_targets(storage)
    channels.restores += 1
    for resource in list(resources.values()):
        if resource.layout not in snapshot._resources and not resource.is_scratch:
            resources.reset(resource)
    for layout, saved in snapshot._resources.items():
        resources.put(layout, saved)
    for layout in snapshot._channels:
        channels.of(layout)
    for channel in channels.values():
        _restore_channel(channel, snapshot._channels.get(channel.layout, _ChannelCopy((0, 0, 0, 0), b"", {})))


def _restore_entities(storage: Storage, snapshot: Snapshot) -> None:
    entities, used = storage.entities, len(snapshot._slots) // 2
    entities.make_room(used)
    entities.slots[:used].view(np.int64)[:] = snapshot._slots
    entities.ids[used : entities.counts[SLOTS_USED]] = VACANT
    entities.free[: len(snapshot._free)] = snapshot._free
    entities.counts[SLOTS_USED], entities.counts[FREE_COUNT] = used, len(snapshot._free)
    for table in storage.tables:
        table.set_length(0)
    for saved in snapshot._tables:
        columns = {storage.number_of(cls): column for cls, column in saved.columns.items()}
        table = storage.table_for(frozenset(columns))
        if table.number == saved.number:
            table.set_length(len(saved.ids))
        else:  # another world, which numbers its tables in its own way
            table.append_many(saved.ids.view(np.int64), entities)
        for number, column in {ID_COLUMN: saved.ids, **columns}.items():
            table.columns[number][: len(column)] = column


def _restore_channel(channel: Channel, saved: _ChannelCopy) -> None:
    marks = channel.marks
    if not (marks[1] or saved.marks[1]):  # none was ever sent, as in most
        return
    marks[0], marks[1], marks[2], marks[3] = saved.marks
    channel.keep(saved.data)
    channel.held_from = saved.held_from
    for reader in saved.cursors:
        if reader not in channel.cursors and reader in saved.guests:
            channel.guests.add(reader)
        channel.cursor_of(reader)
    for reader, cursor in channel.cursors.items():
        cursor[0] = saved.cursors.get(reader, max(marks[0], marks[3]))


def checksum(state: State) -> str:
    """Covers values only: not padding, spare room, addresses, or the order in which things were first used."""
    storage, resources, channels = state
    entities, digest = storage.entities, hashlib.sha256()

    def add(label: object, layout: Layout, data: Any) -> None:
        items = np.frombuffer(data, np.uint8).reshape(-1, layout.size)
        digest.update(f"{label} {len(items)};".encode())
        if len(items):
            digest.update((items & layout.mask if _has_gaps(layout) else items).data)

    add(entities.counts[SLOTS_USED], storage.layouts[ID_COLUMN], entities.free[: entities.counts[FREE_COUNT]])
    for table in filter(len, storage.ranked):
        for number, layout in sorted(table.layouts.items(), key=lambda column: column[1].name):
            add(layout.name, layout, table.columns[number][: len(table)])
    for resource in sorted(resources.values(), key=lambda each: each.layout.name):
        if not resource.is_scratch:
            layout, now = resource.layout, resource.state()
            if not _is_default(layout, now, resource.default):
                add(layout.name, layout, now.fields)
                for (_, buffer), data in zip(layout.owning_leaves, now.buffers, strict=True):
                    add(buffer.name, buffer.fields[0].layout.item, data)
    for channel in sorted(channels.values(), key=lambda each: each.layout.name):
        first, end, _, _ = channel.marks
        if end:
            cursors = channel.saved_cursors().values() if first < end else ()
            unseen = sorted(at for cursor in cursors if (at := cursor.item()) < end)
            add((channel.layout.name, unseen), channel.layout, channel.since(unseen[0]) if unseen else b"")
    return digest.hexdigest()[:16]


@cache
def _has_gaps(layout: Layout) -> bool:
    return not layout.mask.all()


def _is_default(layout: Layout, now: ResourceState, default: ResourceState | None) -> bool:
    """Such a resource is the same as one that nothing has asked for yet."""
    return default is not None and not any(now.buffers) and not differ(layout, now.fields, default.fields)


def differ(layout: Layout, one: bytes, other: bytes) -> bool:
    """Whether two packed structs differ in a plain value."""
    return one != other and (int.from_bytes(one) ^ int.from_bytes(other)) & int.from_bytes(layout.mask.data) != 0
