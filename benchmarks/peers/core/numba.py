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
    positions, velocities, step = positions.ravel(), velocities.ravel(), np.float32(dt)
    for at in range(len(positions)):
        positions[at] += velocities[at] * step


@njit
def double(litres: Floats) -> None:
    for at in range(len(litres)):
        litres[at] *= np.float32(2)


@njit
def gather(velocities: Floats, ids: NDArray[np.int64]) -> Floats:
    found = np.empty(len(ids), np.float32)
    for at in range(len(ids)):
        found[at] = velocities[ids[at], 0]
    return found


class Entry(Arrays):
    def iterate(self, dt: float) -> None:
        drift(self.position, self.velocity, dt)

    def double(self) -> None:
        double(self.litres)

    def get(self, ids: NDArray[np.int64]) -> Floats:
        return gather(self.velocity, ids)
