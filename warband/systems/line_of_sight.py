"""The line-of-sight test for items that lie in the level: loot, props and pickups."""

from warband.components.terrain import Terrain
from warband.ecs import Point, Vec3, f64, jit

_FLOOR_CLEARANCE = 0.1  # metres above an item at which the ray ends, so that the floor under it does not block
_SURFACE_TOLERANCE = 0.02  # metres short of an item at which a ray straight to it ends


@jit
def is_item_in_sight(terrain: Terrain, origin: Point, up: Vec3, item: Point, seconds: f64) -> bool:
    """For one with another up, the item may as well lie on a wall or a ceiling."""
    if not terrain.ray(origin, (item + Vec3(0, 0, _FLOOR_CLEARANCE)) - origin, seconds).found:
        return True
    offset = item - origin
    return up.z != 1 and not terrain.ray(origin, offset - offset.limited(_SURFACE_TOLERANCE), seconds).found
