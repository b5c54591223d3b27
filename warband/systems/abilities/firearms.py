"""Firing: spend a round, aim the gun, and spawn the bullet."""

import math

from warband.components.abilities import AbilityEnded, AbilityStarted, Activate, EndAbility, Loadout
from warband.components.attributes import AttributeLookup
from warband.components.body import Body, Transform
from warband.components.firearms import Bullet, Fired, Gunner, Misfired, Sighting
from warband.components.intent import Intent
from warband.components.items import Inventory
from warband.components.neighbours import Neighbours
from warband.components.network import Hindsight
from warband.components.tags import TagLookup
from warband.content.firearms import FirearmTable, GunRule
from warband.content.rulebook import NONE, Rulebook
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
    heading,
    jit,
    random,
    system,
    yaw_of,
)
from warband.systems.hit_trace.missiles import ProjectileSweep, first_body

SPREAD_STREAM, BEARING_STREAM = 110, 111


@bundle
class ShooterAccess:
    rules: Rulebook
    table: FirearmTable
    neighbours: Neighbours
    hindsight: Hindsight
    transforms: Lookup[Transform]
    bodies: Lookup[Body]
    intents: Lookup[Intent]
    loadouts: Lookup[Loadout]
    tags: TagLookup
    attributes: AttributeLookup
    settings: Lookup[Gunner]
    time: Time


@system
def keep_firing(ended: AbilityEnded, shooters: ShooterAccess, requests: Writer[Activate]) -> None:
    who = ended.who
    table = shooters.table
    if ended.cancelled or not shooters.rules.ability_is(ended.ability, table.ability_fire) or who not in shooters.tags:
        return
    held = table.gun_of(shooters.loadouts[who])
    intent = shooters.intents[who]
    if held != NONE and table.guns[held].automatic and intent.is_held(table.fire):
        requests.send(Activate(who, ended.ability))


@system
def raise_sights(started: AbilityStarted, shooters: ShooterAccess, commands: Commands) -> None:
    who = started.who
    table = shooters.table
    aims = shooters.rules.ability_is(started.ability, table.ability_aim) and who in shooters.intents
    if aims and shooters.intents[who].is_held(table.aim):
        commands.spawn(Sighting(who, started.ability))


@system
def lower_sights(
    me: Entity, aim: Sighting, shooters: ShooterAccess, endings: Writer[EndAbility], commands: Commands
) -> None:
    if aim.who not in shooters.intents or not shooters.intents[aim.who].is_held(shooters.table.aim):
        endings.send(EndAbility(aim.who, aim.ability))
        commands.despawn(me)


@bundle
class FireParams:
    inventories: Lookup[Mut[Inventory]]
    endings: Writer[EndAbility]
    shots: Writer[Fired]
    misfires: Writer[Misfired]
    commands: Commands


@system
def fire(started: AbilityStarted, shooters: ShooterAccess, params: FireParams) -> None:
    who = started.who
    table = shooters.table
    if not shooters.rules.ability_is(started.ability, table.ability_fire) or who not in shooters.tags:
        return
    held = table.gun_of(shooters.loadouts[who])
    params.endings.send(EndAbility(who, started.ability, table.guns[held].interval if held != NONE else f32(0)))
    if held == NONE or not shooters.tags.has(who, table.firing):  # something has cancelled it already
        return
    loaded = _spend_round(shooters, params, who, table.guns[held])
    if loaded == NONE:
        params.misfires.send(Misfired(who, held))
        return
    bullet = _bullet(shooters, who, held, loaded)
    params.commands.spawn(bullet)
    params.shots.send(Fired(who, held, loaded, bullet.position, bullet.direction))


@jit
def _spend_round(shooters: ShooterAccess, params: FireParams, who: Entity, gun: GunRule) -> int:
    table = shooters.table
    chosen = NONE
    preferred = shooters.settings[who].ammunition if who in shooters.settings else NONE
    for each in table.listed[gun.rounds.first : gun.rounds.end]:
        item = table.rounds[each].item
        has_one = item == NONE or (who in params.inventories and params.inventories[who].count(item) > 0)
        if has_one and (chosen == NONE or each == preferred):
            chosen = each
    if chosen != NONE and table.rounds[chosen].item != NONE:
        params.inventories[who].add(table.rounds[chosen].item, -1)
    return chosen


@jit
def _bullet(shooters: ShooterAccess, who: Entity, held: int, loaded: int) -> Bullet:
    table = shooters.table
    attributes = shooters.attributes
    gun = table.guns[held]
    muzzle = _chest(shooters, who)
    damage = gun.damage * table.rounds[loaded].damage_scale * attributes.current(who, table.firearm_damage)
    return Bullet(
        shooter=who,
        spared=who,
        position=muzzle,
        direction=_direction(shooters, who, muzzle, gun),
        energy=gun.energy,
        range=gun.range,
        damage=damage / gun.energy,
        energy_loss=attributes.current(who, table.bullet_energy_loss),
        ricochet_chance=attributes.current(who, table.ricochet_chance),
        team=shooters.bodies[who].team,
        gun=held,
        ammunition=loaded,
    )


@jit
def _chest(shooters: ShooterAccess, who: Entity) -> Point:
    return shooters.transforms[who].position + Vec3(0, 0, shooters.bodies[who].height * shooters.table.muzzle_height)


@jit
def _direction(shooters: ShooterAccess, who: Entity, muzzle: Point, gun: GunRule) -> Vec3:
    """A uniformly random direction within the gun's cone of spread."""
    table = shooters.table
    tick = shooters.time.tick
    spread = gun.aimed_spread if shooters.tags.has(who, table.aiming) else gun.spread
    deviation = spread * math.sqrt(random(table.seed, who, tick, SPREAD_STREAM))
    error = heading(random(table.seed, who, tick, BEARING_STREAM) * math.tau) * deviation
    tilt = heading(_pitch(shooters, who, muzzle, gun) + error.y)
    return (heading(shooters.intents[who].yaw + error.x) * tilt.x).with_z(tilt.y)


@jit
def _pitch(shooters: ShooterAccess, who: Entity, muzzle: Point, gun: GunRule) -> f32:
    """The character's own pitch if it has set one, or else the aim assist's: at the chest of the first enemy ahead."""
    if who in shooters.settings and math.isfinite(shooters.settings[who].pitch):
        return shooters.settings[who].pitch
    ahead = heading(shooters.intents[who].yaw) * gun.range
    line = ProjectileSweep(muzzle, ahead, gun.calibre / 2000, shooters.bodies[who].team, who, overhead=True)
    target = first_body(line, shooters.neighbours.grid, shooters.attributes.first, shooters.hindsight.of(who)).victim
    if target == 0:
        return 0
    offset = _chest(shooters, target) - muzzle
    pitch = yaw_of(Vec3(offset.flat().length(), offset.z, 0))
    return pitch if abs(pitch) <= shooters.table.steepest_assist else f32(0)
