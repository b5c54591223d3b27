"""What a search writes, and the memory that it works in. Neither owns its rows, so a small one can use the stack."""

from warband.kernel import EMPTY, Mut, Span, Vec3, copy, f32, i32, jit, struct
from warband.spatial.navigation.surface import FAR, NOWHERE

NO_LINK = -1

_SCATTER = 0x9E3779B1  # patches that meet have numbers in runs, which must not be runs of rows


@struct
class Step:
    exit: Vec3 = Vec3(0, 0, 0)  # in the goal's own patch, the goal
    cost: f32 = FAR  # metres from there to the goal
    anchor: i32 = NOWHERE  # the patch whose exit comes next
    link: i32 = NO_LINK  # the link that starts at `exit`
    is_settled: bool = False


@struct
class Steps:
    """The step of each patch: `Step()` until it is reached. It has a row for each, or else is a hash table."""

    rows: Span[Mut[Step]]
    owners: Span[Mut[i32]] = EMPTY  # of a hash table's rows, which are a power of two and never all taken

    @jit
    def __getitem__(self, patch: int) -> Mut[Step]:
        return self.rows[self._row_of(patch)]

    @jit
    def __setitem__(self, patch: int, step: Step) -> None:
        row = self._row_of(patch)
        self.rows[row] = step
        if len(self.owners) > 0:
            self.owners[row] = patch

    @jit
    def clear(self) -> None:
        for row in range(len(self.rows)):
            self.rows[row] = Step()
        for row in range(len(self.owners)):
            self.owners[row] = NOWHERE

    @jit
    def _row_of(self, patch: int) -> int:
        if len(self.owners) == 0:
            return patch
        last = len(self.owners) - 1
        row = patch * _SCATTER >> 25 & last
        while (self.owners[row] != patch) & (self.owners[row] != NOWHERE):
            row = (row + 1) & last
        return row


@struct
class Entry:
    estimate: f32
    patch: i32


@struct
class Frontier:
    heap: Span[Mut[Entry]]
    reached: Span[Mut[i32]]  # the patches whose steps have been written
    waiting: int = 0  # how much of each is in use
    count: int = 0
    has_overflowed: bool = False

    @jit
    def push(self: Mut["Frontier"], entry: Entry) -> None:
        at = self.waiting
        self.waiting += 1
        while at > 0 and self.heap[(at - 1) >> 1].estimate > entry.estimate:
            self.heap[at] = copy(self.heap[(at - 1) >> 1])
            at = (at - 1) >> 1
        self.heap[at] = entry

    @jit
    def pop(self: Mut["Frontier"]) -> int:
        self.waiting -= 1
        first, last, at = self.heap[0].patch, copy(self.heap[self.waiting]), 0
        while 2 * at + 1 < self.waiting:
            child = 2 * at + 1  # the one after it is at worst `last`, which is still in its row
            child += self.heap[child + 1].estimate < self.heap[child].estimate
            if self.heap[child].estimate >= last.estimate:
                break
            self.heap[at] = copy(self.heap[child])
            at = child
        self.heap[at] = last
        return first
