"""The neighbour gather: finding the bodies that may get in an agent's way, and testing its velocity samples on them."""

from typing import Annotated

from warband.content.avoidance import Manner
from warband.ecs import EMPTY, Array, Entity, Mut, Vec3, f32, i32, jit, local, struct
from warband.kernel.lanes import LANES, if_less, least, load, root, store
from warband.spatial import NeighbourGrid
from warband.systems.input.fan import VelocitySamples
from warband.systems.input.travellers import Agent

_MOST_SEEN = 32  # in a crowd that puts more than this in sight, the sight is shortened
_SIGHT_SHRINK = 0.6
_MAX_TRIES = 12  # of shortening it; after these it uses the first bodies that it finds
_EPSILON = 1e-6

_Column = Annotated[Array[f32], _MOST_SEEN]


@struct
class _Gathered:
    """The gathered bodies. Offsets and velocities are in world axes at first, and then in the samples' frame."""

    count: int = 0
    rows: Annotated[Array[i32], _MOST_SEEN] = EMPTY  # of the neighbour grid
    x: _Column = EMPTY
    y: _Column = EMPTY
    speed_x: _Column = EMPTY
    speed_y: _Column = EMPTY
    radius: _Column = EMPTY
    outside: _Column = EMPTY  # as `VelocitySamples.add_obstacle` takes it


@jit
def gather_neighbours(
    samples: Mut[VelocitySamples], agent: Agent, distance_left: f32, settings: Manner, grid: NeighbourGrid
) -> Entity:
    """Test the samples on the bodies within `distance_left`. Returns the close one that is most in the way, or 0."""
    gathered = local(_Gathered())
    sight = min(settings.sight, distance_left)
    for _ in range(_MAX_TRIES):
        _collect(gathered, agent, samples.ahead, sight, grid)
        if gathered.count < _MOST_SEEN:
            break
        sight *= _SIGHT_SHRINK
    count = gathered.count
    close = 0
    blocker = -1
    for first in range(0, count, LANES):
        close |= _to_sample_frame(gathered, first, samples.ahead, agent.radius, distance_left, settings.margin) << first
    for index in range(count):
        offset = Vec3(gathered.x[index], gathered.y[index], 0)
        velocity = Vec3(gathered.speed_x[index], gathered.speed_y[index], 0)
        is_first_hit = samples.add_obstacle(offset, velocity, gathered.outside[index])
        blocker = index if is_first_hit & (close >> index & 1 != 0) else blocker
    return grid.entries[gathered.rows[blocker]].entity if blocker >= 0 else 0


@jit
def _collect(gathered: Mut[_Gathered], agent: Agent, ahead: Vec3, sight: f32, grid: NeighbourGrid) -> None:
    """Gather the solid bodies at the agent's height, in a circle from just behind it to `sight` beyond its front.

    It stops when it is full, so that a pile on one spot costs no more for each than a crowd.
    """
    count = 0
    middle = agent.position + ahead * (sight * 0.5)
    reach = sight * 0.5 + agent.radius
    for row in grid.touching(middle, reach):
        other = grid.entries[row]
        offset = other.position - agent.position
        velocity = other.rough_velocity()
        gathered.rows[count] = row
        gathered.x[count] = offset.x
        gathered.y[count] = offset.y
        gathered.radius[count] = other.radius
        gathered.speed_x[count] = velocity.x
        gathered.speed_y[count] = velocity.y
        count += (offset.z < agent.height) & (offset.z > -other.height) & (other.entity != agent.entity)
        if count == _MOST_SEEN:
            break
    gathered.count = count


@jit
def _to_sample_frame(
    gathered: Mut[_Gathered], first: int, ahead: Vec3, radius: f32, distance_left: f32, margin: f32
) -> int:
    """Put eight bodies into the samples' frame. Returns a mask of those whose gap is less than the agent's radius."""
    east, north = load(gathered.x[:], first), load(gathered.y[:], first)
    x, y = east * ahead.x + north * ahead.y, north * ahead.x - east * ahead.y
    east, north = load(gathered.speed_x[:], first), load(gathered.speed_y[:], first)
    along, across = east * ahead.x + north * ahead.y, north * ahead.x - east * ahead.y
    squared = x * x + y * y
    touching = load(gathered.radius[:], first) + radius
    distance = root(squared)
    gap = distance - touching
    apart = least(touching + least(gap * 0.5, margin), distance * 0.99)
    # One that goes our way may stop at any moment, so its speed is discounted. If it is behind, it must avoid us.
    sideways = across * across / (along * along + across * across + _EPSILON)
    counts = if_less(distance_left, gap, 0, if_less(0, along, if_less(0, x, 1, 0), 1))
    store(gathered.x[:], first, x * counts)
    store(gathered.y[:], first, y * counts)
    store(gathered.speed_x[:], first, if_less(0, along, along * sideways, along))
    store(gathered.speed_y[:], first, across)
    store(gathered.outside[:], first, squared - apart * apart + _EPSILON)
    return gap < radius
