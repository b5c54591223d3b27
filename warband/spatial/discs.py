"""SIMD overlap tests against the neighbour grid's solid bodies, as horizontal discs, sixteen at a time.

The tests are conservative: in single precision they may report a disc that is just out of reach, and never miss one.
"""

from warband.kernel import Cursor, Mut, Point, Span, f32, i32, jit, struct
from warband.kernel.lanes import LANES, load, lowest_bit
from warband.kernel.primitives import prefetch, rare
from warband.spatial.bins import Runs, Winding

WINDOW = 2 * LANES  # rows in one test; the arrays are padded by this many, which a test reads and ignores
UNSURE = -1
_BLUR = 2.0**-21  # times a coordinate: well above the rounding error of a test


@struct
class Disc:
    x: f32
    y: f32
    radius: f32


@jit
def disc_round(point: Point, radius: f32) -> Disc:
    """A single-precision disc, enlarged to contain the exact one."""
    x, y = f32(point.x), f32(point.y)
    return Disc(x, y, radius + (abs(x) + abs(y) + radius) * _BLUR)


@struct
class Discs:
    """The grid's bodies as a structure of arrays, by row."""

    x: Span[f32]
    y: Span[f32]
    radius: Span[f32]  # NaN for a body that is not solid

    @jit
    def touched(self, disc: Disc, first: int, end: int) -> tuple[int, int]:
        """Two masks of the first WINDOW of these rows: those that overlap a disc, and of those the non-concentric."""
        upper, upper_off_centre = self._eight(disc, first + LANES)
        lower, lower_off_centre = self._eight(disc, first)
        bits = (lower | upper << LANES) & ((1 << (min(end - first, WINDOW) & 31)) - 1)
        return bits, bits & (lower_off_centre | upper_off_centre << LANES)

    @jit
    def ask_for(self, row: int) -> None:
        prefetch(self.x, row)
        prefetch(self.y, row)
        prefetch(self.radius, row)

    @jit
    def _eight(self, disc: Disc, first: int) -> tuple[int, int]:
        x, y = load(self.x, first) - disc.x, load(self.y, first) - disc.y
        radius_sum = load(self.radius, first) + disc.radius
        squared = x * x + y * y
        return squared < radius_sum * radius_sum, squared > 0


@struct
class Touching(Cursor[int]):
    """A cursor over the rows, within some ranges, that overlap a disc."""

    discs: Discs
    runs: Runs
    disc: Disc
    first: int = 0
    bits: int = 0
    row: int = 0

    @jit
    def advance(self: Mut["Touching"]) -> bool:
        while self.bits == 0:
            self.first += WINDOW
            if self.first >= self.runs.end:
                if not self.runs.advance():
                    return False
                self.first = self.runs.first
            self.bits, _ = self.discs.touched(self.disc, self.first, self.runs.end)
        self.row = self.first + lowest_bit(self.bits)
        self.bits = self.bits & (self.bits - 1)
        return True

    @jit
    def current(self) -> int:
        return self.row


@struct
class Glance(Cursor[int]):
    """A mask of the other bodies that overlap a disc. As a cursor, it gives their rows in `DiscOverlaps` order."""

    south: i32  # the first rows of two windows
    north: i32
    bits: int  # for both windows; or UNRESOLVED, if the caller must use `DiscOverlaps`
    row: int = 0

    @jit
    def advance(self: Mut["Glance"]) -> bool:
        bits = self.bits
        self.row = self.first()
        self.bits = bits & (bits - 1)
        return bits != 0

    @jit
    def first(self) -> int:
        bit = lowest_bit(self.bits)
        return bit + (self.south if bit < WINDOW else self.north - WINDOW)

    @jit
    def current(self) -> int:
        return self.row


@struct
class Aim:
    """A query's disc, and the 2 x 2 block of cells around it."""

    disc: Disc
    slot: i32  # of the block's south-western cell; or UNRESOLVED


@struct
class Windows:
    """The row ranges of the block's two lines of cells."""

    south: i32
    south_end: i32
    north: i32
    north_end: i32


@struct
class Lookout:
    """A branch-free overlap query of the 2 x 2 cells around a solid body that is itself in the grid.

    Its stages are `locate`, `windows` and `hit_mask`. Running each for many bodies at once lets the first use SIMD, and
    overlaps the memory loads of the others.
    """

    discs: Discs
    starts: Span[i32]
    winding: Winding
    sight: f32  # the largest radius for which those cells are enough

    @jit
    def aim(self, point: Point, radius: f32) -> Aim:
        disc = disc_round(point, radius)
        cell_hash = self.winding
        slot = cell_hash.slot_of(point, -0.5)
        wraps = (slot + 1 == cell_hash.slots) | (slot + cell_hash.stride + 1 == cell_hash.slots)
        return Aim(disc, slot if (disc.radius < self.sight) & (not wraps) else UNSURE)

    @jit
    def windows(self, cell: Aim) -> Windows:
        starts = self.starts
        low = max(cell.slot, 0)
        high = self.winding.slot_at(low, 1)
        return Windows(starts[low], starts[low + 2], starts[high], starts[high + 2])

    @jit
    def glance(self, cell: Aim, windows: Windows) -> Glance:
        in_south, off_south = self.discs.touched(cell.disc, windows.south, windows.south_end)
        in_north, off_north = self.discs.touched(cell.disc, windows.north, windows.north_end)
        others = off_south | off_north << WINDOW
        centred = (in_south | in_north << WINDOW) ^ others  # the body itself, and any at exactly the same position
        is_crowded = max(windows.south_end - windows.south, windows.north_end - windows.north) > WINDOW
        if cell.slot == UNSURE or is_crowded or centred & (centred - 1) != 0:
            rare()
            others = UNSURE
        return Glance(windows.south, windows.north, others)
