"""Asking for memory before it is needed. None of this changes a result.

An event's character may lie anywhere, and finding each of its components waits on memory twice. So a system that
runs for many events takes their `Reader` too, and has the rows of later ones fetched while it works on this one.
"""

from typing import Any

from warband.ecs import Entity, jit
from warband.ecs.parameters import prefetch_component, prefetch_slot
from warband.kernel.primitives import address_of, item_size, prefetch, respan

_LEAD = 8  # events between one step of a fetch and the next


@jit
def later(events: Any, event: Any, steps: int) -> Any:
    """The event that comes so many after this one of a `Reader`, or else its last."""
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
def arrived(events: Any, event: Any) -> Entity:
    """The `who` of a nearer event, whose prefetched components can be read by now."""
    who: Entity = later(events, event, _LEAD // 2).who
    return who


@jit
def fetch_row(rows: Any, row: int) -> None:
    """Both ends of a row that may lie across two cache lines."""
    prefetch(rows, row)
    prefetch(rows, row + 1)


@jit
def fetch_whole(lookup: Any, who: Entity) -> None:
    """The same, for anyone's component."""
    if who in lookup:
        fetch_row(respan(lookup._type, address_of(lookup[who]), 1), 0)
