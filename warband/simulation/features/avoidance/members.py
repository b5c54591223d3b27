"""Character members for goals. They work without navigation, which adds a route to each goal."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from warband.components.goal import DeferredGoal, Goal, GoalStatus
from warband.components.intent import Intent
from warband.errors import UsageError
from warband.simulation.command_order import PLACEMENT_COMMANDS
from warband.simulation.members.base import Members, batch_property
from warband.simulation.members.goals import clear_goals
from warband.simulation.members.results import codes_to_names


class AvoidanceMembers(Members):
    __slots__ = ()

    def go_to(self, goal: ArrayLike, speed: ArrayLike | None = None, *, within: ArrayLike = 0.3) -> None:
        """Head for a position, round walls and other bodies, until an "arrived" or an "unreachable" event.

        `speed` is in m/s: by default its brain's speed, or else its top speed. It has arrived when `within` that
        many metres.
        """
        self._require_controllable("go_to")
        points = self._points(goal, "goal")
        reach = self._positive_numbers(within, "within")
        speeds = math.inf if speed is None else self._positive_numbers(speed, "speed")
        world = self._context.world
        ids = np.unique(self._existing_ids())
        self._prepare_for_goals(ids)
        self._flush_pending(*PLACEMENT_COMMANDS)
        self._restart_routes()
        world.remove(ids, DeferredGoal)
        world.add(ids, Goal(status=GoalStatus.GOING, announced=True))
        self._write(Goal, position=points, speed=speeds, within=reach)

    def stop(self) -> None:
        """Clear its goal and release the stick. A brain may soon set another."""
        clear_goals(self._context, self._existing_ids())
        self._write(Intent, forward=0, right=0, up=0)

    @batch_property(GoalStatus)
    def goal_status(self) -> NDArray[np.str_]:
        """The status of its latest goal: "none", "going", "arrived" or "unreachable"."""
        codes = np.zeros(len(self._ids), np.int64)
        has_goal = self._context.world.has(self._existing_ids(), Goal)
        codes[has_goal] = self._context.world.read(self._ids[has_goal], Goal)["status"]
        return codes_to_names(GoalStatus, codes)

    def _positive_numbers(self, value: ArrayLike, name: str) -> NDArray[np.float64]:
        numbers = self._numbers(value, name)
        if (numbers <= 0).any():
            raise UsageError(f"`{name}` has {numbers.min():g}. Give a number above 0.")
        return numbers
