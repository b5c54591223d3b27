"""Bullets and enemies, scattered over a square field, each on a straight course."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchmarks.settings import size

BULLETS = size(30_000, quick=3_000)
ENEMIES = size(10_000, quick=1_000)
SIDE = size(600.0, quick=190.0)  # metres
RADIUS = 1.0
DT = 1 / 60


class Swarm(NamedTuple):
    """Two (n, 2) arrays."""

    positions: NDArray[np.float32]
    velocities: NDArray[np.float32]


def swarms() -> tuple[Swarm, Swarm]:
    """The bullets and the enemies, in no spatial order."""
    random = np.random.default_rng(0)

    def swarm(count: int, speed: float) -> Swarm:
        positions = random.uniform(0, SIDE, (count, 2))
        return Swarm(positions.astype(np.float32), random.normal(0, speed, (count, 2)).astype(np.float32))

    return swarm(BULLETS, 10.0), swarm(ENEMIES, 2.0)
