"""The survey shows a fan everyone who may get in a traveller's way."""

import math
from typing import Annotated

from warband.components.body import Blocking
from warband.content.avoidance import Manner
from warband.ecs import EMPTY, Array, Entity, Mut, Vec3, code_of, f32, i32, jit, local, struct
from warband.spatial import Neighbour, NeighbourGrid
from warband.systems.input.fan import Fan
from warband.systems.input.travellers import Traveller

_MOST_SEEN = 32  # in a crowd that puts more than this in sight, the sight is shortened
_SHORTER = 0.6
_MOST_TRIES = 12  # of shortening it; after these it minds the first that it finds
_TINY = 1e-6


@struct
class _Seen:
    count: int = 0
    rows: Annotated[Array[i32], _MOST_SEEN] = EMPTY  # of the neighbour grid


@jit
def survey(fan: Mut[Fan], traveller: Traveller, way_left: f32, manner: Manner, grid: NeighbourGrid) -> Entity:
    """Those beyond the end of its way do not count. Gives the one who is close by and most in the way, or 0."""
    seen, sight, blocker = local(_Seen()), min(manner.sight, way_left), 0
    for _ in range(_MOST_TRIES):
        _gather(seen, traveller, fan.ahead, sight, grid)
        if seen.count < _MOST_SEEN:
            break
        sight *= _SHORTER
    for row in seen.rows[0 : min(seen.count, _MOST_SEEN)]:
        other, before = grid.entries[row], fan.urgency[0]
        gap = _show(fan, traveller, other, way_left, manner.margin)
        blocker = other.entity if (gap < traveller.radius) & (fan.urgency[0] > before) else blocker
    return blocker


@jit
def _gather(seen: Mut[_Seen], traveller: Traveller, ahead: Vec3, sight: f32, grid: NeighbourGrid) -> None:
    """The solid bodies on its storey, in a circle that reaches from just behind it to `sight` beyond its front.

    Which these are is too random to predict, so there is no branch on it.
    """
    count = 0
    middle, reach = traveller.position + ahead * (sight * 0.5), sight * 0.5 + traveller.radius
    for run in grid.bins.runs(middle, reach + grid.widest):
        row = run.first
        for other in grid.entries[run.first : run.end]:
            offset, apart = other.position - middle, reach + other.radius
            near = offset.x * offset.x + offset.y * offset.y < apart * apart
            level = (offset.z < traveller.height) & (offset.z > -other.height)
            solid = other.alive & (other.blocking != code_of(Blocking.NOBODY)) & (other.entity != traveller.entity)
            seen.rows[min(count, _MOST_SEEN - 1)] = row
            count, row = count + (near & level & solid), row + 1
    seen.count = count


@jit
def _show(fan: Mut[Fan], traveller: Traveller, other: Neighbour, way_left: f32, margin: f32) -> f32:
    """Gives the gap between the two."""
    offset, velocity = fan.in_frame(other.position - traveller.position), fan.in_frame(other.rough_velocity())
    squared, touching = offset.x * offset.x + offset.y * offset.y, traveller.radius + other.radius
    distance = math.sqrt(squared)
    gap = distance - touching
    apart = min(touching + min(margin, gap * 0.5), distance * 0.99)
    # One who is going our way may stop at any moment, so is not trusted to. If it is behind, it must look out for us.
    same_way = velocity.x > 0
    sideways = velocity.y * velocity.y / (velocity.x * velocity.x + velocity.y * velocity.y + _TINY)
    velocity = Vec3(velocity.x * (sideways if same_way else f32(1)), velocity.y, 0)
    ignored = (same_way & (offset.x <= 0)) | (gap > way_left)
    fan.meet(Vec3(0, 0, 0) if ignored else offset, velocity, squared - apart * apart + _TINY)
    return gap
