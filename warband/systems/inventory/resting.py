"""Loot and props at rest: platforms carry them, and they settle when an obstacle comes or goes."""

from warband.components.inventory import PropFlight
from warband.components.items import Loot, Prop
from warband.components.obstacles import NO_TEAM
from warband.components.terrain import Terrain
from warband.ecs import Entity, Mut, Time, Vec3, f32, system
from warband.systems.obstacles.settling import SettleAccess, drop_of, out_of_obstacles, settle_item
from warband.systems.obstacles.waking import has_level_changed
from warband.systems.platform_riding import carry_item, floor_under_point, has_platforms

_MAX_GAP = 0.1  # metres above a floor at which a prop still lies on it


@system(when=has_platforms)
def carry_loot(loot: Mut[Loot], terrain: Terrain, time: Time) -> None:
    loot.position, loot.rides = carry_item(terrain, loot.position, loot.rides, time)


@system(when=has_platforms, without=[PropFlight])
def carry_props(prop: Mut[Prop], terrain: Terrain, time: Time) -> None:
    prop.position, prop.rides = carry_item(terrain, prop.position, prop.rides, time)


@system(when=has_level_changed)
def settle_loot(me: Entity, loot: Mut[Loot], access: SettleAccess) -> None:
    loot.position = settle_item(me, loot.position, access)


@system(when=has_level_changed)
def settle_props(me: Entity, prop: Mut[Prop], access: SettleAccess) -> None:
    prop.position = out_of_obstacles(prop.position, access)
    if prop.flying or drop_of(prop.position, access) == 0:
        return
    if not floor_under_point(access.terrain, prop.position, f32(_MAX_GAP), access.time.seconds).found:
        prop.flying = True
        access.commands.add(me, PropFlight(0, Vec3(0, 0, 0), NO_TEAM, harmful=False))
