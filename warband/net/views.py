"""A view is what one client is shown of the others on one tick: the nearest entities, and a little about each."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from warband.adapters.poses import Poses
from warband.components.body import Transform
from warband.ecs import World
from warband.net.terms import Terms
from warband.net.wire import Rows, as_rows

MAX_IN_VIEW = 4096
STEPS_A_METRE = 512
FASTEST = 80.0  # metres a second; what goes faster was put there, and is not drawn on the way

Place = NDArray[np.float64]


class View(NamedTuple):
    tick: int
    poses: Poses  # in order of id, and as coarse as the wire makes them
    shown: Rows

    def take(self, rows: NDArray[np.intp]) -> "View":
        ids, positions, yaws = self.poses
        return View(self.tick, Poses(ids[rows], positions[rows], yaws[rows]), self.shown[rows])


class Census:
    """Where everything is on one tick. What has no `Transform` is placed by a shown component's `position`."""

    def __init__(self, world: World, terms: Terms) -> None:
        self._world, self._terms = world, terms
        tables = [(ids, rows["position"], rows["yaw"]) for ids, rows in world.query(Transform)]
        placed: list[type] = [Transform]
        for cls in (each.shape.cls for each in terms.shown if each.shape.is_placed):
            tables += [(ids, rows["position"], np.zeros(len(ids))) for ids, rows in world.query(cls, without=placed)]
            placed.append(cls)
        self._ids, self._yaws = (np.concatenate([table[column] for table in tables]) for column in (0, 2))
        self._axes = [np.concatenate([table[1][:, axis] for table in tables]) for axis in range(3)]

    def view(self, centre: Place, but: list[int], radius: float, most: int, guess: float) -> tuple[View, float]:
        """The nearest within a radius, and how far they reach: less than the radius if there are too many.

        It looks first a little further than `guess`, such as the last reach, which in a crowd spares most of the work.
        """
        for distance in sorted({min(guess * 1.2, radius), radius}):
            rows, squared = self._within(centre, distance, but)
            if len(rows) > most:
                break
        if len(rows) > most:
            nearest = np.argpartition(squared, most - 1)[:most]
            rows, radius = rows[nearest], math.sqrt(squared[nearest[-1]])
        rows = rows[np.argsort(self._ids[rows])]
        positions = np.rint(np.column_stack([axis[rows] for axis in self._axes]) * STEPS_A_METRE) / STEPS_A_METRE
        poses = Poses(self._ids[rows], positions, self._yaws[rows])
        return View(self._world.tick, poses, self._shown(poses.ids)), radius

    def _within(self, centre: Place, distance: float, but: list[int]) -> tuple[NDArray[np.intp], NDArray[Any]]:
        """Their rows, and the squares of their distances."""
        x = self._axes[0]
        rows = np.flatnonzero((x >= centre[0] - distance) & (x <= centre[0] + distance))
        squared = np.asarray(sum((axis[rows] - at) ** 2 for axis, at in zip(self._axes, centre, strict=True)))
        within = (squared <= distance**2) & (self._ids[rows] != np.array(but)[:, None]).all(axis=0)
        return rows[within], squared[within]

    def _shown(self, ids: NDArray[np.int64]) -> Rows:
        storage, shown = self._world._storage, np.zeros((len(ids), self._terms.shown_width), np.uint8)
        for table, places, rows in storage.grouped(ids):
            block = np.zeros((len(rows), self._terms.shown_width), np.uint8)
            for shape, chosen, _, start, quick in self._terms.shown:
                if (component := storage.number_of(shape.cls)) in table.components:
                    block[:, start - 1] = 1
                    block[:, start : start + len(chosen)] = as_rows(table.columns[component].take(rows))[:, quick]
            shown[places] = block
        return shown


class Reel:
    """The latest views, to be read at any time between them. Both sides keep one, so both see alike."""

    def __init__(self, terms: Terms, seconds: float) -> None:
        self._views: list[View] = []
        self._tick_rate, self._ticks = terms.tick_rate, seconds * terms.tick_rate
        self._pair = (-1, -1)  # the ticks of the two views that `_way` and `_turn` lie between
        self._way, self._turn = np.empty((0, 3)), np.empty(0, np.float32)

    @property
    def views(self) -> Sequence[View]:
        return self._views

    def add(self, view: View) -> None:
        """It is no older than the last, whose place it takes if they are of one tick."""
        views = self._views
        if views and views[-1].tick == view.tick:
            views.pop()
            self._pair = (-1, -1)
        views.append(view)
        while len(views) > 2 and views[1].tick <= view.tick - self._ticks:
            del views[0]

    def at(self, tick: float) -> tuple[View, Poses]:
        """The last view up to this time, and its entities moved towards the next."""
        views = self._views
        index = max(sum(each.tick <= tick for each in views) - 1, 0)
        before, after = views[index], views[min(index + 1, len(views) - 1)]
        if before is after or tick <= before.tick or len(after.poses.ids) == 0:
            return before, before.poses
        if self._pair != (before.tick, after.tick):
            self._measure(before, after)
        share, (ids, positions, yaws) = (tick - before.tick) / (after.tick - before.tick), before.poses
        return before, Poses(ids, positions + self._way * share, yaws + self._turn * np.float32(share))

    def _measure(self, before: View, after: View) -> None:
        old, new = before.poses, after.poses
        rows = np.minimum(np.searchsorted(new.ids, old.ids), len(new.ids) - 1)
        way, furthest = new.positions[rows] - old.positions, FASTEST * (after.tick - before.tick) / self._tick_rate
        moves = (new.ids[rows] == old.ids) & ((way**2).sum(axis=1) <= furthest**2)
        turn = (new.yaws[rows] - old.yaws + math.pi) % math.tau - math.pi
        self._pair, self._way, self._turn = (before.tick, after.tick), way * moves[:, None], turn * moves
