"""Avoidance turns a `Goal` into the stick.

A few times a second each character tries a fan of courses against where those ahead of it are heading, takes the one
that gains most, and goes only as fast as leaves it a time gap. On the ticks between it holds that course, and turns
smoothly. It only has to be polite: the movement stage sees to it that bodies never overlap.
"""

from warband.components.avoidance import Obstructed
from warband.components.body import Blocking, Body, Transform
from warband.components.goal import Arrived, Goal, GoalStatus, Steering
from warband.components.intent import Intent
from warband.components.movement import Mode, Movement
from warband.components.neighbours import Neighbours
from warband.content.avoidance import AvoidanceTable, Manner
from warband.content.movement import MovementTable
from warband.ecs import (
    Entity,
    Lookup,
    Mut,
    Point,
    Time,
    Vec3,
    Writer,
    bundle,
    clamp,
    code_of,
    f32,
    heading,
    i32,
    jit,
    local,
    random,
    struct,
    system,
    wrap_angle,
    yaw_of,
)
from warband.spatial import Neighbour
from warband.systems.input.fan import COURSES, SPREAD, Fan
from warband.systems.movement.mover import top_speed

_STOPPING = 0.2  # seconds: it slows so as to be this far from its goal
_HELD_UP = 0.12  # of the speed that it wants
_LOYALTY = 0.1  # the appeal of going on as it is, which keeps it from dithering
_STREAM = 100  # of random numbers


@bundle
class Traffic:
    table: AvoidanceTable
    tunings: MovementTable
    neighbours: Neighbours
    bodies: Lookup[Body]
    movements: Lookup[Movement]
    time: Time
    arrivals: Writer[Arrived]
    obstructions: Writer[Obstructed]


@struct
class Traveller:
    """The body that a character's stick moves: its own, or the one that carries it."""

    entity: Entity
    position: Point
    velocity: Vec3
    top_speed: f32
    radius: f32
    height: f32
    team: i32
    blocking: Blocking


@system
def steer_to_goals(
    me: Entity,
    transform: Transform,
    body: Body,
    movement: Movement,
    goal: Mut[Goal],
    intent: Mut[Intent],
    traffic: Traffic,
) -> None:
    steering, tick = goal.steering, traffic.time.tick
    going = goal.status == GoalStatus.GOING and body.alive
    if not (going or steering.active):
        return
    if steering.yielding and steering.due != tick & 0xFFFF and not (going and goal.exact):
        pass
    elif not going:
        steering.pace, steering.yielding, steering.stalled = f32(0), False, 0
    elif goal.exact or steering.is_due(tick):
        _look(me, transform, body, movement, goal, traffic)
    _work_stick(intent, steering, traffic.table.kinds[body.kind].turn)
    steering.active = going or steering.yielding or intent.yaw != steering.facing


@jit
def _work_stick(intent: Mut[Intent], steering: Steering, turn: f32) -> None:
    if intent.yaw != steering.facing:
        left = wrap_angle(steering.facing - intent.yaw)
        intent.yaw = steering.facing if abs(left) <= turn else intent.yaw + clamp(left, -turn, turn)
    stick = Vec3(1, 0, 0) if steering.course == intent.yaw else heading(steering.course - intent.yaw)
    intent.forward, intent.right = stick.x * steering.pace, -stick.y * steering.pace


@jit(inline=False)
def _look(me: Entity, transform: Transform, body: Body, movement: Movement, goal: Mut[Goal], traffic: Traffic) -> None:
    """Decide the course and the pace until the next look."""
    steering, manner = goal.steering, traffic.table.kinds[body.kind]
    # Those who set out together are spread over the ticks.
    steering.wait(traffic.time.tick, manner.every if steering.active else 1 + me % manner.every)
    steering.yielding = False
    traveller = _traveller(me, transform, body, movement, traffic)
    if not traffic.table.navigated:
        _aim_straight(me, traveller, goal, traffic)
    speed, swerve = min(goal.speed, traveller.top_speed), f32(0)
    if not (speed > 0 and goal.distance > 0):
        steering.pace = f32(0)
        return
    if not goal.exact:
        stopping = max(_STOPPING, 2 * manner.every * traffic.time.dt)
        speed = min(speed, max(goal.distance - goal.within * 0.5, goal.distance * 0.5) / stopping)
        swerve, speed = _pick_course(me, traveller, goal, manner, speed, traffic)
    steering.course, steering.pace = yaw_of(goal.direction) + swerve, speed / traveller.top_speed
    if not steering.stares:
        steering.facing = steering.course - (swerve if steering.stalled else f32(0))


@jit
def _traveller(me: Entity, transform: Transform, body: Body, movement: Movement, traffic: Traffic) -> Traveller:
    if movement.mode == Mode.NONE:
        for other in traffic.neighbours.grid.near(transform.position, traffic.neighbours.grid.widest):
            seat = transform.position - other.position
            carries = seat.flat().length() < other.radius and 0 <= seat.z <= 2 * other.height
            if carries and other.entity != me and other.alive and other.entity in traffic.movements:
                carrier = other.entity
                return _as_traveller(
                    carrier, other.position, traffic.bodies[carrier], traffic.movements[carrier], traffic
                )
    return _as_traveller(me, transform.position, body, movement, traffic)


