"""Baking a navmesh's `ClearanceField`."""

import math
from dataclasses import replace

import numpy as np

from warband.kernel import Mut, Span, Vec3, f32, jit, native, u8, u32
from warband.spatial.arrays import as_span
from warband.spatial.navigation.clearance import MAX_CLEARANCE, UNITS_PER_SQUARE, ClearanceField
from warband.spatial.navigation.navmesh import NavMesh, Polygon, portal_between

_MIN_CELLS_PER_SQUARE = 4  # along its side
_MAX_SQUARES_PER_POLYGON = 8  # so that memory grows with the level's detail and not with its area


def bake_clearance_field(navmesh: NavMesh) -> ClearanceField:
    polygons = np.asarray(navmesh.polygons)
    if len(polygons) == 0:
        return ClearanceField()
    west, south = float(polygons["west"].min()), float(polygons["south"].min())
    width, depth = float(polygons["east"].max()) - west, float(polygons["north"].max()) - south
    max_squares = _MAX_SQUARES_PER_POLYGON * len(polygons)
    side = max(
        _MIN_CELLS_PER_SQUARE * navmesh.cell, math.sqrt(width * depth / max_squares), max(width, depth) / max_squares
    )
    field = ClearanceField(Vec3(west, south, 0), 1 / side, int(width / side) + 1, int(depth / side) + 1)
    distances = np.zeros(field.squares_x * field.squares_y, np.uint8)
    owners = np.zeros(field.squares_x * field.squares_y, np.uint32)
    measure_clearance(navmesh, field, distances, owners)
    return replace(field, squares=as_span(owners << 8 | distances))


@native
def measure_clearance(
    navmesh: NavMesh, field: ClearanceField, distances: Mut[Span[u8]], owners: Mut[Span[u32]]
) -> None:
    for number, polygon in enumerate(navmesh.polygons):
        _count_floors(field, polygon, number, distances, owners)
    for square in range(len(distances)):
        owners[square] = owners[square] if distances[square] == 1 else 0
        distances[square] = MAX_CLEARANCE * UNITS_PER_SQUARE if distances[square] == 1 else 0
    for polygon in navmesh.polygons:
        low = Vec3(polygon.west, polygon.south, 0)
        high = Vec3(polygon.east, polygon.north, 0)
        for corner in (Vec3(low.x, high.y, 0), Vec3(high.x, low.y, 0)):
            _mark_side(navmesh, field, polygon, low, corner, distances)
            _mark_side(navmesh, field, polygon, corner, high, distances)


@jit
def _count_floors(
    field: ClearanceField, polygon: Polygon, number: int, floors: Mut[Span[u8]], owners: Mut[Span[u32]]
) -> None:
    """Count a polygon at the centre of each square that it covers. Counts stop at 2."""
    low = field.to_grid(Vec3(polygon.west, polygon.south, 0))
    high = field.to_grid(Vec3(polygon.east, polygon.north, 0))
    for y in range(math.ceil(low.y - 0.5), min(math.ceil(high.y - 0.5), field.squares_y)):
        for x in range(math.ceil(low.x - 0.5), min(math.ceil(high.x - 0.5), field.squares_x)):
            floors[y * field.squares_x + x] = min(floors[y * field.squares_x + x] + 1, 2)
            owners[y * field.squares_x + x] = number


@jit(inline=False)
def _mark_side(
    navmesh: NavMesh, field: ClearanceField, polygon: Polygon, low: Vec3, high: Vec3, distances: Mut[Span[u8]]
) -> None:
    """Mark the boundary along a polygon's side, in pieces. A piece is boundary unless portals cover all of it."""
    pieces = math.ceil((high - low).length() * field.squares_per_metre)
    step = (high - low) / pieces
    for piece in range(pieces):
        start, end = low + step * piece, low + step * (piece + 1)
        closed = (end - start).length()
        for neighbour in navmesh.neighbours[polygon.first_neighbour : polygon.end_neighbour]:
            first, last = portal_between(polygon, navmesh.polygons[neighbour])
            shared = last.min(end) - first.max(start)
            closed -= shared.x + shared.y if min(shared.x, shared.y) >= 0 else f32(0)
        if closed > 0.01 * navmesh.cell:
            _mark_boundary(field, field.to_grid(start), field.to_grid(end), distances)


@jit
def _mark_boundary(field: ClearanceField, low: Vec3, high: Vec3, distances: Mut[Span[u8]]) -> None:
    for y in range(max(int(low.y) - MAX_CLEARANCE, 0), min(int(high.y) + MAX_CLEARANCE + 1, field.squares_y)):
        for x in range(max(int(low.x) - MAX_CLEARANCE, 0), min(int(high.x) + MAX_CLEARANCE + 1, field.squares_x)):
            centre = Vec3(f32(x) + 0.5, f32(y) + 0.5, 0)
            units = int((centre - centre.max(low).min(high)).length() * UNITS_PER_SQUARE) - 1  # one, for rounding
            distances[y * field.squares_x + x] = min(distances[y * field.squares_x + x], max(units, 0))
