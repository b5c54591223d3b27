"""Telling a plan that is in degrees or millimetres from one in metres."""

import numpy as np
import shapely

from warband.arguments import Floats
from warband.errors import LevelError

_MIN_SIZE = 1.0  # metres
# These are in the plan's units. Taken as metres, a plan in millimetres is vast, wide open and without any small thing.
_SUSPECT_SIZE, _CERTAIN_SIZE = 3000.0, 10_000.0
_OPEN_WIDTH = 400.0
_SMALL_HOLE, _SHORT_WALL = 50.0, 20.0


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


def check_not_millimetres(area: shapely.MultiPolygon, scale: float) -> tuple[str, ...]:
    """Refuses a plan that is plainly in millimetres. For one that may be, it gives a hint."""
    size = float(np.ptp(np.reshape(area.bounds, (2, 2)), axis=0).max())
    width = 2 * area.area / area.length  # that of a corridor
    if size < _SUSPECT_SIZE or width < _OPEN_WIDTH or _has_small_things(area):
        return ()
    facts = f"The plan is {size / 1000:,.1f} km across, with no wall under {_SHORT_WALL:g} m long"
    remedy = f"give scale={scale / 1000:g}; for centimetres, scale={scale / 100:g}."
    if size >= _CERTAIN_SIZE:
        raise LevelError(f"{facts}, so it seems to be in millimetres. To have it in metres, {remedy}")
    return (f"{facts}. If it is in millimetres, {remedy}",)


def _has_small_things(area: shapely.MultiPolygon) -> bool:
    """Whether it has a pillar or a door on the scale of metres. The short pieces of a curve are no such thing."""
    for ring in shapely.get_rings(shapely.get_parts(area)):
        corners = shapely.get_coordinates(ring)
        if _MIN_SIZE / 10 < np.ptp(corners, axis=0).max() < _SMALL_HOLE:
            return True
        edges = np.diff(corners, axis=0)
        lengths = np.hypot(*edges.T)
        starts_sharply = (edges * np.roll(edges, 1, axis=0)).sum(axis=1) < 0.5 * lengths * np.roll(lengths, 1)
        if ((lengths > _MIN_SIZE / 10) & (lengths < _SHORT_WALL) & starts_sharply & np.roll(starts_sharply, -1)).any():
            return True
    return False
