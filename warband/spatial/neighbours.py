"""The neighbour grid, which finds the bodies near a point. It is rebuilt on every tick."""

import math
from dataclasses import field

from warband.kernel import EMPTY, Buffer, Cursor, Mut, Point, Span, Vec3, clamp, f32, i8, i32, i64, jit, struct, u8
from warband.kernel.primitives import truncated, writable
from warband.spatial.bins import Bins, Runs
from warband.spatial.discs import WINDOW, Discs, Lookout, Touching, disc_round

_CELLS_AHEAD = 12  # at one entry to a slot


@struct
class Neighbour:
    """A body's entry in the grid."""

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
        """Its horizontal velocity, to the nearest 0.1 m/s, and at most 12.7 m/s along each axis."""
        return Vec3(self.speed_x, self.speed_y, 0) * 0.1


@jit
def rough_speed(speed: f32) -> int:
    """A component of a velocity, as `Neighbour` stores it."""
    return truncated(clamp(speed * 10, -127, 127) + 127.5) - 127


@struct
class Near(Cursor[Neighbour]):
    """A cursor over the entries within a horizontal distance of a point."""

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
class Shelves:
    """Write access to a grid's rows. Each entry has a row of its own, so many threads may write at once."""

    entries: Span[Mut[Neighbour]]
    x: Span[Mut[f32]]
    y: Span[Mut[f32]]
    radius: Span[Mut[f32]]

    @jit
    def put(self, row: int, neighbour: Neighbour, is_solid: bool) -> None:
        self.entries[row] = neighbour
        self.radius[row] = neighbour.radius if is_solid else f32(math.nan)
        self.x[row], self.y[row] = f32(neighbour.position.x), f32(neighbour.position.y)


@struct
class NeighbourGrid:
    """Bodies sorted by a spatial hash. Fill it with `add` and `build`, or run the steps of `build` in parallel."""

    added: Buffer[Neighbour] = EMPTY
    entries: Buffer[Neighbour] = EMPTY  # in the order of `spatial_hash`
    bins: Bins = field(default_factory=Bins)
    widest: f32 = 0.0  # of any entry
    numbers: Buffer[f32] = EMPTY  # the memory of `discs`

    @property
    @jit
    def discs(self) -> Discs:
        data = self.numbers.items
        count = len(self.entries)
        length = count + WINDOW  # the same for all three, so that one bounds check serves them
        return Discs(data[:length], data[count:][:length], data[2 * count :][:length])

    @jit
    def clear(self: Mut["NeighbourGrid"]) -> None:
        self.added.clear()

    @jit
    def add(self: Mut["NeighbourGrid"], neighbour: Neighbour) -> None:
        self.added.append(neighbour)

    @jit(inline=False)
    def build(self: Mut["NeighbourGrid"]) -> None:
        self.open(len(self.added))
        for index, neighbour in enumerate(self.added):
            self.bins.slots[index] = self.bins.winding.slot_of(neighbour.position)
            self.widest = max(self.widest, neighbour.radius)
        self.bins.sort()
        for index, neighbour in enumerate(self.added):
            self.shelves().put(self.bins.row_of(index), neighbour, True)

    @jit(inline=False)
    def open(self: Mut["NeighbourGrid"], count: int) -> None:
        """Size it for `count` entries. No query may run until every row is filled."""
        self.bins.open(count)
        self.entries.set_length(count)
        self.numbers.set_length(3 * count + WINDOW)
        self.widest = 0

    @jit
    def shelves(self) -> Shelves:
        discs = self.discs
        count = len(self.entries)
        x, y, radius = writable(discs.x)[:count], writable(discs.y)[:count], writable(discs.radius)[:count]
        return Shelves(writable(self.entries.items), x, y, radius)

    @jit
    def near(self, point: Point, distance: f32) -> Near:
        """The entries whose position is within a horizontal `distance` of a point."""
        return Near(self.entries[0 : len(self.entries)], self.bins.runs(point, distance), point, distance * distance)

    @jit
    def touching(self, point: Point, radius: f32) -> Touching:
        """The rows of the solid entries that overlap a horizontal disc, and perhaps a few that nearly do."""
        # It always spans more than one line of cells, so that the loop's branch is predicted.
        reach = max(radius + self.widest, self.bins.cell * 0.5)
        return Touching(self.discs, self.bins.runs(point, reach), disc_round(point, radius))

    @jit
    def lookout(self) -> Lookout:
        spatial_hash = self.bins
        return Lookout(
            self.discs, spatial_hash.starts.items, spatial_hash.winding, spatial_hash.cell * 0.5 - self.widest
        )

    @jit
    def rows_ahead(self) -> int:
        """The offset from a row to one a few cells north. Bodies are stored in about row order, so it is read soon."""
        return _CELLS_AHEAD * self.bins.winding.stride
