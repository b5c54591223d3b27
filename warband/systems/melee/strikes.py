"""Strikes: pick a target, lunge, spawn the swing, and counter or cancel one."""

from warband.components.abilities import AbilityEnded, AbilityStarted, EndAbility, Loadout
from warband.components.attributes import Attribute, Attributes
from warband.components.body import Body, Transform
from warband.components.effects import ApplyEffect, EffectList, EffectPool, Inputs, RemoveEffect
from warband.components.frames import horizontal_part, rotate_from_up
from warband.components.intent import Intent
from warband.components.melee import Countered, CounterWindow, Fighter, StrikeStarted, Swing, Whiffed
from warband.components.movement import Mode, MotionEnd, Movement, StartMotion, StopMotion
from warband.components.neighbours import Neighbours
from warband.components.network import LagCompensation
from warband.components.obstacles import Breakable
from warband.components.tags import Tag, TagLookup
from warband.components.terrain import Terrain
from warband.content.melee.table import MeleeTable
from warband.content.rule_table.table import RuleTable
from warband.content.tables import NO_INDEX
from warband.ecs import (
    Commands,
    Entity,
    Lookup,
    Mut,
    Time,
    Vec3,
    Writer,
    bundle,
    event,
    f32,
    jit,
    local,
    system,
    yaw_of,
)
from warband.systems.abilities.motion import motion_key
from warband.systems.melee.obstacle_strikes import pick_obstacle
from warband.systems.melee.targeting import build_target_search, pick_target


@bundle
class AimStrikeParams:
    rules: RuleTable
    table: MeleeTable
    neighbours: Neighbours
    lag_compensation: LagCompensation
    transforms: Lookup[Transform]
    bodies: Lookup[Body]
    intents: Lookup[Intent]
    movements: Lookup[Movement]
    loadouts: Lookup[Loadout]
    tags: TagLookup
    attributes: Lookup[Attributes]
    terrain: Terrain
    breakables: Lookup[Breakable]
    time: Time


@system
def aim_strike(
    started: AbilityStarted,
    params: AimStrikeParams,
    strikes: Writer[StrikeStarted],
    endings: Writer[EndAbility],
) -> None:
    who = started.who
    if not params.rules.ability_has_tag(started.ability, Tag.ABILITY_STRIKE) or who not in params.loadouts:
        return
    weapon_row = params.table.weapon_of(params.loadouts[who])
    if weapon_row == NO_INDEX:
        endings.send(EndAbility(who, started.ability))
    elif params.tags.has(who, Tag.STRIKING):  # or something has cancelled it already
        endings.send(EndAbility(who, started.ability, params.table.weapons[weapon_row].ends))
        strikes.send(_aim(params, who, started.ability, weapon_row))


@jit
def _aim(params: AimStrikeParams, who: Entity, ability: int, weapon_row: int) -> StrikeStarted:
    weapon = params.table.weapons[weapon_row]
    intent = params.intents[who]
    mode = params.movements[who].mode
    frames = params.neighbours.frames
    search = local(build_target_search(params.transforms[who], params.bodies[who], intent, frames.up_of(who), weapon))
    geometry = params.terrain.geometry
    pick_target(
        search, params.neighbours.grid, frames, geometry, params.attributes, params.lag_compensation.seen_by(who)
    )
    finisher = weapon.finishers.end > weapon.finishers.first and _can_finish(params, who, search.target)
    if search.target == 0 and not geometry.obstacles.is_empty():
        pick_obstacle(search, params.bodies[who].radius, params.terrain, params.breakables, params.time.seconds)
    if search.target == 0 or (mode != Mode.WALKING and mode != Mode.NAV_WALKING):
        return StrikeStarted(who, search.target, ability, weapon_row, Vec3(0, 0, 0), intent.yaw, False, finisher)
    offset = horizontal_part(search.offset, search.up)
    lunge = offset.normalized() * max(offset.length() - weapon.stops_short, 0)
    yaw = yaw_of(rotate_from_up(offset, search.up)) if offset.length() > 0 else intent.yaw
    return StrikeStarted(who, search.target, ability, weapon_row, lunge, yaw, True, finisher)


@jit
def _can_finish(params: AimStrikeParams, who: Entity, target: Entity) -> bool:
    if target == 0 or not params.tags.has(who, params.table.finisher_tag):
        return False
    current = params.attributes[target].current
    return current[Attribute.HEALTH] <= current[Attribute.MAX_HEALTH] * params.table.weakened


