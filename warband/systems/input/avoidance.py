"""Avoidance turns a `Goal` into the stick.

A few times a second each character tries a fan of courses against where those ahead of it are heading, takes the one
that gains most, and goes only as fast as leaves it a time gap. On the ticks between it holds that course, and turns
smoothly. It only has to be polite: the movement stage sees to it that bodies never overlap.
"""

from warband.components.body import Body, Transform
from warband.components.goal import Goal, GoalStatus, Steering
from warband.components.intent import Intent
from warband.components.movement import Movement
from warband.components.navigation import Route
from warband.content.avoidance import AvoidanceTable
from warband.ecs import (
    Entity,
    Mut,
    Span,
    clamp,
    f32,
    heading,
    jit,
    system,
    wrap_angle,
)
from warband.kernel.lanes import Bits
from warband.kernel.primitives import prefetch
from warband.systems.input.looking import aim_straight, look
from warband.systems.input.travellers import Traffic, traveller_of


@system(without=[Route])
def steer_to_goals(
    ids: Span[Entity],
    transforms: Span[Transform],
    bodies: Span[Body],
    movements: Span[Movement],
    goals: Mut[Span[Goal]],
    intents: Mut[Span[Intent]],
    traffic: Traffic,
) -> None:
    """For those who go straight. Navigation steers the rest, while it has their rows at hand."""
    wanting, turning = sort_out(ids, transforms, bodies, movements, goals, intents, traffic.time.tick)
    keep_turning(turning, bodies, goals, intents, traffic.table)
    for row in Bits(wanting):
        steer(ids[row], transforms[row], bodies[row], movements[row], goals[row], intents[row], traffic, False)
    keep_turning(wanting, bodies, goals, intents, traffic.table)


@jit(inline=False)
def sort_out(
    ids: Span[Entity],
    transforms: Span[Transform],
    bodies: Span[Body],
    movements: Span[Movement],
    goals: Span[Goal],
    intents: Span[Intent],
    tick: int,
) -> tuple[int, int]:
    """A bit for each who wants attention, whose rows it fetches; and one for each other who is still turning.

    Which is which cannot be predicted, so there is no branch on it.
    """
    wanting, turning = 0, 0
    for row in range(len(goals)):
        prefetch(intents, row)  # a third of them are needed, and it is cheaper to read all in order
        prefetch(bodies, row)
        steering = goals[row].steering
        wanting, turning = wanting | int(steering.wants_attention(tick)) << row, turning | int(steering.turning) << row
    for row in Bits(wanting):
        prefetch(ids, row)
        prefetch(transforms, row)
        prefetch(movements, row)
    return wanting, turning & ~wanting


@jit(inline=False)
def keep_turning(
    rows: int, bodies: Span[Body], goals: Mut[Span[Goal]], intents: Mut[Span[Intent]], table: AvoidanceTable
) -> None:
    """A pass of its own, in which the processor works on several rows at once."""
    for row in Bits(rows):
        if goals[row].steering.turning:
            _work_stick(intents[row], goals[row].steering, table.kinds[bodies[row].kind].turn)


@jit(inline=False)
def steer(
    me: Entity,
    transform: Transform,
    body: Body,
    movement: Movement,
    goal: Mut[Goal],
    intent: Intent,
    traffic: Traffic,
    is_guided: bool,
) -> None:
    """`is_guided`: something else has worked out `Goal.direction`, and says when the goal is reached."""
    steering, manner, tick = goal.steering, traffic.table.kinds[body.kind], traffic.time.tick
    going = goal.status == GoalStatus.GOING and body.alive
    if going and (goal.exact or steering.is_due(tick)):
        steering.facing = steering.facing if steering.active else intent.yaw
        steering.pace, steering.yielding = f32(0), False
        traveller = traveller_of(me, transform.position, body, movement, traffic)
        if not is_guided:
            aim_straight(me, traveller, goal, traffic)
        look(me, traveller, manner, goal, traffic)
    is_stopping = not going and steering.active and (not steering.yielding or steering.is_due(tick))
    if is_stopping:
        steering.turning |= steering.pace != 0
        steering.pace, steering.yielding, steering.stalled, steering.active = f32(0), False, 0, steering.turning
    steering.stirred = goal.exact or (steering.active and not steering.yielding and goal.status != GoalStatus.GOING)
    if goal.status == GoalStatus.GOING and not body.alive:  # it will go on if it respawns
        steering.due = (tick + manner.every) & 0xFFFF


@jit
def _work_stick(intent: Mut[Intent], steering: Mut[Steering], turn: f32) -> None:
    left = wrap_angle(steering.facing - intent.yaw)
    left -= clamp(left, -turn, turn)
    intent.yaw = steering.facing - left
    stick = heading(steering.course - intent.yaw) * steering.pace
    intent.forward, intent.right, steering.turning = stick.x, -stick.y, left != 0
