"""Avoidance turns a `Goal` into the stick.

A few times a second each character tries a fan of courses against where those ahead of it are heading, takes the one
that gains most, and goes only as fast as leaves it a time gap. On the ticks between it holds that course, and turns
smoothly. It only has to be polite: the movement stage sees to it that bodies never overlap.
"""

from warband.components.avoidance import Obstructed
from warband.components.body import Body, Transform
from warband.components.goal import Arrived, Goal, GoalStatus, Steering
from warband.components.intent import Intent
from warband.components.movement import Movement
from warband.components.navigation import Route
from warband.content.avoidance import AvoidanceTable, Manner
from warband.ecs import (
    Entity,
    Mut,
    Span,
    Vec3,
    Writer,
    clamp,
    f32,
    heading,
    jit,
    local,
    random,
    system,
    wrap_angle,
    yaw_of,
)
from warband.kernel.lanes import Bits
from warband.kernel.primitives import prefetch
from warband.systems.input.fan import Fan
from warband.systems.input.survey import survey
from warband.systems.input.travellers import Traffic, Traveller, traveller_of
from warband.systems.input.turns import ticks_to_turn

_STOPPING = 0.2  # seconds: it slows so as to be at least this far from its goal
_HELD_UP = 0.15  # of the speed that it wants
_RIGHTWARD = 0.7  # the share of detours that go right, so that a knot of people starts to turn like a roundabout
_WIDEST_DETOURS = 3.5  # radians, from the furthest right to the furthest left
_DETOUR_STREAM = 100  # of random numbers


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
        prefetch(intents, row)  # all in order cost less than a third at random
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
            _aim_straight(me, traveller, goal, traffic)
        _look(me, traveller, manner, goal, traffic)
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


@jit
def _look(me: Entity, traveller: Traveller, manner: Manner, goal: Mut[Goal], traffic: Traffic) -> None:
    """Decide the course and the pace until the next look."""
    steering = goal.steering
    steering.wait(traffic.time.tick, ticks_to_turn(traveller.position, traffic.time.tick, manner.every))
    speed, swerve = min(goal.exact_speed if goal.exact else goal.speed, traveller.top_speed), f32(0)
    if not (speed > 0 and goal.distance > 0):
        return
    way = yaw_of(goal.direction)
    if not goal.exact:
        stopping = max(_STOPPING, 1.5 * manner.every * traffic.time.dt)
        speed = min(speed, max(goal.distance - goal.within * 0.5, goal.distance * 0.5) / stopping)
        swerve, speed = _pick_course(me, traveller, goal, manner, speed, traffic)
    steering.course, steering.pace = way + swerve, speed / traveller.top_speed
    if not steering.stares:
        steering.facing = way if steering.stalled and traveller.entity == me else steering.course


@jit
def _aim_straight(me: Entity, traveller: Traveller, goal: Mut[Goal], traffic: Traffic) -> None:
    way = goal.position - traveller.position
    goal.direction, goal.distance = way.flat().normalized(), way.flat().length()
    if goal.distance <= goal.within and abs(way.z) <= max(traveller.height, goal.within):
        arrive(me, goal, traffic.arrivals)


@jit
def arrive(who: Entity, goal: Mut[Goal], arrivals: Writer[Arrived]) -> None:
    goal.stop()
    goal.status = GoalStatus.ARRIVED
    if goal.announced:
        arrivals.send(Arrived(who, goal.position))


@jit
def _pick_course(
    me: Entity, traveller: Traveller, goal: Mut[Goal], manner: Manner, speed: f32, traffic: Traffic
) -> tuple[f32, f32]:
    """How far to swerve from the goal's direction, and the speed that is safe there."""
    steering, held_up = goal.steering, traveller.velocity.dot(goal.direction) < _HELD_UP * speed
    steering.stalled = min(steering.stalled + 1, 0xFFFF) if held_up else 0
    impatient = steering.stalled > manner.patience
    detour = _detour(me, steering.stalled, manner, traffic) if impatient else f32(0)
    fan = local(Fan(_turned(goal.direction, detour) if impatient else goal.direction, speed))
    if traveller.solid and manner.sight > 0:
        way_left = max(goal.distance - goal.within, traveller.radius * 0.5)
        blocker = survey(fan, traveller, way_left, manner, traffic.neighbours.grid)
        if impatient and blocker:
            traffic.obstructions.send(Obstructed(me, blocker))
    course = fan.best(traveller.velocity, manner.look_ahead)
    return detour + course.swerve, speed / max(course.urgency * manner.time_gap, 1)


@jit
def _detour(me: Entity, stalled: int, manner: Manner, traffic: Traffic) -> f32:
    """One who is getting nowhere tries other ways, each for a spell, and wider ones the longer it has waited."""
    spell = traffic.time.tick // (2 * manner.patience * manner.every)
    whim = random(traffic.table.seed, me, spell, _DETOUR_STREAM)
    return (whim - _RIGHTWARD) * min(f32(stalled // manner.patience), _WIDEST_DETOURS)


@jit
def _turned(direction: Vec3, angle: f32) -> Vec3:
    turn = heading(angle)
    return direction * turn.x + Vec3(-direction.y, direction.x, 0) * turn.y
