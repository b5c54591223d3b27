"""Loot and props at rest: platforms carry them, and they settle when an obstacle comes or goes."""

from warband.components.inventory import PropFlight
from warband.components.items import Loot, Prop
from warband.components.obstacles import NO_TEAM, LevelChanged
from warband.components.terrain import Terrain
from warband.ecs import (
    Commands,
    Entity,
    Mut,
    Point,
    Reader,
    Time,
    Vec3,
    bundle,
    jit,
    system,
)
from warband.spatial import Capsule
from warband.spatial.collision.obstacle_queries import find_overlapping_obstacle
from warband.systems.inventory.props import SKIN
from warband.systems.movement.free_place import find_nearest_free_place
from warband.systems.obstacles.waking import has_level_changed
from warband.systems.platform_riding import carry_item, has_platforms

_ITEM_RADIUS = 0.1  # metres: the room that an item needs, and how far above a floor it may lie


@system(when=has_platforms)
def carry_loot(loot: Mut[Loot], terrain: Terrain, time: Time) -> None:
    loot.position, loot.rides = carry_item(terrain, loot.position, loot.rides, time)


@system(when=has_platforms, without=[PropFlight])
def carry_props(prop: Mut[Prop], terrain: Terrain, time: Time) -> None:
    prop.position, prop.rides = carry_item(terrain, prop.position, prop.rides, time)


@bundle
class SettleAccess:
    changes: Reader[LevelChanged]
    terrain: Terrain
    commands: Commands
    time: Time


@system(when=has_level_changed)
def settle_loot(me: Entity, loot: Mut[Loot], access: SettleAccess) -> None:
    """Loot has no motion, so when its floor goes it is at once on the one below."""
    loot.position = _out_of_obstacles(loot.position, access)
    if _has_lost_floor(loot.position, access):
        down = Vec3(0, 0, min(access.terrain.kill_height - loot.position.z, 0.0))
        floor = access.terrain.ray(loot.position, down, access.time.seconds)
        if floor.found:
            loot.position = floor.point
        else:
            access.commands.despawn(me)


@system(when=has_level_changed)
def settle_props(me: Entity, prop: Mut[Prop], access: SettleAccess) -> None:
    prop.position = _out_of_obstacles(prop.position, access)
    if not prop.flying and _has_lost_floor(prop.position, access):
        prop.flying = True
        access.commands.add(me, PropFlight(0, Vec3(0, 0, 0), NO_TEAM, harmful=False))


@jit(inline=False)
def _out_of_obstacles(position: Point, access: SettleAccess) -> Point:
    """An item's own position, or the nearest free place if an obstacle has been put on it."""
    core = Capsule(position + Vec3(0, 0, 0.5 * _ITEM_RADIUS), 0.1 * SKIN, 0)
    if find_overlapping_obstacle(access.terrain.geometry, core) == 0:
        return position
    place = find_nearest_free_place(access.terrain, Capsule(position, _ITEM_RADIUS, 0), access.time.seconds, True)
    return place.position if place.found else position


@jit(inline=False)
def _has_lost_floor(position: Point, access: SettleAccess) -> bool:
    for change in access.changes:
        above, below = position - change.low, change.high - position
        if not change.is_filled and min(above.x, above.y, above.z, below.x, below.y, below.z) >= -_ITEM_RADIUS:
            start = position + Vec3(0, 0, _ITEM_RADIUS)
            return not access.terrain.ray(start, Vec3(0, 0, -2 * _ITEM_RADIUS), access.time.seconds).found
    return False
