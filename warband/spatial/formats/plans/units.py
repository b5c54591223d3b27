"""Telling a plan that is in degrees or millimetres from one in metres."""

import numpy as np
import shapely
from numpy.typing import NDArray

from warband.arguments import Floats
from warband.errors import LevelError
from warband.spatial.vector_arrays import lengths_of

_MIN_SIZE = 1.0  # metres
# These are in the plan's units. Taken as metres, a plan in millimetres is vast, wide open and without any small thing.
_SUSPECT_SIZE, _CERTAIN_SIZE = 3000.0, 10_000.0
_OPEN_WIDTH = 400.0
_SMALL_HOLE, _SHORT_WALL = 50.0, 20.0
_MIN_SMALL_SHARE = 0.1  # of the edges. Fewer may be slips of the drawing
_PROJECTED = 1e6  # a plan that is this far from the origin has a map's coordinates


def check_not_degrees(corners: Floats) -> None:
    size = float(np.ptp(corners, axis=0).max())
    if not 0 < size < _MIN_SIZE:
        return
    farthest = np.abs(corners).max(axis=0)
    if farthest.max() <= 360 and farthest.min() <= 90:
        raise LevelError(
            f"The plan is only {size:.3g} across, near ({corners[0, 0]:g}, {corners[0, 1]:g}), so it seems to be in "
            "degrees of longitude and latitude. Project it to metres, such as to its UTM zone."
        )
    raise LevelError(f"The plan is only {size:.3g} m across. If its unit is not the metre, give a larger scale.")


def check_not_millimetres(area: shapely.MultiPolygon, origin: Floats) -> tuple[str, ...]:
    """Refuses a plan of no stated unit that is plainly in millimetres. For one that may be, it gives a hint."""
    size = float(np.ptp(np.reshape(area.bounds, (2, 2)), axis=0).max())
    width = 2 * area.area / area.length  # that of a corridor
    if size < _SUSPECT_SIZE or width < _OPEN_WIDTH or np.abs(origin).max() >= _PROJECTED:
        return ()
    is_small = np.concatenate([_small_edges(ring) for ring in shapely.get_rings(shapely.get_parts(area))])
    if is_small.mean() >= _MIN_SMALL_SHARE:
        return ()
    facts = f"The plan is {size / 1000:,.1f} km across, and its rooms are some {width:,.0f} m wide"
    remedy = (
        "Say what its unit is: give scale=0.001 for millimetres, scale=0.01 for centimetres, or scale=1 for metres."
    )
    if size >= _CERTAIN_SIZE and not is_small.any():
        raise LevelError(f"{facts}, so it seems to be in millimetres. {remedy}")
    return (f"{facts}, so it may be in millimetres. {remedy}",)


def _small_edges(ring: shapely.LinearRing) -> NDArray[np.bool_]:
    """For each edge, whether it is of a pillar or a door on the scale of metres. A piece of a wide curve is not."""
    corners = shapely.get_coordinates(ring)
    edges = np.diff(corners, axis=0)
    lengths = lengths_of(edges)
    starts_sharply = (edges * np.roll(edges, 1, axis=0)).sum(axis=1) < 0.5 * lengths * np.roll(lengths, 1)
    is_short_wall = (lengths > _MIN_SIZE / 10) & (lengths < _SHORT_WALL) & starts_sharply & np.roll(starts_sharply, -1)
    return np.asarray(is_short_wall | (np.ptp(corners, axis=0).max() < _SMALL_HOLE))
