"""The entity allocator: it gives out ids, takes them back, and knows the table and row of each living entity."""

from collections.abc import Iterator, Set, ValuesView
from typing import Any

import numpy as np
from numpy.typing import NDArray

from warband.ecs.storage import bulk_operations
from warband.ecs.storage.directory import (
    FREE_COUNT,
    INDEX_MASK,
    LAST_GENERATION,
    NEXT_GENERATION,
    SLOTS_USED,
    VACANT,
    Directory,
    Slot,
)
from warband.ecs.storage.spans import set_spans
from warband.errors import EntityError, LimitError, UsageError
from warband.kernel import dtype_of
from warband.kernel.interrupts import uninterruptible

MAX_ENTITIES = 2**30

Ids = NDArray[np.int64]
EntityId = int | np.integer


class EntityAllocator:
    """A world's slots and free list."""

    def __init__(self, directory: Directory) -> None:
        self._directory = directory
        self._counts = np.array([1, 0], np.int64)  # slot 0 is never used, as 0 means no entity
        self.counts = self._counts.data
        self.slots: NDArray[np.void] = np.empty(0, dtype_of(Slot))
        self.free = np.empty(0, np.int64)
        self.link_targets = np.empty(0, np.int64)  # as `Directory.link_targets`
        self.ensure_capacity(64)

    def ensure_capacity(self, slots: int) -> None:
        if slots > len(self.slots):
            self._grow(slots)

    def track_link_targets(self) -> None:
        """Start to mark link targets, for a world that has a relation."""
        self.link_targets = np.pad(self.link_targets, (0, len(self.slots) - len(self.link_targets)))
        set_spans(self._directory, link_targets=self.link_targets)

    @uninterruptible
    def _grow(self, slots: int) -> None:
        if slots > MAX_ENTITIES:
            raise LimitError(f"A world holds at most {MAX_ENTITIES:,} entities, not {slots:,}. Use several worlds.")
        capacity = slots + min(slots, slots // 4 + 4096)  # spare slots take memory, as they are marked vacant
        grown: NDArray[np.void] = np.empty(capacity, self.slots.dtype)
        free = np.empty(capacity, np.int64)
        grown.view(np.int64)[: 2 * len(self.slots)] = self.slots.view(np.int64)
        grown.view(np.int64)[2 * len(self.slots) :] = VACANT
        free[: self.counts[FREE_COUNT]] = self.free[: self.counts[FREE_COUNT]]
        self.slots = grown
        self.free = free
        self.ids = grown["entity"]
        self.tables = grown["table"]
        self.rows = grown["row"]
        # A memoryview reads one item several times faster than an array does.
        self.id_at = self.ids.data
        self.table_at = self.tables.data
        self.row_at = self.rows.data
        self._free_at = free.data
        set_spans(self._directory, slots=grown, free=free, counts=self._counts)
        if len(self.link_targets):
            self.track_link_targets()

    def index_of(self, entity: Any) -> int:
        """The slot of an entity that must be alive."""
        try:
            index: int = entity & INDEX_MASK
            if self.id_at[index] == entity and not isinstance(entity, bool):
                return index
        except IndexError:
            pass
        except (TypeError, OverflowError):
            if isinstance(entity, np.integer):
                return self.index_of(int(entity))
            raise UsageError(f"{entity!r:.60} is not an entity id. Pass an int that spawn returned.") from None
        raise not_alive_error(entity)

    def are_alive(self, ids: Ids) -> NDArray[np.bool_]:
        if len(ids) == 1:
            entity = ids.item()
            return np.array([entity & INDEX_MASK < len(self.id_at) and self.id_at[entity & INDEX_MASK] == entity])
        alive: NDArray[np.bool_] = self.ids[np.minimum(ids & INDEX_MASK, len(self.ids) - 1)] == ids
        alive &= ids != VACANT
        return alive

    def locate(self, ids: Ids) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
        """The tables and the rows of entities that must all be alive."""
        tables = np.empty(len(ids), np.int32)
        rows = np.empty(len(ids), np.int64)
        if not bulk_operations.locate_entities(self._directory, ids, tables, rows):
            raise not_alive_error(ids[~self.are_alive(ids)][0])
        return tables, rows

    def reserve(self) -> int:
        counts = self.counts
        if counts[FREE_COUNT]:
            counts[FREE_COUNT] -= 1
            return self._free_at[counts[FREE_COUNT]]
        entity = counts[SLOTS_USED]
        if entity >= len(self.id_at):
            self.ensure_capacity(entity + 1)
        counts[SLOTS_USED] = entity + 1
        return entity

    def reserve_many(self, count: int) -> Ids:
        """The ids that `count` calls of `reserve` would give."""
        used = self.counts[SLOTS_USED]
        free = self.counts[FREE_COUNT]
        reused = min(count, free)
        self.ensure_capacity(used + count - reused)
        ids = np.arange(used - reused, used + count - reused)
        ids[:reused] = self.free[free - reused : free][::-1]
        self.counts[SLOTS_USED] = used + count - reused
        self.counts[FREE_COUNT] = free - reused
        return ids

    def release(self, entity: int) -> None:
        self.id_at[entity & INDEX_MASK] = VACANT
        if entity < LAST_GENERATION:
            self._free_at[self.counts[FREE_COUNT]] = entity + NEXT_GENERATION
            self.counts[FREE_COUNT] += 1


def not_alive_error(entity: int) -> EntityError:
    return EntityError(f"Entity {entity} is not alive: it was despawned, or is not of this world. Ask is_alive first.")


def as_ids(entities: object) -> Ids:
    """The ids as a flat array. It is a copy, as the caller's may be a view of a table that is about to change."""
    try:
        ids = np.array(list(entities) if isinstance(entities, Set | Iterator | ValuesView) else entities, ndmin=1)
    except ValueError:  # ragged
        ids = np.empty((0, 0))
    if ids.ndim > 1 or (ids.size and ids.dtype.kind not in "iu"):
        raise UsageError(f"{entities!r:.60} is not an entity id or a flat array of them. Pass ids that spawn returned.")
    return ids.astype(np.int64, copy=False)
