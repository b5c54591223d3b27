"""Baking a level's geometry into a `FloorGrid`. Time and memory grow with the triangles, and not with the area."""

import math
from dataclasses import replace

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
from warband.spatial.arguments import as_span
from warband.spatial.floor import UNKNOWN, UPRIGHT, Cell, Facet, Floors, Tile
from warband.spatial.floor_walk import LONGEST_STRIDE
from warband.spatial.geometry import Geometry
from warband.spatial.index import Index
from warband.spatial.indexing import build_index
from warband.spatial.triangle import Triangle

FINEST = 1.0  # metres: no cell is smaller, since its neighbours would list the same triangles
SMALLEST_TILE = 8.0  # metres
# The budget of cells for the whole grid. It is needed because a long triangle counts in every tile that it crosses.
MOST_CELLS_PER_TRIANGLE = 4
SPARE_CELLS = 1 << 18
MOST_FACETS = 512  # with more, a sweep is as quick
# The budget of triangle visits for the whole bake. Past it, a cell with more than a few triangles is marked UNKNOWN.
LOOKS_PER_TRIANGLE = 64
SPARE_LOOKS = 1 << 22
FEW_FACETS = 16

_EVERYWHERE = 1e9  # metres
_MARGIN = 1e-3  # metres added to the query radius, well above rounding error


@struct
class _Lists:
    facets: Buffer[Facet] = EMPTY
    walls: Buffer[Facet] = EMPTY  # of the current cell
    looks: int = 0


def bake_floors(
    geometry: Geometry, bounds: NDArray[np.float64], max_radius: float, excluded: NDArray[np.float64]
) -> Floors:
    """The grid for bodies up to `max_radius`. It is UNKNOWN in the `excluded` boxes, given as (n, 2, 3) corners."""
    reach = max_radius * math.hypot(1, LONGEST_STRIDE) * 1.001
    corners = np.concatenate([bounds, excluded.reshape(-1, 3)])
    low, high = corners.min(axis=0) - (reach, reach, 0), corners.max(axis=0) + reach
    triangles = len(geometry.triangles)
    width, depth = (high - low)[:2] + _MARGIN
    max_tiles = triangles + 4096
    size = max(SMALLEST_TILE, math.sqrt(width * depth / max_tiles), max(width, depth) / max_tiles)
    tiles_x, tiles_y = math.ceil(width / size), math.ceil(depth / size)
    origin = Point(low[0], low[1], (bounds[0, 2] + bounds[1, 2]) / 2)

    tiles = _rows(Tile, tiles_x * tiles_y)
    no_cells, no_entries = as_span(_rows(Cell, 0)), as_span(_rows(Facet, 0))
    unfilled = Floors(origin, reach, 1 / size, tiles_x, tiles_y, as_span(tiles), no_cells, no_entries)
    counts = np.zeros(len(tiles), np.int32)
    _count_triangles(geometry, unfilled, counts)
    tiles["side"] = _sides(counts, size, MOST_CELLS_PER_TRIANGLE * triangles + SPARE_CELLS)
    ends = 1 + np.cumsum(tiles["side"].astype(np.int64) ** 2)
    tiles["first"] = ends - tiles["side"] ** 2

    cells = _rows(Cell, ends[-1])
    scratch = local(_Lists())
    _fill_cells(geometry, unfilled, build_index(excluded[:, 0], excluded[:, 1]), cells, scratch)
    return replace(unfilled, cells=as_span(cells), facets=as_span(np.asarray(scratch.facets)))


def _rows(of: type, count: int) -> NDArray[np.void]:
    return np.zeros(count, dtype_of(of))


