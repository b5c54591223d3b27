"""What a scenario's measures find in each simulated second."""

from typing import TextIO

from warband.cli.csv_format import Cell, csv_line, csv_start
from warband.simulation.scenarios.measures import box_areas, read_totals
from warband.simulation.simulation import Simulation
from warband.spatial.arrays import Records

_COLUMNS = (
    "time_s",
    "measure",
    "crossings",
    "rightward",
    "leftward",
    "total",
    "flow_per_s",
    "density_per_m2",
    "speed_m_s",
)
_MAX_SAMPLES = 1200


class MeasureLog:
    """A CSV row for each measure and second, and samples for the report. Call it after each tick, and then `finish`."""

    def __init__(self, sim: Simulation, file: TextIO) -> None:
        self._sim = sim
        self._file = file
        self.areas = box_areas(sim)
        self._last = sim.tick, read_totals(sim)
        self.samples: list[tuple[int, Records]] = [self._last]  # a tick, and the totals by then
        self._sample_interval = sim.tick_rate
        file.write(csv_start(self.areas) + csv_line(_COLUMNS))

    def __call__(self, seconds: float) -> None:
        if self.areas and self._sim.tick % self._sim.tick_rate == 0:
            self._write_rows()
            if self._sim.tick % self._sample_interval == 0:
                self.samples.append(self._last)
            if len(self.samples) > _MAX_SAMPLES:
                self.samples = self.samples[::2]
                self._sample_interval *= 2

    def finish(self) -> None:
        if self._last[0] < self._sim.tick:
            self._write_rows()
        if self.samples[-1][0] < self._sim.tick:
            self.samples.append(self._last)

    def _write_rows(self) -> None:
        sim = self._sim
        start, before = self._last
        totals = read_totals(sim)
        self._last = sim.tick, totals
        ticks = sim.tick - start
        for (name, area), old, new in zip(self.areas.items(), before, totals, strict=True):
            cells: list[Cell]
            if area is None:
                right, left = (int(new[side] - old[side]) for side in ("rightward", "leftward"))
                flow = round((right + left) * sim.tick_rate / ticks, 4)
                cells = [right + left, right, left, int(new["rightward"] + new["leftward"]), flow, None, None]
            else:
                agent_ticks = int(new["agent_ticks"] - old["agent_ticks"])
                speed = round(float(new["speed_sum"] - old["speed_sum"]) / agent_ticks, 4) if agent_ticks else None
                cells = [None, None, None, None, None, round(agent_ticks / ticks / area, 4), speed]
            self._file.write(csv_line([round(sim.tick / sim.tick_rate, 4), name, *cells]))
