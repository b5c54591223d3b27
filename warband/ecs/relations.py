"""A relation is a component whose first field links its entity to a target. No link outlives its target.

The components are the only state: there is no index to keep true, and so nothing to pay in a world without them.
A link is never written in place, only added anew, which is where cycles are refused.
"""

import dataclasses
from collections.abc import Callable
from typing import Any, TypeVar, dataclass_transform, get_args, overload

import numpy as np
from numpy.typing import NDArray

from warband.ecs.declarations import ENTITY, Entity, component
from warband.ecs.directory import INDEX_MASK, LINK, OWNED
from warband.ecs.entities import Ids, gone
from warband.ecs.storage import Storage, Values
from warband.ecs.tables import Table
from warband.errors import DefinitionError, UsageError
from warband.kernel.annotations import hints_of

T = TypeVar("T")


@overload
def relation(cls: type[T], /) -> type[T]: ...
@overload
def relation(*, owned: bool) -> Callable[[type[T]], type[T]]: ...
@dataclass_transform(frozen_default=True, field_specifiers=(dataclasses.field,))
def relation(cls: Any = None, /, *, owned: bool = False) -> Any:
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


def check_links(storage: Storage, entities: Any, values: Values) -> None:
    """Before these components are given to these entities, or to new ones."""
    for number in storage.relations.keys() & values.keys():
        target = int(np.frombuffer(values[number], np.int64, 1)[0])
        if not storage.entities.are_alive(np.array([target]))[0]:
            raise gone(target)
        if storage.relations[number] == OWNED and np.size(entities):
            line = _line_of(storage, number, target)
            if (circle := np.isin(line, entities)).any():
                name, entity = storage.layouts[number].name, line[circle][0]
                raise UsageError(f"{name}({target}) would make entity {entity} own itself. Remove a link first.")


def linked_to(storage: Storage, number: int, target: int) -> Ids:
    found = [table.ids[targets_in(table, number) == target] for table in storage.matching([number])]
    return np.concatenate([np.empty(0, np.int64), *found])


def clean_up(storage: Storage) -> None:
    """Deal with every link whose target is gone."""
    # By name, as their numbers differ from world to world, and this order decides that of rows.
    numbers = sorted(storage.relations, key=lambda number: storage.layouts[number].name)
    population = -1
    while population != (population := len(storage)):  # what one relation despawns may be the target of another
        for number in numbers:
            ids, targets = _links(storage, number)
            broken = ~storage.entities.are_alive(targets)
            if broken.any() and storage.relations[number] == OWNED:
                storage.despawn_many(ids[_with_descendants(ids, targets, broken)])
            elif broken.any():
                storage.change_many(ids[broken], {}, frozenset([number]))


def targets_in(table: Table, number: int) -> Ids:
    column = table.view(number)
    return column.getfield(np.int64, 0)


def _links(storage: Storage, number: int) -> tuple[Ids, Ids]:
    tables, none = storage.matching([number]), np.empty(0, np.int64)
    ids = np.concatenate([none, *(table.ids for table in tables)])
    return ids, np.concatenate([none, *(targets_in(table, number) for table in tables)])


def _line_of(storage: Storage, number: int, entity: int) -> Ids:
    """An entity, its owner, and so on up."""
    line = [entity]
    while number in (table := storage.table_of(line[-1])).components and len(line) < len(storage.entities.ids):
        line.append(int(targets_in(table, number)[storage.entities.row_at[line[-1] & INDEX_MASK]]))
    return np.array(line)


def _with_descendants(ids: Ids, targets: Ids, doomed: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Each round looks twice as far up as the one before, so a long chain takes few."""
    above = np.full(int((ids & INDEX_MASK).max()) + 2, -1)
    above[ids & INDEX_MASK] = np.arange(len(ids))
    above = np.where(doomed, -1, above.take(targets & INDEX_MASK, mode="clip"))  # the owner's place among `ids`
    for _ in range(len(ids).bit_length()):
        if not (linked := above >= 0).any():
            break
        doomed = doomed | (linked & doomed[above])
        above = np.where(linked, above[above], -1)
    return doomed
