"""Whole paths in a simulation's level as it is now, for queries from Python."""

from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike

from warband.arguments import Floats, as_vector
from warband.content import KINDS
from warband.content.navigation.schema import agent_size_of
from warband.simulation.context import Context
from warband.simulation.features.obstacles.queries import current_terrain
from warband.spatial.navigation.edit.editor import BakedNavMesh
from warband.spatial.navigation.graph import NO_LINKS
from warband.spatial.navigation.navmesh import FAR
from warband.spatial.navigation.obstacle_pathfinder import ObstaclePathfinder

_PATHFINDERS: WeakKeyDictionary[Context, dict[int, ObstaclePathfinder]] = WeakKeyDictionary()  # by navmesh key


def path_for_kind(context: Context, start: ArrayLike, goal: ArrayLike, kind: str, jumps: bool) -> Floats | None:
    ends = as_vector(start, "start"), as_vector(goal, "goal")
    baked = context.level._pathfinder(agent_size_of(context.content[KINDS][kind])).native
    return path_on(context, baked, *ends, FAR if jumps else NO_LINKS)


def path_on(
    context: Context, baked: BakedNavMesh, start: ArrayLike, goal: ArrayLike, link_speed: float
) -> Floats | None:
    pathfinders = _PATHFINDERS.setdefault(context, {})
    if baked.navmesh.key not in pathfinders:
        pathfinders[baked.navmesh.key] = ObstaclePathfinder()
    geometry = current_terrain(context.world).geometry
    starts, goals = np.array([start], float), np.array([goal], float)
    return pathfinders[baked.navmesh.key].paths(baked, geometry, starts, goals, link_speed)[0]
