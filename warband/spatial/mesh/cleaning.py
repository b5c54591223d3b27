"""Mesh cleaning: equal vertices are welded, and degenerate or duplicated triangles are dropped."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from warband.arguments import Floats, as_vectors
from warband.errors import LevelError, LimitError
from warband.spatial.arrays import make_read_only
from warband.spatial.mesh.seams import close_seams
from warband.spatial.vector_arrays import dots

MAX_TRIANGLES = 10_000_000
MAX_LEVEL_SIZE = 1_000_000.0  # metres along any axis

_MIN_EDGE_LENGTH = 1e-6  # metres: a triangle with no longer edge is a point
_MIN_ASPECT_RATIO = 1e-7  # its height over its longest edge: a flatter triangle is a line, with an unreliable normal


@dataclass(frozen=True, eq=False)
class Mesh:
    """A cleaned, read-only triangle mesh."""

    vertices: Floats  # (n, 3)
    faces: NDArray[np.int32]  # (m, 3), with the order and the winding of each one's first occurrence
    net_winding: NDArray[np.int32]  # (m,): copies of each face with that winding, less those with the other
    degenerate: int  # how many triangles were dropped, for each reason
    duplicated: int

    def corners(self) -> Floats:
        return self.vertices[self.faces]


def check_triangle_count(count: int) -> None:
    if count > MAX_TRIANGLES:
        raise LimitError(
            f"The level has {count:,} triangles, and the limit is {MAX_TRIANGLES:,}. Use a simpler collision mesh."
        )


def clean_mesh(vertices: ArrayLike, faces: ArrayLike, *, welds_seams: bool = False) -> Mesh:
    """With `welds_seams`, vertices that differ only by rounding count as equal."""
    points = as_vectors(vertices, "vertices", LevelError)
    given = _checked_faces(faces, len(points))
    first, same = _distinct_rows(points)
    points = points[first]
    given = (close_seams(points)[same] if welds_seams else same)[given]
    with_area = given[_has_area(points, given)]
    if not len(with_area):
        raise LevelError(f"All {len(given):,} triangles are points or lines. A level needs a floor with some area.")

    first, same = _distinct_rows(np.sort(with_area, axis=1))
    a, b, c = with_area.T
    winding = np.where((a < b) ^ (b < c) ^ (c < a), 1, -1)
    net_winding = (np.bincount(same, winding) * winding[first]).astype(np.int32)
    used = np.zeros(len(points), bool)
    used[with_area] = True
    renumbered = (np.cumsum(used) - 1).astype(np.int32)
    mesh = Mesh(
        points[used],
        renumbered[with_area[first]],
        net_winding,
        len(given) - len(with_area),
        len(with_area) - len(first),
    )
    if (size := np.ptp(mesh.vertices, axis=0).max()) > MAX_LEVEL_SIZE:
        raise LimitError(
            f"The level is {size / 1000:,.0f} km across, and the limit is {MAX_LEVEL_SIZE / 1000:,.0f} km. "
            "If its unit is not the metre, give a scale; otherwise look for a stray vertex."
        )
    make_read_only(mesh.vertices)
    make_read_only(mesh.faces)
    return mesh


def _checked_faces(faces: ArrayLike, vertex_count: int) -> NDArray[np.int32]:
    try:
        array = np.asarray(faces)
    except ValueError:
        raise LevelError("The rows of faces differ in length. Split each polygon into triangles.") from None
    if array.size == 0:
        raise LevelError("There are no triangles. A level needs at least a floor.")
    if array.ndim != 2 or array.shape[1] != 3:
        raise LevelError(f"faces has the shape {array.shape}. Give an (m, 3) array: three vertex numbers a triangle.")
    check_triangle_count(len(array))
    if array.dtype.kind not in "iuf":
        raise LevelError(f"faces holds values of type {array.dtype}. Give whole numbers.")
    valid = (array >= 0) & (array < vertex_count) & (array == np.floor(array))
    if not valid.all():
        row = int(np.argmin(valid.all(axis=1)))
        raise LevelError(
            f"Triangle {row} names the vertices {array[row].tolist()}, but there are {vertex_count:,}, numbered from 0."
        )
    return array.astype(np.int32)


def _distinct_rows(rows: NDArray[np.float64 | np.int32]) -> tuple[NDArray[np.intp], NDArray[np.int32]]:
    """The index of each distinct row's first occurrence, in order; and which of those each row equals."""
    order = np.lexsort(rows.T)
    in_order = rows[order]
    is_new = np.concatenate([[True], (in_order[1:] != in_order[:-1]).any(axis=1)])
    original = np.empty(len(rows), np.intp)
    original[order] = order[is_new][np.cumsum(is_new) - 1]  # the sort is stable, so each group starts with its first
    is_first = original == np.arange(len(rows))
    return np.flatnonzero(is_first), (np.cumsum(is_first) - 1).astype(np.int32)[original]


def _has_area(points: Floats, faces: NDArray[np.int32]) -> NDArray[np.bool_]:
    a = points[faces[:, 0]]
    ab, ac = points[faces[:, 1]] - a, points[faces[:, 2]] - a
    longest = np.maximum(np.maximum(_squared_lengths(ab), _squared_lengths(ac)), _squared_lengths(ac - ab))
    return (longest > _MIN_EDGE_LENGTH**2) & (_squared_lengths(np.cross(ab, ac)) > (_MIN_ASPECT_RATIO * longest) ** 2)


def _squared_lengths(rows: Floats) -> Floats:
    return dots(rows, rows)
