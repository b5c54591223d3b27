"""The members that send a character somewhere, and that tell how it is getting on."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from warband.components.body import Body, Transform
from warband.components.goal import Errand, Goal, GoalStatus
from warband.components.intent import Intent
from warband.components.movement import Mode, Movement
from warband.components.navigation import MOST_MISSES, UNCARRIED, Leg, Route
from warband.errors import UsageError
from warband.simulation.commands import PLACINGS
from warband.simulation.members.base import Members, labels, reading
from warband.simulation.navigating import bake_for, forget_goals, pathfinder_of, prepare_to_navigate

Corners = NDArray[np.float64]

_BEFORE_CORNER = (Leg.CORNER, Leg.LINK)
_BEFORE_LANDING = (Leg.LINK, Leg.RUN_UP, Leg.TAKE_OFF, Leg.FLIGHT)


class NavigationMembers(Members):
    __slots__ = ()

    def go_to(self, goal: ArrayLike, speed: ArrayLike | None = None, *, within: ArrayLike = 0.3) -> None:
        """Make for a place, round walls and other bodies, until an "arrived" or an "unreachable" event.

        `speed` is in m/s: by default its brain's pace, or else its top speed. It has arrived when `within` that
        many metres.
        """
        self._require_own_controls("go_to")
        points, reach = self._points(goal, "goal"), self._above_zero(within, "within")
        speeds = math.inf if speed is None else self._above_zero(speed, "speed")
        world, ids = self._context.world, np.unique(self._living_ids())
        prepare_to_navigate(self._context, ids)
        self._follow(*PLACINGS)
        carriers = self._carriers()
        carried, kinds = carriers != self._ids, world.read(carriers, Body)["kind"]
        if "navigation" in self._context.features:
            bake_for(self._context, kinds[carried].tolist())
        world.remove(ids, Errand)
        world.add(ids, Goal(status=GoalStatus.GOING, announced=True))
        self._write(Goal, position=points, speed=speeds, within=reach)
        if "navigation" in self._context.features:
            world.add(ids, Route())
            world.write(self._ids[carried], Route, carrier=kinds[carried])

    def stop(self) -> None:
        """Give up its goal and let go of the stick. A brain will soon think of something else."""
        forget_goals(self._context, self._living_ids())
        self._write(Intent, forward=0, right=0, up=0)

    @reading(GoalStatus)
    def goal_status(self) -> NDArray[np.str_]:
        """How its latest goal stands: "none", "going", "arrived" or "unreachable"."""
        codes, has_goal = np.zeros(len(self._ids), np.int64), self._context.world.has(self._living_ids(), Goal)
        codes[has_goal] = self._context.world.read(self._ids[has_goal], Goal)["status"]
        return labels(GoalStatus, codes)

    @reading(lambda corners: corners)
    def path(self) -> list[Corners | None]:
        """The (k, 3) corners from where it is to its goal, or None if it is not on its way. Each costs a search."""
        self._require("navigation", "path")
        going = (self.goal_status == GoalStatus.GOING) & self._context.world.has(self._ids, Route)
        return [self._path_of(self._ids[row : row + 1]) if going[row] else None for row in range(len(going))]

    def _path_of(self, one: NDArray[np.int64]) -> Corners | None:
        rows: list[Any] = [self._context.world.read(one, each)[0] for each in (Transform, Body, Movement, Goal, Route)]
        transform, body, movement, goal, route = rows
        mode, leg = list(Mode)[movement["mode"]], list(Leg)[route["leg"]]
        kind = route["carrier"] if route["carrier"] != UNCARRIED and mode == Mode.NONE else body["kind"]
        pathfinder = pathfinder_of(self._context, int(kind))
        takes_links = mode in (Mode.WALKING, Mode.FALLING) and route["misses"] < MOST_MISSES
        corner, beyond = (
            route[name].astype(np.float64) + tuple(pathfinder.surface.origin) for name in ("corner", "beyond")
        )
        points = [transform["position"], *[corner] * (leg in _BEFORE_CORNER), *[beyond] * (leg in _BEFORE_LANDING)]
        rest = pathfinder.path(points[-1], goal["position"], takes_links)
        return None if rest is None else np.vstack([*points, rest[1:]])

    def _above_zero(self, value: ArrayLike, name: str) -> NDArray[np.float64]:
        numbers = self._numbers(value, name)
        if (numbers <= 0).any():
            raise UsageError(f"`{name}` has {numbers.min():g}. Give a number above 0.")
        return numbers
