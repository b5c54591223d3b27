"""Floors are a level baked into cells, each listing the few triangles that a body standing in it can touch.

The level's footprint is cut into square tiles, and each tile into as many cells as its triangles deserve: one for a
bare plain, however wide. A cell is a whole column, so storeys share it and are told apart by height.
"""

import math

from warband.kernel import Point, Span, f32, f64, i32, jit, struct
from warband.kernel.primitives import prefetch, truncated
from warband.spatial.triangle import Triangle

UPRIGHT = 0.1  # a triangle whose normal has less of an upward part is listed as a wall
ROUNDING = 1e-5  # metres, of a facet's heights
UNKNOWN = -1  # a facet's triangle where the cell cannot answer: it is too crowded, or there is water or a platform
_ASKED_FOR = 16  # facets of a cell


@struct
class Facet:
    """A triangle, as one cell sees it."""

    triangle: i32
    gap: f32  # the least level distance from the cell to it
    low: f32  # the heights that it spans within reach of the cell, from `Floors.origin`
    high: f32


@struct
class Cell:
    """Rows of `Floors.facets`: floors and ceilings from `first`, then walls. Each part is in order of `gap`."""

    first: i32
    walls: i32
    end: i32
    open: f32 = math.inf  # the least gap to a wall


@struct
class Tile:
    first: i32  # its first cell
    side: i32  # it has this many cells each way


@struct
class Floors:
    origin: Point  # the corner of the first tile
    reach: f32  # a cell lists all that is this near it. With 0, no short cut is ever taken
    tiles_per_metre: f64
    across: int
    rows: int
    tiles: Span[Tile]
    cells: Span[Cell]  # the first is empty, and stands for all that lies outside the tiles
    facets: Span[Facet]

    @jit
    def cell_at(self, x: f64, y: f64) -> int:
        u, v = (x - self.origin.x) * self.tiles_per_metre, (y - self.origin.y) * self.tiles_per_metre
        if not (0 <= u < self.across and 0 <= v < self.rows):
            return 0
        column, row = truncated(u), truncated(v)
        tile = self.tiles[row * self.across + column]
        return tile.first + truncated((v - row) * tile.side) * tile.side + truncated((u - column) * tile.side)

    @jit
    def place_in_cell(self, x: f64, y: f64) -> tuple[f64, f64, f64]:
        """The offset of a point within the tiles from the centre of its cell, and half that cell's width."""
        u, v = (x - self.origin.x) * self.tiles_per_metre, (y - self.origin.y) * self.tiles_per_metre
        column, row = truncated(u), truncated(v)
        side = self.tiles[row * self.across + column].side
        u, v, width = (u - column) * side, (v - row) * side, 1 / (self.tiles_per_metre * side)
        return (u - truncated(u) - 0.5) * width, (v - truncated(v) - 0.5) * width, 0.5 * width

    @jit
    def ask_for_cell(self, foot: Point) -> int:
        """Start to load the cell at a place, and give its number. Each of these three waits for the one before."""
        number = self.cell_at(foot.x, foot.y)
        prefetch(self.cells, number)
        return number

    @jit
    def ask_for_facets(self, number: int) -> None:
        cell = self.cells[number]
        for ahead in range(0, _ASKED_FOR + 1, 4):  # four to a cache line
            prefetch(self.facets, min(cell.first + ahead, cell.end))

    @jit
    def ask_for_triangles(self, number: int, triangles: Span[Triangle]) -> None:
        cell = self.cells[number]
        for facet in self.facets[cell.first : min(cell.end, cell.first + _ASKED_FOR)]:
            prefetch(triangles, facet.triangle)

    @jit
    def is_clear(self, foot: Point, radius: f32, below: f32, above: f32) -> bool:
        """Whether an upright cylinder, from `below` a point to `above` it, surely touches nothing."""
        if radius > self.reach:
            return False
        cell, level = self.cells[self.cell_at(foot.x, foot.y)], f32(foot.z - self.origin.z)
        blocked = False
        for facet in self.facets[cell.first : cell.end]:
            blocked |= (facet.gap < radius) & (facet.high >= level - below) & (facet.low <= level + above)
        return not blocked


@jit
def swept_radius(radius: f32, length: f32) -> f32:
    """All that a move of this length touches, and that was clear at its start, is this near its end."""
    return math.sqrt(radius * radius + length * length)
