"""The nearest free place for a body that is caught in an obstacle or a platform, or that is put in solid rock.

The capsule is moved outwards in each of several directions, by collide and slide, until it is free. It passes only
through what it was caught in, so it never ends behind a wall.
"""

import math

from warband.components.frames import ZERO, rotate_to_up
from warband.components.terrain import DEFAULT_WALKABLE_COSINE, StandingPlace, Terrain
from warband.ecs import Mut, Point, Span, Vec3, copy, f32, f64, heading, jit, local, native, struct
from warband.spatial import Capsule, Contact, Geometry
from warband.spatial.collision.obstacle_queries import (
    obstacles_along,
    overlaps_obstacle,
    ray_at_obstacle,
    sweep_at_obstacle,
)
from warband.spatial.collision.shapes import from_point
from warband.spatial.solids import Interior
from warband.systems.movement.collide_and_slide import MAX_PUSHES, ContactPlanes

_HEADINGS = 16  # horizontal directions, besides up and down
_MAX_MOVES = 256  # in one direction
_MIN_SLIDE = 0.15  # the share of a direction that must be left along a wall, for it to go on
_BISECTIONS = 7
_TRIES_PER_SURFACE = 4  # each is further out and higher, as the surface may slope
_PAST_SURFACE = 0.01  # metres
_CLEARANCE = 0.002  # metres
_MAX_DISTANCE = 2000.0  # metres: further than any obstacle is across
_NO_FLOOR_COST = 1e4  # metres, so that any place with a floor is better than one without


@struct
class _Search:
    start: Capsule
    seconds: f64
    needs_floor: bool
    platform: int  # that it is caught in, or -1
    best: StandingPlace = StandingPlace()
    cost: f32 = math.inf  # the distance to the best


@jit(inline=False)
def find_nearest_free_place(terrain: Terrain, capsule: Capsule, seconds: f64, needs_floor: bool) -> StandingPlace:
    """With `needs_floor` it is on a floor, unless there is no such place."""
    platform = terrain.platforms.overlap(seconds, capsule).platform
    search = local(_Search(capsule, seconds, needs_floor, max(platform, enclosing_platform(terrain, capsule, seconds))))
    start = _push_out_of_level(terrain.geometry, capsule)
    overlap = terrain.overlap(start, seconds)
    if not overlap.found or overlap.normal != ZERO:
        pushed = start.moved(overlap.normal * (overlap.depth + _CLEARANCE))
        is_clear = not _sweep_at_walls(terrain, search, start, pushed.foot - start.foot).found
        if is_clear and is_free(terrain, pushed, seconds):
            _consider(terrain, search, pushed)
            if search.cost < overlap.depth + 0.1 * capsule.radius:  # nothing can be much nearer
                return copy(search.best)
    for number in range(_HEADINGS):
        _march(terrain, search, start, rotate_to_up(heading(f32(number) * (math.tau / _HEADINGS)), capsule.up))
    _march(terrain, search, start, capsule.up)
    _march(terrain, search, start, -capsule.up)
    return copy(search.best)


@jit(inline=False)
def is_free(terrain: Terrain, capsule: Capsule, seconds: f64) -> bool:
    if terrain.overlap(capsule, seconds).found or terrain.is_in_solid(capsule, seconds):
        return False
    return enclosing_platform(terrain, capsule, seconds) < 0


@jit(inline=False)
def move_out_of_solids(terrain: Terrain, capsule: Capsule, seconds: f64) -> Point:
    """The capsule's own foot, unless it is in solid rock: then the nearest place outside, or over the ground."""
    if not terrain.is_in_solid(capsule, seconds):
        return capsule.foot
    search = local(_Search(capsule, seconds, True, -1))
    _tunnel(terrain, search, capsule.up, 0.5 * capsule.height)
    if terrain.solids.interior_at(terrain.geometry, capsule.centre()) == Interior.SOLID or not search.best.found:
        for number in range(_HEADINGS):
            direction = rotate_to_up(heading(f32(number) * (math.tau / _HEADINGS)), capsule.up)
            _tunnel(terrain, search, direction, capsule.radius)
    return search.best.position if search.best.found else terrain.recovery_anchor


@native
def move_all_out_of_solids(terrain: Terrain, seconds: f64, radius: f32, height: f32, feet: Mut[Span[Point]]) -> None:
    """Move the new bodies that are wholly in rock. One at a surface waits for its first move, when its up is known."""
    for row in range(len(feet)):
        capsule = Capsule(feet[row], radius, height)
        if terrain.is_in_solid(capsule, seconds) and not terrain.geometry.overlap(capsule).found:
            could_hang = is_free(terrain, Capsule(feet[row], radius, height, Vec3(0, 0, -1)), seconds)
            feet[row] = capsule.foot if could_hang else move_out_of_solids(terrain, capsule, seconds)


@jit(inline=False)
def _tunnel(terrain: Terrain, search: Mut[_Search], direction: Vec3, extent: f32) -> None:
    """Go one way from surface to surface, until the capsule is free behind one. It reaches `extent` that way."""
    start = search.start
    distance = f32(0)
    for _ in range(_MAX_MOVES):
        surface = terrain.geometry.ray(start.centre() + direction * distance, direction * _MAX_DISTANCE)
        distance += surface.fraction * f32(_MAX_DISTANCE) + f32(_PAST_SURFACE)
        if not surface.found or distance >= search.cost:
            return
        for attempt in range(_TRIES_PER_SURFACE):
            margin = (direction + start.up) * (0.5 * start.radius * f32(attempt))
            there = start.moved(direction * (distance + extent) + margin)
            if is_free(terrain, there, search.seconds):
                _consider(terrain, search, there)
                return


