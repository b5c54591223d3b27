"""The streams workload: four interleaved streams that cross on open ground, one agent to 2 square metres."""

import math

import numpy as np
from numpy.typing import NDArray

from benchmarks.settings import size

SIDE = size(100, quick=32)  # agents along the square
RATE = 60
SPEED = 1.4
RADIUS = 0.34
SPACING = math.sqrt(2)
HALF_WIDTH = SIDE * SPACING / 2

Floats = NDArray[np.float64]


def lay_out() -> tuple[Floats, Floats]:
    """Each agent's start and direction, both of shape (n, 2)."""
    random = np.random.default_rng(0)
    cells = np.argwhere(np.ones((SIDE, SIDE))) - (SIDE - 1) / 2
    starts = (cells + random.uniform(-0.25, 0.25, cells.shape)) * SPACING
    return starts, np.array([(1.0, 0), (0, 1), (-1, 0), (0, -1)])[random.integers(0, 4, len(starts))]
