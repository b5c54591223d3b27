"""Many worlds of `duel`, in which everyone learns and acts at random."""

from itertools import cycle

import numpy as np

from benchmarks.settings import size
from warband.adapters.learning import Step, VectorEnvironment

WORLDS = size(1024, quick=32)
_ACTION_BATCHES = 61  # drawn beforehand, and used by turns


def duel_worlds(worlds: int, threads: int = 1) -> VectorEnvironment:
    return VectorEnvironment("duel", worlds=worlds, buttons=["strike", "counter"], threads=threads)


class RandomDuels:
    def __init__(self, threads: int) -> None:
        self.envs = duel_worlds(WORLDS, threads)
        self.envs.reset(seed=1)
        shape = (_ACTION_BATCHES, *self.envs.active.shape, len(self.envs.action_names))
        self._actions = cycle(np.random.default_rng(0).random(shape, np.float32) * 2 - 1)

    def step(self) -> Step:
        return self.envs.step(next(self._actions))
