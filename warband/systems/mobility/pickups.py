"""Pickups: equipment that lies in the level goes to the nearest character who can take it."""

import math

from warband.components.abilities import Equip
from warband.components.intent import Action, Intent
from warband.components.mobility import Pickup
from warband.components.neighbours import Neighbours
from warband.components.tags import Tag, Tags
from warband.components.terrain import Terrain
from warband.ecs import Commands, Entity, Lookup, Time, Vec3, Writer, bundle, f32, jit, system
from warband.spatial import Neighbour
from warband.systems.line_of_sight import is_item_in_sight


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
    waist = other.position + Vec3(0, 0, other.height / 2)
    return is_item_in_sight(params.terrain, waist, pickup.position, params.time.seconds)
