"""Projectile sweeps: which body a small, fast object hits first."""

import math

from warband.components.attributes import Attributes
from warband.components.network import SeenPosition, as_seen, rewind_margin
from warband.ecs import Entity, Lookup, Point, Span, Vec3, clamp, f32, i32, jit, struct
from warband.spatial import Box, Capsule, Neighbour, NeighbourGrid, sweep_box_at_capsule

SEGMENT_LENGTH = 4.0  # metres of the move that are searched at a time, so that a near hit ends the search early


@struct
class ProjectileSweep:
    """One straight move of a projectile."""

    origin: Point
    move: Vec3
    radius: f32
    ignored_team: i32  # it passes through this team, or none if that is `NO_TEAM`
    ignored: Entity  # and through this entity
    ignores_initial_overlap: bool = False  # it has been in a body, so it passes through those that it starts within
    ignores_height: bool = False  # seen from above: heights do not matter


@struct
class ProjectileHit:
    victim: Entity = 0
    fraction: f32 = math.inf  # of the move


@jit(inline=False)
def sweep_projectile(
    sweep: ProjectileSweep, grid: NeighbourGrid, hittable: Lookup[Attributes], seen: Span[SeenPosition]
) -> ProjectileHit:
    """The first living, hittable body on the sweep. A tie goes to the lower id."""
    victim = 0
    earliest = f32(math.inf)
    length = sweep.move.flat().length()
    segments = max(math.ceil(length / SEGMENT_LENGTH), 1)
    for segment in range(segments):
        middle = sweep.origin + sweep.move * ((segment + 0.5) / segments)
        reach = length / segments / 2 + grid.max_radius + 1.5 * sweep.radius + rewind_margin(seen)
        for other in grid.near(middle, reach):
            if other.alive and other.team != sweep.ignored_team and other.entity != sweep.ignored:
                fraction = _hit_fraction(sweep, as_seen(seen, other))
                is_earlier = fraction < earliest or (fraction == earliest and other.entity < victim)
                if is_earlier and (fraction > 0 or not sweep.ignores_initial_overlap) and other.entity in hittable:
                    victim = other.entity
                    earliest = fraction
        if earliest * segments <= segment + 1:
            break
    return ProjectileHit(victim, earliest)


@jit
def _hit_fraction(sweep: ProjectileSweep, other: Neighbour) -> f32:
    move = sweep.move.flat()
    offset = (other.position - sweep.origin).flat()
    nearest = clamp(offset.dot(move) / move.length_squared(), 0, 1) if move.length_squared() > 0 else f32(0)
    if (offset - move * nearest).length() > other.radius + 1.5 * sweep.radius:
        return f32(math.inf)
    foot = other.position.with_z(sweep.origin.z - other.height / 2) if sweep.ignores_height else other.position
    box = Box(sweep.origin, Vec3(1, 1, 1) * sweep.radius)
    return sweep_box_at_capsule(box, sweep.move, Capsule(foot, other.radius, other.height))
