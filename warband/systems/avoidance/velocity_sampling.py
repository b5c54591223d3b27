"""Velocity sampling: scoring eight headings by their time to collision with an agent's neighbours, walls and drops.

The samples have a frame of their own: +X is the preferred direction, and +Y is to the left.
"""

import math
from typing import Annotated

from warband.content.avoidance import AvoidanceRule
from warband.ecs import EMPTY, Array, Entity, Mut, Vec3, f32, jit, local, struct
from warband.kernel import libm
from warband.kernel.simd import LANES, load, maximum, minimum, select_less, sqrt, store
from warband.systems.avoidance.agent import Agent, AvoidanceParams
from warband.systems.avoidance.neighbour_gather import GatheredNeighbours, gather_neighbours
from warband.systems.avoidance.tilted_gather import gather_in_own_axes

# The right has one more sample and slightly greater weights, so that two agents who meet both keep right.
_ANGLES = tuple(math.radians(angle) for angle in (0, -14, 14, -32, 32, -58, 58, -85))
_WEIGHTS = (1.0, 0.96, 0.95, 0.85, 0.83, 0.56, 0.52, 0.12)
_MAX_WALL_PENALTY = 0.8
_CURRENT_VELOCITY_BIAS = 0.1  # the extra weight of the current velocity, which prevents oscillation

_EPSILON = 1e-6

_PerSample = Annotated[Array[f32], LANES]


@struct
class _SamplePattern:
    """The constant part of each sample."""

    angle: _PerSample
    x: _PerSample
    y: _PerSample


_X, _Y = ([round(along(angle), 6) for angle in _ANGLES] for along in (libm.cos, libm.sin))
_PATTERN = _SamplePattern(_ANGLES, _X, _Y)  # type: ignore[arg-type]


@struct
class Scores:
    """A score for each sample."""

    values: _PerSample = EMPTY


KEEP_RIGHT_WEIGHTS = Scores(_WEIGHTS)  # type: ignore[arg-type]


@struct
class ChosenSample:
    """The sample with the highest score."""

    number: int
    swerve: f32  # radians to the left
    urgency: f32  # as in `VelocitySamples`


@struct
class VelocitySamples:
    """The samples of one avoidance update, one in each SIMD lane."""

    ahead: Vec3  # the preferred direction: horizontal, and of length 1
    speed: f32
    weights: Scores  # when nothing is in the way
    urgency: _PerSample = EMPTY  # 1 / the seconds until the first collision; 0 for never
    wall_penalty: _PerSample = EMPTY  # the fraction of its score that it loses

    @jit
    def add_obstacle(self: Mut["VelocitySamples"], offset: Vec3, velocity: Vec3, outside: f32) -> bool:
        """Test every sample against a body. Returns whether it is now the first that the straight sample hits.

        `outside` is its distance squared, less the square of the minimum separation; above 0.
        """
        x, y = load(_PATTERN.x[:]) * self.speed - velocity.x, load(_PATTERN.y[:]) * self.speed - velocity.y
        closing = x * offset.x + y * offset.y
        discriminant = closing * closing - (x * x + y * y) * outside
        urgency = select_less(0, discriminant, (closing + sqrt(maximum(discriminant, 0))) * (1 / outside), 0)
        before = load(self.urgency[:])
        store(self.urgency[:], 0, maximum(before, urgency))
        return (urgency > before) & 1 != 0

    @jit
    def add_wall(self: Mut["VelocitySamples"], sample: int, free_fraction: f32) -> None:
        """Mark down a sample that meets a wall or a drop after this fraction of its move. It is not slowed."""
        self.wall_penalty[sample] = _MAX_WALL_PENALTY * (1 - free_fraction)

    @jit
    def choose_best(self, velocity: Vec3, look_ahead: f32) -> ChosenSample:
        """The sample with the highest score, for an agent that now has this velocity in its own axes."""
        along = Vec3(velocity.dot(self.ahead), self.ahead.cross(velocity).z, 0)
        bias = along.limited(self.speed) * (_CURRENT_VELOCITY_BIAS / self.speed)
        scores = local(Scores())
        weight = load(self.weights.values[:]) * (1 + load(_PATTERN.x[:]) * bias.x + load(_PATTERN.y[:]) * bias.y)
        clear = 1 / maximum(load(self.urgency[:]) * look_ahead, 1)
        store(scores.values[:], 0, weight * clear * (2 - clear) * (1 - load(self.wall_penalty[:])))
        best = 0
        best_score = f32(-1)
        for sample, score in enumerate(scores.values):
            best = sample if score > best_score else best
            best_score = max(score, best_score)
        return ChosenSample(best, _PATTERN.angle[best], self.urgency[best])


@jit
def add_neighbours(
    samples: Mut[VelocitySamples], agent: Agent, distance_left: f32, settings: AvoidanceRule, params: AvoidanceParams
) -> Entity:
    """Test the samples on the bodies within `distance_left`. Returns the close one that is most in the way, or 0."""
    gathered = local(GatheredNeighbours())
    grid = params.neighbours.grid
    sight = min(settings.sight, distance_left)
    if params.neighbours.frames.is_tilted(agent.entity):
        gather_in_own_axes(gathered, agent, sight, params)
    else:
        gather_neighbours(gathered, agent, samples.ahead, sight, grid)
    count = gathered.count
    close = 0
    blocker = -1
    for first in range(0, count, LANES):
        close |= _to_sample_frame(gathered, first, samples.ahead, agent.radius, distance_left, settings.margin) << first
    for index in range(count):
        offset = Vec3(gathered.x[index], gathered.y[index], 0)
        velocity = Vec3(gathered.velocity_x[index], gathered.velocity_y[index], 0)
        is_first_hit = samples.add_obstacle(offset, velocity, gathered.outside[index])
        blocker = index if is_first_hit & (close >> index & 1 != 0) else blocker
    return grid.entries[gathered.rows[blocker]].entity if blocker >= 0 else 0


@jit
def _to_sample_frame(
    gathered: Mut[GatheredNeighbours], first: int, ahead: Vec3, radius: f32, distance_left: f32, margin: f32
) -> int:
    """Put eight bodies into the samples' frame. Returns a mask of those whose gap is less than the agent's radius."""
    gathered.rotate(first, ahead)
    x, y = load(gathered.x[:], first), load(gathered.y[:], first)
    along, across = load(gathered.velocity_x[:], first), load(gathered.velocity_y[:], first)
    squared = x * x + y * y
    touching = load(gathered.radius[:], first) + radius
    distance = sqrt(squared)
    gap = distance - touching
    min_separation = minimum(touching + minimum(gap * 0.5, margin), distance * 0.99)
    # One that goes our way may stop at any moment, so its speed is discounted. If it is behind, it must avoid us.
    sideways = across * across / (along * along + across * across + _EPSILON)
    is_relevant = select_less(distance_left, gap, 0, select_less(0, along, select_less(0, x, 1, 0), 1))
    store(gathered.x[:], first, x * is_relevant)
    store(gathered.y[:], first, y * is_relevant)
    store(gathered.velocity_x[:], first, select_less(0, along, along * sideways, along))
    store(gathered.outside[:], first, squared - min_separation * min_separation + _EPSILON)
    return gap < radius
