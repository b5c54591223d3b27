"""Validation: a slow check of every invariant of a world."""

import numpy as np
from numpy.typing import NDArray

from warband.ecs.relations import targets_in
from warband.ecs.state.capture import WorldState
from warband.ecs.storage.directory import FREE_COUNT, INDEX_MASK, SLOTS_USED, VACANT
from warband.ecs.storage.event_channels import EventChannel
from warband.ecs.storage.tables import Table
from warband.ecs.storage.world_storage import Storage
from warband.errors import InvariantError
from warband.kernel.layout import EnumLayout


def validate(state: WorldState) -> None:
    for table in state.storage.tables:
        _check_rows(state.storage, table)
        _check_enums(table)
        for number in state.storage.relations.keys() & table.components:
            has_target = state.storage.entities.are_alive(targets_in(table, number))
            _check(has_target, table.ids, f"has a {table.layouts[number].name} whose target is gone")
    _check_slots(state.storage)
    for channel in state.channels.values():
        _check_channel(channel)


def _check(holds: NDArray[np.bool_], ids: NDArray[np.int64], problem: str) -> None:
    if not np.all(holds):
        raise InvariantError(f"Entity {ids[~holds][0]} {problem}.")


def _check_rows(storage: Storage, table: Table) -> None:
    ids = table.ids
    entities = storage.entities
    _check(entities.are_alive(ids), ids, f"has a row in {table}, but is not alive")
    tables, rows = entities.locate(ids)
    is_consistent = (tables == table.number) & (rows == np.arange(len(ids)))
    _check(is_consistent, ids, f"has a row in {table} that its slot does not point to")


def _check_enums(table: Table) -> None:
    for component in table.components:
        layout = table.layouts[component]
        for offset, leaf in layout.leaves():
            if isinstance(leaf, EnumLayout) and not leaf.is_integer:
                codes = table.view(component).getfield(leaf.dtype, offset)
                _check(
                    codes < len(leaf.members), table.ids, f"has a {layout.name} with a number that is no {leaf.name}"
                )


def _check_slots(storage: Storage) -> None:
    entities = storage.entities
    alive = entities.ids[entities.ids != VACANT]
    if len(alive) != len(storage):
        raise InvariantError(f"{len(alive):,} entities are alive, but there are {len(storage):,} rows.")
    free = entities.free[: entities.counts[FREE_COUNT]]
    indices = free & INDEX_MASK
    _check((indices > 0) & (indices < entities.counts[SLOTS_USED]), free, "is free, but its slot was never used")
    _check(entities.ids[indices] == VACANT, free, "is free, but its slot is taken")
    _check(np.bincount(indices)[indices] == 1, free, "is free twice")


def _check_channel(channel: EventChannel) -> None:
    log = channel.log
    if len(log.data) != (log.end - log.first) * log.size:
        raise InvariantError(f"The count of {channel.layout.name} events does not match what is stored.")
    for reader, cursor in channel.cursors.items():
        if not log.first <= cursor[0] <= log.end:
            raise InvariantError(f"{channel.layout.name} events were dropped before {reader.name} saw them.")