@system
def start_lunge(
    strike: StrikeStarted, table: MeleeTable, intents: Lookup[Mut[Intent]], motions: Writer[StartMotion]
) -> None:
    if not strike.aimed or strike.who not in intents:
        return
    weapon = table.weapons[strike.weapon]
    key = motion_key(strike.ability)
    if weapon.lunge_ends > 0:
        velocity = strike.lunge / weapon.lunge_ends
        motions.send(
            StartMotion(
                strike.who, weapon.lunge_ends, velocity=velocity, key=key, end=MotionEnd.SET, ends_on_launch=True
            )
        )
    motions.send(StartMotion(strike.who, weapon.ends, key=key, additive=True, holds_yaw=True, yaw=strike.yaw))
    # One who is not being steered stays turned. A held stick is relative to the yaw, so that must not change under it.
    if intents[strike.who].stick().length_squared() == 0:
        intents[strike.who].yaw = strike.yaw


@bundle
class SwingAccess:
    table: MeleeTable
    fighters: Lookup[Mut[Fighter]]
    swings: Lookup[Mut[Swing]]
    applications: Writer[ApplyEffect]
    removals: Writer[RemoveEffect]
    windows: Writer[CounterWindow]
    commands: Commands


@system
def spawn_swing(
    strike: StrikeStarted,
    access: SwingAccess,
    transforms: Lookup[Transform],
    bodies: Lookup[Body],
    time: Time,
) -> None:
    who = strike.who
    weapon = access.table.weapons[strike.weapon]
    if who not in access.fighters:
        return
    fighter = access.fighters[who]
    slashes = weapon.finishers if strike.finisher else weapon.slashes
    slash = slashes.first + fighter.strike_count % (slashes.end - slashes.first)
    counterable = strike.target in bodies and weapon.window_opens > 0
    fighter.strike_count += 1
    fighter.swing = access.commands.spawn(
        Swing(
            attacker=who,
            target=strike.target,
            started_at=time.seconds,
            last_position=transforms[who].position,
            yaw=strike.yaw,
            team=bodies[who].team,
            slash=slash,
            ability=strike.ability,
            weapon=strike.weapon,
            aimed=strike.aimed,
            counterable=counterable,
        )
    )
    if counterable:
        seconds = Inputs(f32(weapon.window_opens))
        access.applications.send(ApplyEffect(strike.target, access.table.counter_window, who, seconds))
        access.windows.send(CounterWindow(strike.target, who, open=True))


@jit
def _cancel_swing(access: SwingAccess, entity: Entity) -> None:
    """Despawn a swing before its end, and close its counter window."""
    swing = access.swings[entity]
    if swing.counterable:
        swing.counterable = False
        access.removals.send(RemoveEffect(swing.target, access.table.counter_window, swing.attacker))
        access.windows.send(CounterWindow(swing.target, swing.attacker, open=False))
    access.commands.despawn(entity)


@system
def despawn_cancelled_swing(ended: AbilityEnded, access: SwingAccess) -> None:
    if ended.cancelled and ended.who in access.fighters:
        swing = access.fighters[ended.who].swing
        if swing in access.swings and access.swings[swing].ability == ended.ability:
            _cancel_swing(access, swing)


@event
class SwingCountered:
    """A counter has cancelled the swing `who`."""

    who: Entity


@bundle
class FindCounteredSwingsParams:
    rules: RuleTable
    table: MeleeTable
    pool: EffectPool
    effect_lists: Lookup[EffectList]
    fighters: Lookup[Fighter]
    swings: Lookup[Swing]


@system
def find_countered_swings(
    started: AbilityStarted,
    params: FindCounteredSwingsParams,
    countered_swings: Writer[SwingCountered],
    whiffs: Writer[Whiffed],
) -> None:
    """Find every strike that is winding up on this character. With none, it is a whiff."""
    who = started.who
    swings = params.swings
    found = False
    if not params.rules.ability_has_tag(started.ability, Tag.ABILITY_COUNTER) or who not in params.effect_lists:
        return
    for row in params.pool.rows_of(params.effect_lists[who]):
        window = params.pool.rows[row]
        if window.effect == params.table.counter_window and window.source in params.fighters:
            swing = params.fighters[window.source].swing
            if swing in swings and swings[swing].counterable and swings[swing].target == who:
                countered_swings.send(SwingCountered(swing))
                found = True
    if not found:
        whiffs.send(Whiffed(who))


@system
def cancel_countered_swing(
    countered: SwingCountered,
    access: SwingAccess,
    stops: Writer[StopMotion],
    endings: Writer[EndAbility],
    counters: Writer[Countered],
) -> None:
    swing = access.swings[countered.who]
    if not swing.counterable:  # it was found twice
        return
    _cancel_swing(access, countered.who)
    stops.send(StopMotion(swing.attacker, motion_key(swing.ability)))
    endings.send(EndAbility(swing.attacker, swing.ability, cancelled=True))
    counters.send(Countered(swing.target, swing.attacker))
    for effect in access.table.on_countered:
        access.applications.send(ApplyEffect(swing.attacker, effect, swing.target))
