"""The pedestrian model: a course and a speed that make crowds walk, queue and pass as measured ones do.

The speed is the lesser of two: one from the `crowding` ahead, and one that keeps a time gap to those who have
`precedence`. The course is bent by `veering`, and then chosen by velocity sampling.
docs/pedestrians.md says what the constants were fitted to; `python -m benchmarks.pedestrians` checks a change to one.
"""

import math

from warband.components.avoidance import Obstructed
from warband.components.goal import Goal, Guidance
from warband.content.avoidance import AvoidanceRule
from warband.ecs import Entity, Mut, Vec3, f32, heading, jit, local
from warband.kernel.simd import LANES, SetBits, load, maximum, minimum, select_less, sqrt, store
from warband.systems.avoidance.agent import Agent, AvoidanceParams
from warband.systems.avoidance.crowding import Crowding, measure_crowding
from warband.systems.avoidance.neighbour_gather import GatheredNeighbours, gather_neighbours
from warband.systems.avoidance.precedence import SHUFFLING_SPEED, Precedence, find_precedence
from warband.systems.avoidance.swerving import (
    STALLED_FRACTION,
    choose_within_navmesh,
    count_stall,
    detour_angle,
    rotated,
)
from warband.systems.avoidance.veering import choose_veer
from warband.systems.avoidance.velocity_sampling import Scores, VelocitySamples

_JAM_AREA = 0.15  # square metres for each person, at which a crowd would stand still
_LANE_WIDTH = 0.75  # metres: the floor beyond that, over this, is the distance that it keeps its time gap in
_JAM_SPEED = 0.15  # m/s: density alone slows it no further, so that a jam dissolves
_KEEPING_UP = 0.97  # the fraction of a faster stream's lead that it makes up, in the open
_CONFINEMENT_GAIN = 3.2  # how fast that falls as walls close in
_NARROW_WIDTH = 1.0  # metres: where the navmesh is narrower, it measures the gap between the walls themselves
_TIGHT_GAP_SPEED = 0.8  # m/s
_TIGHT_GAP_SPARE = 0.1  # metres beyond its own width, up to which a gap is tight
_SPEED_PER_SPARE_METRE = 4.0  # m/s, past that

_HEADWAY_FRACTION = 0.43  # of the time gap, which it keeps to any one body
_STANDING_GAP = 0.03  # metres: slack, without which bodies wedge at a door
_MERGING_GAP = 0.08  # metres more, from one who cuts in from the side
_BRUSHING_SPEED = 0.2  # m/s, past one that it barely touches
_CREEPING_SPEED = 0.02  # m/s: the least that it asks for. Others tell by this that it is waiting, and not idle
_STALLED_SPEED = 0.05  # m/s
_CLOSING_SPEED = 1.0  # m/s: it judges where another will be once a gap has closed at this speed
_MAX_ANTICIPATION = 0.4  # seconds

_QUEUEING_PATIENCE = 4  # times `patience`, after which one whose jam navigation will not end leaves a queue
_HOMING_DISTANCE = 2.5  # metres from its goal, within which it veers less and less
_TRUSTED_FRACTION = 0.75  # of the speed of one who goes its way, and may slow at any moment
# The same to both sides, so that a queue does not drift. Sharp turns score little, so it seldom jumps a queue.
_WEIGHTS = Scores((1.0, 0.88, 0.88, 0.72, 0.72, 0.22, 0.22, 0.0))  # type: ignore[arg-type]
_EPSILON = 1e-6


@jit(inline=False)
def pick_pedestrian_course(
    me: Entity, agent: Agent, goal: Mut[Goal], ahead: Vec3, settings: AvoidanceRule, pace: f32, params: AvoidanceParams
) -> tuple[f32, f32]:
    """How far to swerve from the goal's direction, and the speed there."""
    steering = goal.steering
    count_stall(steering, agent.velocity.dot(ahead) < min(_STALLED_SPEED, STALLED_FRACTION * pace))
    is_stuck = steering.stalled_updates > settings.patience and goal.guidance != Guidance.QUEUE
    is_routed = goal.guidance != Guidance.STRAIGHT and goal.has_order()
    distance_left = max(goal.distance - goal.within, agent.radius * 0.5)
    gathered = local(GatheredNeighbours())
    if agent.solid and settings.sight > 0:
        gather_neighbours(gathered, agent, ahead, min(settings.sight, distance_left), params.neighbours.grid)
    if gathered.count == 0 and not is_stuck:
        return f32(0), pace
    gathered.pad()
    for first in range(0, gathered.count, LANES):
        gathered.rotate(first, ahead)
    precedence = local(Precedence())
    find_precedence(precedence, gathered, agent, ahead, distance_left, params)
    crowding = measure_crowding(gathered, agent, goal, ahead, params)
    speed = _speed_in_crowd(pace, crowding, settings)
    if crowding.width < _NARROW_WIDTH and speed > _TIGHT_GAP_SPEED:
        speed = min(speed, _speed_between_walls(agent, ahead, params))
    veer = choose_veer(gathered, precedence, crowding, speed) * min(distance_left / _HOMING_DISTANCE, 1.0)
    if is_stuck:
        blocker = _find_blocker(gathered, agent.radius)
        if blocker >= 0:
            params.obstructions.send(Obstructed(me, params.neighbours.grid.entries[gathered.rows[blocker]].entity))
        is_queueing = blocker >= 0 and precedence.way_x[blocker] > 0
        is_patient = is_routed or steering.stalled_updates < _QUEUEING_PATIENCE * settings.patience
        if not (is_queueing and is_patient):
            veer = detour_angle(me, steering.stalled_updates, settings, params)
    samples = local(VelocitySamples(rotated(ahead, veer), max(speed, min(SHUFFLING_SPEED, pace)), _WEIGHTS))
    _add_bodies(samples, gathered, precedence.heeded, heading(veer), agent.radius, settings)
    sample = samples.choose_best(agent.velocity, settings.look_ahead)
    if (sample.swerve != 0 or veer != 0) and is_routed:
        sample = choose_within_navmesh(samples, sample, agent, veer != 0, settings, params)
    headway_speed = _headway_speed(gathered, precedence, heading(sample.swerve), agent.radius, settings)
    return veer + sample.swerve, min(speed, max(headway_speed, _CREEPING_SPEED))


