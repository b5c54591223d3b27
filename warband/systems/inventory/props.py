"""Props are thrown, damage the first enemy in their way, and land."""

import math

from warband.components.attributes import Attributes
from warband.components.body import chest_position
from warband.components.frames import ZERO, rotate_to_up
from warband.components.intent import Intent
from warband.components.inventory import PropFlight, Thrown
from warband.components.items import Prop, ThrowProp
from warband.components.life import Hit, IncomingHit
from warband.components.neighbours import Neighbours
from warband.components.network import LagCompensation
from warband.components.obstacles import can_hurt
from warband.components.terrain import DEFAULT_WALKABLE_COSINE, Terrain
from warband.content.inventory.table import InventoryTable
from warband.ecs import (
    Commands,
    Entity,
    Lookup,
    Mut,
    Time,
    Vec3,
    Writer,
    bundle,
    f32,
    heading,
    jit,
    system,
)
from warband.systems.clock import end_of_tick
from warband.systems.effects.hits import HitAccess, deal_hit, hit_obstacle
from warband.systems.inventory.items import GroundItemAccess, is_in_sight
from warband.systems.platform_riding import cast_moving_ray
from warband.systems.projectiles import ProjectileSweep, sweep_projectile

SKIN = 0.01  # metres that a prop stays off what it hits
_MAX_AIM_SLOPE = 1.5  # the steepest floor, and a crouch
_MAX_AIM_SECONDS = 2.0  # of flight, where gravity is weak
_LOST_SPEED = 200.0  # m/s: a prop that falls sideways or upwards never passes the kill height, and is gone at this


@bundle
class ThrowAim:
    table: InventoryTable
    lag_compensation: LagCompensation
    hittable: Lookup[Attributes]


@system
def throw_props(
    throw: ThrowProp,
    access: GroundItemAccess,
    aim: ThrowAim,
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
        if at_rest and distance <= throw.reach and is_nearer and is_in_sight(access, who, entry.position):
            chosen = entry.entity
            nearest = distance
    if chosen != 0:
        frame = access.neighbours.frames.of(who)
        props[chosen].position = chest_position(access.transforms[who], access.bodies[who], frame.up)
        props[chosen].flying = True
        ahead = rotate_to_up(heading(intents[who].yaw), frame.up)
        own = ahead * throw.speed + frame.up * _lift(who, props[chosen], ahead, throw.speed, access, aim)
        access.commands.add(chosen, PropFlight(who, own + frame.velocity, access.bodies[who].team, up=frame.up))
        thrown.send(Thrown(who, chosen))


@jit(inline=False)
def _lift(who: Entity, prop: Prop, ahead: Vec3, speed: f32, access: GroundItemAccess, aim: ThrowAim) -> f32:
    """The upward speed that takes a prop to the chest of the first enemy ahead, within the range of a level throw."""
    frames = access.neighbours.frames
    up = frames.up_of(who)
    lift, gravity = aim.table.throw_lift, aim.table.gravity
    height = (prop.position - access.transforms[who].position).dot(up)
    seconds = min((lift + math.sqrt(lift * lift + 2 * gravity * height)) / max(gravity, 1e-3), _MAX_AIM_SECONDS)
    radius, team = aim.table.props[prop.prop].radius, access.bodies[who].team
    line = ProjectileSweep(prop.position, ahead * (speed * seconds), radius, team, who, ignores_height=True, up=up)
    target = sweep_projectile(line, access.neighbours, aim.hittable, aim.lag_compensation.seen_by(who)).victim
    if target == 0:
        return lift
    offset = chest_position(access.transforms[target], access.bodies[target], frames.up_of(target)) - prop.position
    distance, rise = offset.dot(ahead), offset.dot(up)
    if abs(rise) >= distance * _MAX_AIM_SLOPE:
        return lift
    return rise * speed / distance + 0.5 * gravity * distance / speed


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
