"""Items are given, dropped and gathered. Props are thrown, damage the first enemy in their way, and land."""

import math

from warband.components.abilities import Pressed
from warband.components.attributes import Attributes
from warband.components.body import Body, Transform, chest_position
from warband.components.frames import ZERO, rotate_to_up
from warband.components.intent import Action, Intent
from warband.components.inventory import DropItems, GiveItems, GroundItemGrid, Looted, PropFlight, Thrown
from warband.components.items import GatherLoot, Inventory, Loot, Prop, ThrowProp
from warband.components.life import Hit, IncomingHit
from warband.components.neighbours import Neighbours
from warband.components.network import LagCompensation
from warband.components.obstacles import NO_TEAM, LevelChanged, can_hurt
from warband.components.tags import Tag, Tags
from warband.components.terrain import DEFAULT_WALKABLE_COSINE, Terrain
from warband.content.inventory.table import InventoryTable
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
from warband.spatial import Capsule, Neighbour
from warband.spatial.collision.obstacle_queries import find_overlapping_obstacle
from warband.systems.clock import end_of_tick
from warband.systems.effects.hits import HitAccess, deal_hit, hit_obstacle
from warband.systems.line_of_sight import is_item_in_sight
from warband.systems.movement.free_place import find_nearest_free_place
from warband.systems.obstacles.waking import has_level_changed
from warband.systems.platform_riding import carry_item, cast_moving_ray, floor_under_point, has_platforms
from warband.systems.projectiles import ProjectileSweep, sweep_projectile

SKIN = 0.01  # metres that a prop stays off what it hits
_LOST_SPEED = 200.0  # m/s: a prop that falls sideways or upwards never passes the kill height, and is gone at this
_ITEM_RADIUS = 0.1  # metres: the room that an item needs, and how far above a floor it may lie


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
    """A character's feet, or the platform below if it is in the air or the saddle and moves with that."""
    feet = access.transforms[who].position
    frame = access.neighbours.frames.of(who)
    if frame.velocity == ZERO or frame.up.z != 1:
        return feet
    floor = floor_under_point(
        access.terrain, feet, f32(max(feet.z - access.terrain.kill_height, 0.0)), access.time.seconds
    )
    return floor.point if floor.platform >= 0 else feet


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
def _is_in_sight(access: GroundItemAccess, who: Entity, item: Point) -> bool:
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
        reachable = request.through_walls or _is_in_sight(access, who, pile.position)
        taken = inventories[who].add(pile.item, pile.count) if reachable else 0
        if taken > 0:
            pile.count -= taken
            looted.send(Looted(who, pile.item, taken))
        if pile.count == 0:
            access.commands.despawn(entry.entity)


@system
def throw_props(
    throw: ThrowProp,
    access: GroundItemAccess,
    table: InventoryTable,
    props: Lookup[Mut[Prop]],
    intents: Lookup[Intent],
    thrown: Writer[Thrown],
) -> None:
    who = throw.who
    chosen = 0
    nearest = f32(math.inf)
    if who not in intents:
        return
    feet = access.transforms[who].position
    for entry in access.items.grid.near(feet, throw.reach):
        distance = (entry.position - feet).length()
        at_rest = entry.entity in props and not props[entry.entity].flying
        is_nearer = distance < nearest or (distance == nearest and entry.entity < chosen)
        if at_rest and distance <= throw.reach and is_nearer and _is_in_sight(access, who, entry.position):
            chosen = entry.entity
            nearest = distance
    if chosen != 0:
        frame = access.neighbours.frames.of(who)
        props[chosen].position = chest_position(access.transforms[who], access.bodies[who], frame.up)
        props[chosen].flying = True
        own = rotate_to_up((heading(intents[who].yaw) * throw.speed).with_z(table.throw_lift), frame.up)
        access.commands.add(chosen, PropFlight(who, own + frame.velocity, access.bodies[who].team, up=frame.up))
        thrown.send(Thrown(who, chosen))


@bundle
class MoveThrownPropsParams:
    table: InventoryTable
    terrain: Terrain
    neighbours: Neighbours
    lag_compensation: LagCompensation
    hittable: Lookup[Attributes]
    hit_access: HitAccess
    time: Time


@system
def move_thrown_props(
    me: Entity, prop: Mut[Prop], flight: Mut[PropFlight], params: MoveThrownPropsParams, commands: Commands
) -> None:
    rule = params.table.props[prop.prop]
    dt = params.time.dt
    terrain = params.terrain
    start, end = params.time.seconds, end_of_tick(params.time)
    pull = flight.up * (params.table.gravity * dt)
    move = (flight.velocity - pull * 0.5) * dt  # the mean velocity traces the true parabola, at any tick rate
    flight.velocity -= pull
    wall = cast_moving_ray(terrain, prop.position, move, start, end)
    move *= wall.fraction
    if flight.harmful:
        sweep = ProjectileSweep(
            prop.position,
            move,
            rule.radius,
            flight.team,
            flight.thrower,
            up=flight.up,
            left_at_start=f32(1),
            left_at_end=1 - wall.fraction,
        )
        seen = params.lag_compensation.seen_by(flight.thrower)
        body_hit = sweep_projectile(sweep, params.neighbours, params.hittable, seen)
        if body_hit.victim != 0:
            frame = params.neighbours.frames.of(body_hit.victim)
            prop.position += move * body_hit.fraction + frame.drift * (1 - wall.fraction * body_hit.fraction)
            flight.velocity = frame.velocity
            flight.harmful = False
            hit = IncomingHit(flight.thrower, body_hit.victim, prop.position, rule.damage, rule.effect)
            deal_hit(params.hit_access, hit)
            return
        if wall.obstacle != 0 and can_hurt(params.hit_access.breakables, wall.obstacle, flight.team):
            hit_obstacle(params.hit_access, Hit(flight.thrower, wall.obstacle, wall.point, rule.damage))
    prop.position += move + wall.normal * SKIN
    wall_velocity = ZERO
    if wall.platform >= 0:
        prop.position = wall.point + wall.normal * SKIN
        wall_velocity = terrain.platforms.velocity_at(wall.platform, prop.position, end)
    if wall.found and wall.normal.dot(flight.up) >= DEFAULT_WALKABLE_COSINE:
        prop.flying = False
        prop.rides = wall.platform >= 0
        commands.remove(me, PropFlight)
    elif wall.found:
        flight.velocity -= wall.normal * (flight.velocity - wall_velocity).dot(wall.normal)
        flight.harmful = False
    elif prop.position.z < terrain.kill_height or (flight.up.z != 1 and flight.velocity.dot(flight.up) < -_LOST_SPEED):
        commands.despawn(me)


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
