"""Moving goals from Python to the floors that they stand for."""

import numpy as np
from numpy.typing import ArrayLike

from warband.arguments import Floats
from warband.ecs import Time
from warband.simulation.context import Context
from warband.simulation.features.obstacles.queries import current_terrain
from warband.systems.goal_floors import take_nearer_floors


def snap_to_floor(context: Context, points: Floats, headroom: ArrayLike, walkable: ArrayLike) -> Floats:
    """(n, 3) points, each moved up or down to the nearest floor if there is one."""
    world = context.world
    snapped = context.level._floor_finder.snap(points, headroom, walkable)
    take_nearer_floors(current_terrain(world), np.ascontiguousarray(points), snapped, world.resource(Time).seconds)
    return snapped
