"""The files that grow as a run goes on. Each log is called after every tick, with the seconds that it took."""

from typing import TextIO

import numpy as np

from warband.cli.csv_format import csv_line, csv_text
from warband.cli.roster import Roster
from warband.components.body import Transform
from warband.errors import LimitError
from warband.simulation.scenarios.schema import ScenarioFile
from warband.simulation.simulation import Simulation

MAX_TRAJECTORY_ROWS = 30_000_000  # about a gigabyte


class TickLog:
    """A CSV row for each tick: its time, that of each stage, and how many of each event it sent."""

    def __init__(self, sim: Simulation, file: TextIO) -> None:
        self._sim = sim
        self._file = file
        self._stages = sim.stage_timings()
        self._events = sim.event_counts()
        stages = [f"{stage}_ms" for stage in self._stages]
        file.write(csv_text([["tick", "time_s", "tick_ms", *stages, "entities", *self._events]]))

    def __call__(self, seconds: float) -> None:
        sim = self._sim
        stages = sim.stage_timings()
        events = sim.event_counts()
        durations = [seconds, *(total - self._stages[name] for name, total in stages.items())]
        counts = [total - self._events[name] for name, total in events.items()]
        milliseconds = [round(1000 * duration, 4) for duration in durations]
        time = round(sim.tick / sim.tick_rate, 4)
        self._file.write(csv_line([sim.tick, time, *milliseconds, len(sim.world), *counts]))
        self._stages = stages
        self._events = events


class TrajectoryLog:
    """The position of each living agent, in the text format of the Pedestrian Dynamics Data Archive."""

    def __init__(self, sim: Simulation, file: TextIO, interval: int) -> None:
        self._sim = sim
        self._file = file
        self._interval = interval
        self._roster = Roster(sim)
        file.write(f"# framerate: {sim.tick_rate / interval!r} fps\n# id frame x/m y/m z/m\n")
        self(0.0)

    def __call__(self, seconds: float) -> None:
        world = self._sim.world
        frame, remainder = divmod(world.tick, self._interval)
        if remainder == 0:
            ids = self._roster.living()
            rows = np.column_stack([ids, world.read(ids, Transform)["position"]])
            self._file.write(f"%d {frame} %.3f %.3f %.3f\n" * len(rows) % tuple(rows.ravel().tolist()))


def check_trajectories(settings: ScenarioFile, interval: int) -> None:
    rows = settings.agents * (settings.ticks // interval + 1)
    if rows > MAX_TRAJECTORY_ROWS:
        raise LimitError(
            f"--trajectories {interval} could write {rows:,} rows, and the limit is {MAX_TRAJECTORY_ROWS:,}. "
            "Give a larger number, or ask for fewer --agents or --ticks."
        )
