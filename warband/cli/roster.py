"""Which entities a scenario's agents are, as they come and go."""

import numpy as np
from numpy.typing import NDArray

from warband.components.body import Body
from warband.components.script import ScriptState
from warband.content.script.schema import SCRIPT
from warband.simulation.simulation import Simulation


class Roster:
    """A row for each agent, group after group, with those who are yet to arrive. Make it at tick 0."""

    def __init__(self, sim: Simulation) -> None:
        self._world = sim.world
        groups = sim.content[SCRIPT].traits if SCRIPT in sim.content else ()
        self._has_arrivals = any(group.rate for group in groups)
        self._ids = np.zeros(sum(group.count for group in groups), np.int64) if self._has_arrivals else sim.crowd().id

    def __len__(self) -> int:
        return len(self._ids)

    def present(self) -> tuple[NDArray[np.intp], NDArray[np.int64]]:
        """The rows and the ids of those who are in the world now."""
        if self._has_arrivals:
            for ids, states in self._world.query(ScriptState):
                self._ids[states["number"]] = ids
        rows = np.flatnonzero(self._world.is_alive(self._ids))
        return rows, self._ids[rows]

    def living(self) -> NDArray[np.int64]:
        """The ids of those who are in the world, and not dead."""
        _, ids = self.present()
        return np.compress(self._world.read(ids, Body)["alive"], ids)