@jit
def _speed_in_crowd(pace: f32, crowding: Crowding, settings: AvoidanceRule) -> f32:
    """A smooth minimum of its pace and the speed that the floor for each person allows: the fundamental diagram.

    Where those ahead are faster than that, it keeps up with them. So a wide door passes more than a corridor does.
    """
    spare_area = 1 / max(crowding.density, _EPSILON) - _JAM_AREA
    allowed = max(spare_area / (_LANE_WIDTH * settings.time_gap), _JAM_SPEED)
    ratio = pace / allowed
    speed = pace / math.sqrt(math.sqrt(1 + ratio * ratio * ratio * ratio))
    keeping_up = _KEEPING_UP * max(1 - _CONFINEMENT_GAIN * (1 - crowding.openness), 0.0)
    return speed + keeping_up * max(min(crowding.stream_speed, pace) - speed, 0.0)


@jit(inline=False)
def _speed_between_walls(agent: Agent, ahead: Vec3, params: AvoidanceParams) -> f32:
    """It goes with care through a gap that is hardly wider than itself. The navmesh is too coarse to tell that."""
    waist = agent.position + Vec3(0, 0, 0.5 * agent.height)
    left = Vec3(-ahead.y, ahead.x, 0) * _NARROW_WIDTH
    width = f32(0)
    for side in (left, -left):
        hit = params.terrain.geometry.ray(waist, side)
        width += _NARROW_WIDTH * (hit.fraction if hit.found else f32(1))
    return _TIGHT_GAP_SPEED + _SPEED_PER_SPARE_METRE * max(width - 2 * agent.radius - _TIGHT_GAP_SPARE, 0.0)


@jit
def _find_blocker(gathered: GatheredNeighbours, radius: f32) -> int:
    """The close body that is most squarely in its way, or -1."""
    blocker = -1
    best = f32(0)
    for index in range(gathered.count):
        x, y = gathered.x[index], gathered.y[index]
        squared = x * x + y * y
        reach = 2 * radius + gathered.radius[index]
        score = x / (squared + _EPSILON) if squared < reach * reach else f32(0)
        blocker = index if score > best else blocker
        best = max(score, best)
    return blocker


@jit
def _add_bodies(
    samples: Mut[VelocitySamples],
    gathered: Mut[GatheredNeighbours],
    heeded: int,
    veer: Vec3,
    radius: f32,
    settings: AvoidanceRule,
) -> None:
    """Turn the bodies by `veer`, into the samples' frame, and test the samples on those that it heeds."""
    for first in range(0, gathered.count, LANES):
        gathered.rotate(first, veer)
        x, y = load(gathered.x[:], first), load(gathered.y[:], first)
        along, across = load(gathered.velocity_x[:], first), load(gathered.velocity_y[:], first)
        squared = x * x + y * y
        distance = sqrt(squared)
        touching = load(gathered.radius[:], first) + radius
        separation = minimum(touching + minimum((distance - touching) * 0.5, settings.margin), distance * 0.99)
        sideways = across * across / (along * along + across * across + _EPSILON)
        trusted = along * (_TRUSTED_FRACTION + (1 - _TRUSTED_FRACTION) * sideways)
        store(gathered.velocity_x[:], first, select_less(0, along, trusted, along))
        store(gathered.outside[:], first, squared - separation * separation + _EPSILON)
    for index in SetBits(heeded):
        offset = Vec3(gathered.x[index], gathered.y[index], 0)
        velocity = Vec3(gathered.velocity_x[index], gathered.velocity_y[index], 0)
        samples.add_obstacle(offset, velocity, gathered.outside[index])


@jit
def _headway_speed(
    gathered: GatheredNeighbours, precedence: Precedence, course: Vec3, radius: f32, settings: AvoidanceRule
) -> f32:
    """The speed that keeps the time gap to those on its course. One that it would only brush slows it less."""
    headway = _HEADWAY_FRACTION * settings.time_gap
    speeds = local(Scores())
    store(speeds.values[:], 0, load(speeds.values[:]) + math.inf)
    for first in range(0, gathered.count, LANES):
        gap = maximum(load(precedence.gap[:], first), 0)
        seconds = minimum(gap * (1 / _CLOSING_SPEED), _MAX_ANTICIPATION)
        x, y = load(gathered.x[:], first), load(gathered.y[:], first)
        drift = load(gathered.velocity_y[:], first) * course.x - load(gathered.velocity_x[:], first) * course.y
        aside = (y * course.x - x * course.y + drift * seconds) / (load(gathered.radius[:], first) + radius)
        overlap = select_less(0, x * course.x + y * course.y, 1 - aside * aside, 0)
        slack = _STANDING_GAP + _MERGING_GAP * minimum(1 - load(precedence.way_x[:], first), 1)
        allowed = (gap - slack) / (headway * maximum(overlap, _EPSILON)) + _BRUSHING_SPEED * (1 - overlap)
        store(speeds.values[:], 0, minimum(load(speeds.values[:]), select_less(0, overlap, allowed, math.inf)))
    slowest = f32(math.inf)
    for speed in speeds.values:
        slowest = min(slowest, speed)
    return slowest
