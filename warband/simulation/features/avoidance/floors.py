"""The floor that a goal stands for: the level's, or the top of an obstacle or a platform."""

import numpy as np
from numpy.typing import ArrayLike

from warband.arguments import Floats
from warband.simulation.context import Context
from warband.simulation.features.obstacles.queries import cast_rays, current_terrain

_ABOVE, _BELOW = 0.5, 1.0  # metres from a point, within which an obstacle's or a platform's top is its floor
_DOWN = (0, 0, -1)


def snap_to_floor(context: Context, points: Floats, headroom: ArrayLike, walkable: ArrayLike) -> Floats:
    """(n, 3) points, each moved up or down to the nearest floor if there is one."""
    level = context.level
    snapped = level._floor_finder.snap(points, headroom, walkable)
    terrain = current_terrain(context.world)
    if len(points) == 0 or (len(terrain.platforms.rows) == 0 and terrain.geometry.obstacles.digest == 0):
        return snapped
    origins = points + np.array([0, 0, _ABOVE])
    reach = _ABOVE + _BELOW
    drops = cast_rays(context, terrain, origins, _DOWN, reach)
    is_nearer = np.abs(drops - _ABOVE) < np.abs(snapped[:, 2] - points[:, 2])
    is_taken = is_nearer & (drops < level.raycast(origins, _DOWN, reach))
    snapped[is_taken, 2] = (origins[:, 2] - drops)[is_taken]
    return snapped
