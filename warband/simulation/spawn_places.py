"""The places at which characters are spawned, from the (x, y, z) or the (x, y) that users give."""

import numpy as np
from numpy.typing import ArrayLike

from warband.arguments import Floats
from warband.components.terrain import Terrain
from warband.content import KINDS
from warband.content.movement import MovementTable
from warband.errors import UsageError
from warband.simulation.batch_arguments import as_places
from warband.simulation.context import Context
from warband.simulation.features.movement import places_outside_solids
from warband.simulation.features.obstacles.queries import cast_rays, current_terrain

_DOWN = (0, 0, -1)


def find_spawn_places(context: Context, kind: str, at: ArrayLike) -> Floats:
    """(n, 3) places outside all solids. An (x, y) is the lowest floor there that the kind can stand on."""
    kinds = context.content[KINDS]
    places = as_places(at, "at")
    if places.shape[1] == 2:
        places = np.column_stack([places, _floor_heights(context, kind, places)])
    return places_outside_solids(context.world, kinds[kind], places)


def _floor_heights(context: Context, kind: str, places: Floats) -> Floats:
    """Where the level has no floor, the top of an obstacle or a platform is taken, as of a bridge or a ferry."""
    kinds = context.content[KINDS]
    walkable = context.world.resource(MovementTable).kinds[kinds.row(kind)].walkable
    heights = context.level._floor_finder.lowest_heights(places, kinds[kind].height, walkable)
    if (has_none := np.isnan(heights)).any():
        heights[has_none] = _top_heights(context, current_terrain(context.world), places[has_none])
    if (has_none := np.isnan(heights)).any():
        x, y = places[has_none][0]
        (left, bottom), (right, top) = context.level.bounds[:, :2]
        raise UsageError(
            f"`at` has ({x:g}, {y:g}), where there is no floor with room for a {kind!r}. Give a place outside the "
            f"walls, within x {left:g} to {right:g} and y {bottom:g} to {top:g}; or give (x, y, z)."
        )
    return heights


def _top_heights(context: Context, terrain: Terrain, places: Floats) -> Floats:
    """The height of what is seen from above at each place, if that is an obstacle or a platform; or else NaN."""
    low, high = context.level.bounds
    sky = high[2] + np.linalg.norm(high - low)
    origins = np.column_stack([places, np.full(len(places), sky)])
    drops = cast_rays(context, terrain, origins, _DOWN, np.inf)
    return np.where(drops < context.level.raycast(origins, _DOWN), sky - drops, np.nan)
