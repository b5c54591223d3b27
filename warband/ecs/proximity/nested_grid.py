"""A nested grid: entries sorted into the cells of their bounding box, where each crowded cell has a grid of its own.

The cells go by the entries alone, and never by a radius or by an earlier tick. So clumps that lie far apart each get
fine cells, and the order of the entries is the same in any run. Cells are numbered along x first, so that those of one
*line* along x hold one range of entries.
"""

import math

from warband.ecs.declarations import Entity
from warband.kernel import EMPTY, Buffer, Mut, Span, Vec3d, f32, f64, i32, jit, local, struct
from warband.kernel.primitives import address_of, cold_path, item_size, move_bytes, truncate_i32, unchecked
from warband.kernel.simd import LANES

MAX_COORDINATE = 1e100  # of an entry, so that products of extents stay finite
CROWDED = 24  # a cell with more entries has a grid of its own
BLOCK = 4  # entries that a search tests with no branch. As many spare ones follow the last
SLACK = 1e-12  # relative; a bound that is widened by this holds whatever the rounding
_CELLS_PER_ENTRY = 2
_MIN_CELL = 1e-100


@struct
class Entry:
    """One entity, and where it was when the index was built."""

    position: Vec3d
    entity: Entity


@struct
class Axis:
    """How a grid divides one axis."""

    low: f64 = 0.0  # the least and the greatest coordinate of its entries
    high: f64 = 0.0
    scale: f64 = 0.0  # cells to a unit of length
    cells: int = 1

    @jit
    def cell_of(self, coordinate: f64) -> int:
        """The nearest cell; the first for NaN. It never falls as the coordinate rises."""
        return self.cell_at((coordinate - self.low) * self.scale)

    @jit
    def cell_at(self, cells_from_low: f64) -> int:
        return truncate_i32(min(max(0.0, cells_from_low), f64(self.cells - 1)))

    @jit
    def gap_squared(self, coordinate: f64) -> f64:
        gap = max(self.low - coordinate, coordinate - self.high, 0.0)
        return gap * gap


@struct
class Grid:
    """The cells over one range of entries: all of them, or those of a crowded cell of its parent."""

    first: int
    end: int
    parent: int = -1
    line_y: int = 0  # the parent's line that it lies in
    line_z: int = 0
    x: Axis = Axis()
    y: Axis = Axis()
    z: Axis = Axis()
    cell_size: f64 = 0.0
    first_cell: int = 0  # in `NestedGrid.starts`
    first_child: int = 0  # its children lie side by side, in the order of their entries
    end_child: int = 0
    is_one_spot: bool = False  # all its entries have one position, and the two lowest ids come first

    @jit
    def gap_squared(self, point: Vec3d) -> f64:
        """No entry's squared distance from the point is less."""
        return self.x.gap_squared(point.x) + self.y.gap_squared(point.y) + self.z.gap_squared(point.z)

    @jit
    def in_cells(self, point: Vec3d) -> Vec3d:
        """The offset from its lowest corner."""
        return (point - Vec3d(self.x.low, self.y.low, self.z.low)) * self.x.scale

    @jit
    def line_at(self, y: int, z: int) -> int:
        """The first cell of a line."""
        return self.first_cell + (z * self.y.cells + y) * self.x.cells

    @jit
    def cell_of(self, point: Vec3d) -> int:
        return self.line_at(self.y.cell_of(point.y), self.z.cell_of(point.z)) + self.x.cell_of(point.x)


