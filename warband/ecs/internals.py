"""The engine's interface for the simulation and the network: what they need of a world beyond its public methods.

It is no public API, and checks no arguments. Those two packages use no other private part of a world or a schedule.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from warband.ecs.declarations import require_instance_layout, require_layout
from warband.ecs.queries import Nearby, Query
from warband.ecs.reflection import ByteRows, StructuredArray
from warband.ecs.schedule import Schedule
from warband.ecs.scheduling.run_state import IdleTest as IdleTest
from warband.ecs.state import serialisation
from warband.ecs.state.capture import stateful_resources
from warband.ecs.state.serialisation import ArrayChange, SerialisedState
from warband.ecs.state.snapshots import SnapshotObserver, SnapshotOrigin
from warband.ecs.state.tracker import StateTracker
from warband.ecs.storage import field_access, spans
from warband.ecs.storage.bulk_operations import write_components
from warband.ecs.storage.columns import Column, Rows
from warband.ecs.storage.directory import FREE_COUNT, INDEX_MASK, SLOTS_USED
from warband.ecs.storage.entities import Ids
from warband.ecs.storage.event_channels import EventReader
from warband.ecs.storage.field_access import FieldRange as FieldRange
from warband.ecs.storage.field_access import field_range as field_range
from warband.ecs.storage.tables import NameOf
from warband.ecs.storage.world_storage import present_name
from warband.ecs.systems import System
from warband.ecs.world import World
from warband.kernel import Buffer
from warband.kernel.interrupts import uninterruptible
from warband.kernel.primitives import address_of
from warband.kernel.span import array_address
from warband.kernel.struct_layout import StructLayout

T = TypeVar("T")

EventGroups = list[
    tuple[int, StructuredArray]
]  # for each event type that has any: its index in some list, and its records

# A simulation's world.


def attach_simulation(world: World, schedule: Schedule, setup: object, content: object) -> None:
    """Make a schedule the owner of the world's clock. The world then restores only snapshots with an equal setup."""
    world._clock_owner = schedule
    world._origin = SnapshotOrigin(setup, content)


def content_of(world: World) -> object:
    """The content that the state refers to. Snapshots carry it."""
    return world._origin.content


def set_content(world: World, content: object) -> None:
    world._origin = world._origin._replace(content=content)


def is_mid_tick(world: World) -> bool:
    """Whether a fault has left the latest tick half done."""
    return world._is_mid_tick


run_ticks = Schedule._run  # `Schedule.run`, for a caller that has checked the arguments and deferred Ctrl-C


def sort_rows(world: World, schedule: Schedule, cls: type, key: Callable[[StructuredArray], ArrayLike]) -> None:
    """`World.sort`, on as many threads as the schedule has."""
    world._sort(cls, key, schedule._threads)


# The whole state.


def serialise(world: World) -> SerialisedState:
    return serialisation.serialise(world._state)


def deserialise(world: World, arrays: SerialisedState) -> None:
    serialisation.deserialise(world._state, arrays)


def apply_changes(world: World, changes: Iterable[ArrayChange]) -> None:
    serialisation.apply_changes(world._state, changes)


def observe_snapshots(world: World, observer: SnapshotObserver) -> None:
    """A world has one observer at most."""
    world._snapshot_observer = observer


def track_changes(world: World) -> StateTracker:
    return StateTracker(world._state)


def require_idle(world: World) -> None:
    """Raise if the world is in the middle of a tick."""
    world._require_idle()


def check_view_writes(world: World) -> None:
    """Raise if a float that must be finite was made otherwise through a view of `World.query`."""
    world._view_checker.check()


# Types.


def classes_in_use(world: World, schedule: Schedule) -> Iterator[type]:
    """The classes that a world has used, and then those that a schedule's systems take. Some come more than once."""
    storage, resources, channels = world._state
    yield from (*storage.numbers, *resources, *channels)
    yield from classes_of_systems(schedule)


def classes_of_systems(schedule: Schedule) -> Iterator[type]:
    """The components, events and resources that a schedule's systems take."""
    for entry in schedule._order:
        for system in (entry.system, *entry.system._detector_systems, *filter(None, [entry.system._condition])):
            yield from (*system._having, *system._without)
            for parameter in system._flat_parameters:
                if parameter.kind not in ("entity", "ordinal", "bundle", Query, Nearby):
                    yield parameter.data_layout.cls


