"""The avoidance update: choosing the course and the throttle that a character holds until its next update."""

import math

from warband.components.avoidance import Obstructed
from warband.components.goal import Goal, Guidance
from warband.components.movement import Mode
from warband.content.avoidance import AvoidanceRule
from warband.ecs import Entity, Mut, Vec3, f32, heading, jit, local, random, yaw_of
from warband.spatial.navigation.navmesh import NO_NAVMESH, NO_POLYGON
from warband.systems.avoidance.agent import Agent, AvoidanceParams, navmesh_row_of
from warband.systems.avoidance.velocity_sampling import ChosenSample, VelocitySamples, gather_neighbours
from warband.systems.goals import arrive, is_at_goal
from warband.systems.time_slicing import ticks_to_next_slice

_STOPPING_SECONDS = 0.2  # it slows so as to be at least this far from its goal
_STALLED_FRACTION = 0.15  # of its preferred speed: any slower towards the goal is stalled
_RIGHT_DETOUR_FRACTION = 0.7  # the fraction of detours that go right, so that a jam starts to rotate
_MAX_DETOUR_RANGE = 3.5  # radians, from the furthest right to the furthest left
_DETOUR_STREAM = 100  # of random numbers
_WALL_SECONDS = 0.1  # it looks for walls and drops this much further than it goes before the next update
_MAX_SLIDE_RADII = 0.75  # a move may end this far past the navmesh's edge, as it then only slides along it
_MAX_WALL_POLYGONS = 16
_MAX_STALLED = 0xFFFF  # the largest value that `Steering.stalled_updates` holds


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
            swerve, speed = _pick_course(me, agent, goal, ahead, settings, speed, params)
        steering.course = yaw_of(ahead) + swerve
        steering.throttle = speed / agent.top_speed
        if not steering.holds_facing:
            steering.facing = steering.course - (swerve if steering.stalled_updates and agent.entity == me else f32(0))
    return climb / agent.top_speed


@jit
def aim_straight(me: Entity, agent: Agent, goal: Mut[Goal], params: AvoidanceParams) -> None:
    """Point `Goal.direction` straight at the goal, and arrive if it is reached."""
    offset = goal.position - agent.position
    move = offset if agent.mode == Mode.FLYING else offset.flat()
    goal.direction = move.normalized()
    goal.distance = move.length()
    goal.guidance = Guidance.STRAIGHT
    goal.guided_speed = math.inf
    if is_at_goal(goal, offset, agent.height):
        arrive(me, goal, params.arrivals)


@jit
def _pick_course(
    me: Entity, agent: Agent, goal: Mut[Goal], ahead: Vec3, settings: AvoidanceRule, speed: f32, params: AvoidanceParams
) -> tuple[f32, f32]:
    """How far to swerve from the goal's direction, and the speed that is safe there."""
    steering = goal.steering
    is_stalled = agent.velocity.dot(ahead) < _STALLED_FRACTION * speed
    steering.stalled_updates = min(steering.stalled_updates + 1, _MAX_STALLED) if is_stalled else 0
    is_stuck = steering.stalled_updates > settings.patience and goal.guidance != Guidance.QUEUE
    detour = _detour_angle(me, steering.stalled_updates, settings, params) if is_stuck else f32(0)
    samples = local(VelocitySamples(_rotated(ahead, detour) if is_stuck else ahead, speed))
    if agent.solid and settings.sight > 0:
        distance_left = max(goal.distance - goal.within, agent.radius * 0.5)
        blocker = gather_neighbours(samples, agent, distance_left, settings, params.neighbours.grid)
        if is_stuck and blocker:
            params.obstructions.send(Obstructed(me, blocker))
    sample = samples.choose_best(agent.velocity, settings.look_ahead)
    if (sample.swerve != 0 or is_stuck) and goal.guidance != Guidance.STRAIGHT and goal.has_order():
        sample = _choose_within_navmesh(samples, sample, agent, is_stuck, settings, params)
    return detour + sample.swerve, speed / max(sample.urgency * settings.time_gap, 1)


@jit(inline=False)
def _choose_within_navmesh(
    samples: Mut[VelocitySamples],
    sample: ChosenSample,
    agent: Agent,
    is_detour: bool,
    settings: AvoidanceRule,
    params: AvoidanceParams,
) -> ChosenSample:
    """Test the best sample against walls and drops, and the next best if it meets one. The route itself is clear."""
    row = navmesh_row_of(agent, params)
    if row == NO_NAVMESH:
        return sample
    navmesh = params.navmeshes.baked[row]
    position = agent.position - navmesh.origin
    reach = samples.speed * (f32(settings.every) * params.time.dt + _WALL_SECONDS)
    if navmesh.clearance.is_point_clear(position, reach):
        return sample
    here = navmesh.locate(position)
    tested = 0 if is_detour else 1
    while here.polygon != NO_POLYGON and tested >> sample.number & 1 == 0:
        tested |= 1 << sample.number
        target = here.position + _rotated(samples.ahead, sample.swerve) * reach
        end = navmesh.raycast(here, target, _MAX_WALL_POLYGONS)
        if (navmesh.polygons[end.polygon].nearest(target) - target).flat().length() > _MAX_SLIDE_RADII * agent.radius:
            samples.add_wall(sample.number, (end.position - here.position).flat().length() / reach)
            sample = samples.choose_best(agent.velocity, settings.look_ahead)
    return sample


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
