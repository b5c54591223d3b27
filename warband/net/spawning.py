"""Where those who join begin."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from warband.adapters.poses import all_poses
from warband.content import KINDS
from warband.errors import UsageError
from warband.simulation import arguments
from warband.simulation.characters import Character
from warband.simulation.simulation import Simulation

_SPOTS = 64  # to choose from, where none are given
_ELBOW_ROOM = 1.5  # metres


class Spawner:
    """Players take the teams in turn, and the places in turn too, passing over any that is taken."""

    def __init__(
        self, sim: Simulation, kind: str = "soldier", teams: Sequence[int] = (0, 1), at: ArrayLike = ()
    ) -> None:
        if np.ndim(teams) != 1 or len(teams) == 0:
            raise UsageError(f"`teams` is {teams!r:.60}. Give a list of at least one, such as [0, 1].")
        self._sim, self._kind, self._teams = sim, kind, arguments.integers(teams, "teams", len(teams))
        body, self._places = sim.content[KINDS][kind], arguments.points(at, "at")
        if len(self._places) == 0:  # nearest the middle first, so that players find each other
            places = sim.level.sample(_SPOTS, sim._context.seed, radius=body.radius, height=body.height)
            self._places = places[np.argsort(np.linalg.norm(places - np.median(places, axis=0), axis=1))]

    def __call__(self, number: int) -> Character:
        others, places = all_poses(self._sim.world).positions, np.roll(self._places, -number, axis=0)
        room = []
        for place in places:
            room.append(np.linalg.norm(others - place, axis=1).min(initial=_ELBOW_ROOM))
            if room[-1] >= _ELBOW_ROOM:
                break
        return self._sim.spawn(self._kind, places[np.argmax(room)], team=self._teams[number % len(self._teams)])
