"""The survey shows a fan everyone who may get in a traveller's way."""

from typing import Annotated

from warband.content.avoidance import Manner
from warband.ecs import EMPTY, Array, Entity, Mut, Vec3, f32, i32, jit, local, struct
from warband.kernel.lanes import LANES, if_less, least, load, root, store
from warband.spatial import NeighbourGrid
from warband.systems.input.fan import Fan
from warband.systems.input.travellers import Traveller

_MOST_SEEN = 32  # in a crowd that puts more than this in sight, the sight is shortened
_SHORTER = 0.6
_MOST_TRIES = 12  # of shortening it; after these it minds the first that it finds
_TINY = 1e-6

_Numbers = Annotated[Array[f32], _MOST_SEEN]


@struct
class _Seen:
    """Offsets and velocities are in the world's axes when gathered, and then in the fan's."""

    count: int = 0
    rows: Annotated[Array[i32], _MOST_SEEN] = EMPTY  # of the neighbour grid
    x: _Numbers = EMPTY
    y: _Numbers = EMPTY
    speed_x: _Numbers = EMPTY
    speed_y: _Numbers = EMPTY
    radius: _Numbers = EMPTY
    outside: _Numbers = EMPTY  # as `Fan.meet` takes it


@jit
def survey(fan: Mut[Fan], traveller: Traveller, way_left: f32, manner: Manner, grid: NeighbourGrid) -> Entity:
    """Those beyond the end of its way do not count. Gives the one who is close by and most in the way, or 0."""
    seen, sight = local(_Seen()), min(manner.sight, way_left)
    for _ in range(_MOST_TRIES):
        _gather(seen, traveller, fan.ahead, sight, grid)
        if seen.count < _MOST_SEEN:
            break
        sight *= _SHORTER
    count, close, blocker = seen.count, 0, -1
    for first in range(0, count, LANES):
        close |= _size_up(seen, first, fan.ahead, traveller.radius, way_left, manner.margin) << first
    for at in range(count):
        offset, velocity = Vec3(seen.x[at], seen.y[at], 0), Vec3(seen.speed_x[at], seen.speed_y[at], 0)
        blocker = at if fan.meet(offset, velocity, seen.outside[at]) & (close >> at & 1 != 0) else blocker
    return grid.entries[seen.rows[blocker]].entity if blocker >= 0 else 0


@jit
def _gather(seen: Mut[_Seen], traveller: Traveller, ahead: Vec3, sight: f32, grid: NeighbourGrid) -> None:
    """The solid bodies on its storey, in a circle that reaches from just behind it to `sight` beyond its front.

    It stops when it has no room for more, so that a heap on one spot costs no more for each than a crowd.
    """
    count = 0
    middle, reach = traveller.position + ahead * (sight * 0.5), sight * 0.5 + traveller.radius
    for row in grid.touching(middle, reach):
        other = grid.entries[row]
        offset, velocity = other.position - traveller.position, other.rough_velocity()
        seen.rows[count], seen.x[count], seen.y[count], seen.radius[count] = row, offset.x, offset.y, other.radius
        seen.speed_x[count], seen.speed_y[count] = velocity.x, velocity.y
        count += (offset.z < traveller.height) & (offset.z > -other.height) & (other.entity != traveller.entity)
        if count == _MOST_SEEN:
            break
    seen.count = count


@jit
def _size_up(seen: Mut[_Seen], first: int, ahead: Vec3, radius: f32, way_left: f32, margin: f32) -> int:
    """Make eight of them ready for the fan. Gives a bit for each that is nearer than the traveller's radius."""
    east, north = load(seen.x[:], first), load(seen.y[:], first)
    x, y = east * ahead.x + north * ahead.y, north * ahead.x - east * ahead.y
    east, north = load(seen.speed_x[:], first), load(seen.speed_y[:], first)
    along, across = east * ahead.x + north * ahead.y, north * ahead.x - east * ahead.y
    squared, touching = x * x + y * y, load(seen.radius[:], first) + radius
    distance = root(squared)
    gap = distance - touching
    apart = least(touching + least(gap * 0.5, margin), distance * 0.99)
    # One who is going our way may stop at any moment, so is not trusted to. If it is behind, it must look out for us.
    sideways = across * across / (along * along + across * across + _TINY)
    counts = if_less(way_left, gap, 0, if_less(0, along, if_less(0, x, 1, 0), 1))
    store(seen.x[:], first, x * counts)
    store(seen.y[:], first, y * counts)
    store(seen.speed_x[:], first, if_less(0, along, along * sideways, along))
    store(seen.speed_y[:], first, across)
    store(seen.outside[:], first, squared - apart * apart + _TINY)
    return gap < radius
