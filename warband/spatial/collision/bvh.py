"""A bounding volume hierarchy (BVH) over fixed boxes: the broad phase of every query against the level.

The tree answers any query. Beside it, a uniform grid of vertical columns answers the narrow queries of a walking
character with one look-up: each column lists every box within `COLUMN_MARGIN` of it. There are about as many columns as
boxes, and an overfull column falls back on the tree, so memory grows with the boxes and not with the area. Building
takes O(n log n) time.
"""

import math

from warband.kernel import Cursor, Mut, Point, Span, Vec3, Vec3d, f32, f64, i32, jit, struct
from warband.spatial.collision.shapes import from_point, to_vec3, to_vec3d

COLUMN_MARGIN = 0.8  # metres: the largest half width of a query that one column can answer
MAX_COLUMN_ITEMS = 64  # the maximum number of boxes in a column's list
USE_TREE = -1  # in place of a count: no column's list answers the query
QUERY_PADDING = 1e-3  # metres added around a query, well above the rounding error of a shape's size

_HUGE = 1e30  # stands in for 1 / 0, as infinity times 0 is NaN


@struct
class Aabb:
    """An axis-aligned bounding box, relative to the origin of its BVH."""

    low: Vec3
    high: Vec3

    @jit
    def overlaps(self, other: "Aabb") -> bool:
        # One branch, where six would mispredict.
        return _max_component((self.low - other.high).max(other.low - self.high)) <= 0

    @jit
    def union(self, other: "Aabb") -> "Aabb":
        return Aabb(self.low.min(other.low), self.high.max(other.high))


@jit
def _max_component(vector: Vec3) -> f32:
    return max(max(vector.x, vector.y), vector.z)


@struct
class BvhNode:
    """A tree node. Nodes are in depth-first order, followed by a sentinel that ends the last leaf's items."""

    bounds: Aabb
    first: i32  # its first index in `items`
    skip: i32  # the next node outside its subtree; for a leaf, the very next


@struct
class BvhColumn:
    """A grid column's range of `Bvh.items`."""

    first: i32
    count: i32  # or USE_TREE


@struct
class SweptBox:
    """A moving box. Its slab test rejects nodes that overlap the sweep's bounds but are off its path."""

    start: Vec3d
    move: Vec3d
    half_extents: Vec3d

    @jit
    def inverse_move(self) -> Vec3d:
        return Vec3d(_safe_reciprocal(self.move.x), _safe_reciprocal(self.move.y), _safe_reciprocal(self.move.z))

    @jit
    def intersects(self, bounds: Aabb, inverse: Vec3d, limit: f64) -> bool:
        half_extents = self.half_extents + Vec3d(QUERY_PADDING, QUERY_PADDING, QUERY_PADDING)
        low = to_vec3d(bounds.low) - half_extents - self.start
        high = to_vec3d(bounds.high) + half_extents - self.start
        x0, x1 = low.x * inverse.x, high.x * inverse.x
        y0, y1 = low.y * inverse.y, high.y * inverse.y
        z0, z1 = low.z * inverse.z, high.z * inverse.z
        enters = max(max(min(x0, x1), min(y0, y1)), max(min(z0, z1), 0.0))
        leaves = min(min(max(x0, x1), max(y0, y1)), min(max(z0, z1), limit))
        return enters <= leaves


