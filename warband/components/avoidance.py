"""Avoidance's event."""

from warband.ecs import Entity, event


@event
class Obstructed:
    """A character has been held up for a while, and the other is the nearest in its way."""

    who: Entity
    by: Entity
