"""Trying a body on foot where there is no navmesh, by rays at the floor and sweeps at the walls."""

import math

from warband.components.frames import rotate_from_up, rotate_to_up
from warband.components.off_mesh import Walker
from warband.components.terrain import Terrain
from warband.ecs import Point, Vec3, f32, f64, jit
from warband.spatial import Capsule, Contact

SKIN = 0.004  # metres: the capsule is so much smaller all round, as a body may touch the level
STRIDE = 0.5  # times the body's radius, between the places at which it looks for floor

_STRIDES_PER_SWEEP = 6
_MAX_STRIDES = 2000
_MIN_STEP_NORMAL = 0.02  # the upward part of a contact's normal, above which it is under the capsule's widest part


@jit
def world_point(walker: Walker, foot: Vec3) -> Point:
    return walker.origin + rotate_to_up(foot, walker.up)


@jit
def own_point(walker: Walker, point: Point) -> Vec3:
    return rotate_from_up(point - walker.origin, walker.up)


@jit(inline=False)
def to_platform(terrain: Terrain, platform: int, point: Point, seconds: f64) -> Vec3:
    """A point in a platform's own space."""
    return terrain.platforms.pose(platform, seconds).to_local_point(point) - Point(0, 0, 0)


@jit(inline=False)
def from_platform(terrain: Terrain, platform: int, place: Vec3, seconds: f64) -> Point:
    return terrain.platforms.pose(platform, seconds).to_world_point(Point(0, 0, 0) + place)


@jit(inline=False)
def sweep_over_steps(walker: Walker, terrain: Terrain, foot: Vec3, move: Vec3) -> Contact:
    """The first thing that is too high to step onto. The normal is level, and in the walker's axes."""
    size = walker.size
    hit = _sweep_raised(walker, terrain, foot, move, max(size.step_height - size.radius, 0.0) + 4 * SKIN)
    if hit.normal.dot(walker.up) > _MIN_STEP_NORMAL:
        hit = _sweep_raised(walker, terrain, foot, move, size.step_height + SKIN)
    normal = rotate_from_up(hit.normal, walker.up).flat().normalized()
    return Contact(hit.found, hit.fraction, hit.depth, hit.point, normal, platform=hit.platform)


@jit(inline=False)
def _sweep_raised(walker: Walker, terrain: Terrain, foot: Vec3, move: Vec3, lift: f32) -> Contact:
    size = walker.size
    raised = world_point(walker, foot + Vec3(0, 0, lift))
    capsule = Capsule(raised, size.radius - SKIN, size.height - lift - SKIN, walker.up)
    if walker.meets_level:
        return terrain.sweep(capsule, rotate_to_up(move, walker.up), walker.seconds)
    return terrain.platforms.sweep(walker.seconds, capsule, rotate_to_up(move, walker.up))


@jit(inline=False)
def floor_under(walker: Walker, terrain: Terrain, foot: Vec3, depth: f32) -> tuple[bool, Vec3, int]:
    """Whether there is floor from a step above a place down to a depth under it; where; and its platform, or -1."""
    rise = walker.size.step_height + SKIN
    above = world_point(walker, foot + Vec3(0, 0, rise))
    length = rise + depth + SKIN
    if walker.keeps_to_decks:
        hit = terrain.platforms.ray(walker.seconds, above, walker.up * -length)
    else:
        hit = terrain.ray(above, walker.up * -length, walker.seconds)
    is_floor = hit.found and hit.normal.dot(walker.up) >= walker.size.min_normal_z
    return is_floor, foot + Vec3(0, 0, rise - length * hit.fraction), hit.platform


@jit(inline=False)
def walk_towards(walker: Walker, terrain: Terrain, start: Vec3, end: Vec3, meets_walls: bool) -> tuple[bool, Vec3]:
    """Whether a straight walk ends over or under a place, and how far it gets. It crosses a gap of one stride."""
    move = (end - start).flat()
    strides = math.ceil(move.length() / (STRIDE * walker.size.radius))
    here = swept = start
    is_over_gap = False
    for stride in range(1, min(strides, _MAX_STRIDES) + 1):
        ahead = (start + move * (f32(stride) / f32(strides))).with_z(here.z)
        is_floor, foot, _ = floor_under(walker, terrain, ahead, walker.size.step_height)
        if not is_floor and is_over_gap:
            return False, here
        is_over_gap = not is_floor
        here = foot if is_floor else here
        if meets_walls and (stride % _STRIDES_PER_SWEEP == 0 or stride == strides):
            if sweep_over_steps(walker, terrain, swept.with_z(max(swept.z, here.z)), (here - swept).flat()).found:
                return False, swept
            swept = here
    return strides <= _MAX_STRIDES, here