@struct
class NestedGrid:
    """Fill `unsorted`, and then `build` it."""

    unsorted: Buffer[Entry] = EMPTY
    entries: Buffer[Entry] = EMPTY
    grids: Buffer[Grid] = EMPTY  # the outermost is first
    starts: Buffer[i32] = EMPTY  # for each grid: the first entry of each cell, and then its `end`
    cells: Buffer[i32] = EMPTY  # of the unsorted entries
    x: Buffer[f32] = EMPTY  # each entry's `in_cells` of its innermost grid, for SIMD
    y: Buffer[f32] = EMPTY
    z: Buffer[f32] = EMPTY

    @jit
    def build(self: Mut["NestedGrid"]) -> None:
        count = len(self.unsorted)
        self.entries.set_length(count)
        self.entries.resize(count + BLOCK)
        self.cells.set_length(count)
        for axis in (self.x, self.y, self.z):
            axis.set_length(count)
            axis.resize(count + LANES)
        self.starts.clear()
        self.grids.clear()
        self.grids.append(Grid(0, count))
        number = 0
        while number < len(self.grids):
            self._divide(number)
            number += 1

    @jit
    def first_child_within(self, grid: Grid, first: int, end: int) -> int:
        """The number of a grid's first child in a range of entries, or 0."""
        if end - first <= CROWDED:
            return 0
        low, high = grid.first_child, grid.end_child
        while low < high:
            middle = (low + high) >> 1
            if unchecked(self.grids.items, middle).first < first:
                low = middle + 1
            else:
                high = middle
        return low if low < grid.end_child and unchecked(self.grids.items, low).first < end else 0

    @jit
    def _divide(self: Mut["NestedGrid"], number: int) -> None:
        """Give a grid its cells, sort its entries into them by counting, and append its children."""
        grid = local(self.grids[number])
        unsorted = self.unsorted[: grid.end - grid.first]
        if number > 0:
            move_bytes(
                address_of(unsorted), address_of(self.entries[grid.first :]), len(unsorted) * item_size(unsorted)
            )
        _choose_cells(grid, unsorted)
        cell_count = grid.x.cells * grid.y.cells * grid.z.cells
        grid.first_cell = len(self.starts)
        self.starts.resize(grid.first_cell + cell_count + 1)
        starts, cells, entries = self.starts.items, self.cells.items, self.entries.items
        for index, entry in enumerate(unsorted):
            cells[index] = grid.cell_of(entry.position)
        for cell in cells[: len(unsorted)]:
            starts[cell] += 1
        grid.first_child = len(self.grids)
        end = grid.first
        counts = starts[grid.first_cell :]
        for cell, count in enumerate(counts):
            if count > CROWDED and cell_count > 1:
                cold_path()
                z, y = divmod(cell // grid.x.cells, grid.y.cells)
                self.grids.append(Grid(end, end + count, number, y, z))
            end += count
            counts[cell] = end
        grid.end_child = len(self.grids)
        for index in range(len(unsorted) - 1, -1, -1):  # which moves each cell's end back to its start
            row = starts[cells[index]] - 1
            starts[cells[index]] = row
            entries[row] = unsorted[index]
        xs, ys, zs = self.x.items, self.y.items, self.z.items
        for row in range(grid.first, grid.end):
            xs[row], ys[row], zs[row] = grid.in_cells(entries[row].position)
        if grid.is_one_spot:
            _put_lowest_ids_first(entries[grid.first : grid.end])
        self.grids[number] = grid


@jit
def _choose_cells(grid: Mut[Grid], entries: Span[Entry]) -> None:
    """Fit cubic cells to the bounding box, which may be flat or thin."""
    low = high = entries[0].position if len(entries) else Vec3d(0, 0, 0)
    for entry in entries:
        x, y, z = entry.position
        low = Vec3d(min(low.x, x), min(low.y, y), min(low.z, z))
        high = Vec3d(max(high.x, x), max(high.y, y), max(high.z, z))
    x, y, z = high - low
    wanted = _CELLS_PER_ENTRY * max(len(entries), 1)
    size = max(max(x, y, z) / wanted, math.sqrt(max(x * y, y * z, z * x) / wanted), _MIN_CELL)
    while (x / size + 1) * (y / size + 1) * (z / size + 1) > 1.5 * wanted:  # a cube root would come from libm
        size *= 1.25
    grid.cell_size = size
    grid.x = Axis(low.x, high.x, 1 / size, int(x / size) + 1)
    grid.y = Axis(low.y, high.y, 1 / size, int(y / size) + 1)
    grid.z = Axis(low.z, high.z, 1 / size, int(z / size) + 1)
    grid.is_one_spot = low == high


@jit
def _put_lowest_ids_first(entries: Mut[Span[Entry]]) -> None:
    """Two are enough for a search for the nearest, which may ignore one."""
    for place in range(min(len(entries), 2)):
        lowest = place
        for index in range(place + 1, len(entries)):
            if entries[index].entity < entries[lowest].entity:
                lowest = index
        entries[place].entity, entries[lowest].entity = entries[lowest].entity, entries[place].entity
