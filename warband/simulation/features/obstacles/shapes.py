"""Obstacles' shapes from Python: the checks of a box or of triangles, and the triangles that an obstacle has now."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from warband.arguments import Floats, as_box_corners, as_coordinates
from warband.components.obstacles import (
    MAX_OBSTACLE_DISTANCE,
    MAX_OBSTACLE_SIZE,
    MAX_OBSTACLE_TRIANGLES,
    MIN_OBSTACLE_SIZE,
)
from warband.errors import LimitError, UsageError
from warband.spatial import Level
from warband.spatial.mesh.builders import build_boxes
from warband.spatial.mesh.orientation import connected_components
from warband.spatial.trigonometry import cos_and_sin
from warband.spatial.vector_arrays import lengths_of

_MIN_TWICE_AREA = 1e-10  # square metres. A triangle with less has no normal to speak of
_WELD_DECIMALS = 6  # corners that agree to a micrometre are one
_MIN_MEAN_THICKNESS = 1e-5  # metres: the volume of a closed shell over its area


class Shape(NamedTuple):
    """A checked shape, before it is turned."""

    centre: Sequence[float]
    half_size: Sequence[float]
    triangles: Floats | None = None  # (m, 3, 3), from the centre; None for a box
    is_closed: bool = True


def checked_shape(low: ArrayLike | None, high: ArrayLike | None, triangles: ArrayLike | None) -> Shape:
    if triangles is None and low is not None and high is not None:
        shape = _checked_box(as_box_corners(low, high))
    elif triangles is not None and low is None and high is None:
        shape = _checked_mesh(as_coordinates(triangles, "triangles"))
    else:
        raise UsageError("An obstacle needs one shape: give either low and high, or triangles.")
    if (size := 2 * max(shape.half_size)) > MAX_OBSTACLE_SIZE:
        raise LimitError(f"The obstacle is {size:,g} m across, and the limit is {MAX_OBSTACLE_SIZE:,g} m. Use several.")
    return shape


def centre_bounds(level: Level) -> Floats:
    """The lowest and the highest corner of the box in which obstacles' centres must lie."""
    low, high = level.bounds
    return np.stack([low - MAX_OBSTACLE_DISTANCE, high + MAX_OBSTACLE_DISTANCE])


def check_centre(level: Level, centre: Sequence[float]) -> None:
    low, high = level.bounds.tolist()
    if max(max(a - at, at - b) for a, at, b in zip(low, centre, high, strict=True)) > MAX_OBSTACLE_DISTANCE:
        raise LimitError(
            f"The obstacle's centre is {list(centre)}, and the limit is {MAX_OBSTACLE_DISTANCE:,g} m outside the "
            f"level, which spans {low} to {high}. Put it nearer."
        )


def box_triangles(half_size: Floats) -> Floats:
    """The (12, 3, 3) corners of a box, relative to its centre."""
    vertices, faces = build_boxes([(-half_size, half_size)])
    return vertices[faces]


def placed(corners: Floats, centre: Floats, yaw: float) -> Floats:
    """Corners that are relative to an obstacle's centre, in the world's axes."""
    cos, sin = cos_and_sin(yaw)
    x, y, z = np.moveaxis(corners, -1, 0)
    return np.asarray(np.stack([x * cos - y * sin, x * sin + y * cos, z], axis=-1) + centre)


def _checked_box(corners: Floats) -> Shape:
    low, high = corners.tolist()  # on three numbers, NumPy would take longer than the rest of adding it
    size = [b - a for a, b in zip(low, high, strict=True)]
    if min(size) < MIN_OBSTACLE_SIZE * (1 - 1e-6):
        raise UsageError(
            f"The box from {low} to {high} is flat along {'xyz'[size.index(min(size))]}. "
            f"Make it at least {MIN_OBSTACLE_SIZE:g} m each way."
        )
    centre = [(a + b) / 2 for a, b in zip(low, high, strict=True)]
    return Shape(centre, [max(side, MIN_OBSTACLE_SIZE) / 2 for side in size])


def _checked_mesh(corners: Floats) -> Shape:
    if corners.shape[1:] != (3, 3) or len(corners) == 0:
        raise UsageError(f"triangles has the shape {corners.shape}. Give an (m, 3, 3) array: three corners each.")
    if len(corners) > MAX_OBSTACLE_TRIANGLES:
        raise LimitError(
            f"The obstacle has {len(corners):,} triangles, and the limit is {MAX_OBSTACLE_TRIANGLES:,}. "
            "Use a simpler shape, or several obstacles."
        )
    twice_areas = lengths_of(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]))
    has_area = twice_areas > _MIN_TWICE_AREA
    if not has_area.any():
        raise UsageError("The obstacle is flat: none of its triangles has any area. Give corners that are not in line.")
    low, high = corners[has_area].min(axis=(0, 1)), corners[has_area].max(axis=(0, 1))
    centre = (low + high) / 2
    is_closed = _is_closed(corners - centre, twice_areas)
    return Shape(centre.tolist(), ((high - low) / 2).tolist(), corners[has_area] - centre, is_closed)


def _is_closed(corners: Floats, twice_areas: Floats) -> bool:
    """Whether triangles enclose a solid. Raises if they are watertight, but do not face out of one."""
    vertices, inverse = np.unique(corners.reshape(-1, 3).round(_WELD_DECIMALS) + 0.0, axis=0, return_inverse=True)
    faces = inverse.reshape(-1, 3)
    tails, heads = faces.ravel(), np.roll(faces, -1, axis=1).ravel()
    _, edges = np.unique(np.minimum(tails, heads) * len(vertices) + np.maximum(tails, heads), return_inverse=True)
    directions = np.sign(heads - tails)
    if np.bincount(edges, directions).any():
        is_watertight = np.isin(np.bincount(edges, np.abs(directions)), (0, 2)).all()
        if is_watertight and len(np.unique(np.sort(faces), axis=0)) == len(faces):
            raise UsageError(
                "The obstacle is partly inside out: some of its triangles face inwards. "
                "List the corners of each counter-clockwise, as seen from outside."
            )
        return False
    shells = connected_components(len(vertices), tails.astype(np.int32), heads.astype(np.int32))[faces[:, 0]]
    _check_shells(corners, twice_areas, np.unique(shells, return_inverse=True)[1])
    return True


def _check_shells(corners: Floats, twice_areas: Floats, shells: ArrayLike) -> None:
    """Each closed shell must face outwards, unless it is a hollow within the bounds of one that does."""
    shells = np.asarray(shells)
    volumes = np.bincount(shells, (corners[:, 0] * np.cross(corners[:, 1], corners[:, 2])).sum(axis=1) / 6)
    least = _MIN_MEAN_THICKNESS * np.bincount(shells, twice_areas / 2)
    if (np.abs(volumes) <= least).all():
        raise UsageError(
            "The obstacle is flat: its triangles are closed, but enclose nothing. "
            "Give it thickness, or for a sheet give each triangle once."
        )
    lows, highs = np.full((len(volumes), 3), np.inf), np.full((len(volumes), 3), -np.inf)
    np.minimum.at(lows, shells, corners.min(axis=1))
    np.maximum.at(highs, shells, corners.max(axis=1))
    for inward in np.flatnonzero(volumes < -least):
        if not ((lows < lows[inward]) & (highs > highs[inward]))[volumes > least].all(axis=1).any():
            raise UsageError(
                "The obstacle is inside out: its triangles are closed, and face inwards. "
                "Reverse their corners, as `triangles[:, ::-1]` does."
            )
