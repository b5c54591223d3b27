"""The path search's node table and open list. Neither owns its memory, so a small search can use the stack."""

from warband.kernel import EMPTY, Mut, Span, Vec3, copy, f32, i32, jit, struct
from warband.spatial.navigation.surface import FAR, NO_POLYGON

NO_LINK = -1

_HASH_MULTIPLIER = 0x9E3779B1  # adjacent polygons have consecutive indices, which must not cluster in the table


@struct
class SearchNode:
    """A polygon's state in a search, which runs from the goal outwards."""

    exit: Vec3 = Vec3(0, 0, 0)  # the point at which to leave the polygon; in the goal's polygon, the goal
    cost: f32 = FAR  # metres from there to the goal
    parent: i32 = NO_POLYGON  # the polygon whose exit is the next waypoint
    link: i32 = NO_LINK  # the link that starts at `exit`
    is_closed: bool = False


@struct
class NodeTable:
    """The node of each polygon, `SearchNode()` until it is reached: a dense array, or a hash table if it has `keys`."""

    rows: Span[Mut[SearchNode]]
    keys: Span[Mut[i32]] = EMPTY  # the polygon in each row; the rows are a power of two, and never all taken

    @jit
    def __getitem__(self, polygon: int) -> Mut[SearchNode]:
        return self.rows[self._row_of(polygon)]

    @jit
    def __setitem__(self, polygon: int, node: SearchNode) -> None:
        row = self._row_of(polygon)
        self.rows[row] = node
        if len(self.keys) > 0:
            self.keys[row] = polygon

    @jit
    def clear(self) -> None:
        for row in range(len(self.rows)):
            self.rows[row] = SearchNode()
        for row in range(len(self.keys)):
            self.keys[row] = NO_POLYGON

    @jit
    def _row_of(self, polygon: int) -> int:
        if len(self.keys) == 0:
            return polygon
        last = len(self.keys) - 1
        row = polygon * _HASH_MULTIPLIER >> 25 & last
        while (self.keys[row] != polygon) & (self.keys[row] != NO_POLYGON):
            row = (row + 1) & last
        return row


@struct
class HeapEntry:
    estimate: f32
    polygon: i32


@struct
class OpenList:
    """A binary min-heap of the polygons to expand, and a list of all that were reached."""

    heap: Span[Mut[HeapEntry]]
    reached: Span[Mut[i32]]  # the polygons whose nodes have been written
    heap_size: int = 0  # how much of `heap` is in use
    reached_count: int = 0
    has_overflowed: bool = False

    @jit
    def push(self: Mut["OpenList"], entry: HeapEntry) -> None:
        at = self.heap_size
        self.heap_size += 1
        while at > 0 and self.heap[(at - 1) >> 1].estimate > entry.estimate:
            self.heap[at] = copy(self.heap[(at - 1) >> 1])
            at = (at - 1) >> 1
        self.heap[at] = entry

    @jit
    def pop(self: Mut["OpenList"]) -> int:
        self.heap_size -= 1
        first, last = self.heap[0].polygon, copy(self.heap[self.heap_size])
        at = 0
        while 2 * at + 1 < self.heap_size:
            child = 2 * at + 1  # the one after it is at worst `last`, which is still in its row
            child += self.heap[child + 1].estimate < self.heap[child].estimate
            if self.heap[child].estimate >= last.estimate:
                break
            self.heap[at] = copy(self.heap[child])
            at = child
        self.heap[at] = last
        return first
