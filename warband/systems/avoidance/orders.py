"""Orders: giving them to a batch of characters from Python, and dealing with those that need no move or allow none."""

from warband.components.body import Body, Transform
from warband.components.goal import DeferredGoal, Goal, GoalStatus
from warband.components.movement import Mode, Movement
from warband.components.ticks import TICK_MASK
from warband.ecs import Entity, Mut, Span, jit, native
from warband.systems.avoidance.agent import AvoidanceParams, agent_of
from warband.systems.goals import arrive, give_up

MAX_PROMPT_ORDERS = 2000  # a larger batch takes its orders up over the next few ticks, so that no one tick is long
_SPREAD_TICKS = 4


@native
def give_orders(
    goals: Mut[Span[Goal]], orders: Span[DeferredGoal], transforms: Span[Transform], bodies: Span[Body], tick: int
) -> None:
    for row in range(len(goals)):
        steering = goals[row].steering
        orders[row].resume(goals[row])
        goals[row].review_repeat(transforms[row].position, bodies[row].height)
        if len(goals) > MAX_PROMPT_ORDERS and steering.dirty and not goals[row].is_forced():
            steering.dirty = False
            if (steering.wake_tick - tick) & TICK_MASK > _SPREAD_TICKS or steering.wake_tick == 0:
                steering.wake_tick = (tick + 1 + row * _SPREAD_TICKS // len(goals)) & TICK_MASK


@jit(inline=False)
def review_order(
    me: Entity, transform: Transform, body: Body, movement: Movement, goal: Mut[Goal], params: AvoidanceParams
) -> bool:
    """End an order that allows no speed, and take up one that is repeated. Returns whether to steer on this tick."""
    if goal.status != GoalStatus.GOING:
        goal.review_repeat(transform.position, body.height)
        return not goal.is_going()
    agent = agent_of(me, transform.position, body, movement, params)
    is_moved_by_stick = agent.mode != Mode.NONE and agent.mode != Mode.CUSTOM and agent.mode != Mode.FALLING
    if not goal.speed > 0 or (is_moved_by_stick and agent.top_speed == 0 and agent.speed_scale > 0):
        if (goal.position - agent.position).length() <= goal.within:
            arrive(me, goal, params.arrivals)
        else:
            give_up(me, goal, params.failures)
    return True
