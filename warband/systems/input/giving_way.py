"""What happens when one character has held another up: somebody settles for where it is, or steps aside."""

import math

from warband.components.avoidance import Obstructed
from warband.components.body import Body, Transform
from warband.components.goal import Arrived, Goal, GoalStatus
from warband.content.movement import MovementTable
from warband.ecs import Entity, Lookup, Mut, Reader, Time, Vec3, Writer, bundle, jit, system, yaw_of
from warband.ecs.parameters import prefetch_component, prefetch_slot
from warband.systems.fetching import coming, later
from warband.systems.input.looking import arrive

_STEP_SECONDS = 0.3
_STEP_SPEED = 1.0  # m/s
_DIRECT = 1.25  # the longest way that counts as direct, over the straight line


@bundle
class Parties:
    goals: Lookup[Mut[Goal]]
    transforms: Lookup[Transform]
    bodies: Lookup[Body]
    tunings: MovementTable
    time: Time


@system
def give_way(
    obstructed: Obstructed, obstructions: Reader[Obstructed], parties: Parties, arrivals: Writer[Arrived]
) -> None:
    coming(obstructions, obstructed, parties.goals)
    prefetch_slot(parties.goals, later(obstructions, obstructed, 8).by)
    prefetch_component(parties.goals, later(obstructions, obstructed, 4).by)
    who, other = obstructed.who, obstructed.by
    if who not in parties.goals or other not in parties.goals or parties.goals[who].status != GoalStatus.GOING:
        return
    mine, theirs = parties.goals[who], parties.goals[other]
    if theirs.status == GoalStatus.ARRIVED and _may_settle(who, mine, theirs, parties):
        arrive(who, mine, arrivals)
    elif _goes_first(who, mine, other, theirs) and not theirs.steering.yielding:
        offset = parties.transforms[other].position - parties.transforms[who].position
        _step_aside(other, theirs, offset, mine.direction, parties)


@jit
def _may_settle(who: Entity, mine: Goal, theirs: Goal, parties: Parties) -> bool:
    """Beside one who came to the same place, but not with a wall still to go round."""
    radius, straight = parties.bodies[who].radius, (mine.position - parties.transforms[who].position).length()
    same_place = (mine.position - theirs.position).length() <= max(mine.within, radius)
    return same_place and mine.distance <= straight * _DIRECT + radius


@jit
def _goes_first(who: Entity, mine: Goal, other: Entity, theirs: Goal) -> bool:
    """Of two who are both stuck, it is the one with less far to go. So the front of a jam always clears."""
    if theirs.status != GoalStatus.GOING:
        return theirs.status == GoalStatus.ARRIVED
    if theirs.steering.stalled == 0 or theirs.exact:
        return False
    return mine.distance < theirs.distance or (mine.distance == theirs.distance and who < other)


@jit
def _step_aside(who: Entity, goal: Mut[Goal], offset: Vec3, path: Vec3, parties: Parties) -> None:
    """Away from the one who is at `-offset`, off that one's `path`, and back along its own."""
    steering, left = goal.steering, Vec3(-path.y, path.x, 0)
    if not steering.active:
        steering.facing = parties.transforms[who].yaw
    steering.course = yaw_of(offset.flat().normalized() + (left if offset.dot(left) >= 0 else -left) - goal.direction)
    steering.pace = _STEP_SPEED / max(parties.tunings.kinds[parties.bodies[who].kind].walk_speed, _STEP_SPEED)
    steering.yielding = True
    steering.wait(parties.time.tick, math.ceil(_STEP_SECONDS / parties.time.dt))
