"""Ending a `Goal`: the arrival test and the two outcomes, which avoidance and navigation share."""

from warband.components.goal import MAX_SLIDE, Arrived, Goal, GoalStatus, Unreachable
from warband.ecs import Entity, Mut, Point, Vec3, Writer, f32, jit


@jit
def is_at_goal(goal: Goal, offset: Vec3, height: f32) -> bool:
    """Whether a body of this height that heads straight for its goal, `offset` away, has reached it."""
    return goal.distance <= goal.within and abs(offset.z) <= max(height, goal.within)


@jit
def covers_goal(goal: Goal, separation: f32, position: Point) -> bool:
    """Whether a body that must be kept `separation` from leaves no easy place to arrive at."""
    offset = goal.position - position
    return offset.flat().length() + 0.5 * goal.within < separation and abs(offset.z) < 2 * separation


@jit
def makes_room(mine: Goal, theirs: Goal, separation: f32, position: Point) -> bool:
    """Whether a body at `position` has a place of its own close by, in which it is clear of another's goal."""
    is_placed = theirs.status == GoalStatus.ARRIVED and theirs.announced
    is_there = (theirs.position - position).flat().length() <= theirs.within + MAX_SLIDE
    return is_placed and is_there and (theirs.position - mine.position).length() >= separation


@jit
def arrive(who: Entity, goal: Mut[Goal], arrivals: Writer[Arrived]) -> None:
    goal.end(GoalStatus.ARRIVED)
    if goal.announced:
        arrivals.send(Arrived(who, goal.position))


@jit(inline=False)
def give_up(who: Entity, goal: Mut[Goal], failures: Writer[Unreachable]) -> None:
    goal.end(GoalStatus.UNREACHABLE)
    if goal.announced and not goal.fails_silently:
        failures.send(Unreachable(who, goal.position))
