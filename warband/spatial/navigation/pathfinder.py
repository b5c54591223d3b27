"""Whole paths for Python, any number in one call."""

from itertools import pairwise

import numpy as np

from warband.arguments import Floats
from warband.kernel import EMPTY, Buffer, Mut, Point, Span, Vec3, f32, jit, local, native, struct
from warband.spatial.collision.geometry import Geometry
from warband.spatial.navigation.bake import BakeInputs, bake_navmesh
from warband.spatial.navigation.discs import Disc
from warband.spatial.navigation.edit.editor import BakedNavMesh
from warband.spatial.navigation.goal_location import can_reach, locate_goal
from warband.spatial.navigation.graph import NO_LINKS, WaypointGraph, is_straight_walk
from warband.spatial.navigation.graph.build import build_graph
from warband.spatial.navigation.navmesh import FAR, NO_POLYGON, NavMesh, NavPoint
from warband.spatial.navigation.search import goal_marker
from warband.spatial.navigation.search_pool import SearchPool
from warband.spatial.navigation.string_pulling import NodePath, append_path

_HEURISTIC_WEIGHT = 1.01  # it spares the search the many paths that are within a hair of the shortest

_BATCH_SIZE = 4096  # paths in one native call, after which Ctrl-C is handled


@struct
class PathScratch:
    pool: SearchPool = SearchPool()
    points: Buffer[Vec3] = EMPTY
    no_extra_nodes: Span[NavPoint] = EMPTY
    no_discs: Span[Disc] = EMPTY


@native
def find_paths(
    scratch: Mut[PathScratch],
    navmesh: NavMesh,
    graph: WaypointGraph,
    geometry: Geometry,
    ends: Span[Point],
    link_speed: f32,
    counts: Mut[Span[int]],
) -> None:
    """`ends` holds each start and then its goal. `counts` gets the number of points so far, after each path."""
    scratch.points.clear()
    for row in range(len(counts)):
        start = locate_goal(navmesh, geometry, ends[2 * row] - navmesh.origin)
        goal = locate_goal(navmesh, geometry, ends[2 * row + 1] - navmesh.origin)
        append_whole_path(scratch, navmesh, graph, start, goal, link_speed)
        counts[row] = len(scratch.points)


@jit(inline=False)
def append_whole_path(
    scratch: Mut[PathScratch], navmesh: NavMesh, graph: WaypointGraph, start: NavPoint, goal: NavPoint, link_speed: f32
) -> None:
    """Append the corners of a path to `scratch.points`, with both its ends; or nothing, if there is none."""
    scratch.pool.reserve(1, graph)
    search = scratch.pool.search(0)
    if start.polygon == NO_POLYGON or not can_reach(graph, search, start, goal, link_speed):
        return
    first_node = goal_marker(0)
    if not is_straight_walk(navmesh, start, goal):
        search.reset(link_speed)
        search.set_start(navmesh, graph, start, _HEURISTIC_WEIGHT, scratch.no_discs)
        search.add_goal(navmesh, graph, goal, 0, scratch.no_discs)
        while not search.is_finished():
            search.expand_next(graph)
        if search.headers[0].best_cost == FAR:
            return
        first_node = search.headers[0].first_node
    count = len(scratch.points)
    scratch.points.append(start.position)
    path = NodePath(search.parents, goal, scratch.no_extra_nodes, scratch.no_discs)
    append_path(navmesh, graph, path, start, first_node, scratch.points)
    if len(scratch.points) == count + 1:
        scratch.points.append(goal.position)


class Pathfinder:
    """A baked navmesh and its graph, with the scratch memory for finding paths on them from any thread."""

    def __init__(self, inputs: BakeInputs, bounds: Floats) -> None:
        self.navmesh = bake_navmesh(inputs, bounds)
        self.baked = BakedNavMesh(self.navmesh, build_graph(self.navmesh), inputs)
        self.low_passages: dict[float, bool] = {}  # by height: whether a body that low could go anywhere more
        self.native = local(self.baked)  # the same, in native memory, so that a call need not pack it
        self._scratch_pool: list[PathScratch] = []  # each calling thread takes one

    def paths(self, starts: Floats, goals: Floats, link_speed: float = NO_LINKS) -> list[Floats | None]:
        try:
            scratch = self._scratch_pool.pop()
        except IndexError:
            scratch = local(PathScratch())
        tables = self.native
        paths = paths_on(scratch, tables.navmesh, tables.graph, tables.inputs.grid.geometry, starts, goals, link_speed)
        self._scratch_pool.append(scratch)
        return paths


def paths_on(
    scratch: PathScratch,
    navmesh: NavMesh,
    graph: WaypointGraph,
    geometry: Geometry,
    starts: Floats,
    goals: Floats,
    link_speed: float,
) -> list[Floats | None]:
    pairs = np.concatenate([starts, goals], axis=1)
    paths: list[Floats | None] = []
    for first in range(0, len(pairs), _BATCH_SIZE):
        ends = pairs[first : first + _BATCH_SIZE].reshape(-1, 3)
        counts = np.zeros(len(ends) // 2 + 1, np.int64)
        find_paths(scratch, navmesh, graph, geometry, ends, link_speed, counts[1:])
        points = np.asarray(scratch.points) + np.array(navmesh.origin)
        paths += [points[low:high] if high > low else None for low, high in pairwise(counts.tolist())]
    return paths
