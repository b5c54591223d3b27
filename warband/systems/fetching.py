"""Asking for memory before it is needed. None of this changes a result.

An event's character may lie anywhere, and finding each of its components waits on memory twice. So a system that
runs for many events takes their `Reader` too, and has the rows of later ones fetched while it works on this one.
"""

from typing import Any

from warband.ecs import Entity, jit
from warband.ecs.parameters import prefetch_component, prefetch_slot
from warband.kernel.primitives import address_of, item_size

_LEAD = 10  # events between one step of a fetch and the next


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
