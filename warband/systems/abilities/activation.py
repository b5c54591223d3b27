"""Activation: from a press, a signal or a request to an ability that starts, or the reason why it cannot."""

from warband.components.abilities import (
    AbilityEnded,
    AbilityRefusal,
    AbilityRefused,
    AbilityStarted,
    Activate,
    Loadout,
    Pressed,
    Signal,
)
from warband.components.attributes import AttributeView
from warband.components.effects import NO_ROW, ApplyEffect, EffectList, EffectPool
from warband.components.intent import Intent
from warband.components.life import Damaged, Kill, Respawned
from warband.components.movement import Landed, Mode, Movement
from warband.components.tags import Tag, TagSet
from warband.content.rule_table.table import AbilityRule, RuleTable
from warband.content.tables import NO_INDEX
from warband.ecs import Entity, Lookup, Reader, Writer, bundle, code_of, f32, f64, jit, system
from warband.kernel.simd import SetBits
from warband.systems.clock import end_of_tick
from warband.systems.effects.aggregation import recompute
from warband.systems.effects.application import apply_effect, find_effect, is_blocked
from warband.systems.effects.runtime import Runtime, end_effect


@system(having=[Loadout])
def send_presses(me: Entity, intent: Intent, presses: Writer[Pressed]) -> None:
    """Send a `Pressed` for each press. This is the stage's only work for a character with no button down."""
    if intent.pressed != 0:
        for action in SetBits(int(intent.pressed)):
            presses.send(Pressed(me, action))


@system
def choose_ability_for_press(
    press: Pressed,
    rules: RuleTable,
    loadouts: Lookup[Loadout],
    movements: Lookup[Movement],
    requests: Writer[Activate],
) -> None:
    """Of the abilities that share an input, take one that allows the movement mode, and of those, one that is granted.

    The later in the content wins a tie, so that a user's ability can take the place of a built-in one.
    """
    if press.action >= len(rules.by_action) or press.who not in loadouts:
        return
    chosen = NO_INDEX
    best_score = 0
    for ability in rules.codes_in(rules.by_action[press.action]):
        score = 2 if allows_mode(rules.abilities[ability], movements[press.who].mode) else 0
        if rules.is_granted(loadouts[press.who], ability):
            score += 1
        if score >= best_score:
            chosen = ability
            best_score = score
    if chosen != NO_INDEX:
        requests.send(Activate(press.who, chosen))


@bundle
class SendSignalsParams:
    damages: Reader[Damaged]
    kills: Reader[Kill]
    landings: Reader[Landed]
    respawns: Reader[Respawned]


@system
def send_signals(rules: RuleTable, params: SendSignalsParams, signals: Writer[Signal]) -> None:
    """Turn damage, kills, landings and respawns into signals, if any ability is triggered by one."""
    if len(rules.signal_listeners) == 0:
        return
    for damaged in params.damages:
        signals.send(Signal(damaged.victim, Tag.EVENT_DAMAGED, damaged.source))
    for kill in params.kills:
        signals.send(Signal(kill.killer, Tag.EVENT_KILL, kill.victim))
    for landed in params.landings:
        signals.send(Signal(landed.who, Tag.EVENT_LANDED))
    for respawned in params.respawns:
        signals.send(Signal(respawned.who, Tag.EVENT_RESPAWNED))


@system
def choose_abilities_for_signal(
    signal: Signal, rules: RuleTable, loadouts: Lookup[Loadout], requests: Writer[Activate]
) -> None:
    if signal.who in loadouts:
        for ability in rules.signal_listeners:
            if rules.abilities[ability].signals.has(signal.tag) and rules.is_granted(loadouts[signal.who], ability):
                requests.send(Activate(signal.who, ability, signal.other))


