"""Whole paths in a simulation's level as it is now, for queries from Python."""

from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike

from warband.arguments import Floats
from warband.content import KINDS
from warband.content.navigation.schema import agent_size_of
from warband.simulation.batch_arguments import as_places
from warband.simulation.context import Context
from warband.simulation.features.movement.places import floor_points
from warband.simulation.features.obstacles.queries import current_terrain
from warband.spatial.navigation.edit.editor import BakedNavMesh
from warband.spatial.navigation.graph import NO_LINKS
from warband.spatial.navigation.navmesh import FAR
from warband.spatial.navigation.obstacle_pathfinder import ObstaclePathfinder

_PATHFINDERS: WeakKeyDictionary[Context, dict[int, ObstaclePathfinder]] = WeakKeyDictionary()  # by navmesh key


def path_for_kind(context: Context, start: ArrayLike, goal: ArrayLike, kind: str, jumps: bool) -> Floats | None:
    ends = _as_end(context, kind, start, "start"), _as_end(context, kind, goal, "goal")
    if np.isnan(ends).any():
        return None
    baked = context.level._pathfinder(agent_size_of(context.content[KINDS][kind])).native
    return path_on(context, baked, *ends, FAR if jumps else NO_LINKS)


def _as_end(context: Context, kind: str, value: ArrayLike, name: str) -> Floats:
    """An (x, y) is the lowest floor there, with a height of NaN if there is none."""
    place = as_places(value, name, 1).reshape(1, -1)
    return (floor_points(context, kind, place) if place.shape[1] == 2 else place).ravel()


def path_on(
    context: Context, baked: BakedNavMesh, start: ArrayLike, goal: ArrayLike, link_speed: float
) -> Floats | None:
    pathfinders = _PATHFINDERS.setdefault(context, {})
    if baked.navmesh.key not in pathfinders:
        pathfinders[baked.navmesh.key] = ObstaclePathfinder()
    geometry = current_terrain(context.world).geometry
    starts, goals = np.array([start], float), np.array([goal], float)
    return pathfinders[baked.navmesh.key].paths(baked, geometry, starts, goals, link_speed)[0]
