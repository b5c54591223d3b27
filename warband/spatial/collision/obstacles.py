"""The solid obstacles of a level, as queries read them: triangles in the world's axes, and a BVH of the obstacles."""

from warband.kernel import EMPTY, Cursor, Mut, Point, Span, Vec3, Vec3d, f64, i32, jit, struct
from warband.spatial.buffers import find_key
from warband.spatial.collision.bvh import Aabb, BvhQuery, SweptBox
from warband.spatial.collision.column_hash import (
    MAX_QUERY_WIDTH,
    NO_ENTRY,
    WIDE_BUCKET,
    ColumnEntry,
    bucket_of,
    column_at,
)
from warband.spatial.collision.dynamic_bvh import DynamicBvhNode, DynamicBvhQuery
from warband.spatial.collision.triangle import Triangle


@struct
class ObstacleRow:
    id: int
    low: Point  # its bounds
    high: Point
    first_triangle: i32
    end_triangle: i32
    is_closed: bool  # its triangles enclose a solid, and face out of it


@struct
class ObstacleIndexEntry:
    key: int  # the obstacle's id
    digest: int  # of all that its triangles depend on
    row: int


@struct
class ObstacleQuery(Cursor[int]):
    """A cursor over the rows of the obstacles that a query may touch: by a column if it is narrow, else by the BVH."""

    tree: DynamicBvhQuery
    entries: Span[ColumnEntry]  # empty for the BVH
    column: int = 0
    entry: int = NO_ENTRY
    wide_entry: int = NO_ENTRY  # these come after the column's
    limit: f64 = 1.0  # as that of `BvhQuery`
    item: int = -1

    @jit
    def advance(self: Mut["ObstacleQuery"]) -> bool:
        if len(self.entries) == 0:
            self.tree.limit = self.limit
            is_found = self.tree.advance()
            self.item = self.tree.item
            return is_found
        while self.entry != NO_ENTRY or self.wide_entry != NO_ENTRY:
            if self.entry == NO_ENTRY:
                self.entry, self.wide_entry, self.column = self.wide_entry, NO_ENTRY, 0
            entry = self.entries[self.entry]
            self.entry = entry.next_entry
            if (entry.column == self.column) & entry.bounds.overlaps(self.tree.bounds):
                self.item = entry.item
                return True
        return False

    @jit
    def current(self) -> int:
        return self.item


@struct
class ObstacleSet:
    """A view of an `ObstacleStore`. Its boxes are relative to the origin of the level's BVH."""

    nodes: Span[DynamicBvhNode] = EMPTY
    column_entries: Span[ColumnEntry] = EMPTY  # empty if the columns would be no quicker
    buckets: Span[i32] = EMPTY
    rows: Span[ObstacleRow] = EMPTY
    index: Span[ObstacleIndexEntry] = EMPTY  # in order of id
    triangles: Span[Triangle] = EMPTY
    boxes: Span[Aabb] = EMPTY  # of the triangles
    triangle_indices: Span[i32] = EMPTY  # 0, 1, 2, ...: `BvhQuery` needs a list of items
    digest: int = 0  # of them all; 0 if there are none

    @jit
    def is_empty(self) -> bool:
        return len(self.index) == 0

    @jit
    def radius(self) -> f64:
        """A bound on how far they reach from the origin of the level's BVH."""
        if self.is_empty():
            return 0.0
        bounds = self.nodes[self.nodes[0].left].bounds
        return max(bounds.low.length(), bounds.high.length()) + (bounds.high - bounds.low).length()

    @jit
    def along(self, bounds: Aabb, swept_box: SweptBox) -> ObstacleQuery:
        """The rows of the obstacles that a query of the level's BVH may touch."""
        tree = DynamicBvhQuery(self.nodes, bounds, swept_box)
        size = bounds.high - bounds.low
        if len(self.column_entries) == 0 or not max(size.x, size.y) <= MAX_QUERY_WIDTH:
            return ObstacleQuery(tree, self.column_entries[0:0])
        middle = (bounds.low + bounds.high) * 0.5
        column = column_at(middle.x, middle.y)
        first = self.buckets[bucket_of(column, len(self.buckets))]
        return ObstacleQuery(tree, self.column_entries, column, first, self.buckets[WIDE_BUCKET])

    @jit
    def bucket_at(self, offset: Vec3) -> int:
        """The bucket that a narrow query reads first, at an offset from the origin. It is only for prefetching."""
        return bucket_of(column_at(offset.x, offset.y), len(self.buckets))

    @jit
    def triangles_along(self, row: int, level: BvhQuery) -> BvhQuery:
        """The triangles of one obstacle that such a query may touch."""
        obstacle = self.rows[row]
        first, end = obstacle.first_triangle, obstacle.end_triangle
        return BvhQuery(self.boxes, level.bounds, self.triangle_indices, first, end, level.nodes[0:0], level.swept_box)

    @jit
    def row_of(self, id: int) -> int:
        """The row of an obstacle, or -1 if it is not solid."""
        at = find_key(self.index, id)
        return -1 if at < 0 else self.index[at].row

    @jit(inline=False)
    def encloses(self, row: int, point: Vec3d) -> bool:
        """Whether a point is inside an obstacle's solid: more of the faces straight above it look up than down."""
        obstacle = self.rows[row]
        if not obstacle.is_closed:
            return False
        winding = 0
        for triangle in self.triangles[obstacle.first_triangle : obstacle.end_triangle]:
            side = vertical_crossing(triangle, point)
            if triangle.normal.dot(triangle.a - point) * side > 0:
                winding += side
        return winding > 0


@jit
def vertical_crossing(triangle: Triangle, point: Vec3d) -> int:
    """1 if the vertical line through a point crosses a triangle that faces up, -1 if one that faces down, or else 0.

    A line through an edge crosses just one of the triangles that share it.
    """
    a, b, c = triangle.a - point, triangle.b - point, triangle.c - point
    side = _side_of_edge(a, b)
    return side if side == _side_of_edge(b, c) == _side_of_edge(c, a) else 0


@jit
def _side_of_edge(start: Vec3d, end: Vec3d) -> int:
    """1 if the origin is left of an edge seen from above, and -1 if right. On the line it counts as slightly off it."""
    for measure in (start.x * end.y - start.y * end.x, start.y - end.y, end.x - start.x):
        if measure != 0:
            return 1 if measure > 0 else -1
    return 0
