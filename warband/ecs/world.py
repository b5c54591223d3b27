"""A world holds entities with their components, resources and events. Worlds share nothing with each other."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar, get_args, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from warband.ecs import introspection, relations
from warband.ecs.declarations import Time, refuse_relation_write, require_instance_layout, require_layout
from warband.ecs.finite import finite_rule
from warband.ecs.introspection import Archetype
from warband.ecs.scheduling.finite_guards import QueryViewChecker, find_violation
from warband.ecs.state import checksums, snapshots, validation
from warband.ecs.state.capture import WorldState
from warband.ecs.state.snapshots import Snapshot, SnapshotObserver, SnapshotOrigin
from warband.ecs.storage.accessors import ComponentLocator, SpawnTemplate, find_spawn_template, missing_component_error
from warband.ecs.storage.bulk_operations import locate_entities, move_rows, read_components, write_components
from warband.ecs.storage.columns import Rows
from warband.ecs.storage.dangling_links import remove_dangling_links
from warband.ecs.storage.directory import ID_COLUMN
from warband.ecs.storage.entities import EntityId, Ids, as_ids
from warband.ecs.storage.event_channels import EventChannels
from warband.ecs.storage.field_access import find_holders, gather_fields, scatter_fields
from warband.ecs.storage.record_arrays import checked_columns, new_records
from warband.ecs.storage.resources import Resources, pack_resource
from warband.ecs.storage.sorting import counting_sort, permute_column, stable_order
from warband.ecs.storage.tables import Table
from warband.ecs.storage.world_storage import PackedComponents, Storage
from warband.errors import EntityError, UsageError
from warband.kernel.entry_points import EntryPoint, prepare_all
from warband.kernel.interrupts import uninterruptible
from warband.kernel.primitives import address_of, component_payload_words, store_component_payload
from warband.kernel.span import MEMORY, array_address

T = TypeVar("T")

OneOrMany = EntityId | NDArray[np.integer] | Iterable[int]
_INTEGER_TYPES = (int, np.integer)
_NO_IDS: Ids = np.empty(0, np.int64)
_new = object.__new__


class World:
    """Entities with their components, resources and events."""

    def __init__(self) -> None:
        self._state = WorldState(Storage(), Resources(), EventChannels())
        self._storage, self._resources, self._channels = self._state
        self._time = self.resource(Time)
        self._time_words = MEMORY[address_of(self._time) : address_of(self._time) + 16].cast("q")  # quick to read
        self._locators: dict[type, ComponentLocator] = {}
        self._templates: dict[tuple[type, ...], SpawnTemplate | None] = {}
        self._running = False
        self._view_checker = QueryViewChecker(self._storage)
        self._clock_owner: object = None  # a simulation's schedule; any other is *secondary*, and restores the clock
        self._origin = SnapshotOrigin()
        self._snapshot_observer: SnapshotObserver | None = None
        self._is_mid_tick = False  # a fault has left the latest one half done

    def __len__(self) -> int:
        """The number of entities."""
        return len(self._storage)

    def __bool__(self) -> bool:
        return True

    def __repr__(self) -> str:
        return f"<World at tick {self.tick} with {len(self):,} entities>"

    @property
    def tick(self) -> int:
        """How many ticks have been run."""
        return self._time_words[1]

    # Structural changes. Each takes one id or an array of them, and changes nothing if any is not alive.

    def spawn(self, *components: object) -> int:
        classes = tuple(map(type, components))
        if not self._running and (template := self._templates.get(classes)) and (entity := template.spawn(components)):
            return entity
        return self._spawn(components, classes)

    @uninterruptible
    def _spawn(self, components: tuple[object, ...], classes: tuple[type, ...]) -> int:
        storage = self._require_idle()
        entity = storage.spawn(self._pack_components(components))
        if classes not in self._templates:
            self._templates[classes] = find_spawn_template(storage, classes)
        return entity

    @uninterruptible
    def spawn_many(self, count: int, *components: object) -> Ids:
        """Spawn entities that all start with these values."""
        return self._require_idle().spawn_many(_checked_count(count), self._pack_components(components))

    def prefab(self, *components: object) -> NDArray[np.int64]:
        """Components packed for `Commands.spawn_prefab`, so that a system can spawn what its code never names."""
        self._pack_components(components)
        words = np.empty(component_payload_words(components), np.int64)
        store_component_payload(array_address(words), components)
        return words

    @uninterruptible
    def add(self, entities: OneOrMany, *components: object) -> None:
        """Add components. One that the entity already has is overwritten."""
        ids = entities if isinstance(entities, _INTEGER_TYPES) else as_ids(entities)
        self._change_components(ids, self._pack_components(components, ids), frozenset())

    @uninterruptible
    def remove(self, entities: OneOrMany, *classes: type) -> None:
        """Remove components. One that the entity lacks is ignored. An entity with none left stays alive."""
        ids = entities if isinstance(entities, _INTEGER_TYPES) else as_ids(entities)
        self._change_components(ids, {}, frozenset(map(self._storage.number_of, classes)))

    @uninterruptible
    def despawn(self, entities: OneOrMany) -> None:
        """Despawn entities. What they own goes with them, and other relations to them are removed."""
        storage = self._require_idle()
        if not isinstance(entities, _INTEGER_TYPES):
            storage.despawn_many(as_ids(entities))
        else:
            storage.despawn(entities)
            if not relations.is_target(storage, int(entities)):
                return
        relations.remove_dangling(storage)

    def sort(self, cls: type, key: Callable[[NDArray[Any]], ArrayLike]) -> None:
        """Order the rows of each table that has a component, by a number that `key` gives for each in its column.

        Whole numbers that lie close together are quickest.
        """
        self._sort(cls, key, threads=1)

    @uninterruptible
    def _sort(self, cls: type, key: Callable[[NDArray[Any]], ArrayLike], threads: int) -> None:
        number = self._require_idle().number_of(cls)
        tables = [table for table in self._storage.matching_tables([number]) if len(table)]
        orders = [stable_order(key(table.view(number)), len(table)) for table in tables]
        for table, order in zip(tables, orders, strict=True):
            table.reorder(order, self._storage.entities, threads)

    # Components.

    @overload
    def is_alive(self, entities: EntityId) -> bool: ...
    @overload
    def is_alive(self, entities: NDArray[np.integer] | Iterable[int]) -> NDArray[np.bool_]: ...
    def is_alive(self, entities: OneOrMany) -> bool | NDArray[np.bool_]:
        if not isinstance(entities, _INTEGER_TYPES):
            return self._storage.entities.are_alive(as_ids(entities))
        try:
            return self._storage.entities.index_of(entities) > 0
        except EntityError:
            return False

    @overload
    def has(self, entities: EntityId, cls: type) -> bool: ...
    @overload
    def has(self, entities: NDArray[np.integer] | Iterable[int], cls: type) -> NDArray[np.bool_]: ...
    def has(self, entities: OneOrMany, cls: type) -> bool | NDArray[np.bool_]:
        """Whether each entity has a component; False for one that is not alive."""
        storage = self._storage
        number = storage.number_of(cls)
        if isinstance(entities, _INTEGER_TYPES):
            return self.is_alive(entities) and number in storage.table_of(entities).components
        ids = as_ids(entities)
        if len(ids) == 1:
            return np.array([self._locator(cls).is_held_by(ids.item())])
        found = np.zeros(len(ids), bool)
        if len(ids) and any(number in table.components for table in storage.tables):
            find_holders(storage.directory, ids, number, found)
        return found

    def get(self, entity: EntityId, cls: type[T]) -> T:
        """A live accessor of a component. It follows the entity when its row moves, and raises once it is gone."""
        try:
            locator = self._locators[cls]
        except (KeyError, TypeError):
            locator = self._locator(cls)
        if type(entity) is not int:
            self._storage.entities.index_of(entity)
            entity = int(entity)
        locator.address(entity)
        accessor: T = _new(locator.accessor_class)
        state = accessor.__dict__
        state["_locator"] = locator
        state["_entity"] = entity
        return accessor

    def read(self, entities: OneOrMany, cls: type) -> NDArray[Any]:
        """A copy of each entity's component, as a record array."""
        ids = as_ids(entities)
        number = self._storage.number_of(cls)
        layout = require_layout(cls, "component")
        items = np.empty(len(ids), f"V{layout.size}")
        if len(ids) < 2 or not read_components(self._storage.directory, ids, number, items.view(np.uint8)):
            for table, indices, rows in self._group_by_table(ids, number):  # which also says what is wrong
                items[indices] = table.columns[number].take(rows)
        return items.view(layout.dtype)

    @uninterruptible
    def write(self, entities: OneOrMany, cls: type, /, **fields: object) -> None:
        """Set fields of each entity's component, to one value for all or to one each."""
        ids = as_ids(entities)
        number = self._storage.number_of(cls)
        refuse_relation_write(cls)
        layout = require_layout(cls, "component")
        columns = checked_columns(layout, len(ids), fields)
        if rule := finite_rule(layout):
            for name, column in columns.items():
                rule.check_column(name, column, ids)
        for table, indices, rows in self._group_by_table(ids, number):
            for name, column in columns.items():
                table.view(number)[name][rows] = column[indices]

    def query(
        self, *classes: object, without: Iterable[type] = (), having: Iterable[type] = ()
    ) -> Iterator[tuple[Any, ...]]:
        """For each table that matches: its ids, then a writable record array for each component.

        For `T | None` the array is None where the table lacks it. After a structural change, ask again.
        """
        number_of = self._storage.number_of
        optional = [type(None) in get_args(each) for each in classes]
        numbers = [number_of(_without_none(each)) for each in classes]
        required = [number for number, may_lack in zip(numbers, optional, strict=True) if not may_lack]
        results = []
        self._view_checker.exposed.update(numbers)
        for table in self._matching_tables(required, without, having):
            views = {each: table.view(each) for each in (ID_COLUMN, *table.components.intersection(numbers))}
            for number, view in views.items():
                view.flags.writeable = number != ID_COLUMN and number not in self._storage.relations
            results.append((views[ID_COLUMN], *map(views.get, numbers)))
        return iter(results)

    def gather(
        self, *classes: type, without: Iterable[type] = (), having: Iterable[type] = ()
    ) -> tuple[NDArray[Any], ...]:
        """The ids of all entities that match, then a copy of each component as a record array, in the same order."""
        for each in classes:
            if type(None) in get_args(each):
                raise UsageError(
                    f"gather takes no optional component, as {each} is: its arrays have a row for every entity. "
                    "Use query, or gather once with the component and once with without=."
                )
        numbers = [ID_COLUMN, *map(self._storage.number_of, classes)]
        tables = self._matching_tables(numbers[1:], without, having)
        gathered = []
        for number in numbers:
            layout = self._storage.layouts[number]
            columns = [table.columns[number][: len(table)] for table in tables]
            gathered.append(np.concatenate([np.empty(0, f"V{layout.size}"), *columns]).view(layout.dtype))
        return tuple(gathered)

    def linked_to(self, target: EntityId, cls: type) -> Ids:
        """The entities whose relation has this target: with `ChildOf`, its children."""
        number = self._storage.number_of(cls)
        if number not in self._storage.relations:
            raise UsageError(f"{cls.__name__} is not a relation. Use a class that is marked @relation.")
        self._storage.entities.index_of(target)
        return relations.linked_to(self._storage, number, int(target))

    # Resources and events.

    @uninterruptible
    def set_resource(self, value: object) -> None:
        """Set or replace a resource."""
        layout = require_instance_layout(value, "resource")
        self._require_idle()
        self._resources.put(layout, pack_resource(layout, value))

    def resource(self, cls: type[T]) -> T:
        """A live accessor of a resource."""
        accessor: T = self._resources.of(require_layout(cls, "resource")).accessor
        return accessor

    @uninterruptible
    def send(self, event: object) -> None:
        """Send an event. Systems see it on the next tick."""
        layout = require_instance_layout(event, "event")
        self._require_idle()
        data = layout.pack(event)
        if rule := finite_rule(layout):
            rule.check(data)
        self._channels.of(layout).send(np.frombuffer(data, np.uint8))

    @uninterruptible
    def send_many(self, cls: type, count: int, /, **fields: object) -> None:
        layout = require_layout(cls, "event")
        self._require_idle()
        records = new_records(layout, _checked_count(count), fields)
        if rule := finite_rule(layout):
            rule.check_records(records)
        self._channels.of(layout).send(records)

    def events(self, cls: type) -> NDArray[Any]:
        """A copy of the events that were sent since the latest run began, as a record array."""
        return self._channels.of(require_layout(cls, "event")).latest_run_events()

    def event_count(self, cls: type) -> int:
        """How many events of a class were ever sent."""
        channel = self._channels.of(require_layout(cls, "event"))
        return min(channel.marks[1], channel.held_from)

    # The whole state.

    def snapshot(self) -> Snapshot:
        self._require_idle()
        snapshot = snapshots.take_snapshot(self._state, self._origin, self._view_checker.exposed)
        if self._snapshot_observer:
            self._snapshot_observer.taken(snapshot)
        return snapshot

    @uninterruptible
    def restore(self, snapshot: Snapshot) -> None:
        """Go back to a snapshot. All goes on as it did from there, down to row order and the ids of new entities."""
        if not isinstance(snapshot, Snapshot):
            raise UsageError(f"{snapshot!r:.60} is not a snapshot. Pass what world.snapshot() returned.")
        self._require_idle()
        if self._clock_owner is not None and snapshot._origin.setup != self._origin.setup:
            raise UsageError(
                "Give a snapshot of a simulation that has the same level, features, seed and tick rate as this one."
            )
        snapshots.restore_snapshot(self._state, snapshot)
        self._origin = snapshot._origin
        self._is_mid_tick = False
        self._view_checker.exposed |= {self._storage.number_of(cls) for cls in snapshot._unchecked}
        if self._snapshot_observer:
            self._snapshot_observer.restored(snapshot)

    def checksum(self) -> str:
        return checksums.checksum(self._state)

    def archetypes(self) -> list[Archetype]:
        """Each set of components that an entity has had, the most common first."""
        return introspection.list_archetypes(self._storage)

    def describe(self, entity: EntityId | None = None) -> str:
        """A table of the archetypes, resources and events with their memory; or one entity's components."""
        if entity is None:
            return introspection.describe_world(self._state)
        table = self._storage.table_of(entity)
        components = sorted(repr(self.get(entity, table.layouts[each].cls)) for each in table.components)
        return "\n  ".join([f"Entity {entity}", *components])

    def validate(self) -> None:
        """Check every invariant, slowly. Raises `InvariantError` at the first that fails."""
        validation.validate(self._state)

    def _prepare(self) -> None:
        """Compile, or load, all that a world would when it first needed it."""
        has_rules = any(finite_rule(each) for each in self._storage.layouts[1:])
        entries: list[EntryPoint] = [find_violation] if has_rules else []
        entries += [relations.find_first_owner, remove_dangling_links] if self._storage.relations else []
        entries += [find_holders, gather_fields, scatter_fields]
        entries += [locate_entities, read_components, write_components, move_rows, counting_sort, permute_column]
        prepare_all(entries)

    def _locator(self, cls: type) -> ComponentLocator:
        try:
            return self._locators[cls]
        except (KeyError, TypeError):
            locator = ComponentLocator(self._storage, self._storage.number_of(cls))
            self._locators[cls] = locator
            return locator

    def _require_idle(self) -> Storage:
        if self._running:
            raise UsageError("The world is in the middle of a tick. In a system, use Commands or a Writer.")
        return self._storage

    def _pack_components(self, components: tuple[object, ...], owners: EntityId | Ids = _NO_IDS) -> PackedComponents:
        storage = self._storage
        values = {}
        for each in components:
            number = storage.numbers.get(type(each)) or storage.number_of(
                require_instance_layout(each, "component").cls
            )
            if number in values:
                raise UsageError(f"{type(each).__name__} is given twice. An entity has one of each component.")
            layout = storage.layouts[number]
            values[number] = layout.pack(each)
            if rule := finite_rule(layout):
                rule.check(values[number], int(np.ravel(owners)[0]) if np.size(owners) else None)
        if storage.relations:
            relations.check_links(storage, owners, values)
        return values

    def _change_components(self, entities: EntityId | Ids, values: PackedComponents, removed: frozenset[int]) -> None:
        if isinstance(entities, _INTEGER_TYPES):
            self._require_idle().change_components(entities, values, removed)
        else:
            self._require_idle().change_components_many(entities, values, removed)

    def _matching_tables(self, required: list[int], without: Iterable[type], having: Iterable[type]) -> list[Table]:
        """Those that have rows."""
        number_of = self._storage.number_of
        without, having = ([each] if isinstance(each, type) else each for each in (without, having))
        tables = self._storage.matching_tables([*required, *map(number_of, having)], map(number_of, without))
        return list(filter(len, tables))

    def _group_by_table(self, ids: Ids, component: int) -> list[tuple[Table, Rows, NDArray[np.int64]]]:
        groups = list(self._storage.group_by_table(ids))
        for table, indices, _ in groups:
            if component not in table.components:
                raise missing_component_error(self._storage, ids[indices][0], table, component)
        return groups


def _without_none(annotation: object) -> Any:
    options = [each for each in get_args(annotation) if each is not type(None)]
    return options[0] if len(options) == 1 else annotation


def _checked_count(count: object) -> int:
    if not isinstance(count, _INTEGER_TYPES) or isinstance(count, bool) or count < 0:
        raise UsageError(f"{count!r:.60} is not a count. Pass a whole number, 0 or more, first.")
    return int(count)
