"""Firing: spend a round, aim the gun, and spawn the bullet."""

import math

from warband.components.abilities import AbilityEnded, AbilityStarted, Activate, EndAbility, Loadout
from warband.components.attributes import AttributeLookup
from warband.components.body import Body, Transform, chest_position
from warband.components.effects import TIME_EPSILON
from warband.components.firearms import ActiveAim, Bullet, Fired, Misfired, ShooterSettings, ShotTimer
from warband.components.frames import rotate_from_up, rotate_to_up
from warband.components.intent import Intent
from warband.components.items import Inventory
from warband.components.neighbours import Neighbours
from warband.components.network import LagCompensation
from warband.components.tags import TagLookup
from warband.content.firearms.table import FirearmTable, GunRule
from warband.content.rule_table.table import RuleTable
from warband.content.tables import NO_INDEX
from warband.ecs import (
    Commands,
    Entity,
    Lookup,
    Mut,
    Point,
    Time,
    Vec3,
    Writer,
    bundle,
    f32,
    f64,
    heading,
    jit,
    random,
    system,
    yaw_of,
)
from warband.systems.projectiles import ProjectileSweep, sweep_projectile

SPREAD_STREAM, SPREAD_ANGLE_STREAM = 110, 111
_STREAMS_PER_SHOT = 1 << 16  # for the further shots of one tick, clear of every other use


@bundle
class ShooterAccess:
    rules: RuleTable
    table: FirearmTable
    neighbours: Neighbours
    lag_compensation: LagCompensation
    transforms: Lookup[Transform]
    bodies: Lookup[Body]
    intents: Lookup[Intent]
    loadouts: Lookup[Loadout]
    tags: TagLookup
    attributes: AttributeLookup
    settings: Lookup[ShooterSettings]
    time: Time


@system
def repeat_automatic_fire(ended: AbilityEnded, shooters: ShooterAccess, requests: Writer[Activate]) -> None:
    who = ended.who
    table = shooters.table
    if (
        ended.cancelled
        or not shooters.rules.ability_has_tag(ended.ability, table.ability_fire)
        or who not in shooters.tags
    ):
        return
    gun_row = table.gun_of(shooters.loadouts[who])
    intent = shooters.intents[who]
    if gun_row != NO_INDEX and table.guns[gun_row].automatic and intent.is_held(table.fire):
        requests.send(Activate(who, ended.ability))


@system
def start_aiming(started: AbilityStarted, shooters: ShooterAccess, commands: Commands) -> None:
    who = started.who
    table = shooters.table
    aims = shooters.rules.ability_has_tag(started.ability, table.ability_aim) and who in shooters.intents
    if aims and shooters.intents[who].is_held(table.aim):
        commands.spawn(ActiveAim(who, started.ability))


@system
def stop_aiming(
    me: Entity, aim: ActiveAim, shooters: ShooterAccess, endings: Writer[EndAbility], commands: Commands
) -> None:
    if aim.who not in shooters.intents or not shooters.intents[aim.who].is_held(shooters.table.aim):
        endings.send(EndAbility(aim.who, aim.ability))
        commands.despawn(me)


@bundle
class FireParams:
    inventories: Lookup[Mut[Inventory]]
    timers: Lookup[Mut[ShotTimer]]
    endings: Writer[EndAbility]
    shots: Writer[Fired]
    misfires: Writer[Misfired]
    commands: Commands


@system
def fire(started: AbilityStarted, shooters: ShooterAccess, params: FireParams) -> None:
    who = started.who
    table = shooters.table
    if not shooters.rules.ability_has_tag(started.ability, table.ability_fire) or who not in shooters.tags:
        return
    gun_row = table.gun_of(shooters.loadouts[who])
    if gun_row == NO_INDEX or not shooters.tags.has(who, table.firing):  # something has cancelled it already
        params.endings.send(EndAbility(who, started.ability))
        return
    gun = table.guns[gun_row]
    now, dt = shooters.time.seconds, f64(shooters.time.dt)
    interval = f64(gun.interval)
    # A shot on the first tick that allows it counts from when it was due, so that no time is lost between ticks.
    is_prompt = who in params.timers and abs(params.timers[who].due - now) < dt - TIME_EPSILON
    due = params.timers[who].due if is_prompt else now
    shots = 1
    if interval < dt and gun.automatic and shooters.intents[who].is_held(table.fire):
        shots = max(math.ceil((now + dt - TIME_EPSILON - due) / interval), 1)
    due += shots * interval
    params.endings.send(EndAbility(who, started.ability, f32(dt if interval < dt else due - now)))
    if who in params.timers:
        params.timers[who].due = due
    else:
        params.commands.add(who, ShotTimer(due))
    for shot in range(shots):
        ammunition = _spend_round(shooters, params, who, gun)
        if ammunition == NO_INDEX:
            params.misfires.send(Misfired(who, gun_row))
            return
        bullet = _build_bullet(shooters, who, gun_row, ammunition, shot)
        params.commands.spawn(bullet)
        params.shots.send(Fired(who, gun_row, ammunition, bullet.position, bullet.direction))


