"""Complete path queries: reusable search memory, and the `Pathfinder` that Python calls."""

import numpy as np

from warband.arguments import Floats
from warband.kernel import EMPTY, Buffer, Mut, Point, Vec3, i32, jit, local, native, struct
from warband.spatial.navigation.corners import trace, trace_leg
from warband.spatial.navigation.search import Query, search
from warband.spatial.navigation.steps import Entry, Frontier, Step, Steps
from warband.spatial.navigation.surface import NOWHERE, Place, Surface


@struct
class Searcher:
    """Memory for one search at a time, of any size and on any navmesh. It is not touched until it is used."""

    rows: Buffer[Step] = EMPTY  # all but those that the last search reached are `SearchNode()`
    heap: Buffer[Entry] = EMPTY
    reached: Buffer[i32] = EMPTY

    @jit(inline=False)
    def run(self: Mut["Searcher"], navmesh: Surface, query: Query) -> Steps:
        for polygon in self.reached:
            self.rows[polygon] = Step()
        if (known := len(self.rows)) < len(navmesh.patches):
            self.rows.set_length(len(navmesh.patches))
            Steps(self.rows.items[known:]).clear()
        self.run_into(Steps(self.rows.items), navmesh, query)
        return Steps(self.rows.items)

    @jit(inline=False)
    def run_into(self: Mut["Searcher"], nodes: Steps, navmesh: Surface, query: Query) -> None:
        self.heap.clear()
        self.heap.set_length(1 + len(navmesh.neighbours) + len(navmesh.links))  # each is followed at most once
        self.reached.clear()
        self.reached.set_length(len(navmesh.patches))
        open_list = local(Frontier(self.heap.items, self.reached.items))
        search(navmesh, query, nodes, open_list)
        self.reached.set_length(open_list.count)


@jit
def may_join(navmesh: Surface, start: Place, goal: Place) -> bool:
    """Whether both points are on one island of the mesh. If not, there is no path and no need to search."""
    if start.patch == NOWHERE or goal.patch == NOWHERE:
        return False
    return navmesh.patches[start.patch].island == navmesh.patches[goal.patch].island


@struct
class _Desk:
    searcher: Searcher = Searcher()
    points: Buffer[Vec3] = EMPTY


@native
def find_path(scratch: Mut[_Desk], navmesh: Surface, start_at: Point, goal_at: Point, uses_links: bool) -> bool:
    start, goal = navmesh.locate(start_at - navmesh.origin), navmesh.locate(goal_at - navmesh.origin)
    if not may_join(navmesh, start, goal):
        return False
    scratch.points.clear()
    scratch.points.append(start.position)
    if navmesh.sees(start, goal.position, len(navmesh.patches)):
        trace_leg(navmesh, start, goal.position, scratch.points)
        return True
    nodes = scratch.searcher.run(navmesh, Query(goal, start, uses_links))
    if not nodes[start.patch].is_settled:
        return False
    trace(navmesh, nodes, start, scratch.points)
    return True


class Pathfinder:
    """A navmesh, with the scratch memory for finding paths on it from any thread."""

    def __init__(self, navmesh: Surface) -> None:
        self.surface = navmesh
        self._native = local(navmesh)
        self._idle: list[_Desk] = []  # each calling thread takes one

    def path(self, start: Floats, goal: Floats, uses_links: bool = True) -> Floats | None:
        try:
            scratch = self._idle.pop()
        except IndexError:
            scratch = local(_Desk())
        found = find_path(scratch, self._native, Point(*start), Point(*goal), uses_links)
        points = np.asarray(scratch.points, np.float64) + tuple(self.surface.origin) if found else None
        self._idle.append(scratch)
        if points is None:
            return None
        is_new = np.concatenate([[True], np.diff(points[:, :2], axis=0).any(axis=1)])
        is_new[-1] |= is_new.sum() == 1  # a path always has both its ends
        return points[is_new]
