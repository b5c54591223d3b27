"""Which body a small, fast thing meets first."""

import math

from warband.components.attributes import Attributes
from warband.components.network import Glimpse, as_seen, slack
from warband.ecs import Entity, Lookup, Point, Span, Vec3, clamp, f32, i32, jit, struct
from warband.spatial import Box, Capsule, Neighbour, NeighbourGrid, sweep_box_at_capsule

STRIDE = 4.0  # metres of the way that are searched at a time, so that a hit close by spares the rest
NO_TEAM = -(2**31)


@struct
class Missile:
    origin: Point
    move: Vec3
    radius: f32
    spared_team: i32  # it passes through these, or `NO_TEAM`
    spared: Entity  # and through this one
    leaving: bool = False  # it has been in a body, so it passes through those that it starts within
    overhead: bool = False  # seen from above: heights do not matter


@struct
class Meeting:
    victim: Entity = 0
    fraction: f32 = math.inf  # of the move


@jit(inline=False)
def first_body(missile: Missile, grid: NeighbourGrid, hittable: Lookup[Attributes], seen: Span[Glimpse]) -> Meeting:
    """The first of the living that can be hit. Of two that it meets at once, it is the lower id."""
    victim, soonest, length = 0, f32(math.inf), missile.move.flat().length()
    strides = max(math.ceil(length / STRIDE), 1)
    for stride in range(strides):
        middle = missile.origin + missile.move * ((stride + 0.5) / strides)
        for other in grid.near(middle, length / strides / 2 + grid.widest + 1.5 * missile.radius + slack(seen)):
            if other.alive and other.team != missile.spared_team and other.entity != missile.spared:
                fraction = _meets(missile, as_seen(seen, other))
                sooner = fraction < soonest or (fraction == soonest and other.entity < victim)
                if sooner and (fraction > 0 or not missile.leaving) and other.entity in hittable:
                    victim, soonest = other.entity, fraction
        if soonest * strides <= stride + 1:
            break
    return Meeting(victim, soonest)


@jit
def _meets(missile: Missile, other: Neighbour) -> f32:
    way, offset = missile.move.flat(), (other.position - missile.origin).flat()
    nearest = clamp(offset.dot(way) / way.length_squared(), 0, 1) if way.length_squared() > 0 else f32(0)
    if (offset - way * nearest).length() > other.radius + 1.5 * missile.radius:
        return f32(math.inf)
    foot = other.position.with_z(missile.origin.z - other.height / 2) if missile.overhead else other.position
    box = Box(missile.origin, Vec3(1, 1, 1) * missile.radius)
    return sweep_box_at_capsule(box, missile.move, Capsule(foot, other.radius, other.height))
