"""Many worlds of `duel`, in which everyone learns and acts at random."""

import time
from itertools import cycle

import numpy as np

from benchmarks.memory import resident_bytes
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


def cost_of_a_world() -> tuple[float, float]:
    """The seconds to make one of many, and its bytes once it has been stepped, with its part of what they share."""
    _step_at_random(duel_worlds(1))  # loads the code
    worlds = 16 * WORLDS
    before = resident_bytes()
    start = time.perf_counter()
    envs = duel_worlds(worlds)
    seconds = time.perf_counter() - start
    _step_at_random(envs)
    return seconds / worlds, (resident_bytes() - before) / worlds


def _step_at_random(envs: VectorEnvironment) -> None:
    random = np.random.default_rng(0)
    for _ in range(3):
        envs.step(random.uniform(-1, 1, (*envs.active.shape, len(envs.action_names))))
