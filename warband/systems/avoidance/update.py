"""The avoidance update: choosing the course and the throttle that a character holds until its next update."""

import math

from warband.components.avoidance import Obstructed
from warband.components.goal import Goal, Guidance
from warband.components.movement import Mode
from warband.content.avoidance import AvoidanceModel, AvoidanceRule
from warband.ecs import Entity, Mut, Vec3, f32, jit, local, yaw_of
from warband.systems.avoidance.agent import Agent, AvoidanceParams
from warband.systems.avoidance.pedestrian_model import pick_pedestrian_course
from warband.systems.avoidance.precedence import SHUFFLING_SPEED
from warband.systems.avoidance.stairs import slope_speed_factor
from warband.systems.avoidance.swerving import (
    STALLED_FRACTION,
    choose_within_navmesh,
    count_stall,
    detour_angle,
    rotated,
)
from warband.systems.avoidance.velocity_sampling import KEEP_RIGHT_WEIGHTS, VelocitySamples, add_neighbours
from warband.systems.goals import arrive, is_at_goal
from warband.systems.time_slicing import ticks_to_next_slice

_STOPPING_SECONDS = 0.2  # it slows so as to be at least this far from its goal


@jit(inline=False)
def update_avoidance(
    me: Entity, agent: Agent, settings: AvoidanceRule, goal: Mut[Goal], params: AvoidanceParams
) -> f32:
    """Choose the course, throttle and facing, and schedule the next update. Returns the stick's upward part."""
    steering = goal.steering
    steering.hold_for(params.time.tick, ticks_to_next_slice(agent.position, params.time.tick, settings.every))
    is_forced = goal.is_forced()
    speed = min(goal.guided_speed, agent.top_speed)
    if not (speed > 0 and goal.distance > 0 and goal.direction != Vec3(0, 0, 0)):
        return 0
    if not is_forced:
        stopping = max(_STOPPING_SECONDS, 1.5 * settings.every * params.time.dt)
        speed = min(speed, goal.speed * min(agent.speed_scale, 1.0))
        speed = min(speed, max(goal.distance - goal.within * 0.5, goal.distance * 0.5) / stopping)
    climb = speed * goal.direction.z
    if climb == 0 and agent.mode == Mode.SWIMMING and steering.stalled_updates > 0:
        climb = agent.top_speed  # a bank is climbed from the surface
    ahead = goal.direction
    if ahead.z != 0:
        speed *= ahead.flat().length()
        ahead = ahead.flat().normalized()
    if speed > 0:
        swerve = f32(0)
        if not is_forced:
            is_upright = not params.neighbours.frames.is_tilted(me)  # slopes and crowds are measured from above
            if is_upright and settings.climb_cost + settings.descent_cost > 0:
                speed *= slope_speed_factor(agent, ahead, settings, params)
            if is_upright and settings.model == AvoidanceModel.PEDESTRIAN:
                swerve, speed = pick_pedestrian_course(me, agent, goal, ahead, settings, speed, params)
            else:
                swerve, speed = _pick_course(me, agent, goal, ahead, settings, speed, params)
        steering.course = yaw_of(ahead) + swerve
        steering.throttle = speed / agent.top_speed
        if not steering.holds_facing:
            is_shuffling = settings.model == AvoidanceModel.PEDESTRIAN and speed < SHUFFLING_SPEED
            sidesteps = (steering.stalled_updates > 0 or is_shuffling) and agent.entity == me
            steering.facing = steering.course - (swerve if sidesteps else f32(0))
    return climb / agent.top_speed


@jit
def aim_straight(me: Entity, agent: Agent, goal: Mut[Goal], params: AvoidanceParams) -> None:
    """Point `Goal.direction` straight at the goal, and arrive if it is reached."""
    if head_straight(me, agent, goal, params):
        arrive(me, goal, params.arrivals)


@jit
def head_straight(me: Entity, agent: Agent, goal: Mut[Goal], params: AvoidanceParams) -> bool:
    """Point `Goal.direction` straight at the goal. Returns whether that is within reach."""
    offset = params.neighbours.frames.to_own_axes(me, goal.position - agent.position)
    move = offset if agent.mode == Mode.FLYING else offset.flat()
    goal.direction = move.normalized()
    goal.distance = move.length()
    goal.guidance = Guidance.STRAIGHT
    goal.guided_speed = math.inf
    return is_at_goal(goal, offset, agent.height)


@jit
def _pick_course(
    me: Entity, agent: Agent, goal: Mut[Goal], ahead: Vec3, settings: AvoidanceRule, speed: f32, params: AvoidanceParams
) -> tuple[f32, f32]:
    """How far to swerve from the goal's direction, and the speed that is safe there."""
    steering = goal.steering
    count_stall(steering, agent.velocity.dot(ahead) < STALLED_FRACTION * speed)
    is_stuck = steering.stalled_updates > settings.patience and goal.guidance != Guidance.QUEUE
    detour = detour_angle(me, steering.stalled_updates, settings, params) if is_stuck else f32(0)
    samples = local(VelocitySamples(rotated(ahead, detour) if is_stuck else ahead, speed, KEEP_RIGHT_WEIGHTS))
    if agent.solid and settings.sight > 0:
        distance_left = max(goal.distance - goal.within, agent.radius * 0.5)
        blocker = add_neighbours(samples, agent, distance_left, settings, params)
        if is_stuck and blocker:
            params.obstructions.send(Obstructed(me, blocker))
    sample = samples.choose_best(agent.velocity, settings.look_ahead)
    is_on_navmesh = goal.guidance != Guidance.STRAIGHT and goal.guidance != Guidance.DECK
    if (sample.swerve != 0 or is_stuck) and is_on_navmesh and goal.has_order():
        sample = choose_within_navmesh(samples, sample, agent, is_stuck, settings, params)
    return detour + sample.swerve, speed / max(sample.urgency * settings.time_gap, 1)
