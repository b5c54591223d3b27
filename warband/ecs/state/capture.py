"""A world's state, and the one walk over it.

`capture_state` decides what is state. A snapshot is a capture that owns its memory. Checksums and serialised state are
computed from one that only views the world's.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from warband.ecs.storage.columns import Column
from warband.ecs.storage.directory import FREE_COUNT, ID_COLUMN, SLOTS_USED
from warband.ecs.storage.entities import Ids
from warband.ecs.storage.event_channels import EventChannel, EventChannels, EventReader, reader_names
from warband.ecs.storage.resources import Resource, Resources, ResourceValue
from warband.ecs.storage.tables import Table
from warband.ecs.storage.world_storage import Storage
from warband.kernel.struct_layout import StructLayout


class WorldState(NamedTuple):
    """The live objects that hold a world's state."""

    storage: Storage
    resources: Resources
    channels: EventChannels


class TableCapture(NamedTuple):
    """The rows of one table."""

    number: int  # in the world that it is from
    ids: Column
    columns: dict[StructLayout, Column]


class ResourceCapture(NamedTuple):
    """The value of one resource, and what it would be if nothing had set it."""

    layout: StructLayout
    value: ResourceValue
    default: ResourceValue | None
    is_table: bool


class ChannelCapture(NamedTuple):
    """The events of one type that are kept, and how far each system has read them."""

    layout: StructLayout
    marks: tuple[int, int, int, int]  # as `EventChannel.marks`
    held_from: int
    data: bytes | memoryview
    cursors: dict[EventReader, int]
    secondary_readers: tuple[EventReader, ...]

    @property
    def end(self) -> int:
        """How many events were ever sent."""
        return self.marks[1]

    def unread_cursors(self) -> dict[str, int]:
        """The cursors that have events left to read, by the reader's name. Secondary schedules' are left out."""
        if self.marks[0] == self.end:
            return {}
        names = reader_names(reader for reader in self.cursors if reader not in self.secondary_readers)
        return {name: self.cursors[reader] for name, reader in names.items() if self.cursors[reader] < self.end}

    def data_since(self, cursors: Iterable[int]) -> bytes | memoryview:
        """The events from the earliest of these cursors on."""
        return self.data[max(min(cursors, default=self.end) - self.marks[0], 0) * self.layout.size :]


class StateCapture(NamedTuple):
    """All of a world's state. It leaves out empty tables, scratch resources, and channels that never had an event."""

    slots: NDArray[np.int64]  # each used `Slot`, as a row of two words
    free: Ids
    tables: list[TableCapture]  # in the order of `Storage.sorted_tables`
    resources: list[ResourceCapture]
    channels: list[ChannelCapture]


def capture_state(state: WorldState, *, copy: bool) -> StateCapture:
    """Without `copy`, the result holds only until the world next changes."""
    storage, resources, channels = state
    return capture_entities(storage, copy=copy)._replace(
        resources=list(map(capture_resource, stateful_resources(resources.values()))),
        channels=[capture_channel(each, copy=copy) for each in channels.values() if each.marks[1]],
    )


def stateful_resources(resources: Iterable[Resource]) -> Iterator[Resource]:
    """Those of the resources that are state."""
    return (each for each in resources if not each.is_scratch)


def capture_entities(storage: Storage, *, copy: bool) -> StateCapture:
    """A capture with no resources or channels."""
    entities = storage.entities
    slots = entities.slots[: entities.counts[SLOTS_USED]].view(np.int64).reshape(-1, 2)
    free = entities.free[: entities.counts[FREE_COUNT]]
    tables = [_capture_table(table, copy) for table in filter(len, storage.sorted_tables)]
    return StateCapture(slots.copy() if copy else slots, free.copy() if copy else free, tables, [], [])


def _capture_table(table: Table, copy: bool) -> TableCapture:
    length = len(table)
    layouts = table.layouts
    columns = {layouts[each]: rows[:length].copy() if copy else rows[:length] for each, rows in table.columns.items()}
    ids = columns.pop(layouts[ID_COLUMN])
    return TableCapture(table.number, ids, columns)


def capture_resource(resource: Resource) -> ResourceCapture:
    """Always a copy."""
    return ResourceCapture(resource.layout, resource.copy_value(), resource.default, resource.is_table)


def capture_channel(channel: EventChannel, *, copy: bool) -> ChannelCapture:
    first, end, run_start, tick_start = channel.marks
    return ChannelCapture(
        channel.layout,
        (first, end, run_start, tick_start),
        channel.held_from,
        bytes(channel.retained_bytes()) if copy else channel.retained_bytes(),
        {reader: cursor.item() for reader, cursor in channel.cursors.items()},
        tuple(channel.secondary_readers) if channel.secondary_readers else (),
    )
