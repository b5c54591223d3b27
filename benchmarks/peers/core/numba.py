"""No ECS: hand-written loops over the same arrays as NumPy's, taken as flat."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from benchmarks.peers.core.numpy import Entry as Arrays

NAME = "numba"
PACKAGE = "numba"

Floats = NDArray[np.float32]


@njit
def drift(positions: Floats, velocities: Floats, dt: float) -> None:
    positions = positions.ravel()
    velocities = velocities.ravel()
    step = np.float32(dt)
    for i in range(len(positions)):
        positions[i] += velocities[i] * step


@njit
def double(litres: Floats) -> None:
    for i in range(len(litres)):
        litres[i] *= np.float32(2)


@njit
def gather(velocities: Floats, ids: NDArray[np.int64]) -> Floats:
    found = np.empty(len(ids), np.float32)
    for i in range(len(ids)):
        found[i] = velocities[ids[i], 0]
    return found


class Entry(Arrays):
    def iterate(self, dt: float) -> None:
        drift(self.position, self.velocity, dt)

    def double(self) -> None:
        double(self.litres)

    def get(self, ids: NDArray[np.int64]) -> Floats:
        return gather(self.velocity, ids)
