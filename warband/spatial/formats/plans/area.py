"""The walkable area of a plan: the union of its polygons, each less its holes."""

import math
import re
from collections.abc import Iterable

import numpy as np
import shapely

from warband.arguments import Floats
from warband.errors import LevelError
from warband.spatial.vector_arrays import lengths_of

_GRID = 1e-6  # metres, to which corners are rounded
_SEAM = 1e-3  # metres: half of the widest gap between two parts that is only rounding
_THIN_WALL = 0.01  # metres: the thickness of a wall that is drawn with none
_MAX_TIP_ANGLE = 1e-6  # radians between two edges that lie on one another
_ORIGIN_STEP = 1024.0  # metres


def single_parts(geometries: Iterable[shapely.Geometry]) -> list[shapely.Geometry]:
    """The polygons, lines and points within these, however they are nested."""
    parts = np.array(list(geometries), object)
    while (shapely.get_type_id(parts) >= shapely.GeometryType.MULTIPOINT).any():
        parts = shapely.get_parts(parts)
    return list(parts[~shapely.is_empty(parts)])


def polygons_in(geometries: Iterable[shapely.Geometry]) -> list[shapely.Polygon]:
    return [part for part in single_parts(geometries) if isinstance(part, shapely.Polygon)]


def walkable_area(polygons: list[shapely.Polygon], scale: float) -> tuple[shapely.MultiPolygon, Floats]:
    """The area in metres, and the origin that it is relative to, so that a far one loses no precision."""
    origin = np.trunc(shapely.total_bounds(polygons)[:2] * scale / _ORIGIN_STEP) * _ORIGIN_STEP
    parts = shapely.transform([_mended(polygon, scale) for polygon in polygons], lambda points: points * scale - origin)
    area = shapely.union_all(shapely.make_valid(parts), grid_size=_GRID)
    if len(polygons) > 1:
        area = _without_seams(area)
    walkable = shapely.MultiPolygon(polygons_in([shapely.set_precision(area, 0)]))
    if walkable.is_empty:
        raise LevelError("The plan has no walkable area: its outlines enclose nothing, or its holes cover it all.")
    return walkable, origin


def _without_seams(area: shapely.Geometry) -> shapely.Geometry:
    """Rooms that meet along a slanted edge seldom meet exactly, and the sliver between them would be a wall."""
    grown = area.buffer(_SEAM, join_style="mitre")
    # Shrinking may lose a whole hole or part, so the result is held between the area and what it grew to.
    closed = shapely.make_valid(grown.buffer(-_SEAM, join_style="mitre")).intersection(grown)
    return shapely.union_all(polygons_in([area, closed]), grid_size=_GRID)


def _mended(polygon: shapely.Polygon, scale: float) -> shapely.Geometry:
    """Holes are walls, so they may overlap one another and the outline."""
    if polygon.is_valid:
        return polygon
    outline, *holes = map(_inside_of, shapely.get_rings(polygon))
    for hole in holes:
        if hole.area and not outline.intersects(hole):
            x, y = shapely.get_coordinates(hole)[0]
            raise LevelError(
                f"The plan has a hole at ({x:.10g}, {y:.10g}) that lies outside its outline. "
                "If it is another room, make it a polygon of its own."
            )
    area = outline.difference(shapely.union_all(holes)) if holes else outline
    walls = _thin_walls(polygon, area, _THIN_WALL / scale)
    return area.difference(shapely.union_all(walls)) if walls else area


def _thin_walls(polygon: shapely.Polygon, area: shapely.Geometry, thickness: float) -> list[shapely.Polygon]:
    """A wall for each line within the area along which a ring turns back. A cut that leads to a hole is none."""
    rings = shapely.get_rings(polygon)
    spikes = shapely.multilinestrings(shapely.linestrings(np.concatenate([_spikes_of(ring) for ring in rings])))
    if spikes is None or spikes.is_empty:
        return []
    lines = shapely.union_all(shapely.intersection(rings, area.buffer(-thickness / 4)))
    walls = polygons_in([lines.buffer(thickness / 2, cap_style="square", join_style="mitre")])
    return [wall for wall in walls if wall.intersects(spikes)]


def _spikes_of(ring: shapely.LinearRing) -> Floats:
    """The two ends of each edge that runs straight back along the one before it."""
    corners = shapely.get_coordinates(ring)
    edges = np.diff(corners, axis=0)
    lengths = lengths_of(edges)
    directions = edges[lengths > 0] / lengths[lengths > 0, None]
    turns_back = lengths_of(directions + np.roll(directions, 1, axis=0)) < _MAX_TIP_ANGLE
    return np.asarray(np.stack([corners[:-1], corners[1:]], axis=1)[lengths > 0][turns_back])


def _inside_of(ring: shapely.LinearRing) -> shapely.Geometry:
    """A ring may touch itself, which leaves no doubt about its inside. It may not cross itself."""
    polygon = shapely.Polygon(ring)
    inside = shapely.MultiPolygon(polygons_in([shapely.make_valid(polygon)]))
    # A ring's own area counts each part as often as it winds round it, and with that sign.
    if not math.isclose(inside.area, polygon.area, rel_tol=1e-7):
        x, y = _crossing_of(ring)
        raise LevelError(
            f"The plan crosses itself at ({x:.10g}, {y:.10g}). Put the corners of that outline in order, "
            "so that no two of its edges cross."
        )
    return inside


def _crossing_of(ring: shapely.LinearRing) -> list[float]:
    corners = shapely.get_coordinates(ring)
    edges = shapely.linestrings(np.stack([corners[:-1], corners[1:]], axis=1))
    tree = shapely.STRtree(edges)
    for edge in edges:
        if len(others := tree.query(edge, "crosses")):
            return list(shapely.get_coordinates(edge.intersection(edges[others.min()]))[0])
    reason = shapely.is_valid_reason(shapely.Polygon(ring))  # it crosses at a corner
    return [float(number) for number in re.findall(r"-?\d[-+\d.e]*", reason)[:2]] or list(corners[0])