@jit
def _as_traveller(entity: Entity, position: Point, body: Body, movement: Movement, traffic: Traffic) -> Traveller:
    fastest = top_speed(traffic.tunings.kinds[body.kind], movement.mode, body.height) * movement.speed_scale
    return Traveller(entity, position, movement.velocity, fastest, body.radius, body.height, body.team, body.blocking)


@jit
def _aim_straight(me: Entity, traveller: Traveller, goal: Mut[Goal], traffic: Traffic) -> None:
    way = goal.position - traveller.position
    goal.direction, goal.distance = way.flat().normalized(), way.flat().length()
    if goal.distance <= goal.within and abs(way.z) <= max(traveller.height, goal.within):
        goal.stop()
        goal.status = GoalStatus.ARRIVED
        if goal.announced:
            traffic.arrivals.send(Arrived(me, goal.position))


@jit
def _pick_course(
    me: Entity, traveller: Traveller, goal: Mut[Goal], manner: Manner, speed: f32, traffic: Traffic
) -> tuple[f32, f32]:
    """How far to swerve from the goal's direction, and the speed that is safe there."""
    steering, fan, fastest = goal.steering, local(Fan()), speed
    blocker = _survey(fan, traveller, goal, manner, speed, traffic)
    moving = _in_frame(traveller.velocity, goal.direction) * (1 / speed)
    steering.stalled = min(steering.stalled + 1, 0xFFFF) if moving.x < _HELD_UP else 0
    impatient = steering.stalled > manner.patience
    if impatient and blocker:
        traffic.obstructions.send(Obstructed(me, blocker))
    # It cannot see walls. So one that is getting nowhere leans to a side, and now and then tries the other.
    lean = (
        random(traffic.table.seed, me, steering.stalled // (2 * manner.patience), _STREAM) - 0.5
        if impatient
        else f32(0)
    )
    best, best_gain, loyal = 0, f32(-1), moving.limited(1) * _LOYALTY
    for k in range(COURSES):
        clear = 1 / max(fan.urgency[k] * manner.look_ahead, 1)
        gain = (SPREAD.appeal[k] + SPREAD.x[k] * loyal.x + SPREAD.y[k] * (loyal.y + lean)) * clear * (2 - clear)
        best, best_gain = k if gain > best_gain else best, max(gain, best_gain)
    return SPREAD.angle[best], fastest / max(fan.urgency[best] * manner.time_gap, 1)


@jit
def _survey(fan: Mut[Fan], traveller: Traveller, goal: Goal, manner: Manner, speed: f32, traffic: Traffic) -> Entity:
    """Show the fan everyone who may get in the way. Gives the one right in front, if there is one."""
    ahead, blocker, nearest = goal.direction, 0, traveller.radius
    if manner.sight == 0 or traveller.blocking == Blocking.NOBODY:
        return 0
    reach = manner.sight * 0.5 + traveller.radius
    middle = traveller.position + ahead * (manner.sight * 0.5 - traveller.radius)
    for other in traffic.neighbours.grid.near(middle, reach + traveller.radius):
        offset, touching = _in_frame(other.position - traveller.position, ahead), traveller.radius + other.radius
        distance = offset.length()
        gap = distance - touching
        if offset.x < -touching or gap > goal.distance - goal.within or not _minds(traveller, other):
            continue
        velocity = (
            _in_frame(traffic.movements[other.entity].velocity, ahead)
            if other.entity in traffic.movements
            else Vec3(0, 0, 0)
        )
        if offset.x > 0 and velocity.x > 0:
            # One who is going our way may stop at any moment.
            velocity = Vec3(velocity.x * velocity.y * velocity.y / velocity.length_squared(), velocity.y, 0)
        elif offset.x <= 0 and velocity.x > 0:
            continue  # it is for the one behind to look out
        if distance > 0.01:
            fan.meet(speed, offset, velocity, min(touching + min(manner.margin, gap * 0.5), distance * 0.99))
        if gap < nearest and offset.x > 0.3 * distance:
            blocker, nearest = other.entity, gap
    return blocker


@jit
def _minds(traveller: Traveller, other: Neighbour) -> bool:
    """Whether the other is solid, and on the same storey. Allies that it could walk through are still walked round."""
    rise = f32(other.position.z - traveller.position.z)
    solid = other.alive and other.blocking != code_of(Blocking.NOBODY)
    return solid and other.entity != traveller.entity and -other.height < rise < traveller.height


@jit
def _in_frame(vector: Vec3, ahead: Vec3) -> Vec3:
    return Vec3(vector.x * ahead.x + vector.y * ahead.y, vector.y * ahead.x - vector.x * ahead.y, 0)