def _sides(counts: NDArray[np.int32], size: float, max_cells: int) -> NDArray[np.int32]:
    """The number of cells along each tile's side: about one cell for two triangles."""
    wanted = np.minimum(counts / 2, (size / FINEST) ** 2)
    wanted *= min(1, max_cells / max(wanted.sum(), 1))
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
        x = self.x - self.half + half * (2 * (number % side) + 1)
        y = self.y - self.half + half * (2 * (number // side) + 1)
        return _Square(x, y, half)


@jit
def _tile_square(grid: Floors, tile: int) -> _Square:
    size = 1 / grid.tiles_per_metre
    column, row = tile % grid.across, tile // grid.across
    return _Square(grid.origin.x + (column + 0.5) * size, grid.origin.y + (row + 0.5) * size, size / 2)


@native
def _count_triangles(geometry: Geometry, grid: Floors, counts: Mut[Span[i32]]) -> None:
    enough = min(1 / (grid.tiles_per_metre * FINEST) ** 2, 1e6)
    for tile in range(len(counts)):
        square = _tile_square(grid, tile)
        count = 0
        for _ in geometry.within(square.low(grid.reach), square.high(grid.reach)):
            count += 1
            if count > enough:
                break
        counts[tile] = count


@native
def _fill_cells(
    geometry: Geometry, grid: Floors, excluded: Index, cells: Mut[Span[Cell]], scratch: Mut[_Lists]
) -> None:
    for number in range(len(grid.tiles)):
        tile = grid.tiles[number]
        whole = _tile_square(grid, number)
        for part in range(tile.side * tile.side):
            cells[tile.first + part] = _list_cell(geometry, grid, whole.part(part, tile.side), excluded, scratch)


@jit
def _list_cell(geometry: Geometry, grid: Floors, square: _Square, excluded: Index, scratch: Mut[_Lists]) -> Cell:
    """Append a cell's entries to the scratch, and return their range."""
    first = len(scratch.facets)
    origin_z = grid.origin.z
    reach = grid.reach + _MARGIN
    scratch.walls.clear()
    for number in excluded.within(square.low(reach), square.high(reach)):
        box = excluded.boxes[number]
        lift = f32(excluded.origin.z - origin_z)
        scratch.facets.append(Facet(UNKNOWN, f32(0), box.low.z + lift, box.high.z + lift))
    is_within_budget = scratch.looks < LOOKS_PER_TRIANGLE * len(geometry.triangles) + SPARE_LOOKS
    last_visit = scratch.looks + (MOST_FACETS if is_within_budget else FEW_FACETS)
    for number in geometry.within(square.low(reach), square.high(reach)):
        triangle = geometry.triangles[number]
        entry = _facet(triangle, number, square, reach, origin_z)
        if entry.gap < reach and abs(triangle.normal.z) < UPRIGHT:
            _insert(scratch.walls, 0, entry)
        elif entry.gap < reach:
            _insert(scratch.facets, first, entry)
        scratch.looks += 1
        if scratch.looks > last_visit:
            scratch.facets.resize(first)
            scratch.facets.append(Facet(UNKNOWN, f32(0), f32(-_EVERYWHERE), f32(_EVERYWHERE)))
            return Cell(first, first + 1, first + 1)
    walls = len(scratch.facets)
    for wall in scratch.walls:
        scratch.facets.append(wall)
    return Cell(first, walls, len(scratch.facets), scratch.walls[0].gap if len(scratch.walls) else f32(math.inf))


@jit(inline=False)
def _insert(entries: Mut[Buffer[Facet]], first: int, entry: Facet) -> None:
    """Insert an entry, keeping those from `first` sorted by distance, and the higher first among equals."""
    at = len(entries)
    entries.append(entry)
    while at > first and (entries[at - 1].gap, -entries[at - 1].high) > (entry.gap, -entry.high):
        entries[at] = copy(entries[at - 1])
        at -= 1
    entries[at] = entry


@jit
def _facet(triangle: Triangle, number: int, square: _Square, reach: f64, origin_z: f64) -> Facet:
    """A triangle's entry in a cell. It is conservative: the distance may be too small and the heights too wide."""
    centre = Vec3d(square.x, square.y, origin_z)
    a, b, c = triangle.a - centre, triangle.b - centre, triangle.c - centre
    normal = triangle.normal
    gap_x = max(min(a.x, b.x, c.x), -max(a.x, b.x, c.x), square.half) - square.half
    gap_y = max(min(a.y, b.y, c.y), -max(a.y, b.y, c.y), square.half) - square.half
    gap = math.sqrt(gap_x * gap_x + gap_y * gap_y)
    gap = max(gap, _edge_gap(a, b, c, square.half), _edge_gap(b, c, a, square.half), _edge_gap(c, a, b, square.half))
    low, high = min(a.z, b.z, c.z), max(a.z, b.z, c.z)
    if abs(normal.z) >= UPRIGHT:
        middle = normal.dot(a) / normal.z
        spread = (abs(normal.x) + abs(normal.y)) / abs(normal.z) * (square.half + reach)
        low, high = max(low, middle - spread), min(high, middle + spread)
    return Facet(number, f32(gap), f32(low), f32(high))


@jit
def _edge_gap(start: Vec3d, end: Vec3d, third: Vec3d, half: f64) -> f64:
    """The separation of a triangle from a square centred on the origin, along the horizontal normal of one edge."""
    x, y = end.y - start.y, start.x - end.x
    length = math.sqrt(x * x + y * y)
    if length < 1e-9:
        return 0.0
    edge = x * start.x + y * start.y
    corner = x * third.x + y * third.y
    return (max(min(edge, corner), -max(edge, corner)) - (abs(x) + abs(y)) * half) / length
