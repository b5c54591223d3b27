"""Asking for memory before it is needed. None of this changes a result.

An event's character may lie anywhere, and finding each of its components waits on memory twice. So a system that
runs for many events takes their `Reader` too, and has the rows of later ones fetched while it works on this one.
"""

from typing import Any

from warband.ecs import Entity, Point, jit
from warband.ecs.parameters import prefetch_component, prefetch_slot
from warband.kernel.primitives import address_of, item_size, prefetch
from warband.spatial import NeighbourGrid

_LEAD = 10  # events between one step of a fetch and the next
_BODIES_IN_A_ROW = 6


@jit
def later(events: Any, event: Any, steps: int) -> Any:
    """The item that comes so many after this one of a `Reader` or a `Buffer`, or else its last."""
    place = (address_of(event) - address_of(events.items)) // item_size(events.items)
    return events[min(place + steps, len(events) - 1)]


@jit
def coming(events: Any, event: Any, lookup: Any) -> Entity:
    """The `who` of a later event, whose components can be prefetched now without a wait. That of `lookup` is."""
    prefetch_slot(lookup, later(events, event, 2 * _LEAD).who)
    who: Entity = later(events, event, _LEAD).who
    prefetch_component(lookup, who)
    return who


@jit
def fetch_crowd(grid: NeighbourGrid, point: Point) -> None:
    """The first bodies in each of the three rows of cells round a point. There is no branch to mispredict."""
    bins, slot = grid.bins, grid.bins.winding.slot_of(point)
    for north in range(-1, 2 if bins.winding.slots > 0 else -1):
        first = bins.starts[bins.winding.slot_at(slot - 1, north)]
        grid.discs.ask_for(first)
        for row in range(_BODIES_IN_A_ROW):
            prefetch(grid.entries, first + 1 + row)
