"""The floor grid: a level baked into cells, each listing the few triangles that a body standing in it can touch.

The level's footprint is cut into square tiles, and each tile into cells in proportion to its triangles: one cell for
open flat ground, however wide. A cell is a whole vertical column, so storeys share it and are told apart by height.
"""

import math

from warband.kernel import Point, Span, f32, f64, i32, jit, struct
from warband.kernel.primitives import prefetch, truncate_i32
from warband.spatial.collision.triangle import Triangle

WALL_NORMAL_Z = 0.1  # a triangle with a smaller |normal.z| is listed as a wall
HEIGHT_TOLERANCE = 1e-5  # metres: the rounding error of a cell entry's heights
UNKNOWN = -1  # an entry's triangle where the cell cannot answer: it is overfull, or there is water or a platform
_PREFETCHED_ENTRIES = 16  # of each cell


@struct
class CellEntry:
    """A triangle in one cell's list."""

    triangle: i32
    distance: f32  # a lower bound on the horizontal distance from the cell to it
    low: f32  # its range of heights within `query_radius` of the cell, relative to `FloorGrid.origin`
    high: f32


@struct
class FloorCell:
    """A range of `FloorGrid.entries`: floors and ceilings, then walls. Each part is sorted by `distance`."""

    first: i32
    first_wall: i32
    end: i32
    wall_distance: f32 = math.inf  # to the nearest wall


@struct
class FloorTile:
    """A square of cells, stored row after row."""

    first: i32  # its first cell
    side: i32


@struct
class FloorGrid:
    """The baked grid of a level."""

    origin: Point  # the corner of the first tile
    query_radius: f32  # a cell lists everything within this distance. With 0, the grid answers no query
    tiles_per_metre: f64
    tiles_x: int
    tiles_y: int
    tiles: Span[FloorTile]
    cells: Span[FloorCell]  # the first is empty, and stands for all that lies outside the tiles
    entries: Span[CellEntry]

    @jit
    def cell_at(self, x: f64, y: f64) -> int:
        u, v = (x - self.origin.x) * self.tiles_per_metre, (y - self.origin.y) * self.tiles_per_metre
        if not (0 <= u < self.tiles_x and 0 <= v < self.tiles_y):
            return 0
        column, row = truncate_i32(u), truncate_i32(v)
        tile = self.tiles[row * self.tiles_x + column]
        return tile.first + truncate_i32((v - row) * tile.side) * tile.side + truncate_i32((u - column) * tile.side)

    @jit
    def offset_in_cell(self, x: f64, y: f64) -> tuple[f64, f64, f64]:
        """The offset of a point within the tiles from the centre of its cell, and half that cell's width."""
        u, v = (x - self.origin.x) * self.tiles_per_metre, (y - self.origin.y) * self.tiles_per_metre
        column, row = truncate_i32(u), truncate_i32(v)
        side = self.tiles[row * self.tiles_x + column].side
        u, v = (u - column) * side, (v - row) * side
        width = 1 / (self.tiles_per_metre * side)
        return (u - truncate_i32(u) - 0.5) * width, (v - truncate_i32(v) - 0.5) * width, 0.5 * width

    @jit
    def max_region_extent(self) -> f64:
        """A bound on the distance along x or y between two points of one free region."""
        return 1 / self.tiles_per_metre + 2 * self.query_radius

    @jit
    def prefetch_cell(self, foot: Point) -> int:
        """Prefetch the cell at a point, and return its index. Each of the three prefetches needs the one before."""
        cell_index = self.cell_at(foot.x, foot.y)
        prefetch(self.cells, cell_index)
        return cell_index

    @jit
    def prefetch_entries(self, cell_index: int) -> None:
        cell = self.cells[cell_index]
        for ahead in range(0, _PREFETCHED_ENTRIES + 1, 4):  # four to a cache line
            prefetch(self.entries, min(cell.first + ahead, cell.end))

    @jit
    def prefetch_triangles(self, cell_index: int, triangles: Span[Triangle]) -> None:
        cell = self.cells[cell_index]
        for entry in self.entries[cell.first : min(cell.end, cell.first + _PREFETCHED_ENTRIES)]:
            prefetch(triangles, entry.triangle)

    @jit
    def is_clear(self, foot: Point, radius: f32, below: f32, above: f32) -> bool:
        """True only if a vertical cylinder, from `below` a point to `above` it, touches nothing."""
        if radius > self.query_radius:
            return False
        cell = self.cells[self.cell_at(foot.x, foot.y)]
        foot_z = f32(foot.z - self.origin.z)
        blocked = False
        for entry in self.entries[cell.first : cell.end]:
            blocked |= (entry.distance < radius) & (entry.high >= foot_z - below) & (entry.low <= foot_z + above)
        return not blocked


@jit
def swept_radius(radius: f32, length: f32) -> f32:
    """The radius around a move's end that holds all that the move touches and that was clear at its start."""
    return math.sqrt(radius * radius + length * length)
