"""A plan's triangles: a floor on the walkable area, a wall on each of its edges, and the walls' tops on the rest."""

from collections.abc import Iterator

import numpy as np
import shapely

from warband.arguments import Floats
from warband.spatial.formats.plans.area import polygons_in
from warband.spatial.mesh.builders import TriangleSoup, build_instances, merge_soups

_MAX_PIECE_CORNERS = 200  # triangulating a polygon takes time that grows as the square of its corners
_MIN_PIECE_SIZE = 1e-3  # metres


def extrude(area: shapely.MultiPolygon, height: float) -> TriangleSoup:
    tops = area.envelope.difference(area)
    return merge_soups([_build_flat(area, 0.0), _build_walls(area, height), _build_flat(tops, height)])


def _build_walls(area: shapely.MultiPolygon, height: float) -> TriangleSoup:
    """They face the walkable side."""
    rings = shapely.get_rings(shapely.get_parts(shapely.orient_polygons(area)))
    corners, numbers = shapely.get_coordinates(rings, return_index=True)
    is_edge = numbers[:-1] == numbers[1:]
    starts, ends = corners[:-1][is_edge], corners[1:][is_edge]
    quads = [_at_height(ends, 0), _at_height(starts, 0), _at_height(starts, height), _at_height(ends, height)]
    return build_instances(np.stack(quads, axis=1), [(0, 1, 2), (0, 2, 3)])


def _build_flat(area: shapely.Geometry, height: float) -> TriangleSoup:
    """It faces up."""
    pieces = np.array([piece for polygon in polygons_in([area]) for piece in _cut_small(polygon)], object)
    triangles = shapely.orient_polygons(shapely.get_parts(shapely.constrained_delaunay_triangles(pieces)))
    corners = _at_height(shapely.get_coordinates(triangles), height)
    return build_instances(corners.reshape(-1, 4, 3)[:, :3], [(0, 1, 2)])


def _cut_small(polygon: shapely.Polygon) -> Iterator[shapely.Polygon]:
    """Halves it until each piece has few corners. That also keeps the triangles along a curve short."""
    low, high = np.reshape(polygon.bounds, (2, 2))
    axis = int(np.argmax(high - low))
    if shapely.get_num_coordinates(polygon) <= _MAX_PIECE_CORNERS or high[axis] - low[axis] < _MIN_PIECE_SIZE:
        yield polygon
        return
    first_high, second_low = high + 1, low - 1
    first_high[axis] = second_low[axis] = (low[axis] + high[axis]) / 2
    halves = shapely.intersection(polygon, [shapely.box(*low - 1, *first_high), shapely.box(*second_low, *high + 1)])
    for piece in polygons_in(halves):
        yield from _cut_small(piece)


def _at_height(points: Floats, height: float) -> Floats:
    return np.column_stack([points, np.full(len(points), height)])
