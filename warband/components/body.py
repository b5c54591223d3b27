"""What every character and mount has: a position, a capsule and a team."""

from enum import StrEnum

from warband.components.frames import UP
from warband.ecs import Entity, Point, Vec3, component, f32, i32, jit, u16

__all__ = ["Blocking", "Body", "Transform"]

CHEST_HEIGHT = 0.7  # as a fraction of a body's height


@component
class Transform:
    position: Point = Point(0, 0, 0)  # the lowest point of the capsule
    yaw: f32 = 0.0  # radians, counter-clockwise from +X


class Blocking(StrEnum):
    """Whom a body stands in the way of. Two bodies collide only if each blocks the other."""

    ALL = "all"
    NOBODY = "nobody"
    ENEMIES = "enemies"
    ALL_BUT_FRIENDLY_MOUNTS = "all_but_friendly_mounts"  # passes through allies that have this same value


@component
class Body:
    """A character's or a mount's capsule, team and kind."""

    radius: f32 = 0.34
    height: f32 = 1.76  # as it is now: less while crouched
    team: i32 = 0
    kind: u16 = 0  # the row of this body's kind in the content tables
    alive: bool = True  # the dead neither steer nor block; only death and respawning write this
    blocking: Blocking = Blocking.ALL

    @jit
    def is_solid(self) -> bool:
        """Whether it blocks anyone at all."""
        return self.alive & (self.blocking != Blocking.NOBODY)


@component
class Master:
    """The character whose own mount a body is: its rider, or else its owner. That one's powers spare it."""

    who: Entity = 0


@jit
def chest_position(transform: Transform, body: Body, up: Vec3 = UP, fraction: f32 = CHEST_HEIGHT) -> Point:
    """The point on a body's axis at this fraction of its height, from which it shoots, throws and casts."""
    return transform.position + up * (body.height * fraction)
