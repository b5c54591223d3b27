"""Giving way: when one character has held up another, the second counts as arrived, or the first steps aside."""

import math

from warband.components.avoidance import Obstructed
from warband.components.body import Body, Transform
from warband.components.goal import Arrived, Goal, GoalStatus
from warband.content.movement import MovementTable
from warband.ecs import Entity, Lookup, Mut, Time, Vec3, Writer, bundle, jit, system, yaw_of
from warband.systems.goals import arrive

_STEP_ASIDE_SECONDS = 0.3
_STEP_ASIDE_SPEED = 1.0  # m/s
_MAX_DIRECT_RATIO = 1.25  # the longest path that counts as direct, over the straight line


@bundle
class GiveWayParams:
    goals: Lookup[Mut[Goal]]
    transforms: Lookup[Transform]
    bodies: Lookup[Body]
    movement_table: MovementTable
    time: Time


@system
def give_way(obstructed: Obstructed, params: GiveWayParams, arrivals: Writer[Arrived]) -> None:
    who, other = obstructed.who, obstructed.by
    if who not in params.goals or other not in params.goals or params.goals[who].status != GoalStatus.GOING:
        return
    mine, theirs = params.goals[who], params.goals[other]
    if theirs.status == GoalStatus.ARRIVED and _may_stop_here(who, mine, theirs, params):
        arrive(who, mine, arrivals)
    elif _has_right_of_way(who, mine, other, theirs) and not theirs.steering.yielding:
        offset = params.transforms[other].position - params.transforms[who].position
        _step_aside(other, theirs, offset, mine.direction, params)


@jit
def _may_stop_here(who: Entity, mine: Goal, theirs: Goal, params: GiveWayParams) -> bool:
    """Whether it may stop beside one that has arrived at the same place: not with a wall still to go round."""
    radius = params.bodies[who].radius
    straight = (mine.position - params.transforms[who].position).length()
    same_place = (mine.position - theirs.position).length() <= max(mine.within, radius)
    return same_place and mine.distance <= straight * _MAX_DIRECT_RATIO + radius


@jit
def _has_right_of_way(who: Entity, mine: Goal, other: Entity, theirs: Goal) -> bool:
    """Of two that are stuck, the one nearer its goal has right of way, so that the front of a jam clears."""
    if theirs.status != GoalStatus.GOING:
        return theirs.status == GoalStatus.ARRIVED
    if theirs.steering.stalled_updates == 0 or theirs.forced:
        return False
    return mine.distance < theirs.distance or (mine.distance == theirs.distance and who < other)


@jit
def _step_aside(who: Entity, goal: Mut[Goal], offset: Vec3, path: Vec3, params: GiveWayParams) -> None:
    """Steer away from the character at `-offset`, off that one's `path`, and back along its own."""
    steering = goal.steering
    left = Vec3(-path.y, path.x, 0)
    if not steering.active:
        steering.facing = params.transforms[who].yaw
    steering.course = yaw_of(offset.flat().normalized() + (left if offset.dot(left) >= 0 else -left) - goal.direction)
    walk_speed = params.movement_table.kinds[params.bodies[who].kind].walk_speed
    steering.throttle = _STEP_ASIDE_SPEED / max(walk_speed, _STEP_ASIDE_SPEED)
    steering.yielding = True
    steering.hold_for(params.time.tick, math.ceil(_STEP_ASIDE_SECONDS / params.time.dt))
