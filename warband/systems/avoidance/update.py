"""The avoidance update: choosing the course and the throttle that a character holds until its next update."""

from warband.components.avoidance import Obstructed
from warband.components.goal import Goal
from warband.content.avoidance import AvoidanceRule
from warband.ecs import Entity, Mut, Vec3, f32, heading, jit, local, random, yaw_of
from warband.systems.avoidance.agent import Agent, AvoidanceParams
from warband.systems.avoidance.velocity_sampling import VelocitySamples, gather_neighbours
from warband.systems.goals import arrive, is_at_goal
from warband.systems.time_slicing import ticks_to_next_slice

_STOPPING_SECONDS = 0.2  # it slows so as to be at least this far from its goal
_STALLED_FRACTION = 0.15  # of its preferred speed: any slower towards the goal is stalled
_RIGHT_DETOUR_FRACTION = 0.7  # the fraction of detours that go right, so that a jam starts to rotate
_MAX_DETOUR_RANGE = 3.5  # radians, from the furthest right to the furthest left
_DETOUR_STREAM = 100  # of random numbers
_MAX_STALLED = 0xFFFF  # the largest value that `Steering.stalled_updates` holds


@jit
def update_avoidance(
    me: Entity, agent: Agent, settings: AvoidanceRule, goal: Mut[Goal], params: AvoidanceParams
) -> None:
    """Choose the course, throttle and facing, and schedule the next update."""
    steering = goal.steering
    steering.hold_for(params.time.tick, ticks_to_next_slice(agent.position, params.time.tick, settings.every))
    speed = min(goal.forced_speed if goal.forced else goal.speed, agent.top_speed)
    swerve = f32(0)
    if not (speed > 0 and goal.distance > 0):
        return
    goal_yaw = yaw_of(goal.direction)
    if not goal.forced:
        stopping = max(_STOPPING_SECONDS, 1.5 * settings.every * params.time.dt)
        speed = min(speed, max(goal.distance - goal.within * 0.5, goal.distance * 0.5) / stopping)
        swerve, speed = _pick_course(me, agent, goal, settings, speed, params)
    steering.course = goal_yaw + swerve
    steering.throttle = speed / agent.top_speed
    if not steering.holds_facing:
        steering.facing = goal_yaw if steering.stalled_updates and agent.entity == me else steering.course


@jit
def aim_straight(me: Entity, agent: Agent, goal: Mut[Goal], params: AvoidanceParams) -> None:
    """Point `Goal.direction` straight at the goal, and arrive if it is reached."""
    offset = goal.position - agent.position
    goal.direction = offset.flat().normalized()
    goal.distance = offset.flat().length()
    if is_at_goal(goal, offset, agent.height):
        arrive(me, goal, params.arrivals)


@jit
def _pick_course(
    me: Entity, agent: Agent, goal: Mut[Goal], settings: AvoidanceRule, speed: f32, params: AvoidanceParams
) -> tuple[f32, f32]:
    """How far to swerve from the goal's direction, and the speed that is safe there."""
    steering = goal.steering
    is_stalled = agent.velocity.dot(goal.direction) < _STALLED_FRACTION * speed
    steering.stalled_updates = min(steering.stalled_updates + 1, _MAX_STALLED) if is_stalled else 0
    is_stuck = steering.stalled_updates > settings.patience
    detour = _detour_angle(me, steering.stalled_updates, settings, params) if is_stuck else f32(0)
    samples = local(VelocitySamples(_rotated(goal.direction, detour) if is_stuck else goal.direction, speed))
    if agent.solid and settings.sight > 0:
        distance_left = max(goal.distance - goal.within, agent.radius * 0.5)
        blocker = gather_neighbours(samples, agent, distance_left, settings, params.neighbours.grid)
        if is_stuck and blocker:
            params.obstructions.send(Obstructed(me, blocker))
    sample = samples.choose_best(agent.velocity, settings.look_ahead)
    return detour + sample.swerve, speed / max(sample.urgency * settings.time_gap, 1)


@jit
def _detour_angle(me: Entity, stalled: int, settings: AvoidanceRule, params: AvoidanceParams) -> f32:
    """A stalled agent's random swerve, in radians. Each is held for a period, and they widen the longer it stalls."""
    period = params.time.tick // (2 * settings.patience * settings.every)
    chance = random(params.table.seed, me, period, _DETOUR_STREAM)
    return (chance - _RIGHT_DETOUR_FRACTION) * min(f32(stalled // settings.patience), _MAX_DETOUR_RANGE)


@jit
def _rotated(direction: Vec3, angle: f32) -> Vec3:
    turn = heading(angle)
    return direction * turn.x + Vec3(-direction.y, direction.x, 0) * turn.y
