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
    copy,
    dtype_of,
    f32,
    i32,
    jit,
    libm,
    local,
    native,
    struct,
)
from warband.spatial.arrays import as_span
from warband.spatial.collision.bvh import Bvh
from warband.spatial.collision.bvh_build import build_bvh
from warband.spatial.collision.geometry import Geometry
from warband.spatial.floor.cell_entries import UNBOUNDED, FlatSquare, build_entry, comes_after
from warband.spatial.floor.grid import UNKNOWN, WALL_NORMAL_Z, CellEntry, FloorCell, FloorGrid, FloorTile
from warband.spatial.floor.walk import MAX_MOVE_RADII

MIN_CELL_SIZE = 1.0  # metres: no cell is smaller, since its neighbours would list the same triangles
MIN_TILE_SIZE = 8.0  # metres
# The budget of cells for the whole grid. It is needed because a long triangle counts in every tile that it crosses.
MAX_CELLS_PER_TRIANGLE = 4
SPARE_CELLS = 1 << 18
MAX_CELL_ENTRIES = 512  # with more, a sweep is as quick
# The budget of triangle visits for the whole bake. Past it, a cell with more than a few triangles is marked UNKNOWN.
VISITS_PER_TRIANGLE = 64
SPARE_VISITS = 1 << 22
MAX_ENTRIES_OVER_BUDGET = 16

_MARGIN = 1e-3  # metres added to the query radius, well above rounding error


@struct
class _BakeScratch:
    entries: Buffer[CellEntry] = EMPTY
    walls: Buffer[CellEntry] = EMPTY  # of the current cell
    visits: int = 0


def bake_floor_grid(
    geometry: Geometry, bounds: NDArray[np.float64], max_radius: float, excluded: NDArray[np.float64]
) -> FloorGrid:
    """The grid for bodies up to `max_radius`. It is UNKNOWN in the `excluded` boxes, given as (n, 2, 3) corners."""
    reach = max_radius * libm.hypot(1, MAX_MOVE_RADII) * 1.001
    corners = np.concatenate([bounds, excluded.reshape(-1, 3)])
    low, high = corners.min(axis=0) - (reach, reach, 0), corners.max(axis=0) + reach
    triangles = len(geometry.triangles)
    width, depth = (high - low)[:2] + _MARGIN
    max_tiles = triangles + 4096
    size = max(MIN_TILE_SIZE, math.sqrt(width * depth / max_tiles), max(width, depth) / max_tiles)
    tiles_x, tiles_y = math.ceil(width / size), math.ceil(depth / size)
    origin = Point(low[0], low[1], (bounds[0, 2] + bounds[1, 2]) / 2)

    tiles = _zeroed_records(FloorTile, tiles_x * tiles_y)
    no_cells: Span[FloorCell] = as_span(_zeroed_records(FloorCell, 0))
    no_entries: Span[CellEntry] = as_span(_zeroed_records(CellEntry, 0))
    unfilled = FloorGrid(origin, reach, 1 / size, tiles_x, tiles_y, as_span(tiles), no_cells, no_entries)
    counts = np.zeros(len(tiles), np.int32)
    _count_triangles(geometry, unfilled, counts)
    tiles["side"] = _cells_per_side(counts, size, MAX_CELLS_PER_TRIANGLE * triangles + SPARE_CELLS)
    ends = 1 + np.cumsum(tiles["side"].astype(np.int64) ** 2)
    tiles["first"] = ends - tiles["side"] ** 2

    cells = _zeroed_records(FloorCell, ends[-1])
    scratch = local(_BakeScratch())
    _fill_cells(geometry, unfilled, build_bvh(excluded[:, 0], excluded[:, 1]), cells, scratch)
    return replace(unfilled, cells=as_span(cells), entries=as_span(np.asarray(scratch.entries)))


def _zeroed_records(of: type, count: int) -> NDArray[np.void]:
    return np.zeros(count, dtype_of(of))


