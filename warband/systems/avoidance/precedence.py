"""Precedence: which of the bodies in sight a pedestrian looks out for, and which look out for it.

Of two whose ways merge or cross, the one that is behind along their mean direction gives way. Both come to the same
answer, so they neither both wait nor both go. Each looks out for one who comes towards it.
"""

import math

from warband.ecs import EMPTY, Entity, Mut, Vec3, f32, heading, jit, struct
from warband.kernel.simd import LANES, SetBits, load, maximum, select_less, sqrt, store
from warband.systems.avoidance.agent import Agent, AvoidanceParams
from warband.systems.avoidance.neighbour_gather import GatheredNeighbours, PerNeighbour

SHUFFLING_SPEED = 0.5  # m/s: any slower, it faces its way and steps sideways, so its yaw tells its way best
ONCOMING_SPEED = 0.4  # m/s towards it

_EPSILON = 1e-6


@struct
class Precedence:
    """What a pedestrian knows of each gathered body, in the frame of its own way."""

    heeded: int = 0  # mask of those that it looks out for
    gap: PerNeighbour = EMPTY  # metres between the two bodies; infinite for one that it does not heed
    way_x: PerNeighbour = EMPTY  # the direction that the other is going in; 0 if it has none
    way_y: PerNeighbour = EMPTY


@jit
def find_precedence(
    precedence: Mut[Precedence],
    gathered: GatheredNeighbours,
    agent: Agent,
    ahead: Vec3,
    distance_left: f32,
    params: AvoidanceParams,
) -> None:
    """Fill in `precedence`, for bodies that are in the frame whose +X is `ahead`."""
    shuffling = 0
    for first in range(0, gathered.count, LANES):
        x, y = load(gathered.x[:], first), load(gathered.y[:], first)
        along, across = load(gathered.velocity_x[:], first), load(gathered.velocity_y[:], first)
        gap = sqrt(x * x + y * y) - load(gathered.radius[:], first) - agent.radius
        speed = sqrt(along * along + across * across)
        scale = 1 / maximum(speed, _EPSILON)
        store(precedence.gap[:], first, gap)
        store(precedence.way_x[:], first, along * scale)
        store(precedence.way_y[:], first, across * scale)
        shuffling |= ((speed < SHUFFLING_SPEED) & (gap < 2 * agent.radius)) << first
    for index in SetBits(shuffling):
        facing = _facing_of(params.neighbours.grid.entries[gathered.rows[index]].entity, params)
        precedence.way_x[index] = facing.dot(ahead)
        precedence.way_y[index] = ahead.cross(facing).z
    for first in range(0, gathered.count, LANES):
        x, y = load(gathered.x[:], first), load(gathered.y[:], first)
        lead = x * (1 + load(precedence.way_x[:], first)) + y * load(precedence.way_y[:], first)
        lead = select_less(load(gathered.velocity_x[:], first), -ONCOMING_SPEED, 1, lead)
        gap = select_less(0, lead, load(precedence.gap[:], first), math.inf)
        store(precedence.gap[:], first, select_less(gap, distance_left, gap, math.inf))
        precedence.heeded |= (gap < distance_left) << first
    precedence.heeded &= (1 << gathered.count) - 1


@jit
def _facing_of(other: Entity, params: AvoidanceParams) -> Vec3:
    """The way that a body faces; 0 if it is not trying to move."""
    if other not in params.movements or params.movements[other].resting:
        return Vec3(0, 0, 0)
    return heading(params.transforms[other].yaw)
