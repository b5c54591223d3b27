"""Working out a surface's `Room`."""

import math
from dataclasses import replace

import numpy as np

from warband.kernel import Mut, Span, Vec3, f32, jit, native, u8, u32
from warband.spatial.arguments import as_span
from warband.spatial.navigation.patches import doorway
from warband.spatial.navigation.room import FURTHEST, MARKS_PER_SQUARE, Room
from warband.spatial.navigation.surface import Patch, Surface

_FEWEST_CELLS = 4  # along a square
_MOST_SQUARES = 8  # for each patch, so that memory follows the level's detail and not its area


def room_of(surface: Surface) -> Room:
    patches = np.asarray(surface.patches)
    if len(patches) == 0:
        return Room()
    west, south = float(patches["west"].min()), float(patches["south"].min())
    width, depth = float(patches["east"].max()) - west, float(patches["north"].max()) - south
    most = _MOST_SQUARES * len(patches)
    side = max(_FEWEST_CELLS * surface.cell, math.sqrt(width * depth / most), max(width, depth) / most)
    room = Room(Vec3(west, south, 0), 1 / side, int(width / side) + 1, int(depth / side) + 1)
    distances, owners = np.zeros(room.across * room.rows, np.uint8), np.zeros(room.across * room.rows, np.uint32)
    measure_room(surface, room, distances, owners)
    return replace(room, squares=as_span(owners << 8 | distances))


@native
def measure_room(surface: Surface, room: Room, distances: Mut[Span[u8]], owners: Mut[Span[u32]]) -> None:
    for number, patch in enumerate(surface.patches):
        _count_floors(room, patch, number, distances, owners)
    for square in range(len(distances)):
        owners[square] = owners[square] if distances[square] == 1 else 0
        distances[square] = FURTHEST * MARKS_PER_SQUARE if distances[square] == 1 else 0
    for patch in surface.patches:
        low, high = Vec3(patch.west, patch.south, 0), Vec3(patch.east, patch.north, 0)
        for corner in (Vec3(low.x, high.y, 0), Vec3(high.x, low.y, 0)):
            _mark_side(surface, room, patch, low, corner, distances)
            _mark_side(surface, room, patch, corner, high, distances)


@jit
def _count_floors(room: Room, patch: Patch, number: int, floors: Mut[Span[u8]], owners: Mut[Span[u32]]) -> None:
    """At the middle of each square, up to 2."""
    low, high = room.in_squares(Vec3(patch.west, patch.south, 0)), room.in_squares(Vec3(patch.east, patch.north, 0))
    for y in range(math.ceil(low.y - 0.5), min(math.ceil(high.y - 0.5), room.rows)):
        for x in range(math.ceil(low.x - 0.5), min(math.ceil(high.x - 0.5), room.across)):
            floors[y * room.across + x] = min(floors[y * room.across + x] + 1, 2)
            owners[y * room.across + x] = number


@jit(inline=False)
def _mark_side(surface: Surface, room: Room, patch: Patch, low: Vec3, high: Vec3, distances: Mut[Span[u8]]) -> None:
    """It is taken in pieces, each of which is an edge unless neighbours lie along the whole of it."""
    pieces = math.ceil((high - low).length() * room.squares_per_metre)
    step = (high - low) / pieces
    for piece in range(pieces):
        start, end = low + step * piece, low + step * (piece + 1)
        closed = (end - start).length()
        for neighbour in surface.neighbours[patch.first_neighbour : patch.end_neighbour]:
            first, last = doorway(patch, surface.patches[neighbour])
            shared = last.min(end) - first.max(start)
            closed -= shared.x + shared.y if min(shared.x, shared.y) >= 0 else f32(0)
        if closed > 0.01 * surface.cell:
            _mark_edge(room, room.in_squares(start), room.in_squares(end), distances)


@jit
def _mark_edge(room: Room, low: Vec3, high: Vec3, distances: Mut[Span[u8]]) -> None:
    for y in range(max(int(low.y) - FURTHEST, 0), min(int(high.y) + FURTHEST + 1, room.rows)):
        for x in range(max(int(low.x) - FURTHEST, 0), min(int(high.x) + FURTHEST + 1, room.across)):
            middle = Vec3(f32(x) + 0.5, f32(y) + 0.5, 0)
            marks = int((middle - middle.max(low).min(high)).length() * MARKS_PER_SQUARE) - 1  # one, for rounding
            distances[y * room.across + x] = min(distances[y * room.across + x], max(marks, 0))
