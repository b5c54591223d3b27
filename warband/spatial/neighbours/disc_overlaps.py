"""SIMD overlap tests against the neighbour grid's solid bodies, as horizontal discs, sixteen at a time.

The tests are conservative: in single precision they may report a disc that is just out of reach, and never miss one.
"""

from warband.kernel import Cursor, Mut, Point, Span, f32, i32, jit, struct
from warband.kernel.primitives import cold_path, prefetch
from warband.kernel.simd import LANES, count_trailing_zeros, load
from warband.spatial.neighbours.spatial_hash import CellHash, RowRanges

WINDOW = 2 * LANES  # rows in one test; the arrays are padded by this many, which a test reads and ignores
UNRESOLVED = -1
_RELATIVE_MARGIN = 2.0**-21  # times a coordinate: well above the rounding error of a test


@struct
class Disc:
    x: f32
    y: f32
    radius: f32


@jit
def enclosing_disc(point: Point, radius: f32) -> Disc:
    """A single-precision disc, enlarged to contain the exact one."""
    x, y = f32(point.x), f32(point.y)
    return Disc(x, y, radius + (abs(x) + abs(y) + radius) * _RELATIVE_MARGIN)


@struct
class Discs:
    """The grid's bodies as a structure of arrays, by row."""

    x: Span[f32]
    y: Span[f32]
    radius: Span[f32]  # NaN for a body that is not solid

    @jit
    def overlap_masks(self, disc: Disc, first: int, end: int) -> tuple[int, int]:
        """Two masks of the first WINDOW of these rows: those that overlap a disc, and of those the non-concentric."""
        upper, upper_off_centre = self._test_lanes(disc, first + LANES)
        lower, lower_off_centre = self._test_lanes(disc, first)
        bits = (lower | upper << LANES) & ((1 << (min(end - first, WINDOW) & 31)) - 1)
        return bits, bits & (lower_off_centre | upper_off_centre << LANES)

    @jit
    def prefetch_row(self, row: int) -> None:
        prefetch(self.x, row)
        prefetch(self.y, row)
        prefetch(self.radius, row)

    @jit
    def _test_lanes(self, disc: Disc, first: int) -> tuple[int, int]:
        x, y = load(self.x, first) - disc.x, load(self.y, first) - disc.y
        radius_sum = load(self.radius, first) + disc.radius
        squared = x * x + y * y
        return squared < radius_sum * radius_sum, squared > 0


@struct
class DiscOverlaps(Cursor[int]):
    """A cursor over the rows, within some ranges, that overlap a disc."""

    discs: Discs
    ranges: RowRanges
    disc: Disc
    first: int = 0
    bits: int = 0
    row: int = 0

    @jit
    def advance(self: Mut["DiscOverlaps"]) -> bool:
        while self.bits == 0:
            self.first += WINDOW
            if self.first >= self.ranges.end:
                if not self.ranges.advance():
                    return False
                self.first = self.ranges.first
            self.bits, _ = self.discs.overlap_masks(self.disc, self.first, self.ranges.end)
        self.row = self.first + count_trailing_zeros(self.bits)
        self.bits = self.bits & (self.bits - 1)
        return True

    @jit
    def current(self) -> int:
        return self.row


@struct
class HitMask(Cursor[int]):
    """A mask of the other bodies that overlap a disc. As a cursor, it gives their rows in `DiscOverlaps` order."""

    south: i32  # the first rows of two windows
    north: i32
    bits: int  # for both windows; or UNRESOLVED, if the caller must use `DiscOverlaps`
    row: int = 0

    @jit
    def advance(self: Mut["HitMask"]) -> bool:
        bits = self.bits
        self.row = self.first_row()
        self.bits = bits & (bits - 1)
        return bits != 0

    @jit
    def first_row(self) -> int:
        bit = count_trailing_zeros(self.bits)
        return bit + (self.south if bit < WINDOW else self.north - WINDOW)

    @jit
    def current(self) -> int:
        return self.row


@struct
class QueryCell:
    """A query's disc, and the 2 x 2 block of cells around it."""

    disc: Disc
    slot: i32  # of the block's south-western cell; or UNRESOLVED


@struct
class RowWindows:
    """The row ranges of the block's two lines of cells."""

    south: i32
    south_end: i32
    north: i32
    north_end: i32


@struct
class NeighbourQuery:
    """A branch-free overlap query of the 2 x 2 cells around a solid body that is itself in the grid.

    Its stages are `locate`, `windows` and `hit_mask`. Running each for many bodies at once lets the first use SIMD, and
    overlaps the memory loads of the others.
    """

    discs: Discs
    starts: Span[i32]
    cell_hash: CellHash
    max_radius: f32  # the largest radius for which those cells are enough

    @jit
    def locate(self, point: Point, radius: f32) -> QueryCell:
        disc = enclosing_disc(point, radius)
        cell_hash = self.cell_hash
        slot = cell_hash.slot_of(point, -0.5)
        wraps = (slot + 1 == cell_hash.slots) | (slot + cell_hash.stride + 1 == cell_hash.slots)
        return QueryCell(disc, slot if (disc.radius < self.max_radius) & (not wraps) else UNRESOLVED)

    @jit
    def windows(self, cell: QueryCell) -> RowWindows:
        starts = self.starts
        low = max(cell.slot, 0)
        high = self.cell_hash.slot_at(low, 1)
        return RowWindows(starts[low], starts[low + 2], starts[high], starts[high + 2])

    @jit
    def hit_mask(self, cell: QueryCell, windows: RowWindows) -> HitMask:
        in_south, off_south = self.discs.overlap_masks(cell.disc, windows.south, windows.south_end)
        in_north, off_north = self.discs.overlap_masks(cell.disc, windows.north, windows.north_end)
        others = off_south | off_north << WINDOW
        centred = (in_south | in_north << WINDOW) ^ others  # the body itself, and any at exactly the same position
        is_crowded = max(windows.south_end - windows.south, windows.north_end - windows.north) > WINDOW
        if cell.slot == UNRESOLVED or is_crowded or centred & (centred - 1) != 0:
            cold_path()
            others = UNRESOLVED
        return HitMask(windows.south, windows.north, others)
