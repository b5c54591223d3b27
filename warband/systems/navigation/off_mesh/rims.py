"""The rim of a platform: the places along the edges of its triangles from which a body could step off it."""

import math

from warband.components.off_mesh import Dock, RimPoint, Walker
from warband.ecs import Vec3, f32, f64, jit
from warband.spatial.collision.shapes import to_vec3
from warband.systems.navigation.off_mesh.probes import WORK_PER_RAY, WORK_PER_SWEEP, ProbeParams, size_of, to_world
from warband.systems.navigation.off_mesh.walking import (
    STRIDE,
    floor_under,
    from_platform,
    sweep_over_steps,
    to_platform,
)

RIM_INSET = 1.25  # times the body's radius, from the edge

_SAMPLES_PER_POINT = 4  # strides along an edge, from one point of the rim to the next
_HEIGHT_TOLERANCE = 0.02  # metres
_TRIANGLES_PER_WORK = 32  # a query tests the bounds of all a platform's triangles


@jit
def walker_at(seconds: f64, on_decks: bool, params: ProbeParams) -> Walker:
    """An upright walker in the navmesh's frame. With `on_decks`, it meets nothing but platforms."""
    return Walker(to_world(Vec3(0, 0, 0), params), Vec3(0, 0, 1), size_of(params), seconds, on_decks, not on_decks)


@jit(inline=False)
def position_on(platform: int, place: Vec3, seconds: f64, params: ProbeParams) -> Vec3:
    """Where a place on a platform is, in the navmesh's frame."""
    return from_platform(params.terrain, platform, place, seconds) - to_world(Vec3(0, 0, 0), params)


@jit
def place_on(platform: int, position: Vec3, seconds: f64, params: ProbeParams) -> Vec3:
    return to_platform(params.terrain, platform, to_world(position, params), seconds)


@jit
def deck_of(dock: Dock, params: ProbeParams) -> Vec3:
    """Where a dock's place on its deck is for the search's `Walker`."""
    return position_on(dock.platform, dock.deck, params.search.query.seconds, params)


@jit
def work_per_ray(platform: int, params: ProbeParams) -> int:
    row = params.terrain.platforms.rows[platform]
    return WORK_PER_RAY + (row.end_triangle - row.first_triangle) // _TRIANGLES_PER_WORK


@jit(inline=False)
def find_rim(platform: int, params: ProbeParams) -> bool:
    """Try one more place along the edges of a platform's level triangles. Returns whether that was the last."""
    search = params.search
    row, size = params.terrain.platforms.rows[platform], size_of(params)
    if search.cursor >= 3 * (row.end_triangle - row.first_triangle):
        return True
    triangle = params.terrain.platforms.triangles[row.first_triangle + search.cursor // 3]
    corners = (to_vec3(triangle.a), to_vec3(triangle.b), to_vec3(triangle.c))
    normal = to_vec3(triangle.normal)
    start = corners[search.cursor % 3]
    along = corners[(search.cursor + 1) % 3] - start
    count = math.ceil(along.length() / (STRIDE * size.radius))
    if abs(normal.z) < size.min_normal_z or search.rides.sample >= count:
        search.cursor += 1
        search.rides.sample = 0
        return False
    edge = start + along * ((f32(search.rides.sample) + 0.5) / f32(count))
    outward = along.cross(Vec3(0, 0, normal.z)).normalized()
    inset = outward * -(RIM_INSET * size.radius)
    deck = edge + inset.with_z(-inset.dot(normal) / normal.z)
    is_rim = _is_way_off(platform, deck, edge + outward * (STRIDE * size.radius), params)
    search.rides.sample += _SAMPLES_PER_POINT if is_rim else 1
    if is_rim:
        _insert(RimPoint(deck, outward), params)
    return False


@jit
def _is_way_off(platform: int, deck: Vec3, beyond: Vec3, params: ProbeParams) -> bool:
    """Whether a body can stand at one place and walk to another that is past the deck."""
    search, terrain = params.search, params.terrain
    walker = search.walker
    inside, outside = (
        position_on(platform, deck, walker.seconds, params),
        position_on(platform, beyond, walker.seconds, params),
    )
    search.work += work_per_ray(platform, params)
    is_floor, _, owner = floor_under(walker, terrain, outside, walker.size.step_height)
    if is_floor and owner == platform:
        return False
    search.work += 2 * work_per_ray(platform, params) + WORK_PER_SWEEP
    is_floor, foot, _ = floor_under(walker, terrain, inside, walker.size.step_height)
    if not is_floor or abs(foot.z - inside.z) > _HEIGHT_TOLERANCE:
        return False
    return sweep_over_steps(walker, terrain, inside, (outside - inside).flat()).platform != platform


@jit
def _insert(point: RimPoint, params: ProbeParams) -> None:
    rim = params.search.rides.rim
    rim.append(point)
    row = len(rim) - 1
    while row > 0 and rim[row - 1].deck.flat().length() > point.deck.flat().length():
        rim[row] = rim[row - 1]
        row -= 1
    rim[row] = point
    params.search.work += (len(rim) - row) // _TRIANGLES_PER_WORK
