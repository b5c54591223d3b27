"""The spatial hash: points ordered by the grid cell that holds them, by a counting sort.

The plane is cut into square cells, which hash to `x + y * stride` modulo the size of a table with about one slot for
every two points. So the table grows with the number of points and not with their spread, and cells that are adjacent
along X have adjacent slots. A row is a position in the sorted order.
"""

import math
from dataclasses import field

from warband.kernel import EMPTY, Buffer, Cursor, Mut, Point, Span, f32, f64, i32, jit, struct
from warband.kernel.primitives import prefetch, truncate_i32

CELL_SIZE = 2.3  # metres: all that a running soldier may touch, a horse included, is within 2 x 2 cells

_MIN_SLOTS = 256
MAX_CELL_COORDINATE = 2.0**30 - 1  # cells from the origin; further coordinates, and NaN, are clamped


@struct
class RowRange:
    """A range of consecutive rows."""

    first: int
    end: int


@struct
class RowRanges(Cursor[RowRange]):
    """A cursor over the ranges of a rectangle of cells: one for each line of cells, or two where that wraps."""

    starts: Span[i32]
    slots: int
    stride: int
    slot: int  # of the next line's first cell
    width: int
    lines: int
    wrapped: int = 0  # cells of the last line that are still to come, from the start of the table
    first: int = 0
    end: int = 0

    @jit
    def advance(self: Mut["RowRanges"]) -> bool:
        if self.wrapped > 0:
            self.first, self.end = 0, self.starts[self.wrapped]
            self.wrapped = 0
            return True
        if self.lines <= 0:
            return False
        end = self.slot + self.width
        self.first, self.end = self.starts[self.slot], self.starts[min(end, self.slots)]
        self.wrapped = end - self.slots
        self.slot = (self.slot + self.stride) & (self.slots - 1)
        self.lines -= 1
        return True

    @jit
    def current(self) -> RowRange:
        return RowRange(self.first, self.end)


@struct
class CellHash:
    """The hash function from a cell to a slot of the table."""

    cells_per_metre: f64 = 0.0
    slots: int = 0  # a power of two
    stride: int = 0  # slots from one line of cells to the next along Y

    @jit
    def slot_at(self, x: int, y: int) -> int:
        return (x + y * self.stride) & (self.slots - 1)

    @jit
    def slot_of(self, point: Point, shift: f64 = 0.0) -> int:
        """The slot of the cell that holds a point, after it is moved by `shift` cells along both X and Y."""
        return self.slot_at(
            cell_coordinate(point.x * self.cells_per_metre + shift),
            cell_coordinate(point.y * self.cells_per_metre + shift),
        )


@jit
def cell_coordinate(cells: f64) -> int:
    """The non-negative integer coordinate of the cell that lies so many cells from the origin."""
    return truncate_i32(min(cells, MAX_CELL_COORDINATE) + MAX_CELL_COORDINATE if cells > -MAX_CELL_COORDINATE else 0.0)


@struct
class SpatialHash:
    """The table, and the scratch of its counting sort."""

    cell: f32 = CELL_SIZE  # metres; quickest at about twice the usual distance of a query
    slots: Buffer[i32] = EMPTY  # by point, in order of insertion
    ranks: Buffer[i32] = EMPTY  # by point: how many earlier points have the same slot
    starts: Buffer[i32] = EMPTY  # by slot: its first row
    cell_hash: CellHash = field(default_factory=CellHash)

    @jit(inline=False)
    def reset(self: Mut["SpatialHash"], count: int) -> None:
        """Clear it and size it for `count` points. The caller then fills in `slots`, and calls `sort`."""
        if not self.cell > 0:
            raise ValueError("The cell of a neighbour grid must be longer than 0.")
        slots = _MIN_SLOTS
        while 2 * slots < count:
            slots *= 2
        # With a stride of 3 modulo 8, a line of points along either axis or diagonal spreads over the whole table.
        self.cell_hash = CellHash(1 / f64(self.cell), slots, int(math.sqrt(slots)) // 8 * 8 + 3)
        self.slots.set_length(count)
        self.ranks.set_length(count)
        self.starts.clear()
        self.starts.resize(slots + 1)

    @jit(inline=False)
    def sort(self: Mut["SpatialHash"]) -> None:
        slots = self.slots.items
        ranks = self.ranks.items
        starts = self.starts.items
        total = 0
        for point in range(len(slots)):
            slot = slots[point]
            rank = starts[slot]
            ranks[point] = rank
            starts[slot] = rank + 1
        for slot in range(len(starts)):
            starts[slot], total = total, total + starts[slot]

    @jit
    def row_of(self, point: int) -> int:
        """A point's row. Rows are ordered by slot, and then by insertion."""
        return self.starts[self.slots[point]] + self.ranks[point]

    @jit
    def look_ahead(self, point: int, lead: int) -> int:
        """The row of the point that comes `lead` later, for a prefetch. It prefetches what later calls will read."""
        last = len(self.slots) - 1
        prefetch(self.slots, point + 3 * lead)
        prefetch(self.ranks, point + 3 * lead)
        prefetch(self.starts, self.slots[min(point + 2 * lead, last)])
        return self.row_of(min(point + lead, last))

    @jit
    def row_ranges(self, point: Point, distance: f32) -> RowRanges:
        """Ranges that hold each row within a horizontal `distance` of a point exactly once, and some other rows."""
        starts = self.starts[0 : len(self.starts)]
        cell_hash = self.cell_hash
        if cell_hash.slots == 0 or not (abs(point.x) + abs(point.y) < math.inf and distance >= 0):
            return RowRanges(starts, cell_hash.slots, 0, 0, 0, 0)
        reach = f64(distance) * (1 + 1e-6)  # callers compare in single precision
        scale = cell_hash.cells_per_metre
        x, y = cell_coordinate((point.x - reach) * scale), cell_coordinate((point.y - reach) * scale)
        width = cell_coordinate((point.x + reach) * scale) - x + 1
        lines = cell_coordinate((point.y + reach) * scale) - y + 1
        # Lines that would overlap in the table would give rows twice, so all rows are given as one range.
        if width > cell_hash.stride or lines * cell_hash.stride > cell_hash.slots:
            return RowRanges(starts, cell_hash.slots, 0, 0, cell_hash.slots, 1)
        return RowRanges(starts, cell_hash.slots, cell_hash.stride, cell_hash.slot_at(x, y), width, lines)
