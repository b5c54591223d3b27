"""Brains think in turns: each does so a few times a second, and those of a crowd on different ticks."""

import math

from warband.components.body import Body, Transform
from warband.components.brains import Brain, Mind, NextThought
from warband.components.goal import Errand, Goal, GoalStatus
from warband.components.intent import Intent
from warband.components.life import Damaged, Respawned, Summoned
from warband.components.tags import Tags
from warband.content.brains_table import NO_ROW, RuleRow, StateRow
from warband.ecs import (
    Commands,
    Entity,
    Lookup,
    Mut,
    Reader,
    Span,
    Time,
    code_of,
    f32,
    jit,
    local,
    random,
    system,
    u64,
    yaw_of,
)
from warband.ecs.parameters import prefetch_slot
from warband.kernel.lanes import Bits
from warband.kernel.primitives import prefetch
from warband.systems.input.moves import FIRST_RULE_STREAM, move, own_speed
from warband.systems.input.senses import Finding, Senses, Thinker, has_traits, look_round, target_is
from warband.systems.input.turns import ticks_to_turn


@system
def notice_events(wounds: Reader[Damaged], respawns: Reader[Respawned], minds: Lookup[Mut[Mind]]) -> None:
    for wound in wounds:
        if wound.victim in minds and wound.source != 0:
            minds[wound.victim].attacker = wound.source
    for respawn in respawns:
        if respawn.who in minds:
            minds[respawn.who].reborn = True


@system
def wake_summoned(summoned: Summoned, turns: Lookup[Mut[NextThought]], time: Time) -> None:
    if summoned.who in turns:
        turns[summoned.who].due = time.tick & 0xFFFF


@system
def think(
    ids: Span[Entity],
    turns: Mut[Span[NextThought]],
    minds: Mut[Span[Mind]],
    brains: Span[Brain],
    transforms: Span[Transform],
    bodies: Span[Body],
    goals: Mut[Span[Goal]],
    intents: Mut[Span[Intent]],
    tags: Span[Tags] | None,
    errands: Span[Errand] | None,
    senses: Senses,
    commands: Commands,
) -> None:
    tick, due = senses.time.tick, 0
    for row in range(len(turns)):
        due |= int(turns[row].due == tick & 0xFFFF) << row
    for row in Bits(due):
        prefetch(minds, row)
        prefetch(goals, row)
        prefetch(ids, row)
        prefetch(brains, row)
        prefetch(transforms, row)
        prefetch(bodies, row)
        prefetch(intents, row)
        if tags is not None:
            prefetch(tags, row)
    for row in Bits(due):
        prefetch_slot(senses.bodies, ids[row])
        prefetch_slot(senses.bodies, minds[row].target)
    for row in Bits(due):
        position, body, brain, mind, goal = (
            transforms[row].position,
            bodies[row],
            brains[row].row,
            minds[row],
            goals[row],
        )
        wait = ticks_to_turn(position, tick, senses.table.brains[brain].every)
        turns[row].due = (tick + wait) & 0xFFFF
        if body.alive:
            thinker = local(Thinker(ids[row], position, body.team, brain))
            pressed = _decide(thinker, mind, goal, intents[row], senses)
            state = senses.table.states[mind.state]
            if state.obeys and errands is not None:
                _resume_errand(thinker.me, errands[row], goal, commands)
            elif not state.obeys and _is_on_errand(goal):
                _put_off_errand(thinker.me, goal, commands)
            _act(thinker, state, mind.fresh, goal, intents[row], senses)
            _face(thinker, state, pressed, goal, intents[row])
            mind.target, mind.attacker, mind.fresh = thinker.target, 0, False
            mind.age += wait * senses.time.dt


@jit
def _decide(thinker: Mut[Thinker], mind: Mut[Mind], goal: Goal, intent: Mut[Intent], senses: Senses) -> u64:
    """Gives the buttons that were pressed before."""
    if mind.reborn:
        mind.target, mind.attacker, mind.reborn = 0, 0, False
        _enter(senses.table.brains[thinker.brain].start, mind, intent, senses)
    thinker.attacker, pressed = mind.attacker, intent.pressed
    thinker.aim_at(mind.target, senses)
    _follow_rules(thinker, mind, goal, intent, senses)
    return pressed


@jit
def _resume_errand(me: Entity, errand: Errand, goal: Mut[Goal], commands: Commands) -> None:
    commands.remove(me, Errand)
    if not _is_on_errand(goal):
        goal.go_to(errand.position, errand.speed, errand.within, True)


@jit
def _put_off_errand(me: Entity, goal: Mut[Goal], commands: Commands) -> None:
    commands.add(me, Errand(goal.position, goal.speed, goal.within))
    goal.announced = False


@jit
def _face(thinker: Thinker, state: StateRow, pressed_before: u64, goal: Mut[Goal], intent: Mut[Intent]) -> None:
    if state.face_target and thinker.target != 0:
        goal.face(yaw_of(thinker.to_target))
        if intent.pressed != pressed_before:  # there is no time to turn
            intent.yaw = goal.steering.facing


@jit
def _follow_rules(thinker: Mut[Thinker], mind: Mut[Mind], goal: Goal, intent: Mut[Intent], senses: Senses) -> None:
    table = senses.table
    common, own = table.brains[thinker.brain].rules, table.states[mind.state].rules
    shared = common.end - common.first
    for number in range(shared + own.end - own.first):
        rule = table.rules[common.first + number if number < shared else own.first + number - shared]
        if number < shared and rule.go == mind.state:
            continue
        finding = _try(rule, number, thinker, mind, goal, senses)
        if finding.holds:
            intent.pressed |= rule.press
            if rule.pick or rule.drop:
                thinker.aim_at(finding.nearest if rule.pick else 0, senses)
            if rule.go != NO_ROW:
                _enter(rule.go, mind, intent, senses)
                return


@jit
def _try(rule: RuleRow, number: int, thinker: Thinker, mind: Mind, goal: Goal, senses: Senses) -> Finding:
    """The cheapest conditions come first."""
    table, failed = senses.table, Finding(False)
    if mind.age < rule.after or rule.goal >> code_of(goal.status) & 1 == 0:
        return failed
    if rule.chance < 1 and random(table.seed, thinker.me, senses.time.tick, FIRST_RULE_STREAM + number) >= rule.chance:
        return failed
    if rule.target != NO_ROW and not target_is(thinker, table.targets[rule.target], senses):
        return failed
    if not has_traits(thinker.me, rule.traits, senses):
        return failed
    return Finding() if rule.near == NO_ROW else look_round(thinker, table.nears[rule.near], senses)


@jit
def _enter(state: int, mind: Mut[Mind], intent: Mut[Intent], senses: Senses) -> None:
    released = senses.table.states[mind.state].hold & ~senses.table.states[state].hold
    intent.held &= ~released
    mind.state, mind.age, mind.fresh = state, f32(0), True


@jit
def _is_on_errand(goal: Goal) -> bool:
    return goal.announced and goal.status == GoalStatus.GOING


@jit
def _act(thinker: Thinker, state: StateRow, fresh: bool, goal: Mut[Goal], intent: Mut[Intent], senses: Senses) -> None:
    if fresh:
        intent.pressed |= state.hold & ~intent.held
        intent.held |= state.hold
        goal.steering.stares = False
    if goal.exact:
        return  # a leap is seen through
    if not _is_on_errand(goal):
        move(thinker, state, fresh, goal, intent, senses)
    elif goal.speed == math.inf:
        goal.speed = own_speed(thinker, state, senses)
