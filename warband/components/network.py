"""What systems need to know when players are on other machines: who has authority, and lag compensation."""

from warband.ecs import EMPTY, Buffer, Entity, Point, Span, copy, f32, i32, jit, local, resource, struct
from warband.spatial import Neighbour

__all__ = ["Authority", "LagCompensation"]

MAX_REWIND_DISTANCE = 12.0  # metres: a body that has since gone further cannot be hit where it was seen


@resource
class Authority:
    """Whether this world decides outcomes, or only predicts them."""

    predicting: bool = False  # this world is a client's: nothing in it may hurt or kill


@struct
class SeenPosition:
    """Where a remote player saw one entity."""

    entity: Entity
    position: Point
    platform: i32 = -1  # that it rode, and that carries `position` in the movement stage


@struct
class SeenRange:
    """The seen positions of one remote player's character."""

    entity: Entity
    first: i32  # its rows of `LagCompensation.positions`, in order of id
    end: i32


@resource
class LagCompensation:
    """Where each remote player saw the other entities as it gave this tick's input.

    The server fills it for each tick. It is an input like any other, so a recording of a served game holds it.

    To judge a hit by it, search `margin(attacker)` further than usual, and take each body to be at `position_of`. For
    any other attacker that changes nothing. The built-in systems look up `seen_by(attacker)` once, and use `as_seen`.
    """

    ranges: Buffer[SeenRange] = EMPTY
    positions: Buffer[SeenPosition] = EMPTY

    @jit
    def seen_by(self, who: Entity) -> Span[SeenPosition]:
        for viewer in self.ranges:
            if viewer.entity == who:
                return self.positions[viewer.first : viewer.end]
        return self.positions[0:0]

    @jit
    def margin(self, viewer: Entity) -> f32:
        """The metres to add to a neighbour search, so that it finds every body that the viewer saw within it."""
        return rewind_margin(self.seen_by(viewer))

    @jit
    def position_of(self, entity: Entity, now: Point, viewer: Entity) -> Point:
        """Where the viewer saw an entity that is at `now`."""
        seen = self.seen_by(viewer)
        return _seen_position(seen, entity, now) if len(seen) > 0 else now


@jit
def rewind_margin(seen: Span[SeenPosition]) -> f32:
    """The metres to add to a neighbour search, so that it finds every body that may be rewound into it."""
    return f32(MAX_REWIND_DISTANCE) if len(seen) > 0 else f32(0)


@jit
def as_seen(seen: Span[SeenPosition], present: Neighbour) -> Neighbour:
    """The neighbour, moved to where it was seen."""
    other = local(copy(present))
    if len(seen) > 0:
        other.position = _seen_position(seen, present.entity, present.position)
    return copy(other)


@jit(inline=False)
def _seen_position(seen: Span[SeenPosition], entity: Entity, now: Point) -> Point:
    low, high = 0, len(seen) - 1
    while low < high:
        middle = (low + high) >> 1
        if seen[middle].entity < entity:
            low = middle + 1
        else:
            high = middle
    if seen[low].entity == entity and (seen[low].position - now).length() <= MAX_REWIND_DISTANCE:
        return seen[low].position
    return now
