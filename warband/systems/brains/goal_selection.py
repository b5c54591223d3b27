"""Goal selection: how the `move` of a brain's state becomes a `Goal`."""

import math

from warband.components.frames import rotate_from_up, rotate_to_up
from warband.components.goal import Goal, GoalStatus
from warband.components.intent import Intent
from warband.content.brains.schema import MoveBehaviour
from warband.content.brains.table import StateRow
from warband.ecs import Mut, f32, heading, jit, random, yaw_of
from warband.systems.brains.conditions import ThinkContext, ThinkParams

# Streams of random numbers. Those of the rules come after these.
_SPEED_STREAM, _TURN_STREAM, _LEG_STREAM, _SIDE_STREAM, FIRST_RULE_STREAM = range(200, 205)

_ARRIVAL_FRACTION = 0.15  # of a leg's length
_HYSTERESIS = 1.2  # one that has caught up sets off again at this many times its distance, so that it does not stutter
_CIRCLE_ARC = 0.8  # radians round the target, to the next place on a circle


@jit
def speed_of(context: ThinkContext, state: StateRow, params: ThinkParams) -> f32:
    if state.min_speed == state.max_speed:
        return state.max_speed
    fraction = random(params.table.seed, context.me, 0, _SPEED_STREAM)
    return state.min_speed + (state.max_speed - state.min_speed) * fraction


@jit
def select_goal(
    context: ThinkContext, state: StateRow, just_entered: bool, goal: Mut[Goal], intent: Intent, params: ThinkParams
) -> None:
    speed = speed_of(context, state, params)
    distance = context.to_target.length()
    target = context.position + context.to_target
    away = -rotate_from_up(context.to_target, context.up).flat().normalized()
    going = goal.status == GoalStatus.GOING
    if state.move == MoveBehaviour.WANDER:
        # The next leg starts before this one ends, so that it does not stop between them.
        if just_entered or not going or goal.distance < 2 * goal.within or goal.is_stalled():
            _wander(context, state.distance, speed, goal, intent, params)
    elif state.move == MoveBehaviour.STAND or context.target == 0:
        goal.stand()
    elif state.move == MoveBehaviour.APPROACH and distance > state.distance * (1 if going else _HYSTERESIS):
        goal.head_for(target, speed, state.distance)
    elif state.move == MoveBehaviour.FLEE and distance < state.distance:
        direction = rotate_to_up(away if away.length_squared() > 0 else heading(intent.yaw), context.up)
        goal.head_for(context.position + direction * state.distance, speed, state.distance * _ARRIVAL_FRACTION)
    elif state.move == MoveBehaviour.CIRCLE:
        arc = _CIRCLE_ARC if random(params.table.seed, context.me, 0, _SIDE_STREAM) < 0.5 else -_CIRCLE_ARC
        direction = rotate_to_up(heading(yaw_of(away) + arc), context.up)
        goal.head_for(target + direction * state.distance, speed, state.distance * _ARRIVAL_FRACTION)
    else:
        goal.stand()


@jit
def _wander(context: ThinkContext, leg: f32, speed: f32, goal: Mut[Goal], intent: Intent, params: ThinkParams) -> None:
    """Start a leg, up to a right angle from the way it faces. After a failed one, it is short and goes back."""
    seed = params.table.seed
    tick = params.time.tick
    turn = (random(seed, context.me, tick, _TURN_STREAM) - 0.5) * math.pi
    if goal.status == GoalStatus.UNREACHABLE or goal.is_stalled():
        turn = turn * 1.75 + math.pi
        goal.clear_stall()
        leg *= 0.15 + 0.45 * random(seed, context.me, tick, _LEG_STREAM)
    direction = rotate_to_up(heading(intent.yaw + turn), context.up)
    goal.head_for(context.position + direction * leg, speed, leg * _ARRIVAL_FRACTION)
