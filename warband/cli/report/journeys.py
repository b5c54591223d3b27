"""Each agent's journey: when it came, set out and finished, by which exit, and how far it walked."""

import math
from collections.abc import Iterator
from typing import TextIO

import numpy as np
from numpy.typing import NDArray

from warband.cli.csv_format import Cell, csv_line, csv_start
from warband.cli.roster import Roster
from warband.components.body import Body, Transform
from warband.components.script import Finished, ScriptState
from warband.simulation.scenarios.schema import ScenarioFile
from warband.simulation.simulation import Simulation
from warband.systems.script.measures import MAX_MEASURED_SPEED

_COLUMNS = ("id", "group", "spawned_s", "started_s", "finished_s", "exit", "distance_m")
_NEVER = math.inf
_ROWS_AT_A_TIME = 65_536


class Journeys:
    """A record for each agent, up to its first finish. Call it after each tick."""

    def __init__(self, sim: Simulation, settings: ScenarioFile) -> None:
        self._sim = sim
        self._settings = settings
        self.has_goals = settings.has_goals
        self._roster = Roster(sim)
        count = len(self._roster)
        self._ids = np.zeros(count, np.int64)
        self._spawned, self._started, self._finished = np.full((3, count), _NEVER)  # ticks
        self._last_inside = np.full(count, _NEVER)
        self._exits = np.zeros(count, np.int64)
        self._distances = np.zeros(count)
        self._positions = np.zeros((count, 2))
        self._note_present()

    def __call__(self, seconds: float) -> None:
        if self._settings.is_scripted:
            self._note_finishes()
        self._note_present()

    def inside(self, ticks: NDArray[np.int64]) -> NDArray[np.int64]:
        """How many had come, and were alive and yet to finish, at each of these ticks."""
        came = np.searchsorted(np.sort(self._spawned), ticks, side="right")
        return np.asarray(came - np.searchsorted(np.sort(self._last_inside), ticks, side="left"))

    def write(self, file: TextIO) -> None:
        """A CSV row for each agent that has been spawned."""
        file.write(csv_start(self._settings.group_names()) + csv_line(_COLUMNS))
        spawned = np.flatnonzero(self._spawned < _NEVER)
        for first in range(0, len(spawned), _ROWS_AT_A_TIME):
            file.writelines(map(csv_line, self._rows(spawned[first : first + _ROWS_AT_A_TIME])))

    def _rows(self, rows: NDArray[np.intp]) -> Iterator[tuple[Cell, ...]]:
        names = self._settings.group_names()
        groups = np.searchsorted(np.cumsum(self._settings.group_sizes()), rows, side="right")
        seconds = [
            [None if time == _NEVER else time for time in (ticks[rows] / self._sim.tick_rate).round(4).tolist()]
            for ticks in (self._spawned, self._started, self._finished)
        ]
        exits = [
            None if end is None else exit for exit, end in zip(self._exits[rows].tolist(), seconds[2], strict=True)
        ]
        distances = self._distances[rows].round(3).tolist()
        return zip(
            self._ids[rows].tolist(), [names[group] for group in groups], *seconds, exits, distances, strict=True
        )

    def _note_finishes(self) -> None:
        finishes = self._sim.world.events(Finished)
        if len(finishes):
            finishes = finishes[np.argsort(finishes["who"])]
            rows = np.flatnonzero(np.isin(self._ids, finishes["who"]) & (self._finished == _NEVER))
            self._finished[rows] = self._sim.tick - 1  # it was seen as that tick began
            self._exits[rows] = finishes["exit"][np.searchsorted(finishes["who"], self._ids[rows])]

    def _note_present(self) -> None:
        world = self._sim.world
        rows, ids = self._roster.present()
        is_unfinished = self._finished[rows] == _NEVER
        rows, ids = rows[is_unfinished], ids[is_unfinished]
        positions = world.read(ids, Transform)["position"][:, :2]
        is_new = self._spawned[rows] == _NEVER
        self._ids[rows[is_new]] = ids[is_new]
        self._spawned[rows[is_new]] = self._last_inside[rows[is_new]] = world.tick
        self._last_inside[rows[world.read(ids, Body)["alive"]]] = world.tick
        steps = np.hypot(*(positions - self._positions[rows]).T)
        self._distances[rows] += np.where(is_new | (steps * self._sim.tick_rate > MAX_MEASURED_SPEED), 0, steps)
        self._positions[rows] = positions
        if self._settings.is_scripted:
            is_waiting = self._started[rows] == _NEVER
            self._started[rows[is_waiting][world.read(ids[is_waiting], ScriptState)["has_set_out"]]] = world.tick - 1
            # One that set out and finished on one tick is gone already.
            np.minimum(self._started, self._finished, out=self._started)
