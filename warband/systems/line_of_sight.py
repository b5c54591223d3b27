"""The line-of-sight test for items that lie in the level: loot, props and pickups."""

from warband.components.terrain import Terrain
from warband.ecs import Point, Vec3, f64, jit

_FLOOR_CLEARANCE = 0.1  # metres above an item at which the ray ends, so that the floor under it does not block


@jit
def is_item_in_sight(terrain: Terrain, origin: Point, item: Point, seconds: f64) -> bool:
    end = item + Vec3(0, 0, _FLOOR_CLEARANCE)
    return not terrain.ray(origin, end - origin, seconds).found
