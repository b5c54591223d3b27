"""From a press, a signal or a request to an ability that starts or is refused."""

from warband.components.abilities import (
    AbilityEnded,
    AbilityRefused,
    AbilityStarted,
    Activate,
    Loadout,
    Pressed,
    Refusal,
    Signal,
)
from warband.components.effects import NO_ROW, ApplyEffect
from warband.components.intent import Intent
from warband.components.life import Damaged, Kill, Respawned
from warband.components.movement import Landed, Movement
from warband.components.tags import Tag
from warband.content.rulebook import NONE, Rulebook
from warband.ecs import Entity, Lookup, Reader, Writer, bundle, jit, system
from warband.ecs.parameters import prefetch_component
from warband.kernel.lanes import Bits
from warband.systems.abilities.refusal import refusal, suits
from warband.systems.effects.applying import apply_effect, find
from warband.systems.effects.runtime import Runtime, end, fetch_ahead
from warband.systems.effects.settling import settle
from warband.systems.fetching import coming


@system(having=[Loadout])
def notice_presses(me: Entity, intent: Intent, presses: Writer[Pressed]) -> None:
    """The only work that this stage does for a character with no button down."""
    if intent.pressed != 0:
        for action in Bits(int(intent.pressed)):
            presses.send(Pressed(me, action))


@system
def choose_for_press(
    press: Pressed,
    presses: Reader[Pressed],
    rules: Rulebook,
    loadouts: Lookup[Loadout],
    movements: Lookup[Movement],
    requests: Writer[Activate],
) -> None:
    """Of the abilities that share an input, take one that suits the movement mode, and of those, one that is granted.

    The later in the content wins a tie, so that a user's ability can take the place of a built-in one.
    """
    prefetch_component(movements, coming(presses, press, loadouts))
    if press.action >= len(rules.by_action) or press.who not in loadouts:
        return
    chosen, best = NONE, 0
    for ability in rules.listed(rules.by_action[press.action]):
        fitness = 2 if suits(rules.abilities[ability], movements[press.who].mode) else 0
        if rules.grants(loadouts[press.who], ability):
            fitness += 1
        if fitness >= best:
            chosen, best = ability, fitness
    if chosen != NONE:
        requests.send(Activate(press.who, chosen))


@bundle
class Happenings:
    damages: Reader[Damaged]
    kills: Reader[Kill]
    landings: Reader[Landed]
    respawns: Reader[Respawned]


@system
def raise_signals(rules: Rulebook, happenings: Happenings, signals: Writer[Signal]) -> None:
    if len(rules.listeners) == 0:
        return
    for damaged in happenings.damages:
        signals.send(Signal(damaged.victim, Tag.EVENT_DAMAGED, damaged.source))
    for kill in happenings.kills:
        signals.send(Signal(kill.killer, Tag.EVENT_KILL, kill.victim))
    for landed in happenings.landings:
        signals.send(Signal(landed.who, Tag.EVENT_LANDED))
    for respawned in happenings.respawns:
        signals.send(Signal(respawned.who, Tag.EVENT_RESPAWNED))


@system
def choose_for_signal(signal: Signal, rules: Rulebook, loadouts: Lookup[Loadout], requests: Writer[Activate]) -> None:
    if signal.who in loadouts:
        for ability in rules.listeners:
            if rules.abilities[ability].signals.has(signal.tag) and rules.grants(loadouts[signal.who], ability):
                requests.send(Activate(signal.who, ability, signal.other))


@system
def start_abilities(
    request: Activate,
    requests: Reader[Activate],
    runtime: Runtime,
    starts: Writer[AbilityStarted],
    refusals: Writer[AbilityRefused],
) -> None:
    upcoming = fetch_ahead(runtime, requests, request)
    prefetch_component(runtime.movements, upcoming)
    prefetch_component(runtime.transforms, upcoming)
    who, rule = request.who, runtime.rules.abilities[request.ability]
    if who not in runtime.ledgers or (rule.toggle and _switch_off(runtime, who, rule.active)):
        return
    reason = _refusal(runtime, who, request.ability)
    if reason != Refusal.NONE:
        refusals.send(AbilityRefused(who, request.ability, reason))
        return
    starts.send(AbilityStarted(who, request.ability, request.other))
    for effect in runtime.rules.listed(rule.applied):
        apply_effect(runtime, ApplyEffect(who, effect, who))
    if runtime.rules.effects[rule.active].is_instant:
        runtime.endings.send(AbilityEnded(who, request.ability, False))


@jit
def _switch_off(runtime: Runtime, who: Entity, active: int) -> bool:
    row = find(runtime.pool, runtime.ledgers[who], active)
    if row != NO_ROW:
        end(runtime, runtime.pool.rows[row], False)
        settle(runtime, who, runtime.time.seconds)
    return row != NO_ROW


@jit
def _refusal(runtime: Runtime, who: Entity, ability: int) -> Refusal:
    alive, mode = runtime.bodies[who].alive, runtime.movements[who].mode
    loadout, ledger, tags = runtime.loadouts[who], runtime.ledgers[who], runtime.tags[who]
    return refusal(runtime.rules, runtime.pool, ability, alive, mode, loadout, ledger, tags, runtime.attributes[who])
