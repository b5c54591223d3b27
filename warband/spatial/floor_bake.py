"""Baking a level's geometry into `Floors`. Time and memory follow the triangles, not the space between them."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from warband.kernel import (
    EMPTY,
    Buffer,
    Mut,
    Point,
    Span,
    Vec3d,
    copy,
    dtype_of,
    f32,
    f64,
    i32,
    jit,
    local,
    native,
    struct,
)
from warband.spatial.floor import UNKNOWN, UPRIGHT, Cell, Facet, Floors, Tile
from warband.spatial.floor_walk import LONGEST_STRIDE
from warband.spatial.geometry import Geometry
from warband.spatial.index import Index
from warband.spatial.indexing import build_index
from warband.spatial.triangle import Triangle

FINEST = 1.0  # metres: no cell is smaller, since its neighbours would list the same triangles
SMALLEST_TILE = 8.0  # metres
MOST_CELLS_PER_TRIANGLE, SPARE_CELLS = 4, 1 << 18  # in all: a long triangle counts in every tile that it crosses
MOST_FACETS = 512  # in one cell: with more, a sweep is as quick
# A bake may look at a triangle for a cell this often. After that, a cell that has more than a few gives up.
LOOKS_PER_TRIANGLE, SPARE_LOOKS, FEW_FACETS = 64, 1 << 22, 16

_EVERYWHERE = 1e9  # metres
_MARGIN = 1e-3  # metres added to the reach, well above rounding


@struct
class _Lists:
    facets: Buffer[Facet] = EMPTY
    walls: Buffer[Facet] = EMPTY  # of the cell in hand
    looks: int = 0


def bake_floors(geometry: Geometry, bounds: NDArray[np.float64], widest: float, barred: NDArray[np.float64]) -> Floors:
    """Cells for bodies up to a radius of `widest`. `barred` is (n, 2, 3): the corners of boxes to keep out of."""
    reach = widest * math.hypot(1, LONGEST_STRIDE) * 1.001
    corners = np.concatenate([bounds, barred.reshape(-1, 3)])
    low, high = corners.min(axis=0) - (reach, reach, 0), corners.max(axis=0) + reach
    triangles = len(geometry.triangles)
    width, depth = (high - low)[:2] + _MARGIN
    most_tiles = triangles + 4096
    size = max(SMALLEST_TILE, math.sqrt(width * depth / most_tiles), max(width, depth) / most_tiles)
    across, rows = math.ceil(width / size), math.ceil(depth / size)
    origin = Point(low[0], low[1], (bounds[0, 2] + bounds[1, 2]) / 2)

    tiles = _rows(Tile, across * rows)
    unfilled = Floors(origin, reach, 1 / size, across, rows, tiles, _rows(Cell, 0), _rows(Facet, 0))
    counts = np.zeros(len(tiles), np.int32)
    _count_triangles(geometry, unfilled, counts)
    tiles["side"] = _sides(counts, size, MOST_CELLS_PER_TRIANGLE * triangles + SPARE_CELLS)
    ends = 1 + np.cumsum(tiles["side"].astype(np.int64) ** 2)
    tiles["first"] = ends - tiles["side"] ** 2

    cells, lists = _rows(Cell, ends[-1]), local(_Lists())
    _fill_cells(geometry, unfilled, build_index(barred[:, 0], barred[:, 1]), cells, lists)
    facets: Any = np.asarray(lists.facets)
    return replace(unfilled, cells=cells, facets=facets)


def _rows(of: type, count: int) -> Any:
    return np.zeros(count, dtype_of(of))


def _sides(counts: NDArray[np.int32], size: float, most_cells: int) -> NDArray[np.int32]:
    """How many cells each tile has each way: about one cell for two triangles."""
    wanted = np.minimum(counts / 2, (size / FINEST) ** 2)
    wanted *= min(1, most_cells / max(wanted.sum(), 1))
    return np.maximum(np.rint(np.sqrt(wanted)), 1).astype(np.int32)


@struct
class _Square:
    """A tile or a cell, seen from above."""

    x: f64  # its centre
    y: f64
    half: f64

    @jit
    def low(self, reach: f64) -> Point:
        return Point(self.x - self.half - reach, self.y - self.half - reach, -_EVERYWHERE)

    @jit
    def high(self, reach: f64) -> Point:
        return Point(self.x + self.half + reach, self.y + self.half + reach, _EVERYWHERE)

    @jit
    def part(self, number: int, side: int) -> "_Square":
        half = self.half / side
        x, y = (
            self.x - self.half + half * (2 * (number % side) + 1),
            self.y - self.half + half * (2 * (number // side) + 1),
        )
        return _Square(x, y, half)


@jit
def _tile_square(floors: Floors, tile: int) -> _Square:
    size = 1 / floors.tiles_per_metre
    column, row = tile % floors.across, tile // floors.across
    return _Square(floors.origin.x + (column + 0.5) * size, floors.origin.y + (row + 0.5) * size, size / 2)


@native
def _count_triangles(geometry: Geometry, floors: Floors, counts: Mut[Span[i32]]) -> None:
    enough = min(1 / (floors.tiles_per_metre * FINEST) ** 2, 1e6)
    for tile in range(len(counts)):
        square, count = _tile_square(floors, tile), 0
        for _ in geometry.within(square.low(floors.reach), square.high(floors.reach)):
            count += 1
            if count > enough:
                break
        counts[tile] = count


@native
def _fill_cells(geometry: Geometry, floors: Floors, barred: Index, cells: Mut[Span[Cell]], lists: Mut[_Lists]) -> None:
    for number in range(len(floors.tiles)):
        tile, whole = floors.tiles[number], _tile_square(floors, number)
        for part in range(tile.side * tile.side):
            cells[tile.first + part] = _list_cell(geometry, floors, whole.part(part, tile.side), barred, lists)


@jit
def _list_cell(geometry: Geometry, floors: Floors, square: _Square, barred: Index, lists: Mut[_Lists]) -> Cell:
    first, level, reach = len(lists.facets), floors.origin.z, floors.reach + _MARGIN
    lists.walls.clear()
    for number in barred.within(square.low(reach), square.high(reach)):
        box, lift = barred.boxes[number], f32(barred.origin.z - level)
        lists.facets.append(Facet(UNKNOWN, f32(0), box.low.z + lift, box.high.z + lift))
    has_plenty = lists.looks < LOOKS_PER_TRIANGLE * len(geometry.triangles) + SPARE_LOOKS
    last_look = lists.looks + (MOST_FACETS if has_plenty else FEW_FACETS)
    for number in geometry.within(square.low(reach), square.high(reach)):
        triangle = geometry.triangles[number]
        facet = _facet(triangle, number, square, reach, level)
        if facet.gap < reach and abs(triangle.normal.z) < UPRIGHT:
            _insert(lists.walls, 0, facet)
        elif facet.gap < reach:
            _insert(lists.facets, first, facet)
        lists.looks += 1
        if lists.looks > last_look:
            lists.facets.resize(first)
            lists.facets.append(Facet(UNKNOWN, f32(0), f32(-_EVERYWHERE), f32(_EVERYWHERE)))
            return Cell(first, first + 1, first + 1)
    walls = len(lists.facets)
    for wall in lists.walls:
        lists.facets.append(wall)
    return Cell(first, walls, len(lists.facets), lists.walls[0].gap if len(lists.walls) else f32(math.inf))


@jit(inline=False)
def _insert(facets: Mut[Buffer[Facet]], first: int, facet: Facet) -> None:
    """Keep the rows from `first` in order of gap, and the higher first among equals."""
    at = len(facets)
    facets.append(facet)
    while at > first and (facets[at - 1].gap, -facets[at - 1].high) > (facet.gap, -facet.high):
        facets[at] = copy(facets[at - 1])
        at -= 1
    facets[at] = facet


@jit
def _facet(triangle: Triangle, number: int, square: _Square, reach: f64, level: f64) -> Facet:
    """The gap may be too small and the heights too far apart, but never the other way round."""
    centre = Vec3d(square.x, square.y, level)
    a, b, c, normal = triangle.a - centre, triangle.b - centre, triangle.c - centre, triangle.normal
    beside = max(min(a.x, b.x, c.x), -max(a.x, b.x, c.x), square.half) - square.half
    behind = max(min(a.y, b.y, c.y), -max(a.y, b.y, c.y), square.half) - square.half
    gap = math.sqrt(beside * beside + behind * behind)
    gap = max(gap, _edge_gap(a, b, c, square.half), _edge_gap(b, c, a, square.half), _edge_gap(c, a, b, square.half))
    low, high = min(a.z, b.z, c.z), max(a.z, b.z, c.z)
    if abs(normal.z) >= UPRIGHT:
        middle = normal.dot(a) / normal.z
        spread = (abs(normal.x) + abs(normal.y)) / abs(normal.z) * (square.half + reach)
        low, high = max(low, middle - spread), min(high, middle + spread)
    return Facet(number, f32(gap), f32(low), f32(high))


@jit
def _edge_gap(start: Vec3d, end: Vec3d, third: Vec3d, half: f64) -> f64:
    """How far a triangle is from a square round the origin, measured across one of its edges."""
    x, y = end.y - start.y, start.x - end.x
    length = math.sqrt(x * x + y * y)
    if length < 1e-9:
        return 0.0
    edge, corner = x * start.x + y * start.y, x * third.x + y * third.y
    return (max(min(edge, corner), -max(edge, corner)) - (abs(x) + abs(y)) * half) / length
