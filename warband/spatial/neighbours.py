"""The neighbour grid finds the bodies near a point. It is filled afresh each tick, by a counting sort.

The plane is cut into square cells, and their rows are wound round a table with about one slot for each body. So the
table's size follows the number of bodies and not how far apart they are, and cells side by side stay side by side.
"""

import math
from dataclasses import field

from warband.kernel import (
    EMPTY,
    Buffer,
    Cursor,
    Mut,
    Point,
    Span,
    Vec3,
    clamp,
    copy,
    f32,
    f64,
    i8,
    i32,
    i64,
    jit,
    struct,
    u8,
)

_FEWEST_SLOTS = 256
_FURTHEST = 1e12  # metres: anything further out counts as not being anywhere, like NaN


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
    def step(self, coordinate: f64) -> int:
        return math.floor(coordinate * self.cells_per_metre)

    @jit
    def slot_at(self, x: int, y: int) -> int:
        return (x + y * self.stride) & (self.slots - 1)

    @jit
    def slot_of(self, point: Point) -> int:
        """For a point that is nowhere, one past the last slot, which no query reads."""
        return self.slot_at(self.step(point.x), self.step(point.y)) if _is_somewhere(point) else self.slots


@jit
def _is_somewhere(point: Point) -> bool:
    return abs(point.x) + abs(point.y) < _FURTHEST


@struct
class Bins:
    """Where each slot's entries start."""

    starts: Buffer[i32] = EMPTY
    cell: f32 = 2.0  # metres; quickest at about twice the usual distance of a query
    winding: Winding = field(default_factory=Winding)

    @jit
    def reset(self: Mut["Bins"], count: int) -> None:
        if not self.cell > 0:
            raise ValueError("The cell of a neighbour grid must be longer than 0.")
        slots = _FEWEST_SLOTS
        while slots < count:
            slots *= 2
        # With a stride of 3 modulo 8, a line of bodies along either axis or diagonal spreads over the whole table.
        self.winding = Winding(1 / f64(self.cell), slots, int(math.sqrt(slots)) // 8 * 8 + 3)
        self.starts.clear()
        self.starts.resize(slots + 3)  # two to shift the counts by, and one for what is nowhere

    @jit
    def runs(self, point: Point, distance: f32) -> Runs:
        """Every entry within `distance` of a point, seen from above, once; and some others."""
        starts, winding = self.starts[0 : len(self.starts)], self.winding
        if winding.slots == 0 or not (_is_somewhere(point) and distance >= 0):
            return Runs(starts, winding.slots, 0, 0, 0, 0)
        reach = min(f64(distance), _FURTHEST) * (1 + 1e-6)  # callers compare distances in single precision
        x, y = winding.step(point.x - reach), winding.step(point.y - reach)
        width, rows = winding.step(point.x + reach) - x + 1, winding.step(point.y + reach) - y + 1
        if width > winding.stride or rows * winding.stride > winding.slots:  # its rows would overlap in the table
            return Runs(starts, winding.slots, 0, 0, winding.slots, 1)
        return Runs(starts, winding.slots, winding.stride, winding.slot_at(x, y), width, rows)


@struct
class Neighbour:
    entity: i64
    position: Point
    radius: f32 = 0.0
    height: f32 = 0.0
    team: i32 = 0
    alive: bool = True
    blocking: u8 = 0
    speed_x: i8 = 0  # in tenths of a metre a second, which fit in bytes that would be padding
    speed_y: i8 = 0

    @jit
    def rough_velocity(self) -> Vec3:
        """Level, to the nearest 0.1 m/s, and at most 12.7 m/s along each axis."""
        return Vec3(self.speed_x, self.speed_y, 0) * 0.1


@jit
def rough_speed(speed: f32) -> int:
    """As a `Neighbour` keeps it."""
    return int(clamp(speed * 10, -127, 127) + 127.5) - 127


@struct
class Near(Cursor[Neighbour]):
    entries: Span[Neighbour]
    runs: Runs
    point: Point
    squared: f32
    row: int = -1
    end: int = 0

    @jit
    def advance(self: Mut["Near"]) -> bool:
        while True:
            self.row += 1
            while self.row >= self.end:
                if not self.runs.advance():
                    return False
                self.row, self.end = self.runs.first, self.runs.end
            if (self.entries[self.row].position - self.point).flat().length_squared() <= self.squared:
                return True

    @jit
    def current(self) -> Neighbour:
        return self.entries[self.row]


@struct
class NeighbourGrid:
    added: Buffer[Neighbour] = EMPTY
    entries: Buffer[Neighbour] = EMPTY  # as of the last `build`, by slot and then in the order of adding
    bins: Bins = field(default_factory=Bins)
    widest: f32 = 0.0  # the largest radius

    @jit
    def clear(self: Mut["NeighbourGrid"]) -> None:
        self.added.clear()

    @jit
    def add(self: Mut["NeighbourGrid"], neighbour: Neighbour) -> None:
        self.added.append(neighbour)

    @jit(inline=False)
    def build(self: Mut["NeighbourGrid"]) -> None:
        self.bins.reset(len(self.added))
        self.entries.set_length(len(self.added))
        self.widest = _sort(self.added.items, copy(self.bins.winding), self.bins.starts.items, self.entries.items)

    @jit
    def slot_of(self, point: Point) -> int:
        return self.bins.winding.slot_of(point)

    @jit
    def near(self, point: Point, distance: f32) -> Near:
        """The entries whose position is within `distance` of a point, seen from above."""
        return Near(self.entries[0 : len(self.entries)], self.bins.runs(point, distance), point, distance * distance)


@jit
def _sort(added: Span[Neighbour], winding: Winding, starts: Mut[Span[i32]], entries: Mut[Span[Neighbour]]) -> f32:
    """Gives the widest radius. Counts are kept two places on, so that placing the entries leaves each slot's start."""
    widest = f32(0)
    for entry in added:
        starts[winding.slot_of(entry.position) + 2] += 1
        widest = max(widest, entry.radius)
    total = 0
    for slot in range(len(starts)):
        total += starts[slot]
        starts[slot] = total
    for entry in added:
        slot = winding.slot_of(entry.position) + 1
        row = starts[slot]
        entries[row], starts[slot] = entry, row + 1
    return widest
