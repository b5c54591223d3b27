"""Whole paths, for Python."""

import numpy as np

from warband.kernel import EMPTY, Buffer, Mut, Point, Vec3, jit, local, native, struct
from warband.spatial.arguments import Floats
from warband.spatial.navigation.corners import trace, trace_leg
from warband.spatial.navigation.search import Frontier, Query, Step, forget, search
from warband.spatial.navigation.surface import NOWHERE, Place, Surface


@struct
class Searcher:
    """Room for one search at a time, on any surface."""

    steps: Buffer[Step] = EMPTY  # all but those of the last search are `Step()`
    frontier: Frontier = Frontier()

    @jit(inline=False)
    def run(self: Mut["Searcher"], surface: Surface, query: Query) -> None:
        forget(self.steps.items, self.frontier)
        for _ in range(len(self.steps), len(surface.patches)):
            self.steps.append(Step())
        search(surface, query, self.steps.items, self.frontier)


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
    desk.searcher.run(surface, Query(goal, start, takes_links))
    if not desk.searcher.steps[start.patch].is_settled:
        return False
    trace(surface, desk.searcher.steps.items, start, desk.points)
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