def bundles_of(system: System) -> list[type]:
    """The bundles that a system or its condition takes, at any depth."""
    systems = filter(None, [system, system._condition])
    return [part.layout.cls for each in systems for part in each._flat_parameters if part.kind == "bundle"]


def allow_names_in_ordering(schedule: Schedule) -> None:
    """Have a schedule pass over the names in `before` and `after`. The caller gives `add` their systems."""
    schedule._allows_names = True


def systems_in_order(schedule: Schedule) -> list[System]:
    return [entry.system for entry in schedule._order]


def names_in_ordering(system: System) -> tuple[list[str], list[str]]:
    """The names in a system's `before`, and those in its `after`."""
    before = [each for each in system._before if isinstance(each, str)]
    after = [each for each in system._after if isinstance(each, str)]
    return before, after


def type_count(world: World) -> int:
    """How many component and event types the world has used. It never falls."""
    return len(world._storage.numbers) + len(world._channels)


def component_classes(world: World) -> Collection[type]:
    """A live view of the component classes that the world has used."""
    return world._storage.numbers.keys()


def register_component(world: World, cls: type) -> None:
    """Make a component class known to the world, as packing a prefab does."""
    world._storage.number_of(cls)


@contextmanager
def types_named_by(world: World, name_of: NameOf) -> Iterator[None]:
    """Order the tables and hash the state as if the types had these names, as they had when a recording was made."""
    world._storage.set_naming(name_of)
    try:
        yield
    finally:
        world._storage.set_naming(present_name)


def component_layouts(world: World) -> list[StructLayout]:
    return world._storage.layouts[1:]


def event_layouts(world: World) -> list[StructLayout]:
    return [channel.layout for channel in world._channels.values()]


# Components.


def component_addresses(world: World, entity: int) -> dict[StructLayout, int]:
    """Where each of an entity's components is, until the next structural change."""
    table = world._storage.table_of(entity)
    row = world._storage.entities.row_at[entity & INDEX_MASK]
    return {
        table.layouts[each]: table.address_and_stride[each][0] + row * table.address_and_stride[each][1]
        for each in table.components
    }


def as_record(component: object) -> StructuredArray:
    """An array of one record, with this value."""
    layout = require_instance_layout(component, "component")
    return np.frombuffer(layout.pack(component), layout.dtype)


def read_fields(world: World, ids: Ids, fields: FieldRange) -> NDArray[Any]:
    """A copy of some fields of each entity's component. It is several times as quick as `World.read`."""
    return field_access.read_fields(world._locator(fields.component), ids, fields)


def write_fields(world: World, ids: Ids, fields: FieldRange, values: ArrayLike) -> None:
    """Set some fields of each entity's component, to one row for all or to one each. Nothing checks the values."""
    field_access.write_fields(world._locator(fields.component), ids, fields, values)


@uninterruptible
def update_components(world: World, ids: Ids, cls: type, update: Callable[[StructuredArray], object]) -> None:
    """Let a function change a copy of each entity's component, and write them back whole. Nothing checks the values."""
    items = world.read(ids, cls)
    update(items)
    write_components(world._require_idle().directory, ids, world._storage.number_of(cls), items.view(np.uint8))


def read_by_table(world: World, ids: Ids, classes: Sequence[type]) -> Iterator[tuple[Rows, int, list[Column | None]]]:
    """For each table that holds some of the entities: their indices in `ids`, their count, and their components.

    A component is a copy, or None where the table lacks it.
    """
    numbers = list(map(world._storage.number_of, classes))
    for table, indices, rows in world._storage.group_by_table(ids):
        columns = table.columns
        yield indices, len(rows), [columns[each].take(rows) if each in columns else None for each in numbers]


def recording_despawns(world: World) -> AbstractContextManager[None]:
    """Keep the components of the entities that are despawned inside, until the next call."""
    return world._storage.despawn_log.recording()


def read_despawned(world: World, cls: type) -> tuple[Ids, StructuredArray]:
    """Those of `recording_despawns` that had a component, and its last value for each."""
    return world._storage.despawn_log.read(world._storage.number_of(cls), require_layout(cls, "component").dtype)


