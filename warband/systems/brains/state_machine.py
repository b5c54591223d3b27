"""The brains' state machine. Thinking is time-sliced: each brain thinks a few times a second, on its block's tick."""

import math

from warband.components.body import Body, Transform
from warband.components.brains import Barrier, Brain, BrainState, NextThink
from warband.components.frames import rotate_from_up
from warband.components.goal import DeferredGoal, Goal, GoalStatus
from warband.components.intent import Intent
from warband.components.life import Damaged, Respawned, Summoned
from warband.components.tags import Tags
from warband.components.ticks import TICK_MASK
from warband.content.brains.table import RuleRow, StateRow
from warband.content.tables import NO_INDEX
from warband.ecs import (
    Commands,
    Entity,
    Lookup,
    Mut,
    Span,
    Time,
    assign,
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
from warband.kernel.primitives import prefetch
from warband.kernel.simd import SetBits
from warband.systems.brains.conditions import (
    RuleResult,
    ThinkContext,
    ThinkParams,
    check_near,
    check_target,
    meets_conditions,
)
from warband.systems.brains.goal_selection import FIRST_RULE_STREAM, select_goal, speed_of
from warband.systems.time_slicing import ticks_to_next_slice


@system
def record_brain_events(damage: Damaged, brain_states: Lookup[Mut[BrainState]]) -> None:
    if damage.victim in brain_states and damage.source != 0:
        brain_states[damage.victim].attacker = damage.source


@system
def restart_respawned_brains(
    respawned: Respawned,
    brain_states: Lookup[Mut[BrainState]],
    next_thinks: Lookup[Mut[NextThink]],
    barriers: Lookup[Mut[Barrier]],
    time: Time,
) -> None:
    who = respawned.who
    if who in brain_states and who in next_thinks:
        brain_states[who].respawned = True
        next_thinks[who].due = time.tick & TICK_MASK
    if who in barriers:
        assign(barriers[who], Barrier())


@system
def wake_summoned(summoned: Summoned, next_thinks: Lookup[Mut[NextThink]], time: Time) -> None:
    if summoned.who in next_thinks:
        next_thinks[summoned.who].due = time.tick & TICK_MASK


@system
def think(
    ids: Span[Entity],
    next_thinks: Mut[Span[NextThink]],
    brain_states: Mut[Span[BrainState]],
    brains: Span[Brain],
    transforms: Span[Transform],
    bodies: Span[Body],
    goals: Mut[Span[Goal]],
    intents: Mut[Span[Intent]],
    tags: Span[Tags] | None,
    deferred_goals: Span[DeferredGoal] | None,
    barriers: Mut[Span[Barrier]] | None,
    params: ThinkParams,
    commands: Commands,
) -> None:
    """Run the rules of the brains that are due, and then set their goals and facing."""
    tick = params.time.tick
    due = 0
    for row in range(len(next_thinks)):
        due |= int(next_thinks[row].due == tick & TICK_MASK) << row
    for row in SetBits(due):
        prefetch(brain_states, row)
        prefetch(goals, row)
        prefetch(ids, row)
        prefetch(brains, row)
        prefetch(transforms, row)
        prefetch(bodies, row)
        prefetch(intents, row)
        if tags is not None:
            prefetch(tags, row)
    for row in SetBits(due):
        prefetch_slot(params.bodies, ids[row])
        prefetch_slot(params.bodies, brain_states[row].target)
    for row in SetBits(due):
        position = transforms[row].position
        body = bodies[row]
        brain = brains[row].row
        brain_state = brain_states[row]
        goal = goals[row]
        wait = ticks_to_next_slice(position, tick, params.table.brains[brain].every)
        next_thinks[row].due = (tick + wait) & TICK_MASK
        if body.alive:
            context = local(
                ThinkContext(ids[row], position, body.team, brain, params.neighbours.frames.up_of(ids[row]))
            )
            has_order = goal.has_order()
            if barriers is not None:
                _note_barrier(context, barriers[row], goal)
                has_order |= barriers[row].is_stopped and goal.announced  # it is to go on once the way is open
            pressed = _update_state(context, brain_state, goal, intents[row], params)
            state = params.table.states[brain_state.state]
            if state.obeys and deferred_goals is not None:
                _resume_goal(context.me, deferred_goals[row], goal, commands)
            elif not state.obeys and has_order and not goal.is_forced():
                _defer_goal(context.me, goal, commands)
            _apply_state(context, state, brain_state.just_entered, goal, intents[row], params)
            _face_target(context, state, pressed, goal, intents[row])
            if barriers is not None:
                barriers[row].is_target = context.target != 0 and context.target == context.barrier
            brain_state.target = context.target
            brain_state.attacker = 0
            brain_state.just_entered = False
            brain_state.seconds_in_state += wait * params.time.dt


@jit
def _note_barrier(context: Mut[ThinkContext], barrier: Barrier, goal: Goal) -> None:
    context.awaits_barrier = barrier.is_asking and barrier.is_stopped and goal.announced
    if barrier.obstacle != 0:
        context.barrier = barrier.obstacle
        context.to_barrier = barrier.point - context.position


@jit
def _update_state(
    context: Mut[ThinkContext], brain_state: Mut[BrainState], goal: Goal, intent: Mut[Intent], params: ThinkParams
) -> u64:
    """Run one think's rules. Returns the buttons that were pressed before them."""
    if brain_state.respawned:
        brain_state.target = 0
        brain_state.attacker = 0
        brain_state.respawned = False
        _enter_state(params.table.brains[context.brain].start, brain_state, intent, params)
    context.attacker = brain_state.attacker
    pressed = intent.pressed
    context.set_target(brain_state.target, params)
    _run_rules(context, brain_state, goal, intent, params)
    return pressed


@jit
def _resume_goal(me: Entity, deferred: DeferredGoal, goal: Mut[Goal], commands: Commands) -> None:
    commands.remove(me, DeferredGoal)
    if not goal.has_order():
        deferred.resume(goal)


@jit
def _defer_goal(me: Entity, goal: Mut[Goal], commands: Commands) -> None:
    is_silent = goal.fails_silently or goal.status == GoalStatus.UNREACHABLE  # which it has said once
    commands.add(
        me, DeferredGoal(goal.position, goal.speed, goal.within, goal.chasing, goal.or_nearest, goal.choices, is_silent)
    )
    goal.announced = False
    goal.stop()


@jit
def _face_target(
    context: ThinkContext, state: StateRow, pressed_before: u64, goal: Mut[Goal], intent: Mut[Intent]
) -> None:
    if state.face_target and context.target != 0:
        goal.face(yaw_of(rotate_from_up(context.to_target, context.up)))
        if intent.pressed != pressed_before:  # there is no time to turn
            intent.yaw = goal.steering.facing


@jit
def _run_rules(
    context: Mut[ThinkContext], brain_state: Mut[BrainState], goal: Goal, intent: Mut[Intent], params: ThinkParams
) -> None:
    table = params.table
    common = table.brains[context.brain].rules
    own = table.states[brain_state.state].rules
    shared = common.end - common.first
    for number in range(shared + own.end - own.first):
        rule = table.rules[common.first + number if number < shared else own.first + number - shared]
        if number < shared and rule.go == brain_state.state:
            continue
        result = _test_rule(rule, number, context, brain_state, goal, params)
        if result.holds:
            intent.pressed |= rule.press
            if rule.pick or rule.drop:
                context.set_target(result.nearest if rule.pick else 0, params)
            if rule.go != NO_INDEX:
                _enter_state(rule.go, brain_state, intent, params)
                return


@jit
def _test_rule(
    rule: RuleRow, number: int, context: ThinkContext, brain_state: BrainState, goal: Goal, params: ThinkParams
) -> RuleResult:
    """Test a rule's conditions, the cheapest first."""
    table = params.table
    failed = RuleResult(False)
    if brain_state.seconds_in_state < rule.after or rule.goal >> code_of(goal.status) & 1 == 0:
        return failed
    if rule.barred and context.barrier == 0:
        return failed
    if rule.chance < 1 and random(table.seed, context.me, params.time.tick, FIRST_RULE_STREAM + number) >= rule.chance:
        return failed
    if rule.target != NO_INDEX and not check_target(context, table.targets[rule.target], params):
        return failed
    if not meets_conditions(context.me, rule.conditions, params):
        return failed
    if rule.near == NO_INDEX:
        return RuleResult(True, context.barrier)
    return check_near(context, table.nears[rule.near], params)


@jit
def _enter_state(state: int, brain_state: Mut[BrainState], intent: Mut[Intent], params: ThinkParams) -> None:
    released = params.table.states[brain_state.state].hold & ~params.table.states[state].hold
    intent.held &= ~released
    brain_state.state = state
    brain_state.seconds_in_state = f32(0)
    brain_state.just_entered = True


@jit
def _apply_state(
    context: ThinkContext,
    state: StateRow,
    just_entered: bool,
    goal: Mut[Goal],
    intent: Mut[Intent],
    params: ThinkParams,
) -> None:
    if just_entered:
        intent.pressed |= state.hold & ~intent.held
        intent.held |= state.hold
        goal.steering.holds_facing = False
    goal.steering.dirty |= goal.ignores_orders and state.obeys
    goal.ignores_orders = not state.obeys
    if goal.is_forced():
        return  # a forced move, such as a jump, is never interrupted
    if context.awaits_barrier and state.obeys:
        return  # a goal of its own would replace the order that is barred
    if not goal.has_order():
        select_goal(context, state, just_entered, goal, intent, params)
    elif goal.speed == math.inf:
        goal.speed = speed_of(context, state, params)
