"""What a mobility module does in the abilities stage: dash, double jump, brake a fall, and be picked up."""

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
from warband.content.rulebook import NONE, Rulebook
from warband.ecs import Commands, Entity, Lookup, Time, Vec3, Writer, bundle, f32, heading, jit, system
from warband.spatial import Neighbour
from warband.systems.abilities.motion import Legs, motion_key, set_upward_speed

DASH_PRIORITY = 10  # above a lunge


@bundle
class Wearers:
    rules: Rulebook
    table: MobilityTable
    loadouts: Lookup[Loadout]
    transforms: Lookup[Transform]
    cues: Writer[Cue]


@bundle
class Dashing:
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
def dash(started: AbilityStarted, wearers: Wearers, dashing: Dashing) -> None:
    who = started.who
    if not wearers.rules.ability_is(started.ability, Tag.ABILITY_DASH) or who not in wearers.loadouts:
        return
    worn = wearers.table.module_of(wearers.loadouts[who])
    if worn == NONE:
        dashing.endings.send(EndAbility(who, started.ability))
    elif dashing.tags[who].has(Tag.DASHING):  # or something has cancelled it already
        _dash(started, wearers.table.modules[worn], wearers, dashing)


@jit
def _dash(started: AbilityStarted, module: ModuleRule, wearers: Wearers, dashing: Dashing) -> None:
    who, direction = started.who, dash_direction(dashing.intents[started.who])
    dashing.motions.send(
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
    dashing.endings.send(EndAbility(who, started.ability, module.dash_duration))
    if module.locks_heavy_weapons:
        dashing.effects.send(ApplyEffect(who, wearers.table.heavy_weapons_locked, who, Inputs(module.dash_duration)))
    dashing.dashes.send(Dashed(who, direction))
    position = wearers.transforms[who].position
    wearers.cues.send(Cue(module.dash_cue, who, position, direction, module.dash_fov_boost, module.socket))


@system
def double_jump(started: AbilityStarted, wearers: Wearers, legs: Legs) -> None:
    who = started.who
    if not wearers.rules.ability_is(started.ability, Tag.ABILITY_DOUBLE_JUMP) or who not in wearers.loadouts:
        return
    worn = wearers.table.module_of(wearers.loadouts[who])
    if worn != NONE:
        module, position = wearers.table.modules[worn], wearers.transforms[who].position
        set_upward_speed(legs, who, module.double_jump_speed)
        legs.jumps.send(Jumped(who, double=True))
        wearers.cues.send(Cue(module.double_jump_cue, who, position, Vec3(0, 0, 1), socket=module.socket))


@system
def brake_falls(
    me: Entity, movement: Movement, loadout: Loadout, gravity: Gravity | None, table: MobilityTable, legs: Legs
) -> None:
    if table.slowest_brake == math.inf or movement.mode != Mode.FALLING:
        return
    falling = -movement.velocity.z if gravity is None else -movement.velocity.dot(gravity.up)
    worn = table.module_of(loadout) if falling > table.slowest_brake else NONE
    if worn != NONE and falling > table.modules[worn].fastest_fall:
        set_upward_speed(legs, me, -table.modules[worn].fastest_fall)


@bundle
class Takers:
    neighbours: Neighbours
    terrain: Terrain
    tags: Lookup[Tags]
    intents: Lookup[Intent]
    time: Time


@system
def take_pickups(me: Entity, pickup: Pickup, takers: Takers, equips: Writer[Equip], commands: Commands) -> None:
    taker, nearest = 0, f32(math.inf)
    for other in takers.neighbours.grid.near(pickup.position, pickup.reach):
        distance = (other.position - pickup.position).length()
        sooner = distance < nearest or (distance == nearest and other.entity < taker)
        if distance <= pickup.reach and sooner and _takes(other, pickup, takers):
            taker, nearest = other.entity, distance
    if taker != 0:
        equips.send(Equip(taker, pickup.equipment))
        commands.despawn(me)


@jit
def _takes(other: Neighbour, pickup: Pickup, takers: Takers) -> bool:
    if not other.alive or other.entity not in takers.tags:
        return False
    tags, asks = takers.tags[other.entity], takers.intents[other.entity].was_pressed(Action.INTERACT)
    if not (asks or pickup.on_touch) or tags.has(Tag.DISABLED) or tags.has(Tag.MOUNTED):
        return False
    waist = other.position + Vec3(0, 0, other.height / 2)
    above = pickup.position + Vec3(0, 0, 0.1)  # clear of the floor that it lies on
    return not takers.terrain.ray(waist, above - waist, takers.time.seconds).found
