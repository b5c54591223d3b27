"""One look: how far to swerve from the way to the goal, and how fast to go, until the next."""

from warband.components.avoidance import Obstructed
from warband.components.goal import Arrived, Goal, GoalStatus
from warband.content.avoidance import Manner
from warband.ecs import (
    Entity,
    Mut,
    Vec3,
    Writer,
    f32,
    heading,
    jit,
    local,
    random,
    yaw_of,
)
from warband.systems.input.fan import Fan
from warband.systems.input.survey import survey
from warband.systems.input.travellers import Traffic, Traveller
from warband.systems.input.turns import ticks_to_turn

_STOPPING = 0.2  # seconds: it slows so as to be at least this far from its goal
_HELD_UP = 0.15  # of the speed that it wants
_RIGHTWARD = 0.7  # the share of detours that go right, so that a knot of people starts to turn like a roundabout
_WIDEST_DETOURS = 3.5  # radians, from the furthest right to the furthest left
_DETOUR_STREAM = 100  # of random numbers


@jit
def look(me: Entity, traveller: Traveller, manner: Manner, goal: Mut[Goal], traffic: Traffic) -> None:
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
def aim_straight(me: Entity, traveller: Traveller, goal: Mut[Goal], traffic: Traffic) -> None:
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
