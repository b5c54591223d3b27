"""Queries of one solid obstacle, by its row of `Geometry.obstacles`, and of the obstacles without the level."""

import math

from warband.kernel import Point, Vec3, f32, jit, local
from warband.spatial.collision.contacts import find_first_ray_contact, find_first_sweep_contact
from warband.spatial.collision.geometry import Geometry
from warband.spatial.collision.obstacles import ObstacleQuery
from warband.spatial.collision.shapes import (
    MIN_CAPSULE_RADIUS,
    Capsule,
    Contact,
    from_point,
    to_point,
    to_segment,
    to_vec3d,
)
from warband.spatial.collision.triangle import closest_approach

_ZERO = Vec3(0, 0, 0)


@jit
def obstacles_near(geometry: Geometry, point: Point, reach: f32) -> ObstacleQuery:
    """The rows of the obstacles whose bounds come within `reach` of a point along each axis."""
    half_extents = Vec3(reach, reach, reach)
    return geometry.obstacles_within(point - half_extents, point + half_extents)


@jit
def obstacles_along(geometry: Geometry, capsule: Capsule, move: Vec3) -> ObstacleQuery:
    """The rows of the obstacles that a moving capsule may touch."""
    level = geometry.bvh.along(capsule.centre(), capsule.aabb_half_extents(), move)
    return geometry.obstacles.along(level.bounds, level.swept_box)


@jit(inline=False)
def ray_at_obstacle(geometry: Geometry, row: int, origin: Point, move: Vec3) -> Contact:
    candidates = local(geometry.obstacles.triangles_along(row, geometry.bvh.along(origin, _ZERO, move)))
    return find_first_ray_contact(geometry.obstacles.triangles, candidates, from_point(origin), to_vec3d(move))


@jit(inline=False)
def sweep_at_obstacle(geometry: Geometry, row: int, capsule: Capsule, move: Vec3) -> Contact:
    level = geometry.bvh.along(capsule.centre(), capsule.aabb_half_extents(), move)
    candidates = local(geometry.obstacles.triangles_along(row, level))
    return find_first_sweep_contact(geometry.obstacles.triangles, candidates, capsule, move)


@jit(inline=False)
def overlaps_obstacle(geometry: Geometry, row: int, capsule: Capsule) -> bool:
    """Whether any of a capsule is in an obstacle, be it wholly inside."""
    is_inside = geometry.obstacles.encloses(row, from_point(capsule.centre()))
    return is_inside or sweep_at_obstacle(geometry, row, capsule, _ZERO).found


@jit(inline=False)
def find_overlapping_obstacle(geometry: Geometry, capsule: Capsule) -> int:
    """The entity of an obstacle that any of a capsule is in, or 0."""
    for row in obstacles_along(geometry, capsule, _ZERO):
        if overlaps_obstacle(geometry, row, capsule):
            return geometry.obstacles.rows[row].id
    return 0


@jit(inline=False)
def nearest_on_obstacle(geometry: Geometry, row: int, point: Point, reach: f32) -> Contact:
    """The point of an obstacle's surface that is nearest to another, if that is within `reach`."""
    segment = to_segment(Capsule(point - Vec3(0, 0, MIN_CAPSULE_RADIUS), MIN_CAPSULE_RADIUS, 0))
    min_gap = math.inf
    nearest = point
    for item in geometry.obstacles.triangles_along(row, geometry.bvh.along(point, Vec3(reach, reach, reach), _ZERO)):
        hit = closest_approach(geometry.obstacles.triangles[item], segment, to_vec3d(_ZERO), 0.0)
        if hit.gap < min_gap:
            min_gap = hit.gap
            nearest = to_point(hit.point)
    return Contact(min_gap <= reach, point=nearest)
