"""Mesh builders for boxes, prisms, height fields and grids of cells. All triangles are wound to face outwards."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from warband.arguments import Floats, as_coordinates
from warband.errors import LevelError
from warband.spatial.mesh.cleaning import check_triangle_count

Integers = NDArray[np.intp]


class TriangleSoup(NamedTuple):
    """Raw vertices and faces, before they are cleaned into a `Mesh`."""

    vertices: Floats
    faces: Integers


def merge_soups(soups: Iterable[TriangleSoup]) -> TriangleSoup:
    vertices = [np.empty((0, 3))]
    faces = [np.empty((0, 3), np.intp)]
    count = 0
    for soup in soups:
        vertices.append(soup.vertices)
        faces.append(soup.faces + count)
        count += len(soup.vertices)
    return TriangleSoup(np.concatenate(vertices), np.concatenate(faces))


def build_instances(vertices: Floats, faces: ArrayLike) -> TriangleSoup:
    """Many instances with the same faces, from their (n, k, 3) vertices."""
    count, each = vertices.shape[:2]
    check_triangle_count(count * len(np.asarray(faces)))
    offsets = np.arange(count)[:, None, None] * each
    return TriangleSoup(vertices.reshape(-1, 3), (np.asarray(faces, np.intp) + offsets).reshape(-1, 3))


def prism_faces(count: int, cap: ArrayLike | None = None) -> Integers:
    """The faces of a prism whose vertices are one end's outline and then the other's.

    Seen from beyond the second end, the outlines run counter-clockwise. Unless `cap` gives the triangles of an
    outline, they fan out from its first corner.
    """
    at = np.arange(count)
    following = (at + 1) % count
    end = np.stack([0 * at, at, following], axis=1)[1:-1] if cap is None else np.asarray(cap, np.intp).reshape(-1, 3)
    sides = [np.stack([at, following, following + count], 1), np.stack([at, following + count, at + count], 1)]
    return np.concatenate([end + count, end[:, ::-1], *sides])


def build_boxes(boxes: ArrayLike) -> TriangleSoup:
    """Axis-aligned boxes, each given as its lowest and its highest corner."""
    corners = as_coordinates(boxes, "boxes", LevelError)
    if corners.size == 0:
        raise LevelError("There are no boxes. A level needs at least a floor.")
    if corners.shape[1:] != (2, 3):
        raise LevelError(f"boxes has the shape {corners.shape}. Give a list of (lowest corner, highest corner) pairs.")
    if (backwards := (corners[:, 0] > corners[:, 1]).any(axis=1)).any():
        at = int(np.argmax(backwards))
        low, high = (tuple(corner) for corner in corners[at].tolist())
        raise LevelError(f"Box {at} runs from {low} to {high}. Give its lowest corner first, on every axis.")
    check_triangle_count(12 * len(corners))
    is_high = np.array([(x, y, z) for z in (0, 1) for x, y in ((0, 0), (1, 0), (1, 1), (0, 1))], bool)
    return build_instances(np.where(is_high, corners[:, 1:], corners[:, :1]), prism_faces(4))


def build_heightfield(heights: ArrayLike, cell: float) -> TriangleSoup:
    """A surface through a grid of heights. As in a picture, the first row is the furthest along +Y."""
    grid = as_coordinates(heights, "heights", LevelError)
    if grid.ndim != 2 or min(grid.shape) < 2:
        raise LevelError(f"heights has the shape {grid.shape}. Give rows and columns, at least 2 by 2.")
    rows, columns = grid.shape
    check_triangle_count(2 * (rows - 1) * (columns - 1))
    x, y = np.meshgrid(np.arange(columns) * cell, np.arange(rows - 1, -1, -1) * cell)
    north_west = np.arange(rows * columns).reshape(rows, columns)[:-1, :-1].reshape(-1, 1, 1)
    faces = north_west + np.array([[columns, columns + 1, 1], [columns, 1, 0]])
    return TriangleSoup(np.stack([x, y, grid], axis=-1).reshape(-1, 3), faces.reshape(-1, 3))


def build_walled_grid(blocked: NDArray[np.bool_], wall_height: float) -> TriangleSoup:
    """Floor on open cells of 1 m, and walls on the others and around the edge. The first row is furthest along +Y."""
    is_open = ~blocked[::-1]
    parts = []
    for cells, z in ((is_open, 0.0), (~is_open, wall_height)):
        x0, x1, y0, y1 = _find_rectangles(cells)
        parts.append(_build_quads((x0, y0, z), (x1, y0, z), (x1, y1, z), (x0, y1, z)))
    for cells, is_transposed in ((is_open, False), (is_open.T, True)):
        opens = np.diff(cells.astype(np.int8), axis=0, prepend=0, append=0)
        for side in (1, -1):
            line, start, end = _find_runs(opens == side)
            if (side == 1) != is_transposed:  # a wall faces the open cell beside it
                start, end = end, start
            left, right = ((line, start), (line, end)) if is_transposed else ((start, line), (end, line))
            parts.append(_build_quads((*left, 0.0), (*right, 0.0), (*right, wall_height), (*left, wall_height)))
    return merge_soups(parts)


def build_cell_boxes(cells: NDArray[np.bool_], height: float) -> TriangleSoup:
    """Solid boxes on the true cells, of which there are some. They are laid out as in `build_walled_grid`."""
    x0, x1, y0, y1 = _find_rectangles(cells[::-1])
    bottom = np.zeros(len(x0))
    return build_boxes(np.column_stack([x0, y0, bottom, x1, y1, bottom + height]).reshape(-1, 2, 3))


def _find_runs(cells: NDArray[np.bool_]) -> tuple[Integers, Integers, Integers]:
    """The row, start and end of each run of true cells."""
    changes = np.diff(cells, axis=1, prepend=False, append=False)
    check_triangle_count(int(changes.sum()) // 2)
    rows, columns = np.nonzero(changes)
    return rows[::2], columns[::2], columns[1::2]


def _find_rectangles(cells: NDArray[np.bool_]) -> tuple[Integers, Integers, Integers, Integers]:
    """Rectangles that cover the true cells: equal runs in successive rows become one."""
    row, start, end = _find_runs(cells)
    order = np.lexsort((row, end, start))
    row, start, end = row[order], start[order], end[order]
    is_first = np.ones(len(row), bool)
    is_first[1:] = (np.diff(row) != 1) | (np.diff(start) != 0) | (np.diff(end) != 0)
    return start[is_first], end[is_first], row[is_first], row[np.roll(is_first, -1)] + 1


def _build_quads(*corners: tuple[Integers, Integers, float]) -> TriangleSoup:
    vertices = np.stack([np.stack(np.broadcast_arrays(*corner), axis=-1) for corner in corners], axis=1)
    return build_instances(vertices, [(0, 1, 2), (0, 2, 3)])
