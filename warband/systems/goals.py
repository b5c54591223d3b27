"""Ending a `Goal`: the arrival test and the two outcomes, which avoidance and navigation share."""

from warband.components.goal import Arrived, Goal, GoalStatus, Unreachable
from warband.ecs import Entity, Mut, Vec3, Writer, f32, jit


@jit
def is_at_goal(goal: Goal, offset: Vec3, height: f32) -> bool:
    """Whether a body of this height that heads straight for its goal, `offset` away, has reached it."""
    return goal.distance <= goal.within and abs(offset.z) <= max(height, goal.within)


@jit
def arrive(who: Entity, goal: Mut[Goal], arrivals: Writer[Arrived]) -> None:
    goal.stop()
    goal.status = GoalStatus.ARRIVED
    if goal.announced:
        arrivals.send(Arrived(who, goal.position))


@jit(inline=False)
def give_up(who: Entity, goal: Mut[Goal], failures: Writer[Unreachable]) -> None:
    goal.stop()
    goal.status = GoalStatus.UNREACHABLE
    if goal.announced:
        failures.send(Unreachable(who, goal.position))
