"""What inventories do in the abilities stage: items are given, dropped and gathered, and props are thrown."""

import math

from warband.components.abilities import Pressed
from warband.components.body import Body, Transform
from warband.components.intent import Action, Intent
from warband.components.inventory import Drop, Flight, Give, Litter, Looted, Thrown
from warband.components.items import Gather, Inventory, Loot, Prop, Throw
from warband.components.tags import Tag, Tags
from warband.components.terrain import Terrain
from warband.content.inventory import InventoryTable
from warband.ecs import (
    Commands,
    Entity,
    Lookup,
    Mut,
    Point,
    Reader,
    Time,
    Vec3,
    Writer,
    bundle,
    f32,
    heading,
    jit,
    system,
)
from warband.spatial import Neighbour

HAND_HEIGHT = 0.7  # of the body's height


@system
def reach_for_loot(
    press: Pressed, table: InventoryTable, bodies: Lookup[Body], tags: Lookup[Tags], gatherings: Writer[Gather]
) -> None:
    who = press.who
    if press.action == Action.INTERACT and who in tags and bodies[who].alive and not tags[who].has(Tag.DISABLED):
        gatherings.send(Gather(who, table.reach))


@system
def open_inventories(
    gifts: Reader[Give], gatherings: Reader[Gather], inventories: Lookup[Inventory], commands: Commands
) -> None:
    for gift in gifts:
        if gift.who not in inventories:
            commands.add(gift.who, Inventory())
    for gathering in gatherings:
        if gathering.who not in inventories:
            commands.add(gathering.who, Inventory())


@system
def hand_over(
    gifts: Reader[Give],
    drops: Reader[Drop],
    inventories: Lookup[Mut[Inventory]],
    transforms: Lookup[Transform],
    commands: Commands,
) -> None:
    for gift in gifts:
        spilt = gift.count - inventories[gift.who].add(gift.item, gift.count) if gift.who in inventories else 0
        if spilt > 0:
            commands.spawn(Loot(transforms[gift.who].position, spilt, gift.item))
    for drop in drops:
        dropped = -inventories[drop.who].add(drop.item, -drop.count) if drop.who in inventories else 0
        if dropped > 0:
            commands.spawn(Loot(transforms[drop.who].position, dropped, drop.item))


@system
def call_for_litter(gatherings: Reader[Gather], throws: Reader[Throw], litter: Mut[Litter]) -> None:
    litter.wanted = len(gatherings) + len(throws) > 0
    litter.grid.clear()


@system
def list_loot(me: Entity, loot: Loot, litter: Mut[Litter]) -> None:
    if litter.wanted:
        litter.grid.add(Neighbour(me, loot.position))


@system
def list_props(me: Entity, prop: Prop, litter: Mut[Litter]) -> None:
    if litter.wanted:
        litter.grid.add(Neighbour(me, prop.position))


@system
def file_litter(litter: Mut[Litter]) -> None:
    if litter.wanted:
        litter.grid.build()


@bundle
class Reach:
    litter: Litter
    terrain: Terrain
    transforms: Lookup[Transform]
    bodies: Lookup[Body]
    commands: Commands
    time: Time


@jit
def _hand(reach: Reach, who: Entity) -> Point:
    return reach.transforms[who].position + Vec3(0, 0, reach.bodies[who].height * HAND_HEIGHT)


@jit(inline=False)
def _in_sight(reach: Reach, who: Entity, thing: Point) -> bool:
    above = thing + Vec3(0, 0, 0.1)  # clear of the floor that it lies on
    return not reach.terrain.ray(_hand(reach, who), above - _hand(reach, who), reach.time.seconds).found


@system
def gather_loot(
    gathering: Gather,
    reach: Reach,
    loot: Lookup[Mut[Loot]],
    inventories: Lookup[Mut[Inventory]],
    looted: Writer[Looted],
) -> None:
    who = gathering.who
    if who not in inventories:
        return
    feet = reach.transforms[who].position
    for thing in reach.litter.grid.near(feet, gathering.reach):
        if thing.entity not in loot or (thing.position - feet).length() > gathering.reach:
            continue
        pile = loot[thing.entity]
        reachable = gathering.through_walls or _in_sight(reach, who, pile.position)
        taken = inventories[who].add(pile.item, pile.count) if reachable else 0
        if taken > 0:
            pile.count -= taken
            looted.send(Looted(who, pile.item, taken))
        if pile.count == 0:
            reach.commands.despawn(thing.entity)


@system
def throw_props(
    throw: Throw,
    reach: Reach,
    table: InventoryTable,
    props: Lookup[Mut[Prop]],
    intents: Lookup[Intent],
    thrown: Writer[Thrown],
) -> None:
    who, chosen, nearest = throw.who, 0, f32(math.inf)
    if who not in intents:
        return
    feet = reach.transforms[who].position
    for thing in reach.litter.grid.near(feet, throw.reach):
        distance, lies = (thing.position - feet).length(), thing.entity in props and not props[thing.entity].flying
        sooner = distance < nearest or (distance == nearest and thing.entity < chosen)
        if lies and distance <= throw.reach and sooner and _in_sight(reach, who, thing.position):
            chosen, nearest = thing.entity, distance
    if chosen != 0:
        props[chosen].position, props[chosen].flying = _hand(reach, who), True
        velocity = (heading(intents[who].yaw) * throw.speed).with_z(table.throw_lift)
        reach.commands.add(chosen, Flight(who, velocity, reach.bodies[who].team))
        thrown.send(Thrown(who, chosen))
