"""The neighbour gather: finding the bodies that may get in an agent's way, and testing its velocity samples on them."""

from typing import Annotated

from warband.content.avoidance import AvoidanceRule
from warband.ecs import EMPTY, Array, Entity, Mut, Vec3, f32, i32, jit, local, struct
from warband.kernel.lanes import LANES, load, minimum, select_less, sqrt, store
from warband.spatial import NeighbourGrid
from warband.systems.input.fan import VelocitySamples
from warband.systems.input.travellers import Agent

_MAX_NEIGHBOURS = 32  # in a crowd that puts more than this in sight, the sight is shortened
_SIGHT_SHRINK = 0.6
_MAX_TRIES = 12  # of shortening it; after these it uses the first bodies that it finds
_EPSILON = 1e-6

_Column = Annotated[Array[f32], _MAX_NEIGHBOURS]


@struct
class _GatheredNeighbours:
    """The gathered bodies. Offsets and velocities are in world axes at first, and then in the samples' frame."""

    count: int = 0
    rows: Annotated[Array[i32], _MAX_NEIGHBOURS] = EMPTY  # of the neighbour grid
    x: _Column = EMPTY
    y: _Column = EMPTY
    velocity_x: _Column = EMPTY
    velocity_y: _Column = EMPTY
    radius: _Column = EMPTY
    outside: _Column = EMPTY  # as `VelocitySamples.add_obstacle` takes it


@jit
def gather_neighbours(
    samples: Mut[VelocitySamples], agent: Agent, distance_left: f32, settings: AvoidanceRule, grid: NeighbourGrid
) -> Entity:
    """Test the samples on the bodies within `distance_left`. Returns the close one that is most in the way, or 0."""
    gathered = local(_GatheredNeighbours())
    sight = min(settings.sight, distance_left)
    for _ in range(_MAX_TRIES):
        _gather_in_circle(gathered, agent, samples.ahead, sight, grid)
        if gathered.count < _MAX_NEIGHBOURS:
            break
        sight *= _SIGHT_SHRINK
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
def _gather_in_circle(
    gathered: Mut[_GatheredNeighbours], agent: Agent, ahead: Vec3, sight: f32, grid: NeighbourGrid
) -> None:
    """Gather the solid bodies at the agent's height, in a circle from just behind it to `sight` beyond its front.

    It stops when it is full, so that a pile on one spot costs no more for each than a crowd.
    """
    count = 0
    middle = agent.position + ahead * (sight * 0.5)
    reach = sight * 0.5 + agent.radius
    for row in grid.overlapping(middle, reach):
        other = grid.entries[row]
        offset = other.position - agent.position
        velocity = other.approximate_velocity()
        gathered.rows[count] = row
        gathered.x[count] = offset.x
        gathered.y[count] = offset.y
        gathered.radius[count] = other.radius
        gathered.velocity_x[count] = velocity.x
        gathered.velocity_y[count] = velocity.y
        count += (offset.z < agent.height) & (offset.z > -other.height) & (other.entity != agent.entity)
        if count == _MAX_NEIGHBOURS:
            break
    gathered.count = count


@jit
def _to_sample_frame(
    gathered: Mut[_GatheredNeighbours], first: int, ahead: Vec3, radius: f32, distance_left: f32, margin: f32
) -> int:
    """Put eight bodies into the samples' frame. Returns a mask of those whose gap is less than the agent's radius."""
    east, north = load(gathered.x[:], first), load(gathered.y[:], first)
    x, y = east * ahead.x + north * ahead.y, north * ahead.x - east * ahead.y
    east, north = load(gathered.velocity_x[:], first), load(gathered.velocity_y[:], first)
    along, across = east * ahead.x + north * ahead.y, north * ahead.x - east * ahead.y
    squared = x * x + y * y
    touching = load(gathered.radius[:], first) + radius
    distance = sqrt(squared)
    gap = distance - touching
    apart = minimum(touching + minimum(gap * 0.5, margin), distance * 0.99)
    # One that goes our way may stop at any moment, so its speed is discounted. If it is behind, it must avoid us.
    sideways = across * across / (along * along + across * across + _EPSILON)
    counts = select_less(distance_left, gap, 0, select_less(0, along, select_less(0, x, 1, 0), 1))
    store(gathered.x[:], first, x * counts)
    store(gathered.y[:], first, y * counts)
    store(gathered.velocity_x[:], first, select_less(0, along, along * sideways, along))
    store(gathered.velocity_y[:], first, across)
    store(gathered.outside[:], first, squared - apart * apart + _EPSILON)
    return gap < radius
