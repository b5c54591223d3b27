"""Seams: vertices that differ only by rounding, as at the pole and the meridian of a computed sphere."""

import numpy as np
from numpy.typing import NDArray

from warband.arguments import Floats

_CELL = 2.0**-15  # metres. Vertices that are within a quarter of this on each axis are one
_SHIFTS = (0.125, 0.375, 0.625, 0.875)  # of a cell: an axis can part two such vertices in only one of these grids
_HASH_FACTORS = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9], np.uint64)


def close_seams(points: Floats) -> NDArray[np.int32]:
    """For each of (n, 3) vertices, the row of the one that stands for it."""
    stand_ins = np.arange(len(points), dtype=np.int32)
    for shift in _SHIFTS:
        cells = np.floor(points / _CELL + shift).astype(np.int64)
        keys = cells.view(np.uint64) @ _HASH_FACTORS
        if np.diff(np.sort(keys)).all():
            continue
        _, first, group = np.unique(keys, return_index=True, return_inverse=True)
        rows = first[group]
        stand_ins = np.where((cells[rows] == cells).all(axis=1), stand_ins[rows], stand_ins)
    return stand_ins
