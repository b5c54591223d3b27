"""What happens when one character has held another up: somebody settles for where it is, or steps aside."""

import math

from warband.components.avoidance import Obstructed
from warband.components.body import Body, Transform
from warband.components.goal import Arrived, Goal, GoalStatus
from warband.content.movement import MovementTable
from warband.ecs import Entity, Lookup, Mut, Time, Vec3, Writer, bundle, f32, jit, system, yaw_of

_STEP_SECONDS = 0.3
_STEP_SPEED = 1.0  # m/s


@bundle
class Parties:
    goals: Lookup[Mut[Goal]]
    transforms: Lookup[Transform]
    bodies: Lookup[Body]
    tunings: MovementTable
    time: Time


@system
def give_way(obstructed: Obstructed, parties: Parties, arrivals: Writer[Arrived]) -> None:
    who, by = obstructed.who, obstructed.by
    if who not in parties.goals or by not in parties.goals:
        return
    mine, theirs = parties.goals[who], parties.goals[by]
    if mine.status != GoalStatus.GOING:
        return
    if theirs.status == GoalStatus.ARRIVED and _is_same_place(mine, theirs, parties.bodies[who].radius):
        mine.stop()
        mine.status = GoalStatus.ARRIVED
        if mine.announced:
            arrivals.send(Arrived(who, mine.position))
    elif theirs.status == GoalStatus.ARRIVED or (
        theirs.status == GoalStatus.GOING and _goes_first(who, mine, by, theirs)
    ):
        _step_aside(
            by, theirs, parties.transforms[by].position - parties.transforms[who].position, mine.direction, parties
        )


@jit
def _is_same_place(mine: Goal, theirs: Goal, radius: f32) -> bool:
    return (mine.position - theirs.position).length() <= max(mine.within, radius)


@jit
def _goes_first(who: Entity, mine: Goal, other: Entity, theirs: Goal) -> bool:
    """Of two who are both stuck, it is the one with less far to go. So the front of a jam always clears."""
    if theirs.steering.stalled == 0 or theirs.exact:
        return False
    return mine.distance < theirs.distance or (mine.distance == theirs.distance and who < other)


@jit
def _step_aside(who: Entity, goal: Mut[Goal], offset: Vec3, path: Vec3, parties: Parties) -> None:
    """Away from the one who is at `-offset`, and off its `path`."""
    steering, left = goal.steering, Vec3(-path.y, path.x, 0)
    if steering.yielding:
        return
    if not steering.active:
        steering.facing = parties.transforms[who].yaw
    steering.course = yaw_of(offset.flat().normalized() + (left if offset.dot(left) >= 0 else -left) - goal.direction)
    steering.pace = _STEP_SPEED / max(parties.tunings.kinds[parties.bodies[who].kind].walk_speed, _STEP_SPEED)
    steering.yielding = True
    steering.wait(parties.time.tick, math.ceil(_STEP_SECONDS / parties.time.dt))
