"""Items are given, dropped and gathered."""

from warband.components.abilities import Pressed
from warband.components.body import Body, Transform, chest_position
from warband.components.intent import Action
from warband.components.inventory import DropItems, GiveItems, GroundItemGrid, Looted
from warband.components.items import GatherLoot, Inventory, Loot, Prop, ThrowProp
from warband.components.neighbours import Neighbours
from warband.components.tags import Tag, Tags
from warband.components.terrain import Terrain
from warband.content.inventory.table import InventoryTable
from warband.ecs import (
    Commands,
    Entity,
    Lookup,
    Mut,
    Point,
    Reader,
    Time,
    Writer,
    bundle,
    f32,
    jit,
    system,
)
from warband.spatial import Neighbour
from warband.systems.line_of_sight import is_item_in_sight
from warband.systems.platform_riding import floor_under_point


@system
def gather_on_interact(
    press: Pressed, table: InventoryTable, bodies: Lookup[Body], tags: Lookup[Tags], gather_requests: Writer[GatherLoot]
) -> None:
    who = press.who
    if press.action == Action.INTERACT and who in tags and bodies[who].alive and not tags[who].has(Tag.DISABLED):
        gather_requests.send(GatherLoot(who, table.reach))


@system
def add_inventories(
    gives: Reader[GiveItems], gather_requests: Reader[GatherLoot], inventories: Lookup[Inventory], commands: Commands
) -> None:
    """Add an `Inventory` to each character that is about to need one."""
    for give in gives:
        if give.who not in inventories:
            commands.add(give.who, Inventory())
    for request in gather_requests:
        if request.who not in inventories:
            commands.add(request.who, Inventory())


@bundle
class DropAccess:
    transforms: Lookup[Transform]
    neighbours: Neighbours
    terrain: Terrain
    time: Time


@jit(inline=False)
def _drop_position(access: DropAccess, who: Entity) -> Point:
    """The floor under a character. It is the feet if there is none, or if its gravity is turned."""
    feet = access.transforms[who].position
    if access.neighbours.frames.up_of(who).z != 1:
        return feet
    floor = floor_under_point(
        access.terrain, feet, f32(max(feet.z - access.terrain.kill_height, 0.0)), access.time.seconds
    )
    return floor.point if floor.found else feet


@system
def transfer_items(
    gives: Reader[GiveItems],
    drops: Reader[DropItems],
    inventories: Lookup[Mut[Inventory]],
    access: DropAccess,
    commands: Commands,
) -> None:
    for give in gives:
        overflow = give.count - inventories[give.who].add(give.item, give.count) if give.who in inventories else 0
        if overflow > 0:
            commands.spawn(Loot(_drop_position(access, give.who), overflow, give.item))
    for drop in drops:
        dropped = -inventories[drop.who].add(drop.item, -drop.count) if drop.who in inventories else 0
        if dropped > 0:
            commands.spawn(Loot(_drop_position(access, drop.who), dropped, drop.item))


@system
def clear_ground_item_grid(
    gather_requests: Reader[GatherLoot], throws: Reader[ThrowProp], items: Mut[GroundItemGrid]
) -> None:
    items.is_needed = len(gather_requests) + len(throws) > 0
    items.grid.clear()


@system
def add_loot_to_grid(me: Entity, loot: Loot, items: Mut[GroundItemGrid]) -> None:
    if items.is_needed:
        items.grid.add(Neighbour(me, loot.position))


@system
def add_props_to_grid(me: Entity, prop: Prop, items: Mut[GroundItemGrid]) -> None:
    if items.is_needed:
        items.grid.add(Neighbour(me, prop.position))


@system
def build_ground_item_grid(items: Mut[GroundItemGrid]) -> None:
    if items.is_needed:
        items.grid.build()


@bundle
class GroundItemAccess:
    items: GroundItemGrid
    neighbours: Neighbours
    terrain: Terrain
    transforms: Lookup[Transform]
    bodies: Lookup[Body]
    commands: Commands
    time: Time


@jit(inline=False)
def is_in_sight(access: GroundItemAccess, who: Entity, item: Point) -> bool:
    up = access.neighbours.frames.up_of(who)
    chest = chest_position(access.transforms[who], access.bodies[who], up)
    return is_item_in_sight(access.terrain, chest, up, item, access.time.seconds)


@system
def gather_loot(
    request: GatherLoot,
    access: GroundItemAccess,
    loot: Lookup[Mut[Loot]],
    inventories: Lookup[Mut[Inventory]],
    looted: Writer[Looted],
) -> None:
    who = request.who
    if who not in inventories:
        return
    feet = access.transforms[who].position
    for entry in access.items.grid.near(feet, request.reach):
        if entry.entity not in loot or (entry.position - feet).length() > request.reach:
            continue
        pile = loot[entry.entity]
        reachable = request.through_walls or is_in_sight(access, who, pile.position)
        taken = inventories[who].add(pile.item, pile.count) if reachable else 0
        if taken > 0:
            pile.count -= taken
            looted.send(Looted(who, pile.item, taken))
        if pile.count == 0:
            access.commands.despawn(entry.entity)
