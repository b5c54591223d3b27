"""Settling: what lies in the level leaves an obstacle that is put on it, and drops when the one under it goes."""

import math

from warband.components.frames import UP
from warband.components.obstacles import LevelChanged
from warband.components.terrain import Terrain
from warband.ecs import Commands, Entity, Point, Reader, Time, bundle, f32, jit
from warband.spatial import Capsule
from warband.spatial.collision.obstacle_queries import find_overlapping_obstacle
from warband.systems.movement.free_place import find_nearest_free_place
from warband.systems.platform_riding import HOVER_HEIGHT, floor_under_point

ITEM_RADIUS = 0.1  # metres: the room that an item needs
_CORE_RADIUS = 0.001  # metres: an item is in an obstacle only if its middle is


@bundle
class SettleAccess:
    changes: Reader[LevelChanged]
    terrain: Terrain
    commands: Commands
    time: Time


@jit(inline=False)
def settle_item(me: Entity, position: Point, access: SettleAccess) -> Point:
    """Where an item that has no motion is after this tick's changes. With no floor left below, it is despawned."""
    position = out_of_obstacles(position, access)
    drop = drop_of(position, access)
    if drop == math.inf:
        access.commands.despawn(me)
        return position
    return position - UP * drop


@jit(inline=False)
def out_of_obstacles(position: Point, access: SettleAccess) -> Point:
    """An item's own position, or the nearest free place if an obstacle has been put on it."""
    core = Capsule(position + UP * (0.5 * ITEM_RADIUS), _CORE_RADIUS, 0)
    if find_overlapping_obstacle(access.terrain.geometry, core) == 0:
        return position
    place = find_nearest_free_place(access.terrain, Capsule(position, ITEM_RADIUS, 0), access.time.seconds, True)
    return place.position if place.found else position


@jit(inline=False)
def drop_of(position: Point, access: SettleAccess) -> f32:
    """How much lower the floor under an item is than an obstacle that has gone from there; infinity if it has none."""
    hover = height_over_vacated(position, access.changes)
    if hover == math.inf:
        return f32(0)
    reach = f32(max(position.z - access.terrain.kill_height, 0.0))
    floor = floor_under_point(access.terrain, position, reach, access.time.seconds)
    return max(f32(position.z - floor.point.z) - hover, f32(0)) if floor.found else f32(math.inf)


@jit(inline=False)
def height_over_vacated(position: Point, changes: Reader[LevelChanged]) -> f32:
    """How far a point is above the highest bounds that an obstacle has just left; infinity if none was close below."""
    least = f32(math.inf)
    for change in changes:
        above, below = position - change.low, change.high - position
        is_over = min(above.x, above.y, above.z, below.x, below.y) >= -ITEM_RADIUS
        if is_over and not change.is_filled and -below.z <= HOVER_HEIGHT:
            least = min(least, max(-below.z, f32(0)))
    return least
