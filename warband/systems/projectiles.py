"""Projectile sweeps: which body a small, fast object hits first."""

import math

from warband.components.attributes import Attributes
from warband.components.frames import UP, ZERO, FrameTable, horizontal_part, lean_of, rotate_to_up
from warband.components.neighbours import Neighbours
from warband.components.network import SeenPosition, as_seen, rewind_margin
from warband.ecs import Entity, Lookup, Point, Span, Vec3, clamp, f32, i32, jit, struct
from warband.spatial import Box, Capsule, Neighbour, sweep_box_at_capsule

SEGMENT_LENGTH = 4.0  # metres of the move that are searched at a time, so that a near hit ends the search early
_MAX_SKEW = 1e-3  # of a box's axes, which rounding causes in a move that is almost vertical


@struct
class ProjectileSweep:
    """One straight move of a projectile."""

    origin: Point
    move: Vec3
    radius: f32
    ignored_team: i32  # it passes through this team, or none if that is `NO_TEAM`
    ignored: Entity  # and through this entity
    ignores_initial_overlap: bool = False  # it has been in a body, so it passes through those that it starts within
    ignores_height: bool = False  # heights along `up` do not matter
    up: Vec3 = UP
    # The fractions of the tick that are left as the move starts and ends. Platforms carry bodies meanwhile.
    left_at_start: f32 = 0.0
    left_at_end: f32 = 0.0


@struct
class ProjectileHit:
    victim: Entity = 0
    fraction: f32 = math.inf  # of the move


@jit(inline=False)
def sweep_projectile(
    sweep: ProjectileSweep, neighbours: Neighbours, hittable: Lookup[Attributes], seen: Span[SeenPosition]
) -> ProjectileHit:
    """The first living, hittable body on the sweep. A tie goes to the lower id."""
    grid = neighbours.grid
    victim = 0
    earliest = f32(math.inf)
    length = sweep.move.flat().length()
    # Seen from above, a body at any height along a leaning up may be far to the side of the move.
    aside = lean_of(sweep.up) * sweep.move.length() if sweep.ignores_height else f32(0)
    segments = max(math.ceil(length / max(SEGMENT_LENGTH, aside)), 1)
    for segment in range(segments):
        middle = sweep.origin + sweep.move * ((segment + 0.5) / segments)
        reach = length / segments / 2 + grid.max_radius + 1.5 * sweep.radius + rewind_margin(seen) + aside
        for other in grid.near(middle, reach):
            if other.alive and other.team != sweep.ignored_team and other.entity != sweep.ignored:
                fraction = _hit_fraction(sweep, neighbours.frames, as_seen(seen, other))
                is_earlier = fraction < earliest or (fraction == earliest and other.entity < victim)
                if is_earlier and (fraction > 0 or not sweep.ignores_initial_overlap) and other.entity in hittable:
                    victim = other.entity
                    earliest = fraction
        if earliest * segments <= segment + 1:
            break
    return ProjectileHit(victim, earliest)


@jit
def _hit_fraction(sweep: ProjectileSweep, frames: FrameTable, other: Neighbour) -> f32:
    frame = frames.of(other.entity)
    origin = sweep.origin + frame.drift * sweep.left_at_start
    move = sweep.move - frame.drift * (sweep.left_at_start - sweep.left_at_end)
    body = Capsule(other.position, other.radius, other.height, frame.up)
    if sweep.ignores_height:
        body = body.moved(sweep.up * (origin - body.centre()).dot(sweep.up))
    across = horizontal_part(move, body.up)
    offset = horizontal_part(body.foot - origin, body.up)
    nearest = clamp(offset.dot(across) / across.length_squared(), 0, 1) if across.length_squared() > 0 else f32(0)
    if (offset - across * nearest).length() > other.radius + 1.5 * sweep.radius:
        return f32(math.inf)
    forward = horizontal_part(move, sweep.up).normalized()
    if forward == ZERO or abs(forward.dot(sweep.up)) > _MAX_SKEW:
        forward = rotate_to_up(Vec3(1, 0, 0), sweep.up)
    return sweep_box_at_capsule(Box(origin, Vec3(1, 1, 1) * sweep.radius, forward, sweep.up), move, body)
