"""What melee does in the abilities stage: aim a strike, lunge, start its swing, and counter or drop one."""

from warband.components.abilities import AbilityEnded, AbilityStarted, EndAbility, Loadout
from warband.components.attributes import Attribute, Attributes
from warband.components.body import Body, Transform
from warband.components.effects import ApplyEffect, EffectPool, Inputs, Ledger, RemoveEffect
from warband.components.intent import Intent
from warband.components.melee import Countered, CounterWindow, Fighter, Struck, Swing, Whiffed
from warband.components.movement import Mode, MotionEnd, Movement, StartMotion, StopMotion
from warband.components.neighbours import Neighbours
from warband.components.network import Hindsight
from warband.components.tags import Tag, TagLookup
from warband.content.melee import MeleeTable
from warband.content.rulebook import NONE, Rulebook
from warband.ecs import (
    Commands,
    Entity,
    Lookup,
    Mut,
    Reader,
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
from warband.ecs.parameters import prefetch_component
from warband.systems.abilities.melee.targeting import pick_target, search_for
from warband.systems.abilities.motion import motion_key
from warband.systems.fetching import coming


@bundle
class Attackers:
    rules: Rulebook
    table: MeleeTable
    neighbours: Neighbours
    hindsight: Hindsight
    transforms: Lookup[Transform]
    bodies: Lookup[Body]
    intents: Lookup[Intent]
    movements: Lookup[Movement]
    loadouts: Lookup[Loadout]
    tags: TagLookup
    attributes: Lookup[Attributes]


@system
def aim_strike(
    started: AbilityStarted,
    starts: Reader[AbilityStarted],
    attackers: Attackers,
    strikes: Writer[Struck],
    endings: Writer[EndAbility],
) -> None:
    prefetch_component(attackers.transforms, coming(starts, started, attackers.intents))
    who = started.who
    if not attackers.rules.ability_is(started.ability, Tag.ABILITY_STRIKE) or who not in attackers.loadouts:
        return
    held = attackers.table.weapon_of(attackers.loadouts[who])
    if held == NONE:
        endings.send(EndAbility(who, started.ability))
    elif attackers.tags.has(who, Tag.STRIKING):  # or something has cancelled it already
        endings.send(EndAbility(who, started.ability, attackers.table.weapons[held].ends))
        strikes.send(_aimed(attackers, who, started.ability, held))


@jit
def _aimed(attackers: Attackers, who: Entity, ability: int, held: int) -> Struck:
    weapon, intent, mode = attackers.table.weapons[held], attackers.intents[who], attackers.movements[who].mode
    search = local(search_for(attackers.transforms[who], attackers.bodies[who], intent, weapon))
    pick_target(search, attackers.neighbours.grid, attackers.attributes, attackers.hindsight.of(who))
    finisher = weapon.finishers.end > weapon.finishers.first and _can_finish(attackers, who, search.target)
    if search.target == 0 or (mode != Mode.WALKING and mode != Mode.NAV_WALKING):
        return Struck(who, search.target, ability, held, Vec3(0, 0, 0), intent.yaw, False, finisher)
    way = search.offset.flat()
    lunge = way.normalized() * max(way.length() - weapon.stops_short, 0)
    yaw = yaw_of(way) if way.length() > 0 else intent.yaw
    return Struck(who, search.target, ability, held, lunge, yaw, True, finisher)


@jit
def _can_finish(attackers: Attackers, who: Entity, target: Entity) -> bool:
    if target == 0 or not attackers.tags.has(who, attackers.table.finisher_tag):
        return False
    current = attackers.attributes[target].current
    return current[Attribute.HEALTH] <= current[Attribute.MAX_HEALTH] * attackers.table.weakened


@system
def lunge(strike: Struck, table: MeleeTable, intents: Lookup[Mut[Intent]], motions: Writer[StartMotion]) -> None:
    if not strike.aimed or strike.who not in intents:
        return
    weapon, key = table.weapons[strike.weapon], motion_key(strike.ability)
    if weapon.lunge_ends > 0:
        velocity = strike.lunge / weapon.lunge_ends
        motions.send(StartMotion(strike.who, weapon.lunge_ends, velocity=velocity, key=key, end=MotionEnd.SET))
    motions.send(StartMotion(strike.who, weapon.ends, key=key, additive=True, holds_yaw=True, yaw=strike.yaw))
    # One who is not being steered stays turned. A held stick is relative to the yaw, so that must not change under it.
    if intents[strike.who].stick().length_squared() == 0:
        intents[strike.who].yaw = strike.yaw


@bundle
class Swinging:
    table: MeleeTable
    fighters: Lookup[Mut[Fighter]]
    swings: Lookup[Mut[Swing]]
    applications: Writer[ApplyEffect]
    removals: Writer[RemoveEffect]
    windows: Writer[CounterWindow]
    commands: Commands


@system
def begin_swing(
    strike: Struck,
    strikes: Reader[Struck],
    swinging: Swinging,
    transforms: Lookup[Transform],
    bodies: Lookup[Body],
    time: Time,
) -> None:
    coming(strikes, strike, swinging.fighters)
    who, weapon = strike.who, swinging.table.weapons[strike.weapon]
    if who not in swinging.fighters:
        return
    fighter = swinging.fighters[who]
    slashes = weapon.finishers if strike.finisher else weapon.slashes
    slash = slashes.first + fighter.strikes % (slashes.end - slashes.first)
    counterable = strike.target != 0 and weapon.window_opens > 0
    fighter.strikes += 1
    fighter.swing = swinging.commands.spawn(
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
        swinging.applications.send(ApplyEffect(strike.target, swinging.table.counter_window, who, seconds))
        swinging.windows.send(CounterWindow(strike.target, who, open=True))


@jit
def _drop(swinging: Swinging, entity: Entity) -> None:
    swing = swinging.swings[entity]
    if swing.counterable:
        swing.counterable = False
        swinging.removals.send(RemoveEffect(swing.target, swinging.table.counter_window, swing.attacker))
        swinging.windows.send(CounterWindow(swing.target, swing.attacker, open=False))
    swinging.commands.despawn(entity)


@system
def drop_cancelled_swing(ended: AbilityEnded, swinging: Swinging) -> None:
    if ended.cancelled and ended.who in swinging.fighters:
        swing = swinging.fighters[ended.who].swing
        if swing in swinging.swings and swinging.swings[swing].ability == ended.ability:
            _drop(swinging, swing)


@event
class Foiled:
    """A counter has met this swing."""

    who: Entity


@bundle
class Countering:
    rules: Rulebook
    table: MeleeTable
    pool: EffectPool
    ledgers: Lookup[Ledger]
    fighters: Lookup[Fighter]
    swings: Lookup[Swing]


@system
def counter(started: AbilityStarted, countering: Countering, foils: Writer[Foiled], whiffs: Writer[Whiffed]) -> None:
    """Find every strike that is winding up on this character. With none, it is a whiff."""
    who, swings, met = started.who, countering.swings, False
    if not countering.rules.ability_is(started.ability, Tag.ABILITY_COUNTER) or who not in countering.ledgers:
        return
    for row in countering.pool.rows_of(countering.ledgers[who]):
        window = countering.pool.rows[row]
        if window.effect == countering.table.counter_window and window.source in countering.fighters:
            swing = countering.fighters[window.source].swing
            if swing in swings and swings[swing].counterable and swings[swing].target == who:
                foils.send(Foiled(swing))
                met = True
    if not met:
        whiffs.send(Whiffed(who))


@system
def foil(
    foiled: Foiled,
    foils: Reader[Foiled],
    swinging: Swinging,
    stops: Writer[StopMotion],
    endings: Writer[EndAbility],
    counters: Writer[Countered],
) -> None:
    coming(foils, foiled, swinging.swings)
    swing = swinging.swings[foiled.who]
    if not swing.counterable:  # it was found twice
        return
    _drop(swinging, foiled.who)
    stops.send(StopMotion(swing.attacker, motion_key(swing.ability)))
    endings.send(EndAbility(swing.attacker, swing.ability, cancelled=True))
    counters.send(Countered(swing.target, swing.attacker))
    for effect in swinging.table.on_countered:
        swinging.applications.send(ApplyEffect(swing.attacker, effect, swing.target))