@struct
class BvhQuery(Cursor[int]):
    """A cursor over the indices of the boxes that may touch a query, each once."""

    boxes: Span[Aabb]
    bounds: Aabb
    items: Span[i32]
    at: int  # the range of `items` that is still to be read
    end: int
    nodes: Span[BvhNode]  # empty if `items` lists every candidate
    swept_box: SweptBox
    node: int = 0
    limit: f64 = 1.0  # a caller that has a hit lowers this, to skip what lies further along the move
    item: int = -1

    @jit
    def advance(self: Mut["BvhQuery"]) -> bool:
        while True:
            for at in range(self.at, self.end):
                if self.boxes[self.items[at]].overlaps(self.bounds):
                    self.at = at + 1
                    self.item = self.items[at]
                    return True
            if len(self.nodes) == 0 or not self._enter_next_leaf():
                return False

    @jit
    def current(self) -> int:
        return self.item

    @jit(inline=False)
    def _enter_next_leaf(self: Mut["BvhQuery"]) -> bool:
        at = self.node
        is_moving = self.swept_box.move != Vec3d(0, 0, 0)
        inverse = self.swept_box.inverse_move() if is_moving else Vec3d(0, 0, 0)
        while at < len(self.nodes) - 1:
            node = self.nodes[at]
            touches = node.bounds.overlaps(self.bounds)
            if not (touches and (not is_moving or self.swept_box.intersects(node.bounds, inverse, self.limit))):
                at = node.skip
            elif node.skip > at + 1:
                at += 1
            else:
                self.node = at + 1
                self.at = node.first
                self.end = self.nodes[at + 1].first
                return True
        self.node = at
        return False


@struct
class Bvh:
    """A tree and a grid of columns over the same boxes."""

    origin: Point  # the centre of all the boxes, which keeps single precision accurate far from the world's origin
    boxes: Span[Aabb]
    nodes: Span[BvhNode]
    items: Span[i32]  # the contents of the tree's leaves, then those of the columns
    columns: Span[BvhColumn]  # row after row, centred on `origin`
    columns_x: int
    columns_y: int
    columns_per_metre: f32

    @jit
    def within(self, low: Point, high: Point) -> BvhQuery:
        """The boxes that touch this one."""
        centre = (from_point(low) + from_point(high)) * 0.5
        half_extents = (from_point(high) - from_point(low)) * 0.5
        return self._query(centre - from_point(self.origin), half_extents, Vec3d(0, 0, 0))

    @jit
    def along(self, centre: Point, half_extents: Vec3, move: Vec3) -> BvhQuery:
        """The boxes that a moving box may touch."""
        return self._query(from_point(centre) - from_point(self.origin), to_vec3d(half_extents), to_vec3d(move))

    @jit
    def _query(self, start: Vec3d, half_extents: Vec3d, move: Vec3d) -> BvhQuery:
        bounds = swept_bounds(start, half_extents, move)
        first, count = self._column_items(bounds)
        nodes = self.nodes[0 : len(self.nodes) if count == USE_TREE else 0]
        return BvhQuery(
            self.boxes, bounds, self.items, first, first + max(count, 0), nodes, SweptBox(start, move, half_extents)
        )

    @jit(inline=False)
    def _column_items(self, bounds: Aabb) -> tuple[int, int]:
        """The start and length of a list of all that may touch a box. The length is USE_TREE if there is none."""
        middle = (bounds.low + bounds.high) * 0.5
        size = bounds.high - bounds.low
        if math.isnan(size.x + size.y + size.z):
            return 0, 0
        if max(size.x, size.y) > 2 * COLUMN_MARGIN:
            return 0, USE_TREE
        y = self._column_coordinate(middle.y, self.columns_y)
        x = self._column_coordinate(middle.x, self.columns_x)
        column = self.columns[y * self.columns_x + x]
        return column.first, column.count

    @jit
    def _column_coordinate(self, offset: f64, count: int) -> int:
        """The grid coordinate of an offset from the origin, clamped to the grid."""
        steps = offset * self.columns_per_metre + count * 0.5
        return int(min(steps, count - 1.0)) if steps > 0 else 0


@jit
def swept_bounds(start: Vec3d, half_extents: Vec3d, move: Vec3d) -> Aabb:
    middle = start + move * 0.5
    half = (
        half_extents
        + Vec3d(abs(move.x), abs(move.y), abs(move.z)) * 0.5
        + Vec3d(QUERY_PADDING, QUERY_PADDING, QUERY_PADDING)
    )
    return Aabb(to_vec3(middle - half), to_vec3(middle + half))


@jit
def _safe_reciprocal(value: f64) -> f64:
    return 1 / value if abs(value) > 1 / _HUGE else _HUGE
