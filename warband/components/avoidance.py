"""Avoidance's event."""

from warband.ecs import Entity, event


@event
class Obstructed:
    """A character has been stalled for a while. `by` is the nearest body in its way."""

    who: Entity
    by: Entity
