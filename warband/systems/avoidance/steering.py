"""Steering: the batch passes that run avoidance updates when they are due, and write the stick on the ticks between.

`make_direct_steering` makes the system for characters that head straight for their goals. A feature that guides them
by another way sets `Goal.direction` itself, and calls the same passes while it has their rows in the cache.
"""

from collections.abc import Iterable

from warband.components.body import Body, Transform
from warband.components.goal import Goal, GoalStatus, Steering
from warband.components.intent import Intent
from warband.components.movement import Movement
from warband.components.ticks import TICK_MASK
from warband.content.avoidance import AvoidanceTable
from warband.ecs import Entity, Mut, Span, System, clamp, f32, heading, jit, system, wrap_angle
from warband.kernel.entry_points import BATCH_SIZE
from warband.kernel.primitives import prefetch
from warband.kernel.simd import SetBits
from warband.systems.avoidance.agent import AvoidanceParams, agent_of
from warband.systems.avoidance.giving_way import return_to_place
from warband.systems.avoidance.orders import review_order
from warband.systems.avoidance.update import aim_straight, update_avoidance


def make_direct_steering(*, without: Iterable[type]) -> System:
    """The system that steers straight at goals. It skips characters with these components, which others guide."""
    return system(without=without)(steer_to_goals)


def steer_to_goals(
    ids: Span[Entity],
    transforms: Span[Transform],
    bodies: Span[Body],
    movements: Span[Movement],
    goals: Mut[Span[Goal]],
    intents: Mut[Span[Intent]],
    params: AvoidanceParams,
) -> None:
    """Steer a batch of characters straight at their goals."""
    selected, turning = select_rows(ids, transforms, bodies, movements, goals, intents, params.time.tick)
    write_sticks(turning, bodies, goals, intents, params.table)
    for row in SetBits(selected):
        update_steering(ids[row], transforms[row], bodies[row], movements[row], goals[row], intents[row], params, False)
    write_sticks(selected, bodies, goals, intents, params.table)


@jit(inline=False)
def select_rows(
    ids: Span[Entity],
    transforms: Span[Transform],
    bodies: Span[Body],
    movements: Span[Movement],
    goals: Span[Goal],
    intents: Span[Intent],
    tick: int,
) -> tuple[int, int]:
    """Two masks: the rows that need processing, which are prefetched; and the other rows that are still turning.

    Which is which cannot be predicted, so there is no branch on it.
    """
    selected = 0
    turning = 0
    for row in range(len(goals)):
        prefetch(goals, row + BATCH_SIZE)
        prefetch(intents, row + BATCH_SIZE)  # a third of them are needed, and it is cheaper to read all in order
        prefetch(bodies, row + BATCH_SIZE)
        steering = goals[row].steering
        selected |= int(steering.needs_processing(tick)) << row
        turning |= int(steering.turning) << row
    for row in SetBits(selected):
        prefetch(ids, row)
        prefetch(transforms, row)
        prefetch(movements, row)
    return selected, turning & ~selected


@jit(inline=False)
def write_sticks(
    rows: int, bodies: Span[Body], goals: Mut[Span[Goal]], intents: Mut[Span[Intent]], table: AvoidanceTable
) -> None:
    """Write the stick of the rows that are turning. In a pass of its own, the processor overlaps several rows."""
    for row in SetBits(rows):
        if goals[row].steering.turning:
            _write_stick(intents[row], goals[row].steering, table.kinds[bodies[row].kind].turn_per_tick)


@jit(inline=False)
def update_steering(
    me: Entity,
    transform: Transform,
    body: Body,
    movement: Movement,
    goal: Mut[Goal],
    intent: Mut[Intent],
    params: AvoidanceParams,
    is_guided: bool,
) -> None:
    """Run a character's avoidance update if it is due, or stop it if its goal has ended.

    With `is_guided`, the caller has set `Goal.direction` and `Goal.distance`, and says when the goal is reached.
    """
    steering = goal.steering
    settings = params.table.kinds[body.kind]
    tick = params.time.tick
    if goal.announced and body.alive and not review_order(me, transform, body, movement, goal, params):
        return
    going = goal.is_going() and body.alive
    goal.returning &= body.alive
    if (going or goal.returning) and (goal.is_forced() or steering.is_due(tick)):
        steering.facing = steering.facing if steering.active else intent.yaw
        steering.throttle = f32(0)
        agent = agent_of(me, transform.position, body, movement, params)
        if goal.returning:
            return_to_place(me, agent, settings, goal, params)
        else:
            if not is_guided:
                aim_straight(me, agent, goal, params)
            intent.up = update_avoidance(me, agent, settings, goal, params)
        steering.yielding = False
    is_idle = not (going or goal.returning)
    if is_idle and steering.active and (not steering.yielding or steering.is_due(tick)):
        steering.turning |= steering.throttle != 0
        steering.throttle = f32(0)
        steering.yielding = False
        steering.stalled_updates = 0
        steering.active = steering.turning
        intent.up = f32(0)
    has_ended = goal.status != GoalStatus.GOING and not goal.returning
    steering.dirty = goal.is_forced() or (steering.active and not steering.yielding and has_ended)
    if goal.status == GoalStatus.GOING and not going:  # it will go on once it obeys
        steering.due = (tick + settings.every) & TICK_MASK


@jit
def _write_stick(intent: Mut[Intent], steering: Mut[Steering], max_turn: f32) -> None:
    """Turn by at most `max_turn` radians, and set the stick so that the course holds whichever way it then faces."""
    yaw_error = wrap_angle(steering.facing - intent.yaw)
    yaw_error -= clamp(yaw_error, -max_turn, max_turn)
    intent.yaw = steering.facing - yaw_error
    stick = heading(steering.course - intent.yaw) * steering.throttle
    intent.forward, intent.right = stick.x, -stick.y
    steering.turning = yaw_error != 0
