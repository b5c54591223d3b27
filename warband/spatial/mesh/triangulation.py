"""Polygon triangulation: a fan where that is valid, and otherwise ear clipping."""

import numpy as np
from numpy.typing import NDArray

from warband.arguments import Floats
from warband.errors import LevelError, LimitError
from warband.spatial.mesh.builders import Integers
from warband.spatial.mesh.cleaning import check_triangle_count
from warband.spatial.vector_arrays import dots

MAX_CONCAVE_CORNERS = 5000  # ear clipping takes time that grows as the square of the corners


def triangulate_faces(vertices: Floats, corners: Integers, sizes: Integers, first_number: int = 0) -> Integers:
    """Triangulate faces of any sizes, whose corners are concatenated. A face with under three gives no triangle."""
    check_triangle_count(int(np.maximum(sizes - 2, 0).sum()))
    corners = corners - first_number
    if len(unknown := corners[(corners < 0) | (corners >= len(vertices))]):
        raise LevelError(
            f"A face names vertex {unknown[0] + first_number}, but there are {len(vertices):,}, numbered from "
            f"{first_number}. The file may be cut short."
        )
    starts = np.cumsum(sizes) - sizes
    order = np.argsort(sizes, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(sizes[order])) + 1) if len(order) else []
    triangles = [np.empty((0, 3), np.intp)]
    for faces in sorted(groups, key=lambda faces: faces[0]):
        if (size := sizes[faces[0]]) >= 3:
            triangles.append(triangulate(vertices, corners[starts[faces, None] + np.arange(size)]))
    return np.concatenate(triangles)


def triangulate(vertices: Floats, polygons: Integers) -> Integers:
    """Triangulate (n, k) polygons that each have k corners, keeping their winding."""
    corners = polygons.shape[1]
    if corners == 3:
        return polygons
    at = np.arange(1, corners - 1)
    fans = polygons[:, np.stack([0 * at, at, at + 1], axis=1)]
    spokes = vertices[polygons] - vertices[polygons[:, :1]]
    normals = np.cross(spokes[:, 1:-1], spokes[:, 2:])
    overall = normals.sum(axis=1)
    # A fan is valid unless one of its triangles is flipped.
    is_folded = dots(normals, overall[:, None]).min(axis=1) < -1e-9 * (overall * overall).sum(axis=1)
    if corners == 4:
        fans[is_folded] = polygons[is_folded][:, [[1, 2, 3], [1, 3, 0]]]
        return fans.reshape(-1, 3)
    for row in np.flatnonzero(is_folded):
        axis = int(np.argmax(np.abs(overall[row])))
        flat = spokes[row, :, (axis + 1) % 3] + 1j * np.sign(overall[row, axis]) * spokes[row, :, (axis + 2) % 3]
        fans[row] = polygons[row, _clip_ears(flat)]
    return fans.reshape(-1, 3)


def _clip_ears(points: NDArray[np.complex128]) -> list[list[int]]:
    """Triangles for a counter-clockwise outline of complex numbers."""
    if len(points) > MAX_CONCAVE_CORNERS:
        raise LimitError(
            f"A concave polygon has {len(points):,} corners, and the limit is {MAX_CONCAVE_CORNERS:,}. "
            "Export the level as triangles."
        )
    remaining = list(range(len(points)))
    triangles = []
    at = rejected = 0
    while len(remaining) > 2:
        at %= len(remaining)
        ear = [remaining[at - 1], remaining[at], remaining[(at + 1) % len(remaining)]]
        # An outline that crosses itself may have no ear.
        if rejected >= len(remaining) or _is_ear(points, *points[ear]):
            triangles.append(ear)
            del remaining[at]
            rejected = rejected if rejected > len(remaining) else 0
        else:
            rejected += 1
        at += 1
    return triangles


def _turn(first: complex, second: complex | NDArray[np.complex128]) -> float | Floats:
    """Their cross product. NumPy's complex product rounds differently on each processor."""
    return first.real * second.imag - first.imag * second.real


def _is_ear(points: NDArray[np.complex128], a: complex, b: complex, c: complex) -> bool:
    turn = _turn(b - a, c - b)
    if turn <= 0:
        return bool(turn == 0)  # cutting off a corner that has no area changes nothing
    inside = (points != a) & (points != b) & (points != c)
    for start, end in ((a, b), (b, c), (c, a)):
        inside &= _turn(end - start, points - start) >= 0
    return not inside.any()
