"""A relation is a component whose first field links its entity to a target. No link outlives its target.

The components are the only state, so there is nothing to pay in a world without them. A link is never written in
place, only added anew, which is where cycles are refused. Only an entity that was ever a target can close a cycle or
leave a link dangling, so those are marked, and the rest need no search.
"""

import dataclasses
from collections.abc import Callable
from typing import Any, TypeVar, dataclass_transform, get_args, overload

import numpy as np

from warband.ecs.declarations import ENTITY, Entity, component
from warband.ecs.storage.bulk_operations import NO_TABLE
from warband.ecs.storage.dangling_links import remove_dangling_links
from warband.ecs.storage.directory import INDEX_MASK, LINK, OWNED, Directory
from warband.ecs.storage.entities import EntityId, Ids, not_alive_error
from warband.ecs.storage.spans import as_span
from warband.ecs.storage.tables import Table
from warband.ecs.storage.world_storage import PackedComponents, Storage
from warband.errors import DefinitionError, UsageError
from warband.kernel import Span, jit, native
from warband.kernel.annotations import hints_of
from warband.kernel.entry_points import is_debug_mode
from warband.kernel.primitives import load_word

T = TypeVar("T")


@overload
def relation(cls: type[T], /) -> type[T]: ...
@overload
def relation(*, owned: bool) -> Callable[[type[T]], type[T]]: ...
@dataclass_transform(frozen_default=True, field_specifiers=(dataclasses.field,))
def relation(cls: type[T] | None = None, /, *, owned: bool = False) -> type[T] | Callable[[type[T]], type[T]]:
    """Make a class a relation. When its target is despawned it is removed or, if `owned`, its entity goes too."""

    def define(cls: Any) -> Any:
        fields = dataclasses.fields(component(cls))
        if not fields or ENTITY not in get_args(hints_of(cls, cls.__struct__.scope)[fields[0].name]):
            raise DefinitionError(f"The relation {cls.__name__} has no target. Make its first field an Entity.")
        cls.__relation__ = OWNED if owned else LINK
        return cls

    return define if cls is None else define(cls)


@relation(owned=True)
class ChildOf:
    """Children are despawned with their parent."""

    parent: Entity


def check_links(storage: Storage, entities: EntityId | Ids, values: PackedComponents) -> None:
    """Refuse a dead target or a cycle, before these components are given to these entities or to new ones."""
    for number in storage.relations.keys() & values.keys():
        target = int(np.frombuffer(values[number], np.int64, 1)[0])
        if not storage.entities.are_alive(np.array([target]))[0]:
            raise not_alive_error(target)
        marks = storage.entities.link_targets
        index = target & INDEX_MASK
        marks[index] = max(marks[index], target)
        if storage.relations[number] == OWNED and np.size(entities):
            ids = np.atleast_1d(entities).astype(np.int64)
            candidates = np.sort(ids[marks.take(ids & INDEX_MASK, mode="clip") >= ids])
            if len(candidates) and (entity := find_first_owner(storage.directory, number, target, candidates)):
                name = storage.layouts[number].name
                raise UsageError(f"{name}({target}) would make entity {entity} own itself. Remove a link first.")


@jit
def _owner_of(directory: Directory, relation: int, entity: Entity) -> Entity:
    """The target of an entity's relation; 0 if it has none, or is not alive."""
    if not directory.is_alive(entity):
        return 0
    slot = directory.slot_of(entity)
    column = directory.column(slot.table, relation)
    return load_word(column + slot.row * directory.components[relation].size) if column else 0


@jit
def is_owned_by(directory: Directory, relation: int, entity: Entity, owner: Entity) -> bool:
    """Whether `owner` is the entity or one of its ancestors."""
    for _ in range(len(directory.slots)):
        if entity == owner or entity == 0:
            break
        entity = _owner_of(directory, relation, entity)
    return entity == owner


@native
def find_first_owner(directory: Directory, relation: int, entity: Entity, among: Span[Entity]) -> Entity:
    """The first of an entity, its owner and so on up that is among these sorted ids; or 0."""
    for _ in range(len(directory.slots)):
        low, high = 0, len(among) - 1
        while low < high:
            middle = (low + high) >> 1
            if among[middle] < entity:
                low = middle + 1
            else:
                high = middle
        if entity == 0 or among[low] == entity:
            return entity
        entity = _owner_of(directory, relation, entity)
    return 0


def is_target(storage: Storage, entity: int) -> bool:
    if not storage.relations or storage.entities.link_targets[entity & INDEX_MASK] < entity:
        return False
    return any(len(linked_to(storage, each, entity)) for each in storage.relations)


def mark_targets(storage: Storage) -> None:
    """Rebuild the marks, after the rows were replaced as a whole."""
    if storage.relations:
        storage.entities.link_targets[:] = 0
        for number in storage.relations:
            for table in storage.matching_tables([number]):
                targets = targets_in(table, number)
                living = targets[storage.entities.are_alive(targets)]
                storage.entities.link_targets[living & INDEX_MASK] = living


def linked_to(storage: Storage, number: int, target: int) -> Ids:
    found = [table.ids[targets_in(table, number) == target] for table in storage.matching_tables([number])]
    return np.concatenate([np.empty(0, np.int64), *found])


def remove_dangling(storage: Storage) -> None:
    """Remove every link whose target is gone, or despawn its entity if the relation is owned."""
    cleanup = storage.link_cleanup
    while storage.relations:
        if not cleanup.entry:
            _prepare_cleanup(storage)
        remove_dangling_links(cleanup)
        if cleanup.blocked_table == NO_TABLE:
            return
        remaining = storage.tables[cleanup.blocked_table].components - {cleanup.relations[cleanup.position]}
        storage.table_for(remaining).reserve_rows(len(cleanup.rows))


def _prepare_cleanup(storage: Storage) -> None:
    """From now until there is a new table, commands can have it run with no return to Python."""
    cleanup = storage.link_cleanup
    # By name, as their numbers differ from world to world, and this order decides that of rows.
    numbers = sorted(storage.relations, key=lambda number: storage.layouts[number].name)
    cleanup.relations = as_span(np.array(numbers, np.int64))
    cleanup.tables = as_span(np.array([table.number for table in storage.sorted_tables], np.int64))
    remove_dangling_links.prepare()
    cleanup.entry = 0 if is_debug_mode() else remove_dangling_links.address


def targets_in(table: Table, number: int) -> Ids:
    column = table.view(number)
    return column.getfield(np.int64, 0)