@jit(inline=False)
def enclosing_platform(terrain: Terrain, capsule: Capsule, seconds: f64) -> int:
    """The platform whose top is next above a capsule's centre, and whose underside is next below; or -1."""
    platforms = terrain.platforms
    if len(platforms.rows) == 0:
        return -1
    above = platforms.ray(seconds, capsule.centre(), Vec3(0, 0, _MAX_DISTANCE))
    if not above.found or platforms.triangles[above.triangle].normal.z <= 0:
        return -1
    below = platforms.ray(seconds, capsule.centre(), Vec3(0, 0, -_MAX_DISTANCE))
    return (
        above.platform if below.platform == above.platform and platforms.triangles[below.triangle].normal.z < 0 else -1
    )


@jit
def _without_obstacles(geometry: Geometry) -> Geometry:
    return copy(local(Geometry(geometry.triangles, copy(geometry.bvh))))  # so that plain Python has empty spans too


@jit(inline=False)
def _push_out_of_level(geometry: Geometry, capsule: Capsule) -> Capsule:
    """The capsule, clear of the level's own triangles. One that is spawned or teleported may start a little way in."""
    level = _without_obstacles(geometry)
    moved = ZERO
    for _ in range(MAX_PUSHES):
        overlap = level.overlap(capsule.moved(moved))
        if not overlap.found:
            break
        push = overlap.normal * overlap.depth
        moved += push * level.ray(capsule.centre() + moved, push * 2).fraction
    return capsule.moved(moved)


@jit(inline=False)
def _march(terrain: Terrain, search: Mut[_Search], start: Capsule, direction: Vec3) -> None:
    """Go one way until the capsule is free, is stopped, or is further off than the best place."""
    foot = start.foot
    planes = local(ContactPlanes())
    for _ in range(_MAX_MOVES):
        way = planes.deflect(direction)
        if way.length() < _MIN_SLIDE or (foot - start.foot).length() >= min(search.cost, _MAX_DISTANCE):
            return
        here = _placed_at(start, foot)
        move = way.normalized() * _step_length(terrain, search, here, way.normalized())
        wall = _sweep_at_walls(terrain, search, here, move)
        if wall.depth > 0:
            return
        move *= wall.fraction
        if is_free(terrain, here.moved(move), search.seconds):
            _consider(terrain, search, here.moved(move * _first_free_fraction(terrain, here, move, search.seconds)))
            return
        foot += move
        if wall.found:
            planes.add(wall.normal)
        elif planes.latest != ZERO:  # it may have come to the end of that wall
            planes.latest = planes.earlier = planes.earliest = ZERO


@jit
def _placed_at(capsule: Capsule, foot: Point) -> Capsule:
    return Capsule(foot, capsule.radius, capsule.height, capsule.up)


@jit
def _step_length(terrain: Terrain, search: _Search, capsule: Capsule, direction: Vec3) -> f32:
    """A move that passes over no free place: a short one, or as far as the centre stays in one obstacle."""
    geometry = terrain.geometry
    centre = capsule.centre()
    length = capsule.radius
    for row in geometry.obstacles_within(centre, centre):
        if geometry.obstacles.encloses(row, from_point(centre)):
            way_out = ray_at_obstacle(geometry, row, centre, direction * _MAX_DISTANCE)
            length = max(length, min(way_out.fraction * f32(_MAX_DISTANCE), search.cost))
    return length


@jit(inline=False)
def _sweep_at_walls(terrain: Terrain, search: _Search, capsule: Capsule, move: Vec3) -> Contact:
    """The first contact with anything that the body was not caught in."""
    geometry = terrain.geometry
    first = _without_obstacles(geometry).sweep(capsule, move)
    for row in obstacles_along(geometry, capsule, move):
        hit = sweep_at_obstacle(geometry, row, capsule, move)
        if hit.found and hit.fraction < first.fraction and not overlaps_obstacle(geometry, row, search.start):
            first = hit
    hit = terrain.platforms.sweep(search.seconds, capsule, move)
    is_wall = hit.found and hit.depth == 0 and hit.platform != search.platform
    return hit if is_wall and hit.fraction < first.fraction else first


@jit
def _first_free_fraction(terrain: Terrain, capsule: Capsule, move: Vec3, seconds: f64) -> f32:
    """How much of a move frees a capsule that is free at the end of it."""
    caught, free = f32(0), f32(1)
    for _ in range(_BISECTIONS):
        middle = (caught + free) * 0.5
        if is_free(terrain, capsule.moved(move * middle), seconds):
            free = middle
        else:
            caught = middle
    return free


@jit(inline=False)
def _consider(terrain: Terrain, search: Mut[_Search], free: Capsule) -> None:
    foot = free.foot
    cost = f32(0)
    if search.needs_floor:
        down = free.up * -(0.5 * free.height + (foot - search.start.foot).length())  # as far as a slope may have fallen
        floor = terrain.sweep(free, down, search.seconds)
        if floor.normal.dot(free.up) >= DEFAULT_WALKABLE_COSINE:
            foot += down * floor.fraction
        else:
            cost = f32(_NO_FLOOR_COST)
    cost += (foot - search.start.foot).length()
    if cost < search.cost:
        search.best = StandingPlace(True, foot)
        search.cost = cost
