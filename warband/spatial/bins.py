"""Bins put points in the order of the cells that hold them, by a counting sort.

The plane is cut into square cells, and their rows are wound round a table with about one slot for every two points. So
the table's size follows the number of points and not how far apart they are, and cells side by side stay side by side.
"""

import math
from dataclasses import field

from warband.kernel import EMPTY, Buffer, Cursor, Mut, Point, Span, f32, f64, i32, jit, struct
from warband.kernel.primitives import truncated

CELL = 2.3  # metres: all that a running soldier may touch, a horse included, stands in two cells each way

_FEWEST_SLOTS = 256
FURTHEST = 2.0**30 - 1  # cells from the origin: the outermost serve for all beyond them, and for NaN


@struct
class Run:
    """Entries that lie together in sorted order."""

    first: int
    end: int


@struct
class Runs(Cursor[Run]):
    """The runs that hold a rectangle of cells: one for each row, or two where it passes the end of the table."""

    starts: Span[i32]
    slots: int
    stride: int
    slot: int  # of the next row's first cell
    width: int
    rows: int
    wrapped: int = 0  # cells of the last row that are still to come, from the start of the table
    first: int = 0
    end: int = 0

    @jit
    def advance(self: Mut["Runs"]) -> bool:
        if self.wrapped > 0:
            self.first, self.end, self.wrapped = 0, self.starts[self.wrapped], 0
            return True
        if self.rows <= 0:
            return False
        end = self.slot + self.width
        self.first, self.end, self.wrapped = self.starts[self.slot], self.starts[min(end, self.slots)], end - self.slots
        self.slot = (self.slot + self.stride) & (self.slots - 1)
        self.rows -= 1
        return True

    @jit
    def current(self) -> Run:
        return Run(self.first, self.end)


@struct
class Winding:
    """How cells are wound round the table."""

    cells_per_metre: f64 = 0.0
    slots: int = 0  # a power of two
    stride: int = 0  # slots from one row of cells to the next

    @jit
    def slot_at(self, x: int, y: int) -> int:
        return (x + y * self.stride) & (self.slots - 1)

    @jit
    def slot_of(self, point: Point, shift: f64 = 0.0) -> int:
        """Of the cell that holds a point, or the place `shift` cells north and east of it."""
        return self.slot_at(step(point.x * self.cells_per_metre + shift), step(point.y * self.cells_per_metre + shift))


@jit
def step(cells: f64) -> int:
    """The column or row that lies so many cells from the origin."""
    return truncated(min(cells, FURTHEST) + FURTHEST if cells > -FURTHEST else 0.0)


@struct
class Bins:
    cell: f32 = CELL  # metres; quickest at about twice the usual distance of a query
    slots: Buffer[i32] = EMPTY  # by point, in the order that they came
    ranks: Buffer[i32] = EMPTY  # by point: how many came to its slot before it
    starts: Buffer[i32] = EMPTY  # by slot: its first row
    winding: Winding = field(default_factory=Winding)

    @jit(inline=False)
    def open(self: Mut["Bins"], count: int) -> None:
        """Make room for so many points. Fill in `slots`, and then `sort`."""
        if not self.cell > 0:
            raise ValueError("The cell of a neighbour grid must be longer than 0.")
        slots = _FEWEST_SLOTS
        while 2 * slots < count:
            slots *= 2
        # With a stride of 3 modulo 8, a line of points along either axis or diagonal spreads over the whole table.
        self.winding = Winding(1 / f64(self.cell), slots, int(math.sqrt(slots)) // 8 * 8 + 3)
        self.slots.set_length(count)
        self.ranks.set_length(count)
        self.starts.clear()
        self.starts.resize(slots + 1)

    @jit(inline=False)
    def sort(self: Mut["Bins"]) -> None:
        slots, ranks, starts, total = self.slots.items, self.ranks.items, self.starts.items, 0
        for point in range(len(slots)):
            slot = slots[point]
            rank = starts[slot]
            ranks[point], starts[slot] = rank, rank + 1
        for slot in range(len(starts)):
            starts[slot], total = total, total + starts[slot]

    @jit
    def row_of(self, point: int) -> int:
        """Rows are in the order of slots, and then in the order that the points came."""
        return self.starts[self.slots[point]] + self.ranks[point]

    @jit
    def runs(self, point: Point, distance: f32) -> Runs:
        """Every row within `distance` of a point, seen from above, once; and some others."""
        starts, winding = self.starts[0 : len(self.starts)], self.winding
        if winding.slots == 0 or not (abs(point.x) + abs(point.y) < math.inf and distance >= 0):
            return Runs(starts, winding.slots, 0, 0, 0, 0)
        reach, scale = f64(distance) * (1 + 1e-6), winding.cells_per_metre  # callers compare in single precision
        x, y = step((point.x - reach) * scale), step((point.y - reach) * scale)
        width, rows = step((point.x + reach) * scale) - x + 1, step((point.y + reach) * scale) - y + 1
        if width > winding.stride or rows * winding.stride > winding.slots:  # its rows would overlap in the table
            return Runs(starts, winding.slots, 0, 0, winding.slots, 1)
        return Runs(starts, winding.slots, winding.stride, winding.slot_at(x, y), width, rows)
