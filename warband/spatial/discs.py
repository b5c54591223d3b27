"""Discs are the solid bodies of a neighbour grid as seen from above, laid out to be tested sixteen at a time.

They are in single precision, so a test may give a few that are just out of reach, and never misses one.
"""

from warband.kernel import Cursor, Mut, Point, Span, f32, i32, jit, struct
from warband.kernel.lanes import LANES, load, lowest_bit
from warband.kernel.primitives import prefetch, rare
from warband.spatial.bins import Runs, Winding

WINDOW = 2 * LANES  # so many numbers follow the last disc's, for a test to read and ignore
UNSURE = -1
_BLUR = 2.0**-21  # times a coordinate: well above what rounding it can do to a test


@struct
class Disc:
    x: f32
    y: f32
    radius: f32


@jit
def disc_round(point: Point, radius: f32) -> Disc:
    x, y = f32(point.x), f32(point.y)
    return Disc(x, y, radius + (abs(x) + abs(y) + radius) * _BLUR)


@struct
class Discs:
    x: Span[f32]
    y: Span[f32]
    radius: Span[f32]  # NaN for a body that is not solid

    @jit
    def touched(self, disc: Disc, first: int, end: int) -> tuple[int, int]:
        """Bits for the first WINDOW of these rows: those that a disc touches, and of those, the ones off its centre."""
        far, far_off = self._eight(disc, first + LANES)
        near, near_off = self._eight(disc, first)
        bits = (near | far << LANES) & ((1 << (min(end - first, WINDOW) & 31)) - 1)
        return bits, bits & (near_off | far_off << LANES)

    @jit
    def ask_for(self, row: int) -> None:
        prefetch(self.x, row)
        prefetch(self.y, row)
        prefetch(self.radius, row)

    @jit
    def _eight(self, disc: Disc, first: int) -> tuple[int, int]:
        x, y, apart = load(self.x, first) - disc.x, load(self.y, first) - disc.y, load(self.radius, first) + disc.radius
        squared = x * x + y * y
        return squared < apart * apart, squared > 0


@struct
class Touching(Cursor[int]):
    """The rows, among some runs, that a disc touches."""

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
        self.row, self.bits = self.first + lowest_bit(self.bits), self.bits & (self.bits - 1)
        return True

    @jit
    def current(self) -> int:
        return self.row


@struct
class Glance(Cursor[int]):
    """The rows of the others that a disc touches, in the order that `Touching` would give them."""

    south: i32  # the first rows of two windows
    north: i32
    bits: int  # for both; or UNSURE, if a glance cannot tell
    row: int = 0

    @jit
    def advance(self: Mut["Glance"]) -> bool:
        bits = self.bits
        self.row, self.bits = self.first(), bits & (bits - 1)
        return bits != 0

    @jit
    def first(self) -> int:
        place = lowest_bit(self.bits)
        return place + (self.south if place < WINDOW else self.north - WINDOW)

    @jit
    def current(self) -> int:
        return self.row


@struct
class Aim:
    disc: Disc
    slot: i32  # of the south-western cell of the four round it; or UNSURE


@struct
class Windows:
    south: i32
    south_end: i32
    north: i32
    north_end: i32


@struct
class Lookout:
    """A glance at the two cells each way round a solid body that is in the grid, with no branch on what is there.

    It takes three steps. Doing each for many bodies at once lets the first run in SIMD, and the others' loads overlap.
    """

    discs: Discs
    starts: Span[i32]
    winding: Winding
    sight: f32  # the largest radius for which those cells are enough

    @jit
    def aim(self, point: Point, radius: f32) -> Aim:
        disc, winding = disc_round(point, radius), self.winding
        slot = winding.slot_of(point, -0.5)
        wraps = (slot + 1 == winding.slots) | (slot + winding.stride + 1 == winding.slots)
        return Aim(disc, slot if (disc.radius < self.sight) & (not wraps) else UNSURE)

    @jit
    def windows(self, aim: Aim) -> Windows:
        starts, low = self.starts, max(aim.slot, 0)
        high = self.winding.slot_at(low, 1)
        return Windows(starts[low], starts[low + 2], starts[high], starts[high + 2])

    @jit
    def glance(self, aim: Aim, windows: Windows) -> Glance:
        in_south, off_south = self.discs.touched(aim.disc, windows.south, windows.south_end)
        in_north, off_north = self.discs.touched(aim.disc, windows.north, windows.north_end)
        others = off_south | off_north << WINDOW
        centred = (in_south | in_north << WINDOW) ^ others  # its own, and any on the very same spot
        is_crowded = max(windows.south_end - windows.south, windows.north_end - windows.north) > WINDOW
        if aim.slot == UNSURE or is_crowded or centred & (centred - 1) != 0:
            rare()
            others = UNSURE
        return Glance(windows.south, windows.north, others)
