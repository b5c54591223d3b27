"""Simulators: running a setup in Warband or in JuPedSim, to PedPy trajectories."""

from typing import Protocol

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray
from pedpy import TrajectoryData

import warband as wb
from benchmarks.pedestrians.setups import BODY_WIDTH, Floats, Setup

FRAME_RATE = 5

_WALL_HEIGHT = 2.5
_ENTRY_GAP = BODY_WIDTH + 0.01  # metres between centres

People = NDArray[np.int64]  # rows of a setup


class Simulator(Protocol):
    """One run of a setup."""

    setup: Setup
    may_start_overlapping: bool

    def add(self, people: People) -> People:
        """Returns those who have entered."""

    def remove(self, people: People) -> None: ...

    def positions(self, people: People) -> Floats: ...

    def advance_frame(self) -> None: ...


class Warband:
    """`civilian` with the `pedestrian` brain. The level is turned by `angle` radians, and the results turned back."""

    may_start_overlapping = True

    def __init__(self, setup: Setup, seed: int, angle: float = 0.0, tick_rate: int = 60) -> None:
        self.setup = setup
        self._to_level = np.array([[np.cos(angle), np.sin(angle), 0], [-np.sin(angle), np.cos(angle), 0]])
        level = _walled_floor(shapely.get_coordinates(setup.area.exterior) @ self._to_level)
        self._sim = wb.Simulation(level, features=["brains", "navigation"], seed=seed, tick_rate=tick_rate, threads=1)
        self._ids = np.zeros(len(setup.places), np.int64)

    def add(self, people: People) -> People:
        places, goals = self.setup.places[people] @ self._to_level, self.setup.goals[people] @ self._to_level
        x, y, _ = (goals - places).T
        crowd = self._sim.spawn_many("civilian", at=places, yaw=np.arctan2(y, x), brain="pedestrian")
        crowd.go_to(goals)
        self._ids[people] = crowd.id
        return people

    def remove(self, people: People) -> None:
        self._sim.crowd(self._ids[people]).despawn()

    def positions(self, people: People) -> Floats:
        return self._sim.crowd(self._ids[people]).position @ self._to_level.T

    def advance_frame(self) -> None:
        self._sim.step(round(self._sim.tick_rate / FRAME_RATE))


class JuPedSim:
    """JuPedSim's collision-free speed model with its defaults, which have no random part."""

    may_start_overlapping = False

    def __init__(self, setup: Setup) -> None:
        import jupedsim

        self.setup = setup
        self._jupedsim = jupedsim
        self._sim = jupedsim.Simulation(model=jupedsim.CollisionFreeSpeedModel(), geometry=setup.area)
        self._stage = self._sim.add_direct_steering_stage()
        self._journey = self._sim.add_journey(jupedsim.JourneyDescription([self._stage]))
        self._ids = np.zeros(len(setup.places), np.int64)

    def add(self, people: People) -> People:
        for person in people:
            parameters = self._jupedsim.CollisionFreeSpeedModelAgentParameters(
                position=tuple(self.setup.places[person]), journey_id=self._journey, stage_id=self._stage
            )
            try:
                self._ids[person] = self._sim.add_agent(parameters)
            except RuntimeError as error:  # it judges room more strictly than `_with_room` does
                if "too close to agent" not in str(error):
                    raise
                continue
            self._sim.agent(int(self._ids[person])).target = tuple(self.setup.goals[person])
        return people[self._ids[people] != 0]

    def remove(self, people: People) -> None:
        for agent in self._ids[people].tolist():
            self._sim.mark_agent_for_removal(agent)

    def positions(self, people: People) -> Floats:
        places = {agent.id: agent.position for agent in self._sim.agents()}
        return np.array([places[agent] for agent in self._ids[people].tolist()]).reshape(-1, 2)

    def advance_frame(self) -> None:
        self._sim.iterate(round(1 / (FRAME_RATE * self._sim.delta_time())))


def simulate(simulator: Simulator) -> TrajectoryData:
    """Run until all have left, or the setup's time is up."""
    setup = simulator.setup
    waiting = np.ones(len(setup.places), bool)
    present, positions = np.zeros(0, np.int64), np.zeros((0, 2))
    rows = []
    for frame in range(round(setup.seconds * FRAME_RATE)):
        entering = np.flatnonzero(waiting & (setup.times <= (frame + 0.5) / FRAME_RATE))
        if frame > 0 or not simulator.may_start_overlapping:
            entering = _with_room(entering, setup.places, positions)
        if len(entering):
            entering = simulator.add(entering)
            waiting[entering] = False
            present, positions = np.r_[present, entering], np.r_[positions, setup.places[entering]]
        rows.append(np.column_stack([present, np.full(len(present), frame), positions]))
        stays = shapely.contains_xy(setup.inside, *positions.T)
        if not stays.all():
            simulator.remove(present[~stays])
            present = present[stays]
        if not (len(present) or waiting.any()):
            break
        simulator.advance_frame()
        positions = simulator.positions(present)
    table = pd.DataFrame(np.concatenate(rows), columns=["id", "frame", "x", "y"]).astype({"id": int, "frame": int})
    return TrajectoryData(data=table, frame_rate=FRAME_RATE)


def _with_room(due: People, places: Floats, taken: Floats) -> People:
    """Those who can enter now, with nobody on their place."""
    is_free = (np.linalg.norm(places[due, None] - taken, axis=2) >= _ENTRY_GAP).all(axis=1)
    entering: list[int] = []
    for person in due[is_free]:
        if (np.linalg.norm(places[entering] - places[person], axis=1) >= _ENTRY_GAP).all():
            entering.append(person)
    return np.array(entering, np.int64)


def _walled_floor(outline: Floats) -> wb.Level:
    """A floor with a wall along a closed line of (n, 3) points."""
    (west, south, _), (east, north, _) = outline.min(axis=0) - 1, outline.max(axis=0) + 1
    up = np.array([0, 0, _WALL_HEIGHT])
    walls = np.stack([outline[:-1], outline[1:], outline[1:] + up, outline[:-1] + up], axis=1)
    quads = np.concatenate([[[(west, south, 0), (east, south, 0), (east, north, 0), (west, north, 0)]], walls])
    faces = np.arange(len(quads))[:, None, None] * 4 + [[0, 1, 2], [0, 2, 3]]
    return wb.Level.from_triangles(quads.reshape(-1, 3), faces.reshape(-1, 3))
