"""Barriers: how a brain that has a `barred` rule learns which obstacle is in its way.

Navigation answers each question with a search, so only a few are asked on a tick, and neighbours share an answer.
"""

from warband.components.body import Body, Transform, chest_position
from warband.components.brains import Barrier, NextThink
from warband.components.goal import Goal, GoalStatus, Guidance
from warband.components.neighbours import Neighbours
from warband.components.obstacles import BarrierFound, Breakable, FindBarrier, can_hurt
from warband.components.terrain import Terrain
from warband.components.ticks import TICK_MASK
from warband.ecs import Entity, Lookup, Mut, Reader, Time, Vec3, Writer, bundle, event, jit, system
from warband.spatial import Capsule
from warband.systems.obstacles.exposure import Cone, find_exposed_point

MAX_QUESTIONS = 2  # on one tick
_ANSWER_SECONDS = 1.0  # for which it waits for an answer
_RETRY_SECONDS = 3.0  # after which it asks again
_SHARING_DISTANCE = 8.0  # metres
_GOAL_TOLERANCE = 1.0  # metres: goals that are this close are the same
_CLOSING_DISTANCE = 6.0  # metres from its barrier, within which it makes for the nearest part of it
_STAND_OFF = 0.9  # of its radius, so that the point is before the face, and never behind the body


@event
class BarrierWanted:
    who: Entity


@bundle
class BarrierAccess:
    terrain: Terrain
    breakables: Lookup[Breakable]
    time: Time


@system
def update_barriers(
    me: Entity,
    next_think: NextThink,
    barrier: Mut[Barrier],
    transform: Transform,
    body: Body,
    goal: Goal,
    access: BarrierAccess,
    wanted: Writer[BarrierWanted],
) -> None:
    """Bring a brain's barrier up to date, just before it thinks."""
    if next_think.due != access.time.tick & TICK_MASK or not body.alive:
        return
    terrain = access.terrain
    is_stopped = not terrain.geometry.obstacles.is_empty() and _has_no_way(goal, transform)
    is_cut_off = is_stopped and (goal.position - barrier.point).length() <= _GOAL_TOLERANCE  # from the barrier itself
    since_asked = access.time.seconds - barrier.asked_at
    if not (is_stopped or barrier.is_target) or (is_cut_off and barrier.is_target and since_asked >= _RETRY_SECONDS):
        barrier.obstacle = 0
    if barrier.obstacle == 0 and goal.is_going() and goal.guidance == Guidance.STRAIGHT:
        barrier.obstacle = _obstacle_ahead(transform, body, goal, access)
    row = terrain.geometry.obstacles.row_of(barrier.obstacle)
    if row < 0 or not can_hurt(access.breakables, barrier.obstacle, body.team):
        barrier.obstacle = 0
    else:
        _close_in(barrier, row, transform, body, access)
    may_ask = is_stopped and barrier.obstacle == 0 and since_asked >= _RETRY_SECONDS
    barrier.is_stopped = is_stopped
    barrier.is_awaited = may_ask or (is_stopped and barrier.obstacle == 0 and since_asked < _ANSWER_SECONDS)
    if may_ask:
        wanted.send(BarrierWanted(me))


@jit
def _has_no_way(goal: Goal, transform: Transform) -> bool:
    is_short = (goal.position - transform.position).flat().length() > goal.within + _GOAL_TOLERANCE
    return goal.status == GoalStatus.UNREACHABLE or (goal.status == GoalStatus.ARRIVED and goal.or_nearest and is_short)


@jit(inline=False)
def _obstacle_ahead(transform: Transform, body: Body, goal: Goal, access: BarrierAccess) -> Entity:
    """The obstacle that one who has no route has walked into, or 0."""
    if goal.steering.stalled_updates == 0 or access.terrain.geometry.obstacles.is_empty():
        return 0
    upper_body = Capsule(transform.position + Vec3(0, 0, body.radius), body.radius, body.height - body.radius)
    return access.terrain.geometry.sweep(upper_body, goal.direction * body.radius).obstacle


@jit(inline=False)
def _close_in(barrier: Mut[Barrier], row: int, transform: Transform, body: Body, access: BarrierAccess) -> None:
    chest = chest_position(transform, body)
    nearest = find_exposed_point(access.terrain, row, Cone(chest, _CLOSING_DISTANCE), access.time.seconds)
    if nearest.found:
        offset = (nearest.point - chest).flat()
        barrier.point = transform.position + offset - offset.limited(_STAND_OFF * body.radius)


@system
def ask_for_barriers(
    wanted: Reader[BarrierWanted], barriers: Lookup[Mut[Barrier]], questions: Writer[FindBarrier], time: Time
) -> None:
    """Ask for a few of those who want to know. The others want to again when they next think."""
    count = min(len(wanted), MAX_QUESTIONS)
    for number in range(count):
        who = wanted[(time.tick + number * len(wanted) // count) % len(wanted)].who
        barriers[who].asked_at = time.seconds
        questions.send(FindBarrier(who))


@bundle
class ShareBarrierParams:
    barriers: Lookup[Mut[Barrier]]
    goals: Lookup[Goal]
    transforms: Lookup[Transform]
    neighbours: Neighbours
    terrain: Terrain


@system
def share_barriers(found: BarrierFound, params: ShareBarrierParams) -> None:
    """Give an answer to whoever asked, and to those in sight of it who are stopped on their way to the same goal."""
    who = found.who
    if who not in params.barriers:
        return
    feet = params.transforms[who].position
    goal = params.goals[who].position
    for other in params.neighbours.grid.near(feet, _SHARING_DISTANCE):
        if other.entity not in params.barriers:
            continue
        barrier = params.barriers[other.entity]
        if barrier.is_awaited and (params.goals[other.entity].position - goal).length() <= _GOAL_TOLERANCE:
            knees = Vec3(0, 0, 0.3 * other.height)
            if not params.terrain.geometry.ray(feet + knees, other.position - feet).found:
                barrier.obstacle = found.obstacle
                barrier.point = found.point
                barrier.asked_at = params.barriers[who].asked_at
