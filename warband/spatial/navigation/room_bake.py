"""Baking a navmesh's `ClearanceField`."""

import math
from dataclasses import replace

import numpy as np

from warband.kernel import Mut, Span, Vec3, f32, jit, native, u8, u32
from warband.spatial.arguments import as_span
from warband.spatial.navigation.room import FURTHEST, MARKS_PER_SQUARE, Room
from warband.spatial.navigation.surface import Patch, Surface, doorway

_FEWEST_CELLS = 4  # along its side
_MOST_SQUARES = 8  # so that memory grows with the level's detail and not with its area


def room_of(navmesh: Surface) -> Room:
    polygons = np.asarray(navmesh.patches)
    if len(polygons) == 0:
        return Room()
    west, south = float(polygons["west"].min()), float(polygons["south"].min())
    width, depth = float(polygons["east"].max()) - west, float(polygons["north"].max()) - south
    max_squares = _MOST_SQUARES * len(polygons)
    side = max(_FEWEST_CELLS * navmesh.cell, math.sqrt(width * depth / max_squares), max(width, depth) / max_squares)
    field = Room(Vec3(west, south, 0), 1 / side, int(width / side) + 1, int(depth / side) + 1)
    distances = np.zeros(field.across * field.rows, np.uint8)
    owners = np.zeros(field.across * field.rows, np.uint32)
    measure_room(navmesh, field, distances, owners)
    return replace(field, squares=as_span(owners << 8 | distances))


@native
def measure_room(navmesh: Surface, field: Room, distances: Mut[Span[u8]], owners: Mut[Span[u32]]) -> None:
    for number, polygon in enumerate(navmesh.patches):
        _count_floors(field, polygon, number, distances, owners)
    for square in range(len(distances)):
        owners[square] = owners[square] if distances[square] == 1 else 0
        distances[square] = FURTHEST * MARKS_PER_SQUARE if distances[square] == 1 else 0
    for polygon in navmesh.patches:
        low, high = Vec3(polygon.west, polygon.south, 0), Vec3(polygon.east, polygon.north, 0)
        for corner in (Vec3(low.x, high.y, 0), Vec3(high.x, low.y, 0)):
            _mark_side(navmesh, field, polygon, low, corner, distances)
            _mark_side(navmesh, field, polygon, corner, high, distances)


@jit
def _count_floors(field: Room, polygon: Patch, number: int, floors: Mut[Span[u8]], owners: Mut[Span[u32]]) -> None:
    """Count a polygon at the centre of each square that it covers. Counts stop at 2."""
    low, high = (
        field.in_squares(Vec3(polygon.west, polygon.south, 0)),
        field.in_squares(Vec3(polygon.east, polygon.north, 0)),
    )
    for y in range(math.ceil(low.y - 0.5), min(math.ceil(high.y - 0.5), field.rows)):
        for x in range(math.ceil(low.x - 0.5), min(math.ceil(high.x - 0.5), field.across)):
            floors[y * field.across + x] = min(floors[y * field.across + x] + 1, 2)
            owners[y * field.across + x] = number


@jit(inline=False)
def _mark_side(navmesh: Surface, field: Room, polygon: Patch, low: Vec3, high: Vec3, distances: Mut[Span[u8]]) -> None:
    """Mark the boundary along a polygon's side, in pieces. A piece is boundary unless portals cover all of it."""
    pieces = math.ceil((high - low).length() * field.squares_per_metre)
    step = (high - low) / pieces
    for piece in range(pieces):
        start, end = low + step * piece, low + step * (piece + 1)
        closed = (end - start).length()
        for neighbour in navmesh.neighbours[polygon.first_neighbour : polygon.end_neighbour]:
            first, last = doorway(polygon, navmesh.patches[neighbour])
            shared = last.min(end) - first.max(start)
            closed -= shared.x + shared.y if min(shared.x, shared.y) >= 0 else f32(0)
        if closed > 0.01 * navmesh.cell:
            _mark_edge(field, field.in_squares(start), field.in_squares(end), distances)


@jit
def _mark_edge(field: Room, low: Vec3, high: Vec3, distances: Mut[Span[u8]]) -> None:
    for y in range(max(int(low.y) - FURTHEST, 0), min(int(high.y) + FURTHEST + 1, field.rows)):
        for x in range(max(int(low.x) - FURTHEST, 0), min(int(high.x) + FURTHEST + 1, field.across)):
            centre = Vec3(f32(x) + 0.5, f32(y) + 0.5, 0)
            units = int((centre - centre.max(low).min(high)).length() * MARKS_PER_SQUARE) - 1  # one, for rounding
            distances[y * field.across + x] = min(distances[y * field.across + x], max(units, 0))
