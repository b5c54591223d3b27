"""An index finds, among many fixed boxes, those that a moving shape may touch.

It has two ways in. A tree of nested boxes answers any query. A grid of columns answers the narrow queries of a
walking character with one look-up: each column lists all that lies within `NARROW` of it. There are about as many
columns as boxes, and a crowded column defers to the tree, so memory follows the boxes and not the space between.
"""

import math

from warband.kernel import Cursor, Mut, Point, Span, Vec3, Vec3d, f32, f64, i32, jit, struct
from warband.spatial.shapes import exact, place, rounded

NARROW = 0.8  # metres: the largest half width of a query that one column can answer
SHORTLIST = 64  # the most boxes that a column lists
CROWDED = -1
SLACK = 1e-3  # metres added round a query, well above the rounding of a shape's size

_NEVER = 1e30  # stands in for 1 / 0, as infinity times 0 is NaN


@struct
class Bounds:
    """An axis-aligned box, measured from the origin of its index."""

    low: Vec3
    high: Vec3

    @jit
    def touches(self, other: "Bounds") -> bool:
        return (
            _largest((self.low - other.high).max(other.low - self.high)) <= 0
        )  # one branch, where six would mispredict

    @jit
    def joined(self, other: "Bounds") -> "Bounds":
        return Bounds(self.low.min(other.low), self.high.max(other.high))


@jit
def _largest(vector: Vec3) -> f32:
    return max(max(vector.x, vector.y), vector.z)


@struct
class Node:
    """Nodes lie in depth-first order, and end with one that only marks where the last leaf's items stop."""

    bounds: Bounds
    first: i32  # its first place in `items`
    after: i32  # the next node that is not beneath it; a leaf's is the very next


@struct
class Column:
    first: i32
    count: i32  # or CROWDED


@struct
class Beam:
    """A box on the move, which tells the nodes near its path from the rest of those in its bounds."""

    start: Vec3d
    move: Vec3d
    reach: Vec3d

    @jit
    def meets(self, bounds: Bounds, inverse: Vec3d, limit: f64) -> bool:
        reach = self.reach + Vec3d(SLACK, SLACK, SLACK)
        low, high = exact(bounds.low) - reach - self.start, exact(bounds.high) + reach - self.start
        x0, x1 = low.x * inverse.x, high.x * inverse.x
        y0, y1 = low.y * inverse.y, high.y * inverse.y
        z0, z1 = low.z * inverse.z, high.z * inverse.z
        enters = max(max(min(x0, x1), min(y0, y1)), max(min(z0, z1), 0.0))
        leaves = min(min(max(x0, x1), max(y0, y1)), min(max(z0, z1), limit))
        return enters <= leaves


@struct
class Search(Cursor[int]):
    """The numbers of the boxes that may touch a query, each once."""

    boxes: Span[Bounds]
    bounds: Bounds
    items: Span[i32]
    at: int  # the part of `items` that is being read
    end: int
    nodes: Span[Node]  # empty if `items` lists every candidate
    beam: Beam
    node: int = 0
    limit: f64 = 1.0  # a caller that has a hit lowers this, to skip what lies further along the move
    item: int = -1

    @jit
    def advance(self: Mut["Search"]) -> bool:
        while True:
            for at in range(self.at, self.end):
                if self.boxes[self.items[at]].touches(self.bounds):
                    self.at, self.item = at + 1, self.items[at]
                    return True
            if len(self.nodes) == 0 or not self._enter_next_leaf():
                return False

    @jit
    def current(self) -> int:
        return self.item

    @jit(inline=False)
    def _enter_next_leaf(self: Mut["Search"]) -> bool:
        at, move = self.node, self.beam.move
        inverse = Vec3d(_inverse(move.x), _inverse(move.y), _inverse(move.z))
        while at < len(self.nodes) - 1:
            node = self.nodes[at]
            if not (node.bounds.touches(self.bounds) and self.beam.meets(node.bounds, inverse, self.limit)):
                at = node.after
            elif node.after > at + 1:
                at += 1
            else:
                self.node, self.at, self.end = at + 1, node.first, self.nodes[at + 1].first
                return True
        self.node = at
        return False


@struct
class Index:
    origin: Point  # the middle of all the boxes, which keeps single precision fine enough far from the world's origin
    boxes: Span[Bounds]
    nodes: Span[Node]
    items: Span[i32]  # the contents of the tree's leaves, then those of the columns
    columns: Span[Column]  # row after row, centred on `origin`
    across: int
    rows: int
    columns_per_metre: f32

    @jit
    def within(self, low: Point, high: Point) -> Search:
        """The boxes that touch this one."""
        centre, reach = (place(low) + place(high)) * 0.5, (place(high) - place(low)) * 0.5
        return self._search(centre - place(self.origin), reach, Vec3d(0, 0, 0))

    @jit
    def along(self, centre: Point, reach: Vec3, move: Vec3) -> Search:
        """The boxes that a moving box may touch, which extends `reach` each way from its centre."""
        return self._search(place(centre) - place(self.origin), exact(reach), exact(move))

    @jit
    def _search(self, start: Vec3d, reach: Vec3d, move: Vec3d) -> Search:
        bounds = swept_bounds(start, reach, move)
        first, count = self._column_round(bounds)
        nodes = self.nodes[0 : len(self.nodes) if count == CROWDED else 0]
        return Search(self.boxes, bounds, self.items, first, first + max(count, 0), nodes, Beam(start, move, reach))

    @jit(inline=False)
    def _column_round(self, bounds: Bounds) -> tuple[int, int]:
        """The place and length of a list of all that may touch a box; or CROWDED, if only the tree can tell."""
        middle, size = (bounds.low + bounds.high) * 0.5, bounds.high - bounds.low
        if math.isnan(size.x + size.y + size.z):
            return 0, 0
        if max(size.x, size.y) > 2 * NARROW:
            return 0, CROWDED
        column = self.columns[self._step(middle.y, self.rows) * self.across + self._step(middle.x, self.across)]
        return column.first, column.count

    @jit
    def _step(self, offset: f64, count: int) -> int:
        """The column or row of a coordinate. The outermost serve for all beyond them."""
        steps = offset * self.columns_per_metre + count * 0.5
        return int(min(steps, count - 1.0)) if steps > 0 else 0


@jit
def swept_bounds(start: Vec3d, reach: Vec3d, move: Vec3d) -> Bounds:
    middle = start + move * 0.5
    half = reach + Vec3d(abs(move.x), abs(move.y), abs(move.z)) * 0.5 + Vec3d(SLACK, SLACK, SLACK)
    return Bounds(rounded(middle - half), rounded(middle + half))


@jit
def _inverse(value: f64) -> f64:
    return 1 / value if abs(value) > 1 / _NEVER else _NEVER
