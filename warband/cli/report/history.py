"""The history of a run, in a bounded number of frames, however many agents and ticks there are."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from warband.cli.roster import Roster
from warband.components.body import Body, Transform
from warband.components.obstacles import Obstacle
from warband.drawing.obstacle_outlines import ObstacleOutline, obstacle_outlines
from warband.simulation.simulation import Simulation

MAX_FRAMES = 160
MAX_ANIMATED_AGENTS = 2500
MAX_CELLS = 200  # along the longer side of the density map
MIN_CELL_SIZE = 1.0  # m
GONE, DEAD, FIRST_TEAM = 0, 1, 2  # an agent's appearance in a frame


@dataclass(frozen=True)
class HistoryFrame:
    tick: int
    alive: int
    events: dict[str, int]  # since the start
    positions: NDArray[np.float64]  # of the animated agents
    appearances: NDArray[np.int64]
    obstacles: list[ObstacleOutline]  # the same list as in the frame before, unless any has changed


class RunHistory:
    """Sampled frames and a density grid of a run. Call it after each tick.

    When it is full it drops every other frame, and samples half as often.
    """

    def __init__(self, sim: Simulation, ticks: int) -> None:
        self._sim = sim
        self._roster = Roster(sim)
        animated_count = min(len(self._roster), MAX_ANIMATED_AGENTS)
        self._animated_rows = np.sort(np.random.default_rng(0).choice(len(self._roster), animated_count, replace=False))
        self.radii = np.zeros(animated_count, np.float32)  # each is 0 until that agent is seen
        low, high = sim.level.bounds[:, :2]
        self.cell_size = max(float((high - low).max()) / MAX_CELLS, MIN_CELL_SIZE)
        self._agent_ticks = np.zeros(np.ceil((high - low) / self.cell_size).clip(1).astype(int))  # agents times ticks
        self._frame_interval = min(math.ceil(max(ticks, 1) / MAX_FRAMES), max(round(sim.tick_rate / 10), 1))
        self._accumulated_until = -1  # a tick
        self._obstacle_state: object = None  # as of the last frame
        self.frames: list[HistoryFrame] = []
        self._capture_frame()

    def __call__(self, seconds: float) -> None:
        if self._sim.tick % self._frame_interval == 0:
            self._capture_frame()
        if len(self.frames) > MAX_FRAMES + 1:
            self.frames = self.frames[::2]
            self._frame_interval = 2 * self._frame_interval

    def finish(self) -> None:
        if self.frames[-1].tick != self._sim.tick:
            self._capture_frame()

    def first_positions(self) -> NDArray[np.float64]:
        """Where the animated agents are, in the first frame that has any."""
        frame = next((frame for frame in self.frames if (frame.appearances != GONE).any()), self.frames[0])
        return frame.positions[np.flatnonzero(frame.appearances != GONE)]

    def density(self) -> NDArray[np.float64]:
        """The living agents on a square metre, averaged over the run, for each cell along X and along Y."""
        return self._agent_ticks / (self._sim.tick + 1) / self.cell_size**2

    def _capture_frame(self) -> None:
        world = self._sim.world
        living = self._roster.living()
        self._accumulate_density(world.read(living, Transform)["position"])

        rows, ids = self._roster.present()
        ids = ids[np.isin(rows, self._animated_rows)]
        exists = np.isin(self._animated_rows, rows)
        positions = np.zeros((len(exists), 3))
        appearances = np.full(len(exists), GONE)
        bodies = world.read(ids, Body)
        positions[exists] = world.read(ids, Transform)["position"]
        appearances[exists] = np.where(bodies["alive"], FIRST_TEAM + bodies["team"], DEAD)
        self.radii[exists] = np.where(self.radii[exists] > 0, self.radii[exists], bodies["radius"])
        counts = self._sim.event_counts()
        self.frames.append(HistoryFrame(world.tick, len(living), counts, positions, appearances, self._outlines()))

    def _outlines(self) -> list[ObstacleOutline]:
        world = self._sim.world
        state = [[rows[name].tolist() for name in ("centre", "yaw", "solid")] for _, rows in world.query(Obstacle)]
        if self.frames and state == self._obstacle_state:
            return self.frames[-1].obstacles
        self._obstacle_state = state
        return list(obstacle_outlines(world))

    def _accumulate_density(self, positions: NDArray[np.float64]) -> None:
        shape = self._agent_ticks.shape
        cells = np.floor((positions[:, :2] - self._sim.level.bounds[0, :2]) / self.cell_size).astype(np.int64)
        cells = cells[((cells >= 0) & (cells < shape)).all(axis=1)]
        counts = np.bincount(cells[:, 0] * shape[1] + cells[:, 1], minlength=self._agent_ticks.size).reshape(shape)
        self._agent_ticks += counts * (self._sim.tick - self._accumulated_until)
        self._accumulated_until = self._sim.tick
