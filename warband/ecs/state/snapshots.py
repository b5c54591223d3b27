"""Snapshots: a world's state, copied in memory and put back."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from warband.ecs.relations import mark_targets
from warband.ecs.state.capture import ChannelCapture, StateCapture, WorldState, capture_state, stateful_resources
from warband.ecs.storage.directory import FREE_COUNT, ID_COLUMN, SLOTS_USED, VACANT
from warband.ecs.storage.event_channels import NEVER, EventChannel
from warband.ecs.storage.world_storage import Storage


class SnapshotOrigin(NamedTuple):
    """The setup and the content that a simulation's state refers to. Snapshots carry it, and it is opaque to them."""

    setup: object = None  # a simulation's world takes only snapshots that have its own
    content: object = None


@dataclass(frozen=True, repr=False, eq=False)
class Snapshot:
    """All of a world's state at one moment. It can be restored any number of times, into any world."""

    _state: StateCapture
    _origin: SnapshotOrigin
    _unchecked: list[type]  # components that `query` gave out as views since the last run

    def __repr__(self) -> str:
        return f"<Snapshot of {sum(len(table.ids) for table in self._state.tables):,} entities>"


class SnapshotObserver(Protocol):
    """Keeps something outside a world in step with its snapshots. Each call comes after the deed."""

    def taken(self, snapshot: Snapshot) -> None: ...

    def restored(self, snapshot: Snapshot) -> None: ...


def take_snapshot(state: WorldState, origin: SnapshotOrigin, unchecked: Iterable[int]) -> Snapshot:
    return Snapshot(
        capture_state(state, copy=True), origin, [state.storage.layouts[number].cls for number in unchecked]
    )


def restore_snapshot(state: WorldState, snapshot: Snapshot) -> None:
    storage, resources, channels = state
    saved = snapshot._state
    _restore_entities(storage, saved)
    mark_targets(storage)
    saved_resources = {each.layout: each.value for each in saved.resources}
    for resource in list(stateful_resources(resources.values())):
        if resource.layout not in saved_resources:
            resources.reset(resource)
    for layout, value in saved_resources.items():
        resources.put(layout, value)
    channels.restore_count += 1
    saved_channels = {channels.of(each.layout): each for each in saved.channels}
    for channel in channels.values():
        if channel in saved_channels:
            _restore_channel(channel, saved_channels[channel])
        elif channel.marks[1]:  # its first event came after the snapshot
            _restore_channel(channel, ChannelCapture(channel.layout, (0, 0, 0, 0), NEVER, b"", {}, ()))


def _restore_entities(storage: Storage, saved: StateCapture) -> None:
    entities = storage.entities
    used = len(saved.slots)
    entities.ensure_capacity(used)
    entities.slots[:used].view(np.int64)[:] = saved.slots.reshape(-1)
    entities.ids[used : entities.counts[SLOTS_USED]] = VACANT
    entities.free[: len(saved.free)] = saved.free
    entities.counts[SLOTS_USED] = used
    entities.counts[FREE_COUNT] = len(saved.free)
    for table in storage.tables:
        table.set_length(0)
    for rows in sorted(saved.tables, key=lambda each: each.number):  # so that a new world may number them alike
        columns = {storage.number_of(layout.cls): column for layout, column in rows.columns.items()}
        table = storage.table_for(frozenset(columns))
        if table.number == rows.number:
            table.set_length(len(rows.ids))
        else:  # another world, which numbers its tables in its own way
            table.append_many(rows.ids.view(np.int64), entities)
        for number, column in {ID_COLUMN: rows.ids, **columns}.items():
            table.columns[number][: len(column)] = column


def _restore_channel(channel: EventChannel, saved: ChannelCapture) -> None:
    marks = channel.marks
    marks[0], marks[1], marks[2], marks[3] = saved.marks
    channel.set_retained_bytes(saved.data)
    channel.held_from = saved.held_from
    for reader in saved.cursors:
        if reader not in channel.cursors and reader in saved.secondary_readers:
            channel.secondary_readers.add(reader)
        channel.cursor_of(reader)
    for reader, cursor in channel.cursors.items():
        cursor[0] = saved.cursors.get(reader, max(marks[0], marks[3]))
