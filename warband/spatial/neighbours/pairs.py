"""All pairs of points within a distance of each other, for Python callers."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from warband.arguments import as_number, as_vectors
from warband.errors import LimitError
from warband.kernel import EMPTY, Buffer, Mut, Point, Span, f32, i64, local, native, struct
from warband.spatial.neighbours.grid import Neighbour, NeighbourGrid
from warband.spatial.neighbours.spatial_hash import SpatialHash

MAX_PAIRS = 50_000_000


def neighbour_pairs(points: ArrayLike, distance: float, others: ArrayLike | None = None) -> NDArray[np.int64]:
    """The (k, 2) row numbers of the points that are within `distance` of each other, sorted, each pair once.

    With `others`, the pairs are of a row of `points` and a row of `others`.
    """
    firsts = as_vectors(points, "points")
    radius = as_number(distance, "distance", 0)
    seconds = firsts if others is None else as_vectors(others, "others")
    found = local(_Pairs())
    grid = NeighbourGrid(spatial_hash=SpatialHash(cell=max(2 * radius, 1e-3)))
    if not _find_pairs(grid, firsts, seconds, radius, others is None, found):
        raise LimitError(f"More than {MAX_PAIRS:,} pairs are within {radius:g} m. Use a shorter distance.")
    return np.column_stack(np.divmod(np.sort(np.asarray(found.codes)), max(len(seconds), 1)))


@struct
class _Pairs:
    codes: Buffer[i64] = EMPTY  # each pair as `row * len(others) + other_row`, which sorts as the pairs do


@native
def _find_pairs(
    grid: Mut[NeighbourGrid],
    firsts: Span[Point],
    others: Span[Point],
    radius: f32,
    is_one_set: bool,
    found: Mut[_Pairs],
) -> bool:
    """Append the pairs to `found`. False if there are more than `MAX_PAIRS`."""
    for at in range(len(others)):
        grid.add(Neighbour(at, others[at]))
    grid.build()
    for at in range(len(firsts)):
        for other in grid.near(firsts[at], radius):
            is_new = other.entity > at or not is_one_set
            if is_new and (other.position - firsts[at]).length_squared() <= radius * radius:
                found.codes.append(at * len(others) + other.entity)
        if len(found.codes) > MAX_PAIRS:
            return False
    return True
