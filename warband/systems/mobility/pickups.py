"""Pickups: equipment that lies in the level goes to the nearest character who can take it."""

import math

from warband.components.abilities import Equip
from warband.components.intent import Action, Intent
from warband.components.mobility import Pickup
from warband.components.neighbours import Neighbours
from warband.components.tags import Tag, Tags
from warband.components.terrain import Terrain
from warband.ecs import Commands, Entity, Lookup, Mut, Time, Writer, bundle, f32, jit, system
from warband.spatial import Neighbour
from warband.systems.line_of_sight import is_item_in_sight
from warband.systems.obstacles.settling import SettleAccess, settle_item
from warband.systems.obstacles.waking import has_level_changed
from warband.systems.platform_riding import carry_item, has_platforms


@bundle
class TakePickupsParams:
    neighbours: Neighbours
    terrain: Terrain
    tags: Lookup[Tags]
    intents: Lookup[Intent]
    time: Time


@system
def take_pickups(
    me: Entity, pickup: Pickup, params: TakePickupsParams, equips: Writer[Equip], commands: Commands
) -> None:
    taker = 0
    nearest = f32(math.inf)
    for other in params.neighbours.grid.near(pickup.position, pickup.reach):
        distance = (other.position - pickup.position).length()
        is_nearer = distance < nearest or (distance == nearest and other.entity < taker)
        if distance <= pickup.reach and is_nearer and _can_take(other, pickup, params):
            taker = other.entity
            nearest = distance
    if taker != 0:
        equips.send(Equip(taker, pickup.equipment))
        commands.despawn(me)


@jit
def _can_take(other: Neighbour, pickup: Pickup, params: TakePickupsParams) -> bool:
    if not other.alive or other.entity not in params.tags:
        return False
    tags = params.tags[other.entity]
    asks = params.intents[other.entity].was_pressed(Action.INTERACT)
    if not (asks or pickup.on_touch) or tags.has(Tag.DISABLED) or tags.has(Tag.MOUNTED):
        return False
    up = params.neighbours.frames.up_of(other.entity)
    waist = other.position + up * (other.height / 2)
    return is_item_in_sight(params.terrain, waist, up, pickup.position, params.time.seconds)


@system(when=has_platforms)
def carry_pickups(pickup: Mut[Pickup], terrain: Terrain, time: Time) -> None:
    pickup.position, pickup.rides = carry_item(terrain, pickup.position, pickup.rides, time)


@system(when=has_level_changed)
def settle_pickups(me: Entity, pickup: Mut[Pickup], access: SettleAccess) -> None:
    pickup.position = settle_item(me, pickup.position, access)
