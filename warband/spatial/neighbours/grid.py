"""The neighbour grid, which finds the bodies near a point. It is rebuilt on every tick."""

import math
from dataclasses import field

from warband.kernel import EMPTY, Buffer, Cursor, Mut, Point, Span, Vec3, clamp, f32, i8, i32, i64, jit, struct, u8
from warband.kernel.primitives import prefetch, truncate_i32, writable
from warband.spatial.neighbours.disc_overlaps import WINDOW, DiscOverlaps, Discs, NeighbourQuery, enclosing_disc
from warband.spatial.neighbours.spatial_hash import RowRanges, SpatialHash

_PREFETCH_CELLS = 12  # at one entry to a slot
_PREFETCHED_ENTRIES = 6  # in each line of cells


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
    velocity_x: i8 = 0  # in tenths of a metre a second, which fit in bytes that would be padding
    velocity_y: i8 = 0

    @jit
    def approximate_velocity(self) -> Vec3:
        """Its horizontal velocity, to the nearest 0.1 m/s, and at most 12.7 m/s along each axis."""
        return Vec3(self.velocity_x, self.velocity_y, 0) * 0.1


@jit
def quantise_speed(speed: f32) -> int:
    """A component of a velocity, as `Neighbour` stores it."""
    return truncate_i32(clamp(speed * 10, -127, 127) + 127.5) - 127


@struct
class NearbyEntries(Cursor[Neighbour]):
    """A cursor over the entries within a horizontal distance of a point."""

    entries: Span[Neighbour]
    ranges: RowRanges
    point: Point
    distance_squared: f32
    row: int = -1
    end: int = 0

    @jit
    def advance(self: Mut["NearbyEntries"]) -> bool:
        while True:
            self.row += 1
            while self.row >= self.end:
                if not self.ranges.advance():
                    return False
                self.row, self.end = self.ranges.first, self.ranges.end
            if (self.entries[self.row].position - self.point).flat().length_squared() <= self.distance_squared:
                return True

    @jit
    def current(self) -> Neighbour:
        return self.entries[self.row]


@struct
class GridWriter:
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

    @jit
    def prefetch_row(self, row: int) -> None:
        prefetch(self.entries, row)
        prefetch(self.x, row)
        prefetch(self.y, row)
        prefetch(self.radius, row)


@struct
class NeighbourGrid:
    """Bodies sorted by a spatial hash. Fill it with `add` and `build`, or run the steps of `build` in parallel."""

    added: Buffer[Neighbour] = EMPTY
    entries: Buffer[Neighbour] = EMPTY  # in the order of `spatial_hash`
    spatial_hash: SpatialHash = field(default_factory=SpatialHash)
    max_radius: f32 = 0.0  # of any entry
    disc_data: Buffer[f32] = EMPTY  # the memory of `discs`

    @property
    @jit
    def discs(self) -> Discs:
        data = self.disc_data.items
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
        self.reset(len(self.added))
        for index, neighbour in enumerate(self.added):
            self.spatial_hash.slots[index] = self.spatial_hash.cell_hash.slot_of(neighbour.position)
            self.max_radius = max(self.max_radius, neighbour.radius)
        self.spatial_hash.sort()
        for index, neighbour in enumerate(self.added):
            self.writer().put(self.spatial_hash.row_of(index), neighbour, True)

    @jit(inline=False)
    def reset(self: Mut["NeighbourGrid"], count: int) -> None:
        """Size it for `count` entries. No query may run until every row is filled."""
        self.spatial_hash.reset(count)
        self.entries.set_length(count)
        self.disc_data.set_length(3 * count + WINDOW)
        self.max_radius = 0

    @jit
    def writer(self) -> GridWriter:
        discs = self.discs
        count = len(self.entries)
        x, y, radius = writable(discs.x)[:count], writable(discs.y)[:count], writable(discs.radius)[:count]
        return GridWriter(writable(self.entries.items), x, y, radius)

    @jit
    def near(self, point: Point, distance: f32) -> NearbyEntries:
        """The entries whose position is within a horizontal `distance` of a point."""
        return NearbyEntries(
            self.entries[0 : len(self.entries)],
            self.spatial_hash.row_ranges(point, distance),
            point,
            distance * distance,
        )

    @jit
    def overlapping(self, point: Point, radius: f32) -> DiscOverlaps:
        """The rows of the solid entries that overlap a horizontal disc, and perhaps a few that nearly do."""
        # It always spans more than one line of cells, so that the loop's branch is predicted.
        reach = max(radius + self.max_radius, self.spatial_hash.cell * 0.5)
        return DiscOverlaps(self.discs, self.spatial_hash.row_ranges(point, reach), enclosing_disc(point, radius))

    @jit
    def query(self) -> NeighbourQuery:
        spatial_hash = self.spatial_hash
        return NeighbourQuery(
            self.discs, spatial_hash.starts.items, spatial_hash.cell_hash, spatial_hash.cell * 0.5 - self.max_radius
        )

    @jit
    def prefetch_near(self, point: Point) -> None:
        """Prefetch the first bodies in each of the three lines of cells round a point, with no branch to mispredict."""
        cell_hash = self.spatial_hash.cell_hash
        slot = cell_hash.slot_of(point)
        for north in range(-1, 2 if cell_hash.slots > 0 else -1):
            first = self.spatial_hash.starts[cell_hash.slot_at(slot - 1, north)]
            self.discs.prefetch_row(first)
            for row in range(_PREFETCHED_ENTRIES):
                prefetch(self.entries, first + 1 + row)

    @jit
    def prefetch_distance(self) -> int:
        """The offset from a row to one a few cells north. Bodies are stored in about row order, so it is read soon."""
        return _PREFETCH_CELLS * self.spatial_hash.cell_hash.stride