@system
def start_abilities(
    request: Activate,
    runtime: Runtime,
    starts: Writer[AbilityStarted],
    refusals: Writer[AbilityRefused],
) -> None:
    who = request.who
    rule = runtime.rules.abilities[request.ability]
    if who not in runtime.effect_lists or (rule.toggle and _toggle_off(runtime, who, rule.active)):
        return
    reason = _look_up_refusal(runtime, who, request.ability)
    if reason != AbilityRefusal.NONE:
        refusals.send(AbilityRefused(who, request.ability, reason))
        return
    starts.send(AbilityStarted(who, request.ability, request.other))
    remainder = _take_cooldown_remainder(runtime, who, rule.cooldown)
    for effect in runtime.rules.codes_in(rule.applied):
        apply_effect(runtime, ApplyEffect(who, effect, who))
    if remainder > 0:
        _shorten_cooldown(runtime, who, rule.cooldown, remainder)
    if runtime.rules.effects[rule.active].is_instant:
        runtime.endings.send(AbilityEnded(who, request.ability, False))


@jit
def _take_cooldown_remainder(runtime: Runtime, who: Entity, cooldown: int) -> f64:
    """The seconds since a cooldown ran out, if that was within the last tick: it could not be used any sooner."""
    row = find_effect(runtime.pool, runtime.effect_lists[who], cooldown)
    if row == NO_ROW:
        return 0.0
    end_effect(runtime, runtime.pool.rows[row], False)
    return end_of_tick(runtime.time) - runtime.pool.rows[row].ends_at


@jit
def _shorten_cooldown(runtime: Runtime, who: Entity, cooldown: int, seconds: f64) -> None:
    effect_list = runtime.effect_lists[who]
    row = find_effect(runtime.pool, effect_list, cooldown)
    if row != NO_ROW:
        active = runtime.pool.rows[row]
        active.ends_at = max(active.ends_at - seconds, runtime.time.seconds)
        effect_list.due = min(effect_list.due, active.ends_at)


@jit
def _toggle_off(runtime: Runtime, who: Entity, active: int) -> bool:
    """End a toggled ability. Returns whether it was active."""
    row = find_effect(runtime.pool, runtime.effect_lists[who], active)
    if row != NO_ROW:
        end_effect(runtime, runtime.pool.rows[row], False)
        recompute(runtime, who, runtime.time.seconds)
    return row != NO_ROW


@jit
def _look_up_refusal(runtime: Runtime, who: Entity, ability: int) -> AbilityRefusal:
    alive = runtime.bodies[who].alive
    mode = runtime.movements[who].mode
    loadout = runtime.loadouts[who]
    effect_list = runtime.effect_lists[who]
    tags = runtime.tags[who]
    return find_refusal(
        runtime.rules, runtime.pool, ability, alive, mode, loadout, effect_list, tags, runtime.attributes[who]
    )


@jit
def allows_mode(rule: AbilityRule, mode: Mode) -> bool:
    return rule.modes >> code_of(mode) & 1 != 0


@jit
def can_pay(rules: RuleTable, rule: AbilityRule, attributes: AttributeView) -> bool:
    """A cost comes out of the base, so a temporary bonus cannot cover it."""
    for cost in rules.modifiers_in(rules.effects[rule.cost].modifiers):
        if min(attributes.base[cost.attribute], attributes.current[cost.attribute]) < f32(-cost.amount.constant):
            return False
    return True


@jit(inline=False)
def find_refusal(
    rules: RuleTable,
    pool: EffectPool,
    ability: int,
    alive: bool,
    mode: Mode,
    loadout: Loadout,
    effect_list: EffectList,
    tags: TagSet,
    attributes: AttributeView,
) -> AbilityRefusal:
    rule = rules.abilities[ability]
    if not rules.is_granted(loadout, ability):
        return AbilityRefusal.NOT_GRANTED
    if not alive:
        return AbilityRefusal.DEAD
    cooldown = find_effect(pool, effect_list, rule.cooldown)
    if cooldown != NO_ROW and not pool.rows[cooldown].suspended:
        return AbilityRefusal.COOLDOWN
    if not can_pay(rules, rule, attributes):
        return AbilityRefusal.COST
    if tags.has(Tag.DISABLED) or tags.has_any(rule.requires.none) or not allows_mode(rule, mode):
        return AbilityRefusal.BLOCKED
    if find_effect(pool, effect_list, rule.active) != NO_ROW:
        return AbilityRefusal.BLOCKED
    if is_blocked(rules, pool, effect_list, tags, rules.effects[rule.active]):
        return AbilityRefusal.BLOCKED
    return AbilityRefusal.NONE if rule.requires.has_required(tags) else AbilityRefusal.MISSING_TAG
