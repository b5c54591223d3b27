"""Complete path queries: reusable search memory, and the `Pathfinder` that Python calls."""

import numpy as np

from warband.arguments import Floats
from warband.kernel import EMPTY, Buffer, Mut, Point, Vec3, i32, jit, local, native, struct
from warband.spatial.navigation.navmesh import NO_POLYGON, NavMesh, NavPoint
from warband.spatial.navigation.search import HeapEntry, NodeTable, OpenList, PathQuery, SearchNode, run_search
from warband.spatial.navigation.string_pulling import append_leg, append_path


@struct
class SearchScratch:
    """Memory for one search at a time, of any size and on any navmesh. It is not touched until it is used."""

    nodes: Buffer[SearchNode] = EMPTY  # all but those that the last search reached are `SearchNode()`
    heap: Buffer[HeapEntry] = EMPTY
    reached: Buffer[i32] = EMPTY

    @jit(inline=False)
    def run(self: Mut["SearchScratch"], navmesh: NavMesh, query: PathQuery) -> NodeTable:
        for polygon in self.reached:
            self.nodes[polygon] = SearchNode()
        if (known := len(self.nodes)) < len(navmesh.polygons):
            self.nodes.set_length(len(navmesh.polygons))
            NodeTable(self.nodes.items[known:]).clear()
        self.run_into(NodeTable(self.nodes.items), navmesh, query)
        return NodeTable(self.nodes.items)

    @jit(inline=False)
    def run_into(self: Mut["SearchScratch"], nodes: NodeTable, navmesh: NavMesh, query: PathQuery) -> None:
        self.heap.clear()
        self.heap.set_length(1 + len(navmesh.neighbours) + len(navmesh.links))  # each is followed at most once
        self.reached.clear()
        self.reached.set_length(len(navmesh.polygons))
        open_list = local(OpenList(self.heap.items, self.reached.items))
        run_search(navmesh, query, nodes, open_list)
        self.reached.set_length(open_list.reached_count)


@jit
def on_same_island(navmesh: NavMesh, start: NavPoint, goal: NavPoint) -> bool:
    """Whether both points are on one island of the mesh. If not, there is no path and no need to search."""
    if start.polygon == NO_POLYGON or goal.polygon == NO_POLYGON:
        return False
    return navmesh.polygons[start.polygon].island == navmesh.polygons[goal.polygon].island


@struct
class _PathScratch:
    search: SearchScratch = SearchScratch()
    points: Buffer[Vec3] = EMPTY


@native
def find_path(scratch: Mut[_PathScratch], navmesh: NavMesh, start_at: Point, goal_at: Point, uses_links: bool) -> bool:
    start, goal = navmesh.locate(start_at - navmesh.origin), navmesh.locate(goal_at - navmesh.origin)
    if not on_same_island(navmesh, start, goal):
        return False
    scratch.points.clear()
    scratch.points.append(start.position)
    if navmesh.has_line_of_sight(start, goal.position, len(navmesh.polygons)):
        append_leg(navmesh, start, goal.position, scratch.points)
        return True
    nodes = scratch.search.run(navmesh, PathQuery(goal, start, uses_links))
    if not nodes[start.polygon].is_closed:
        return False
    append_path(navmesh, nodes, start, scratch.points)
    return True


class Pathfinder:
    """A navmesh, with the scratch memory for finding paths on it from any thread."""

    def __init__(self, navmesh: NavMesh) -> None:
        self.navmesh = navmesh
        self._native_navmesh = local(navmesh)
        self._scratch_pool: list[_PathScratch] = []  # each calling thread takes one

    def path(self, start: Floats, goal: Floats, uses_links: bool = True) -> Floats | None:
        try:
            scratch = self._scratch_pool.pop()
        except IndexError:
            scratch = local(_PathScratch())
        found = find_path(scratch, self._native_navmesh, Point(*start), Point(*goal), uses_links)
        points = np.asarray(scratch.points, np.float64) + tuple(self.navmesh.origin) if found else None
        self._scratch_pool.append(scratch)
        if points is None:
            return None
        is_new = np.concatenate([[True], np.diff(points[:, :2], axis=0).any(axis=1)])
        is_new[-1] |= is_new.sum() == 1  # a path always has both its ends
        return points[is_new]
