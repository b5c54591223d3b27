"""Chasing: keeping a character's goal on another character, until that one is dead or gone."""

from warband.components.body import Body, Transform
from warband.components.goal import Arrived, Chase, DeferredGoal, Goal, GoalStatus, Unreachable
from warband.components.obstacles import LevelChanged
from warband.components.ticks import TICK_MASK
from warband.ecs import Commands, Entity, Lookup, Mut, Reader, Time, Writer, bundle, f32, jit, system
from warband.systems.goals import arrive, give_up
from warband.systems.obstacles.waking import has_level_changed, is_near_change

_CHECK_SECONDS = 0.1  # between looks at the target, for one that has stopped
_CROWD_DEPTH = 3.0  # metres beyond `within` at which one that stopped behind others has still caught up
_MIN_MOVE = 0.25  # metres that the target must have moved before such a one sets off again


@bundle
class ChaseParams:
    transforms: Lookup[Transform]
    bodies: Lookup[Body]
    time: Time
    arrivals: Writer[Arrived]
    failures: Writer[Unreachable]
    commands: Commands


@system
def follow_targets(
    me: Entity,
    chase: Mut[Chase],
    transform: Transform,
    goal: Mut[Goal],
    deferred: DeferredGoal | None,
    params: ChaseParams,
) -> None:
    tick = params.time.tick
    if not goal.chasing:
        if deferred is None:
            params.commands.remove(me, Chase)
    elif chase.target not in params.bodies or not params.bodies[chase.target].alive:
        _end_chase(me, transform, goal, params)
    elif goal.status == GoalStatus.GOING:
        if goal.steering.dirty or goal.steering.due == tick & TICK_MASK:
            goal.position = params.transforms[chase.target].position
    elif (tick + me) % max(int(_CHECK_SECONDS / params.time.dt), 1) == 0:
        target = params.transforms[chase.target].position
        is_outdated = chase.may_have_new_way or (target - goal.position).length() > _MIN_MOVE
        chase.may_have_new_way = False
        if is_outdated and (target - transform.position).length() > goal.within:
            start_chase(goal, params.transforms[chase.target], goal.speed, goal.within)


@system(when=has_level_changed)
def wake_chasers(chase: Mut[Chase], transform: Transform, goal: Goal, changes: Reader[LevelChanged]) -> None:
    if goal.status != GoalStatus.GOING:
        reach = goal.within + _CROWD_DEPTH
        is_cut_off = (goal.position - transform.position).length() > reach
        chase.may_have_new_way |= is_cut_off or is_near_change(changes, transform.position, reach)


@jit
def start_chase(goal: Mut[Goal], target: Transform, speed: f32, within: f32) -> None:
    goal.head_for(target.position, speed, within)
    goal.chasing = True
    goal.or_nearest = True


@jit
def _end_chase(me: Entity, transform: Transform, goal: Mut[Goal], params: ChaseParams) -> None:
    """It has arrived if it had caught up."""
    goal.chasing = False
    goal.announced = True
    if (
        goal.status == GoalStatus.ARRIVED
        and (goal.position - transform.position).length() <= goal.within + _CROWD_DEPTH
    ):
        arrive(me, goal, params.arrivals)
    else:
        give_up(me, goal, params.failures)
