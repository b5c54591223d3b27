"""Barriers: how a brain that has a `barred` rule learns which obstacle is in its way."""

from warband.components.body import Body, Transform, chest_position
from warband.components.brains import Barrier, NextThink
from warband.components.frames import horizontal_part, rotate_to_up
from warband.components.goal import Goal, GoalStatus, Guidance
from warband.components.neighbours import Neighbours
from warband.components.obstacles import BarrierFound, Breakable, FindBarrier, ObstacleDestroyed, can_hurt
from warband.components.terrain import Terrain
from warband.components.ticks import TICK_MASK
from warband.ecs import Entity, Lookup, Mut, Reader, Time, Vec3, Writer, bundle, jit, system
from warband.spatial import Capsule
from warband.systems.obstacles.exposure import Cone, find_exposed_point

_ANSWER_SECONDS = 30.0  # for which it waits for navigation's answer, which may be in a long queue
_RETRY_SECONDS = 3.0  # after an answer, before it asks again
_GOAL_TOLERANCE = 1.0  # metres: goals that are this close are the same
_CLOSING_DISTANCE = 6.0  # metres from its barrier, within which it makes for the nearest part of it
_STAND_OFF = 0.9  # of its radius, so that the point is before the face, and never behind the body


@bundle
class BarrierAccess:
    terrain: Terrain
    neighbours: Neighbours
    breakables: Lookup[Breakable]
    time: Time


@system
def record_barriers(found: BarrierFound, barriers: Lookup[Mut[Barrier]], time: Time) -> None:
    if found.who in barriers:
        barrier = barriers[found.who]
        barrier.is_asking = False
        barrier.asks_again_at = time.seconds + _RETRY_SECONDS
        if barrier.obstacle == 0:
            barrier.obstacle = found.obstacle
            barrier.point = found.point


def _any_destroyed(destroyed: Reader[ObstacleDestroyed]) -> bool:
    return len(destroyed) > 0


@system(when=_any_destroyed)
def note_broken_barriers(barrier: Mut[Barrier], goal: Goal) -> None:
    if goal.announced and goal.status != GoalStatus.GOING:
        barrier.may_have_new_way |= barrier.is_asking or barrier.obstacle != 0 or not barrier.is_stopped


@system
def update_barriers(
    me: Entity,
    next_think: NextThink,
    barrier: Mut[Barrier],
    transform: Transform,
    body: Body,
    goal: Mut[Goal],
    access: BarrierAccess,
    questions: Writer[FindBarrier],
) -> None:
    """Bring a brain's barrier up to date, just before it thinks."""
    if next_think.due != access.time.tick & TICK_MASK or not body.alive:
        return
    terrain = access.terrain
    up = access.neighbours.frames.up_of(me)
    is_stopped = not terrain.geometry.obstacles.is_empty() and _has_no_way(goal, transform, up)
    is_cut_off = is_stopped and (goal.position - barrier.point).length() <= _GOAL_TOLERANCE  # from the barrier itself
    may_ask = access.time.seconds >= barrier.asks_again_at
    if not (is_stopped or barrier.is_target) or (is_cut_off and barrier.is_target and may_ask):
        barrier.obstacle = 0
    has_no_route = goal.guidance == Guidance.STRAIGHT or goal.guidance == Guidance.DECK
    if barrier.obstacle == 0 and goal.is_going() and has_no_route:
        barrier.obstacle = _obstacle_ahead(transform, body, up, goal, access)
    row = terrain.geometry.obstacles.row_of(barrier.obstacle)
    if row < 0 or not can_hurt(access.breakables, barrier.obstacle, body.team):
        barrier.obstacle = 0
    else:
        _close_in(barrier, row, transform, body, up, access)
    barrier.may_have_new_way &= goal.announced and _has_no_way(goal, transform, up)
    is_answered = not barrier.is_asking and (barrier.is_stopped or not is_stopped)
    if barrier.may_have_new_way and is_answered and barrier.obstacle == 0:
        _try_again(barrier, goal)
        return
    # An order that has just failed cannot wait its turn to ask, as a goal of the brain's own would replace it.
    may_ask |= is_stopped and goal.announced and not (barrier.is_stopped or barrier.is_asking)
    barrier.is_stopped = is_stopped and goal.announced
    if is_stopped and barrier.obstacle == 0 and may_ask:
        barrier.is_asking = True
        barrier.asks_again_at = access.time.seconds + _ANSWER_SECONDS
        questions.send(FindBarrier(me))


@jit
def _try_again(barrier: Mut[Barrier], goal: Mut[Goal]) -> None:
    """Take up an order again whose barrier others broke, before this one came to strike it."""
    is_silent = goal.fails_silently or goal.status == GoalStatus.UNREACHABLE
    goal.announced = False  # so that it is no repeat, which would leave the goal open to the brain
    goal.go_to(goal.position, goal.speed, goal.within, goal.or_nearest)
    goal.fails_silently = is_silent
    barrier.may_have_new_way = False
    barrier.is_stopped = False


@jit
def _has_no_way(goal: Goal, transform: Transform, up: Vec3) -> bool:
    is_short = horizontal_part(goal.position - transform.position, up).length() > goal.within + _GOAL_TOLERANCE
    return goal.status == GoalStatus.UNREACHABLE or (goal.status == GoalStatus.ARRIVED and goal.or_nearest and is_short)


@jit(inline=False)
def _obstacle_ahead(transform: Transform, body: Body, up: Vec3, goal: Goal, access: BarrierAccess) -> Entity:
    """The obstacle that one who has no route has walked into, or 0."""
    if goal.steering.stalled_updates == 0 or access.terrain.geometry.obstacles.is_empty():
        return 0
    upper_body = Capsule(transform.position + up * body.radius, body.radius, body.height - body.radius, up)
    return access.terrain.geometry.sweep(upper_body, rotate_to_up(goal.direction, up) * body.radius).obstacle


@jit(inline=False)
def _close_in(
    barrier: Mut[Barrier], row: int, transform: Transform, body: Body, up: Vec3, access: BarrierAccess
) -> None:
    chest = chest_position(transform, body, up)
    nearest = find_exposed_point(access.terrain, row, Cone(chest, _CLOSING_DISTANCE), access.time.seconds)
    if nearest.found:
        offset = horizontal_part(nearest.point - chest, up)
        barrier.point = transform.position + offset - offset.limited(_STAND_OFF * body.radius)
