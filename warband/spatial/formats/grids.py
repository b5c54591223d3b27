"""Levels from grids of open and blocked cells."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from warband.errors import LevelError
from warband.spatial.formats.common import LevelData, check_cell_count
from warband.spatial.mesh.builders import build_walled_grid


def build_grid(blocked: NDArray[np.bool_], cell: float, wall_height: float) -> LevelData:
    soup = build_walled_grid(blocked, wall_height)
    return LevelData(soup._replace(vertices=soup.vertices * (cell, cell, 1)), highest_floor=0.0)


def as_blocked_cells(blocked: ArrayLike) -> NDArray[np.bool_]:
    """A user's grid, of bools or of zeros and ones. Other numbers are refused, as they may be kinds of floor."""
    try:
        cells = np.asarray(blocked)
    except ValueError:
        raise LevelError("The rows of blocked differ in length. Give each as many cells as the first.") from None
    if cells.dtype.kind not in "biuf":
        raise LevelError(f"blocked is {blocked!r:.60}. Give bools, as in [[c == '#' for c in row] for row in rows].")
    if cells.ndim != 2 or cells.size == 0:
        raise LevelError(f"blocked has the shape {cells.shape}. Give rows and columns, at least 1 by 1.")
    check_cell_count(cells.shape[1], cells.shape[0])
    is_blocked = cells.astype(bool)
    if (is_other := is_blocked != cells).any():
        row, column = np.unravel_index(is_other.argmax(), cells.shape)
        raise LevelError(f"blocked[{row}][{column}] is {cells[row, column]}. Give bools, as in `tiles == WALL`.")
    if is_blocked.all():
        raise LevelError("Every cell is blocked, so there is no floor. Give true for a wall, and false for floor.")
    return is_blocked