def _cells_per_side(counts: NDArray[np.int32], size: float, max_cells: int) -> NDArray[np.int32]:
    """The number of cells along each tile's side: about one cell for two triangles."""
    wanted = np.minimum(counts / 2, np.square(size / MIN_CELL_SIZE))
    wanted *= min(1, max_cells / max(wanted.sum(), 1))
    return np.maximum(np.rint(np.sqrt(wanted)), 1).astype(np.int32)


@jit
def _tile_square(grid: FloorGrid, tile: int) -> FlatSquare:
    size = 1 / grid.tiles_per_metre
    column, row = tile % grid.tiles_x, tile // grid.tiles_x
    return FlatSquare(grid.origin.x + (column + 0.5) * size, grid.origin.y + (row + 0.5) * size, size / 2)


@native
def _count_triangles(geometry: Geometry, grid: FloorGrid, counts: Mut[Span[i32]]) -> None:
    enough = min(1 / (grid.tiles_per_metre * MIN_CELL_SIZE) ** 2, 1e6)
    for tile in range(len(counts)):
        square = _tile_square(grid, tile)
        count = 0
        for _ in geometry.within(square.low(grid.query_radius), square.high(grid.query_radius)):
            count += 1
            if count > enough:
                break
        counts[tile] = count


@native
def _fill_cells(
    geometry: Geometry, grid: FloorGrid, excluded: Bvh, cells: Mut[Span[FloorCell]], scratch: Mut[_BakeScratch]
) -> None:
    for number in range(len(grid.tiles)):
        tile = grid.tiles[number]
        whole = _tile_square(grid, number)
        for part in range(tile.side * tile.side):
            cells[tile.first + part] = _build_cell(geometry, grid, whole.subsquare(part, tile.side), excluded, scratch)


@jit
def _build_cell(
    geometry: Geometry, grid: FloorGrid, square: FlatSquare, excluded: Bvh, scratch: Mut[_BakeScratch]
) -> FloorCell:
    """Append a cell's entries to the scratch, and return their range."""
    first = len(scratch.entries)
    origin_z = grid.origin.z
    reach = grid.query_radius + _MARGIN
    scratch.walls.clear()
    for number in excluded.within(square.low(reach), square.high(reach)):
        box = excluded.boxes[number]
        lift = f32(excluded.origin.z - origin_z)
        scratch.entries.append(CellEntry(UNKNOWN, f32(0), box.low.z + lift, box.high.z + lift))
    is_within_budget = scratch.visits < VISITS_PER_TRIANGLE * len(geometry.triangles) + SPARE_VISITS
    last_visit = scratch.visits + (MAX_CELL_ENTRIES if is_within_budget else MAX_ENTRIES_OVER_BUDGET)
    for number in geometry.within(square.low(reach), square.high(reach)):
        triangle = geometry.triangles[number]
        entry = build_entry(triangle, number, square, reach, origin_z)
        if entry.distance < reach and abs(triangle.normal.z) < WALL_NORMAL_Z:
            _insert_sorted(scratch.walls, 0, entry)
        elif entry.distance < reach:
            _insert_sorted(scratch.entries, first, entry)
        scratch.visits += 1
        if scratch.visits > last_visit:
            scratch.entries.resize(first)
            scratch.entries.append(CellEntry(UNKNOWN, f32(0), f32(-UNBOUNDED), f32(UNBOUNDED)))
            return FloorCell(first, first + 1, first + 1)
    first_wall = len(scratch.entries)
    for wall in scratch.walls:
        scratch.entries.append(wall)
    wall_distance = scratch.walls[0].distance if len(scratch.walls) else f32(math.inf)
    return FloorCell(first, first_wall, len(scratch.entries), wall_distance)


@jit(inline=False)
def _insert_sorted(entries: Mut[Buffer[CellEntry]], first: int, entry: CellEntry) -> None:
    """Insert an entry, keeping those from `first` in order."""
    at = len(entries)
    entries.append(entry)
    while at > first and comes_after(entries[at - 1], entry):
        entries[at] = copy(entries[at - 1])
        at -= 1
    entries[at] = entry
