"""Exposure: which point of an obstacle can be struck from a place."""

from warband.components.frames import UP, horizontal_part
from warband.components.terrain import Terrain
from warband.ecs import Point, Vec3, f32, f64, jit, struct
from warband.spatial import Contact
from warband.spatial.collision.obstacle_queries import nearest_on_obstacle, ray_at_obstacle

_SURFACE_TOLERANCE = 0.01  # metres short of a point at which the line to it ends


@struct
class Cone:
    """What an attack reaches. The angle is seen from above, and by default it is all round."""

    origin: Point
    reach: f32
    direction: Vec3 = Vec3(1, 0, 0)  # horizontal, and of length 1
    min_cosine: f32 = -1.0
    up: Vec3 = UP  # the attacker's


@jit(inline=False)
def find_exposed_point(terrain: Terrain, row: int, cone: Cone, seconds: f64) -> Contact:
    """An obstacle's nearest point, or else the one straight ahead, if that is in the cone with nothing in the way."""
    nearest = nearest_on_obstacle(terrain.geometry, row, cone.origin, cone.reach)
    if not nearest.found:
        return Contact()
    offset = horizontal_part(nearest.point - cone.origin, cone.up)
    is_in_cone = cone.min_cosine <= -1 or offset.dot(cone.direction) >= cone.min_cosine * offset.length()
    if is_in_cone and is_exposed(terrain, row, cone.origin, nearest.point, seconds):
        return nearest
    if cone.min_cosine <= -1:
        return Contact()
    ahead = ray_at_obstacle(terrain.geometry, row, cone.origin, cone.direction * cone.reach)
    return ahead if ahead.found and is_exposed(terrain, row, cone.origin, ahead.point, seconds) else Contact()


@jit(inline=False)
def is_exposed(terrain: Terrain, row: int, origin: Point, point: Point, seconds: f64) -> bool:
    """Whether nothing but the obstacle itself lies on the line to a point of it."""
    offset = point - origin
    hit = terrain.ray(origin, offset.limited(max(offset.length() - _SURFACE_TOLERANCE, 0.0)), seconds)
    return not hit.found or hit.obstacle == terrain.geometry.obstacles.rows[row].id
