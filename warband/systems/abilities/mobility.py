"""The mobility module: dash, double jump, fall brake, pickups, and the recharge of dashes."""

import math

from warband.components.abilities import AbilityStarted, EndAbility, Equip, Jumped, Loadout
from warband.components.body import Transform
from warband.components.effects import ApplyEffect, Cue, Inputs
from warband.components.intent import Action, Intent
from warband.components.mobility import Dashed, Pickup
from warband.components.movement import Gravity, Mode, MotionEnd, Movement, StartMotion
from warband.components.neighbours import Neighbours
from warband.components.tags import Tag, Tags
from warband.components.terrain import Terrain
from warband.content.mobility import MobilityTable, ModuleRule
from warband.content.rulebook import NO_INDEX, RuleTable
from warband.ecs import Commands, Entity, Lookup, Time, Vec3, Writer, bundle, f32, heading, jit, system
from warband.spatial import Neighbour
from warband.systems.abilities.motion import JumpAccess, motion_key, set_upward_speed

DASH_PRIORITY = 10  # above a lunge


@bundle
class MobilityAccess:
    rules: RuleTable
    table: MobilityTable
    loadouts: Lookup[Loadout]
    transforms: Lookup[Transform]
    cues: Writer[Cue]


@bundle
class DashParams:
    tags: Lookup[Tags]
    intents: Lookup[Intent]
    motions: Writer[StartMotion]
    endings: Writer[EndAbility]
    effects: Writer[ApplyEffect]
    dashes: Writer[Dashed]


@jit
def dash_direction(intent: Intent) -> Vec3:
    """The stick without its backward part, or forward if nothing is left."""
    ahead = heading(intent.yaw)
    direction = (ahead * max(intent.forward, 0) + Vec3(ahead.y, -ahead.x, 0) * intent.right).normalized()
    return direction if direction.length_squared() > 0 else ahead


@system
def dash(started: AbilityStarted, access: MobilityAccess, params: DashParams) -> None:
    who = started.who
    if not access.rules.ability_has_tag(started.ability, Tag.ABILITY_DASH) or who not in access.loadouts:
        return
    worn = access.table.module_of(access.loadouts[who])
    if worn == NO_INDEX:
        params.endings.send(EndAbility(who, started.ability))
    elif params.tags[who].has(Tag.DASHING):  # or something has cancelled it already
        _start_dash(started, access.table.modules[worn], access, params)


@jit
def _start_dash(started: AbilityStarted, module: ModuleRule, access: MobilityAccess, params: DashParams) -> None:
    who = started.who
    direction = dash_direction(params.intents[started.who])
    params.motions.send(
        StartMotion(
            who,
            module.dash_duration,
            velocity=direction * module.dash_speed,
            key=motion_key(started.ability),
            priority=DASH_PRIORITY,
            ignores_gravity=True,
            through_bodies=module.through_characters,
            end=MotionEnd.CLAMP,
        )
    )
    params.endings.send(EndAbility(who, started.ability, module.dash_duration))
    if module.locks_heavy_weapons:
        params.effects.send(ApplyEffect(who, access.table.heavy_weapons_locked, who, Inputs(module.dash_duration)))
    params.dashes.send(Dashed(who, direction))
    position = access.transforms[who].position
    access.cues.send(Cue(module.dash_cue, who, position, direction, module.dash_fov_boost, module.socket))


@system
def double_jump(started: AbilityStarted, access: MobilityAccess, jumping: JumpAccess) -> None:
    who = started.who
    if not access.rules.ability_has_tag(started.ability, Tag.ABILITY_DOUBLE_JUMP) or who not in access.loadouts:
        return
    worn = access.table.module_of(access.loadouts[who])
    if worn != NO_INDEX:
        module = access.table.modules[worn]
        position = access.transforms[who].position
        set_upward_speed(jumping, who, module.double_jump_speed)
        jumping.jumps.send(Jumped(who, double=True))
        access.cues.send(Cue(module.double_jump_cue, who, position, Vec3(0, 0, 1), socket=module.socket))


@system
def brake_falls(
    me: Entity, movement: Movement, loadout: Loadout, gravity: Gravity | None, table: MobilityTable, jumping: JumpAccess
) -> None:
    if table.min_brake_speed == math.inf or movement.mode != Mode.FALLING:
        return
    falling = -movement.velocity.z if gravity is None else -movement.velocity.dot(gravity.up)
    worn = table.module_of(loadout) if falling > table.min_brake_speed else NO_INDEX
    if worn != NO_INDEX and falling > table.modules[worn].max_fall_speed:
        set_upward_speed(jumping, me, -table.modules[worn].max_fall_speed)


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
    taker, nearest = 0, f32(math.inf)
    for other in params.neighbours.grid.near(pickup.position, pickup.reach):
        distance = (other.position - pickup.position).length()
        is_nearer = distance < nearest or (distance == nearest and other.entity < taker)
        if distance <= pickup.reach and is_nearer and _can_take(other, pickup, params):
            taker, nearest = other.entity, distance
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
    above = pickup.position + Vec3(0, 0, 0.1)  # clear of the floor that it lies on
    return not params.terrain.ray(waist, above - waist, params.time.seconds).found