# Resources.


def resource_classes(world: World) -> set[type]:
    return set(world._resources)


def find_integer_fields(world: World, name: str) -> dict[type, int]:
    """The address of the 64-bit integer of this name, in each resource that has one and is state."""
    return {
        each.layout.cls: address_of(each.accessor) + field.offset
        for each in stateful_resources(world._resources.values())
        if (field := each.layout.by_name.get(name)) and field.layout.dtype in (np.int64, np.uint64)
    }


def mark_baselines(world: World, classes: Iterable[type]) -> None:
    """Take these resources' present values as those that they were built with."""
    for cls in classes:
        world._resources[cls].mark_baseline()


def set_table(world: World, table: object) -> None:
    """Set a resource that is state only where it comes to differ from this value."""
    world.set_resource(table)
    resource = world._resources[require_instance_layout(table, "resource").cls]
    resource.is_table = True
    resource.mark_baseline()


def refill_buffer(buffer: Buffer[T], data: bytes) -> None:
    """Replace the items of a resource's buffer with these bytes."""
    spans.refill_buffer(buffer, data)


# Events.


def retained_events(world: World, cls: type) -> StructuredArray | None:
    """A writable view of the events of a class that are kept; None if the world has never used the class."""
    channel = world._channels.get(cls)
    return None if channel is None else channel.retained_events()


def event_count_address(world: World, cls: type) -> int:
    """Where compiled code finds how many events of a class were ever sent."""
    return world._channels.of(require_layout(cls, "event")).end_address


def events_unread_by(world: World, cls: type, reader: EventReader) -> StructuredArray | None:
    """A view of the events of a class that a system has yet to read; None if there are none."""
    channel = world._channels.get(cls)
    if channel is None or channel.marks[0] == channel.marks[1]:
        return None
    cursor = channel.cursors.get(reader)
    if cursor is None or cursor.item() == channel.marks[1]:
        return None
    return channel.retained_events()[cursor.item() - channel.marks[0] :]


@contextmanager
def holding_events(world: World) -> Iterator[None]:
    """Count the events that are sent inside as the next run's."""
    ends = {channel: channel.marks[1] for channel in world._channels.values()}
    try:
        yield
    finally:
        for channel, end in ends.items():
            if channel.marks[1] > end:
                channel.held_from = min(channel.held_from, end)


def keep_events_for_run(world: World, cls: type) -> None:
    """Let only a run of the schedule that owns the clock drop these events."""
    world._channels.of(require_layout(cls, "event")).is_primary = True


def drop_events_each_tick(world: World, cls: type) -> None:
    """Drop these events on the tick after they are read, and not only at the next run."""
    world._channels[cls].log.drops_each_tick = True


class EventCapture:
    """Reads the events of some types from outside the schedule, quickly enough for every tick.

    The world keeps no events for it, so drain it before each tick and after it.
    """

    def __init__(self, world: World, layouts: Iterable[StructLayout]) -> None:
        self._channels = [world._channels.of(layout) for layout in layouts]
        self._cursors = self._ends()

    def drain(self) -> EventGroups:
        """The events that were sent since the last call."""
        starts = self._cursors
        self._cursors = ends = self._ends()
        if starts == ends:
            return []
        groups = [(at, self._channels[at].events_since(start)) for at, start in enumerate(starts) if start < ends[at]]
        return [(at, records) for at, records in groups if len(records)]

    def _ends(self) -> list[int]:
        return [channel.marks[1] for channel in self._channels]


class EventInbox:
    """A reader of one type of event in Python. The world keeps events for it, and saves its place by `name`."""

    def __init__(self, world: World, cls: type, name: str) -> None:
        self.name = name
        self._channel = world._channels.of(require_layout(cls, "event"))
        self._marks = self._channel.marks
        self._cursor = self._channel.cursor_of(self).data.cast("B").cast("q")

    def has_events(self) -> bool:
        return self._cursor[0] < self._marks[1]

    def idle_test(self) -> IdleTest:
        """The opposite of `has_events`, for compiled code."""
        return IdleTest(self._channel.end_address, array_address(self._channel.cursor_of(self)))

    def take(self) -> StructuredArray:
        events = self._channel.events_since(self._cursor[0])
        self._cursor[0] = self._marks[1]
        return events


