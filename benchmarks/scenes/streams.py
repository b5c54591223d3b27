"""The streams workload: four interleaved streams that cross on open ground, one agent to 2 square metres."""

import math

import numpy as np
from numpy.typing import NDArray

from benchmarks.settings import size

SIDE = size(100, quick=32)  # agents along the square
RATE, SPEED, RADIUS, SPACING = 60, 1.4, 0.34, math.sqrt(2)
HALF_WIDTH = SIDE * SPACING / 2

Floats = NDArray[np.float64]


def lay_out() -> tuple[Floats, Floats]:
    """Where each starts, and its direction: both (n, 2)."""
    random = np.random.default_rng(0)
    cells = np.argwhere(np.ones((SIDE, SIDE))) - (SIDE - 1) / 2
    starts = (cells + random.uniform(-0.25, 0.25, cells.shape)) * SPACING
    return starts, np.array([(1.0, 0), (0, 1), (-1, 0), (0, -1)])[random.integers(0, 4, len(starts))]
