"""Whole paths, for Python."""

import numpy as np

from warband.kernel import EMPTY, Buffer, Mut, Point, Vec3, i32, jit, local, native, struct
from warband.spatial.arguments import Floats
from warband.spatial.navigation.corners import trace, trace_leg
from warband.spatial.navigation.search import Query, search
from warband.spatial.navigation.steps import Entry, Frontier, Step, Steps
from warband.spatial.navigation.surface import NOWHERE, Place, Surface


@struct
class Searcher:
    """Room for one search at a time, of any size and on any surface. Memory is not touched until it is used."""

    rows: Buffer[Step] = EMPTY  # all but those that the last search reached are `Step()`
    heap: Buffer[Entry] = EMPTY
    reached: Buffer[i32] = EMPTY

    @jit(inline=False)
    def run(self: Mut["Searcher"], surface: Surface, query: Query) -> Steps:
        for patch in self.reached:
            self.rows[patch] = Step()
        if (known := len(self.rows)) < len(surface.patches):
            self.rows.set_length(len(surface.patches))
            Steps(self.rows.items[known:]).clear()
        self.run_into(Steps(self.rows.items), surface, query)
        return Steps(self.rows.items)

    @jit(inline=False)
    def run_into(self: Mut["Searcher"], steps: Steps, surface: Surface, query: Query) -> None:
        self.heap.clear()
        self.heap.set_length(1 + len(surface.neighbours) + len(surface.links))  # each is followed at most once
        self.reached.clear()
        self.reached.set_length(len(surface.patches))
        frontier = local(Frontier(self.heap.items, self.reached.items))
        search(surface, query, steps, frontier)
        self.reached.set_length(frontier.count)


@jit
def may_join(surface: Surface, start: Place, goal: Place) -> bool:
    """False if no search is needed to tell that there is no way."""
    if start.patch == NOWHERE or goal.patch == NOWHERE:
        return False
    return surface.patches[start.patch].island == surface.patches[goal.patch].island


@struct
class _Desk:
    searcher: Searcher = Searcher()
    points: Buffer[Vec3] = EMPTY


@native
def find_path(desk: Mut[_Desk], surface: Surface, start_at: Point, goal_at: Point, takes_links: bool) -> bool:
    start, goal = surface.locate(start_at - surface.origin), surface.locate(goal_at - surface.origin)
    if not may_join(surface, start, goal):
        return False
    desk.points.clear()
    desk.points.append(start.position)
    if surface.sees(start, goal.position, len(surface.patches)):
        trace_leg(surface, start, goal.position, desk.points)
        return True
    steps = desk.searcher.run(surface, Query(goal, start, takes_links))
    if not steps[start.patch].is_settled:
        return False
    trace(surface, steps, start, desk.points)
    return True


class Pathfinder:
    """A surface, and the means to ask it for paths."""

    def __init__(self, surface: Surface) -> None:
        self.surface = surface
        self._native = local(surface)
        self._idle: list[_Desk] = []  # each thread that asks takes one

    def path(self, start: Floats, goal: Floats, takes_links: bool = True) -> Floats | None:
        try:
            desk = self._idle.pop()
        except IndexError:
            desk = local(_Desk())
        found = find_path(desk, self._native, Point(*start), Point(*goal), takes_links)
        points = np.asarray(desk.points, np.float64) + tuple(self.surface.origin) if found else None
        self._idle.append(desk)
        if points is None:
            return None
        is_new = np.concatenate([[True], np.diff(points[:, :2], axis=0).any(axis=1)])
        is_new[-1] |= is_new.sum() == 1  # a path always has both its ends
        return points[is_new]