class UnreadEvents(NamedTuple):
    """The events of one type that some system has yet to read."""

    layout: StructLayout
    records: StructuredArray
    starts: dict[EventReader, int]  # for each such system, its first unread record


def unread_events(world: World) -> Iterator[UnreadEvents]:
    for channel in world._channels.values():
        first, end, _, _ = channel.marks
        cursors = channel.cursors.items() if first < end else ()
        if behind := {reader: at for reader, cursor in cursors if (at := cursor.item()) < end}:
            oldest = min(behind.values())
            starts = {reader: at - oldest for reader, at in behind.items()}
            yield UnreadEvents(channel.layout, channel.events_since(oldest), starts)


def mark_events_read(world: World, cls: type | None = None) -> None:
    """Make every system skip the events that it has yet to read: those of one class, or all."""
    for channel in world._channels.values() if cls is None else [world._channels[cls]]:
        first, end, _, _ = channel.marks
        for cursor in channel.cursors.values() if first < end else ():
            cursor[0] = end


def send_unread(world: World, cls: type, records: StructuredArray, unread_count: Callable[[EventReader], int]) -> None:
    """Send events, of which each system is to read only the last `unread_count(system)`."""
    channel = world._channels[cls]
    channel.send(records)
    for reader, cursor in channel.cursors.items():
        cursor[0] = channel.marks[1] - unread_count(reader)


# Entities whose ids come from another world.


class ForeignEntities:
    """Spawns entities with *foreign* ids, which another world gave out, in whatever slots those name.

    The world's own spawns get *local* ids, in slots from `first_local_slot` up. A freed slot below that is the other
    world's to give out, so call `drop_free_slots` between a despawn and the next local spawn.
    """

    def __init__(self, world: World) -> None:
        self._storage = world._storage
        self._entities = world._storage.entities
        self.first_local_slot = 1

    def local_ids(self) -> Ids:
        """The living entities that the world spawned itself."""
        ids: Ids = self._entities.ids[self.first_local_slot : self._entities.counts[SLOTS_USED]]
        return ids[ids > 0]

    def restart_local_ids(self, first_slot: int) -> None:
        """Give out local ids from this slot on. No local entity may be alive."""
        self.first_local_slot = self._entities.counts[SLOTS_USED] = first_slot
        self._entities.ensure_capacity(first_slot)

    def drop_free_slots(self) -> None:
        self._entities.counts[FREE_COUNT] = 0

    def occupants(self, ids: Ids) -> Ids:
        """The living entities in the slots of these foreign ids."""
        found: Ids = self._entities.ids[ids & INDEX_MASK]
        return found[found > 0]

    def spawn(self, entity: int, components: Mapping[type, bytes]) -> None:
        """Its slot must be vacant."""
        storage = self._storage
        values = {storage.number_of(cls): data for cls, data in components.items()}
        storage.table_for(frozenset(values)).append(entity, self._entities)
        storage.change_components(entity, values)

    def spawn_many(self, ids: Ids, classes: Sequence[type]) -> tuple[int, list[ByteRows]]:
        """Returns their table's number, and a view of each component, which the caller must fill."""
        numbers = list(map(self._storage.number_of, classes))
        table = self._storage.table_for(frozenset(numbers))
        rows = table.append_many(ids, self._entities)
        return table.number, [table.columns[each][rows].view(np.uint8).reshape(len(ids), -1) for each in numbers]

    def find(
        self, ids: Ids, tables: Iterable[int], cls: type
    ) -> Iterator[tuple[NDArray[np.intp], StructuredArray, NDArray[np.int32]]]:
        """For each of these tables: the indices in `ids` of the entities in it, a view of a column, and their rows."""
        entities = self._entities
        component = self._storage.number_of(cls)
        slots = np.minimum(ids & INDEX_MASK, len(entities.ids) - 1)
        table_of = np.where(entities.ids[slots] == ids, entities.tables[slots], -1)
        for number in tables:
            indices = np.flatnonzero(table_of == number)
            yield indices, self._storage.tables[number].view(component), entities.rows[slots[indices]]
