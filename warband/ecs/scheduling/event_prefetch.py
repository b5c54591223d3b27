"""Prefetching for systems that run for each event. It changes no result.

The entity in an event's first field may be in any row, and a `Lookup` of it takes two loads that may miss the cache:
its slot, and then its component. So while a system runs for one group of events, both are started for later groups.
"""

from typing import get_args

from warband.ecs.declarations import ENTITY
from warband.ecs.storage.directory import INDEX_MASK, Directory
from warband.kernel import EMPTY, Span, jit, struct, u8
from warband.kernel.annotations import hints_of
from warband.kernel.primitives import load_word, prefetch, span_at, unchecked
from warband.kernel.struct_layout import StructLayout

EVENT_GROUP_SIZE = 4  # events between two rounds of prefetching; larger groups stall on a full queue of loads
_PREFETCH_DISTANCE = 12  # events from the prefetch of a slot to that of its components, and from there to their use
_CACHE_LINE = 64  # bytes


def starts_with_entity(event: StructLayout) -> bool:
    """Whether the first field of an event is an `Entity`."""
    hints = hints_of(event.cls, vars(event.cls)["__struct__"].scope)
    return any(ENTITY in get_args(hints[field.name]) for field in event.fields[:1])


@struct
class EventPrefetch:
    """The components that one system prefetches, of the entity in each event's first field."""

    components: Span[int] = EMPTY  # their numbers
    _bytes: Span[u8] = EMPTY  # only its type is used

    @jit
    def prefetch_ahead(self, directory: Directory, events: int, size: int, start: int, end: int) -> None:
        """Prefetch for the groups after the one at `start`. The events are at the address `events`, `size` apart."""
        for index in range(start + 2 * _PREFETCH_DISTANCE, min(start + 2 * _PREFETCH_DISTANCE + EVENT_GROUP_SIZE, end)):
            prefetch(directory.slots, load_word(events + index * size) & INDEX_MASK)
        for index in range(start + _PREFETCH_DISTANCE, min(start + _PREFETCH_DISTANCE + EVENT_GROUP_SIZE, end)):
            entity = load_word(events + index * size)
            if directory.is_alive(entity):
                slot = directory.slot_of(entity)
                self._prefetch_row(directory, slot.table, slot.row)

    @jit
    def _prefetch_row(self, directory: Directory, table: int, row: int) -> None:
        """Prefetch at most two cache lines of each component."""
        for component in self.components:
            if column := directory.column(table, component):
                size = unchecked(directory.components, component).size
                data = span_at(self._bytes, column + row * size, size)
                prefetch(data, 0)
                prefetch(data, min(size - 1, _CACHE_LINE))
