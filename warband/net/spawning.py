"""Spawn points and teams for new players."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from warband.adapters.poses import all_poses
from warband.content import KINDS
from warband.errors import UsageError
from warband.simulation import batch_arguments
from warband.simulation.characters import Character
from warband.simulation.simulation import Simulation
from warband.spatial.vector_arrays import lengths_of

_CANDIDATES = 64  # to choose from, where none are given
_SPACING = 1.5  # metres


class Spawner:
    """Spawns each new player's character. Teams and spawn points go in turn, and an occupied point is skipped."""

    def __init__(
        self, sim: Simulation, kind: str = "soldier", teams: Sequence[int] = (0, 1), at: ArrayLike = ()
    ) -> None:
        if np.ndim(teams) != 1 or len(teams) == 0:
            raise UsageError(f"`teams` is {teams!r:.60}. Give a list of at least one, such as [0, 1].")
        self._sim = sim
        self._kind = kind
        self._teams = batch_arguments.as_integers(teams, "teams", len(teams))
        body = sim.content[KINDS][kind]
        self._points = batch_arguments.as_places(at, "at")
        if len(self._points) == 0:  # nearest the middle first, so that players find each other
            points = sim.level.sample(_CANDIDATES, sim._context.seed, radius=body.radius, height=body.height)
            self._points = points[np.argsort(lengths_of(points - np.median(points, axis=0)), kind="stable")]

    def __call__(self, number: int) -> Character:
        others = all_poses(self._sim.world).positions[:, : self._points.shape[1]]
        points = np.roll(self._points, -number, axis=0)
        clearances = []
        for point in points:
            clearances.append(lengths_of(others - point).min(initial=_SPACING))
            if clearances[-1] >= _SPACING:
                break
        return self._sim.spawn(self._kind, points[np.argmax(clearances)], team=self._teams[number % len(self._teams)])
