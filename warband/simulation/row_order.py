"""Spatial sorting of rows, which keeps neighbours in the level close together in memory: how often, and by what key."""

import math

import numpy as np
from numpy.typing import NDArray

from warband.components.body import Transform
from warband.ecs import Mut, clamp, jit
from warband.ecs.batch.row_sort import RowOrder, SortKey
from warband.spatial.neighbours.spatial_hash import CELL_SIZE, MAX_CELL_COORDINATE

# Rows are put in spatial order as each tick that is a multiple of this begins, so that neighbours in the level are
# neighbours in memory. It goes by the tick's number, so how the ticks are split among calls makes no difference.
SORT_INTERVAL_TICKS = 128
MIN_ENTITIES_TO_SORT = 256  # fewer stay in the cache in any order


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


def _write_sort_key(transform: Transform, key: Mut[SortKey]) -> None:
    """It orders rows as `spatial_sort_keys` does."""
    key.value = (_cell_index(transform.position.y) << 32) + _cell_index(transform.position.x)


@jit
def _cell_index(metres: float) -> int:
    return math.floor(clamp(metres * (1 / CELL_SIZE), -MAX_CELL_COORDINATE, MAX_CELL_COORDINATE))


SPATIAL_ORDER = RowOrder(Transform, _write_sort_key, SORT_INTERVAL_TICKS, MIN_ENTITIES_TO_SORT)
