"""The sort key that keeps neighbours in the level close together in memory."""

import numpy as np
from numpy.typing import NDArray

from warband.spatial.bins import CELL_SIZE, MAX_CELL_COORDINATE


def spatial_sort_keys(positions: NDArray[np.float64]) -> NDArray[np.int64]:
    """A key for the neighbour grid's order: the number of each one's cell, row after row."""
    columns, rows = (_cell_indices(positions[:, axis]) for axis in (0, 1))
    rows *= np.ptp(columns) + 1 if len(columns) else 0
    rows += columns
    return rows


def _cell_indices(metres: NDArray[np.float64]) -> NDArray[np.int64]:
    cells = metres * (1 / CELL_SIZE)
    np.fmax(np.fmin(cells, MAX_CELL_COORDINATE, out=cells), -MAX_CELL_COORDINATE, out=cells)  # NaN too
    return np.floor(cells, out=cells).astype(np.int64)