@jit
def _spend_round(shooters: ShooterAccess, params: FireParams, who: Entity, gun: GunRule) -> int:
    table = shooters.table
    chosen = NO_INDEX
    preferred = shooters.settings[who].ammunition if who in shooters.settings else NO_INDEX
    for each in table.codes[gun.ammunition.first : gun.ammunition.end]:
        item = table.ammunition[each].item
        has_one = item == NO_INDEX or (who in params.inventories and params.inventories[who].count(item) > 0)
        if has_one and (chosen == NO_INDEX or each == preferred):
            chosen = each
    if chosen != NO_INDEX and table.ammunition[chosen].item != NO_INDEX:
        params.inventories[who].add(table.ammunition[chosen].item, -1)
    return chosen


@jit
def _build_bullet(shooters: ShooterAccess, who: Entity, gun_row: int, ammunition: int, shot: int) -> Bullet:
    table = shooters.table
    attributes = shooters.attributes
    gun = table.guns[gun_row]
    muzzle = _muzzle_position(shooters, who)
    damage = gun.damage * table.ammunition[ammunition].damage_scale * attributes.current(who, table.firearm_damage)
    return Bullet(
        shooter=who,
        ignored=who,
        position=muzzle,
        direction=_shot_direction(shooters, who, muzzle, gun, shot),
        energy=gun.energy,
        range=gun.range,
        damage=damage / gun.energy,
        energy_loss=attributes.current(who, table.bullet_energy_loss),
        ricochet_chance=attributes.current(who, table.ricochet_chance),
        team=shooters.bodies[who].team,
        gun=gun_row,
        ammunition=ammunition,
        base_velocity=shooters.neighbours.frames.of(who).velocity,
    )


@jit
def _muzzle_position(shooters: ShooterAccess, who: Entity) -> Point:
    up = shooters.neighbours.frames.up_of(who)
    return chest_position(shooters.transforms[who], shooters.bodies[who], up, shooters.table.muzzle_height)


@jit
def _shot_direction(shooters: ShooterAccess, who: Entity, muzzle: Point, gun: GunRule, shot: int) -> Vec3:
    """A uniformly random direction within the gun's cone of spread."""
    table = shooters.table
    tick = shooters.time.tick
    spread = gun.aimed_spread if shooters.tags.has(who, table.aiming) else gun.spread
    deviation = spread * math.sqrt(random(table.seed, who, tick, SPREAD_STREAM + shot * _STREAMS_PER_SHOT))
    error = (
        heading(random(table.seed, who, tick, SPREAD_ANGLE_STREAM + shot * _STREAMS_PER_SHOT) * math.tau) * deviation
    )
    up = shooters.neighbours.frames.up_of(who)
    tilt = heading(_shot_pitch(shooters, who, muzzle, up, gun) + error.y)
    return rotate_to_up((heading(shooters.intents[who].yaw + error.x) * tilt.x).with_z(tilt.y), up)


@jit
def _shot_pitch(shooters: ShooterAccess, who: Entity, muzzle: Point, up: Vec3, gun: GunRule) -> f32:
    """The character's own pitch if it has set one, or else the aim assist's: at the chest of the first enemy ahead."""
    if who in shooters.settings and math.isfinite(shooters.settings[who].pitch):
        return shooters.settings[who].pitch
    ahead = rotate_to_up(heading(shooters.intents[who].yaw), up) * gun.range
    line = ProjectileSweep(
        muzzle, ahead, gun.calibre / 2000, shooters.bodies[who].team, who, ignores_height=True, up=up
    )
    seen = shooters.lag_compensation.seen_by(who)
    target = sweep_projectile(line, shooters.neighbours, shooters.attributes.first, seen).victim
    if target == 0:
        return 0
    offset = rotate_from_up(_muzzle_position(shooters, target) - muzzle, up)
    pitch = yaw_of(Vec3(offset.flat().length(), offset.z, 0))
    ground = rotate_from_up(shooters.transforms[target].position - shooters.transforms[who].position, up)
    slope = yaw_of(Vec3(ground.flat().length(), ground.z, 0))  # which, unlike the pitch, no crouch makes steeper
    return pitch if min(abs(pitch), abs(slope)) <= shooters.table.max_assist_pitch else f32(0)
