"""Building the BVH: a top-down midpoint split for the tree, and then a query of the tree for each column."""

import math
from dataclasses import replace
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from warband.kernel import (
    EMPTY,
    Array,
    Buffer,
    Mut,
    Point,
    Span,
    Vec3,
    Vec3d,
    dtype_of,
    i32,
    jit,
    local,
    native,
    struct,
)
from warband.spatial.arrays import as_span
from warband.spatial.collision.bvh import (
    COLUMN_MARGIN,
    MAX_COLUMN_ITEMS,
    QUERY_PADDING,
    USE_TREE,
    Aabb,
    Bvh,
    BvhColumn,
    BvhNode,
    BvhQuery,
    SweptBox,
)

_MAX_LEAF_SIZE = 4  # boxes
_MIN_COLUMN_WIDTH = 2.0  # metres
_MAX_MIDPOINT_DEPTH = 40  # deeper nodes are split by count, which bounds the depth however the boxes lie
_MAX_DEPTH = _MAX_MIDPOINT_DEPTH + 32


def build_bvh(lows: NDArray[np.float64], highs: NDArray[np.float64]) -> Bvh:
    """The BVH of the boxes with these (n, 3) corners. There may be none."""
    count = len(lows)
    low, high = (lows.min(axis=0), highs.max(axis=0)) if count else (np.zeros(3), np.zeros(3))
    origin = (low + high) / 2
    boxes = np.empty(count, dtype_of(Aabb))
    boxes["low"] = np.nextafter((lows - origin).astype(np.float32), -np.inf)
    boxes["high"] = np.nextafter((highs - origin).astype(np.float32), np.inf)

    order = np.arange(count, dtype=np.int32)
    nodes = np.empty(2 * count + 1, dtype_of(BvhNode))
    nodes = nodes[: _build_tree(boxes.copy(), order, nodes)].copy()

    width, depth = (high - low)[:2].tolist()
    side = max(_MIN_COLUMN_WIDTH, math.sqrt(width * depth / max(count, 1)), (width + depth) / max(count, 1))
    columns_x, columns_y = int(width / side) + 1, int(depth / side) + 1
    columns = np.empty(columns_x * columns_y, dtype_of(BvhColumn))
    column_items = local(_ColumnItems())
    bvh = Bvh(
        Point(*origin), as_span(boxes), as_span(nodes), as_span(order), as_span(columns), columns_x, columns_y, 1 / side
    )
    _build_columns(bvh, columns, column_items)
    return replace(bvh, items=as_span(np.concatenate([order, np.asarray(column_items.items, np.int32)])))


@struct
class _PendingNode:
    """A range of boxes that still needs a node."""

    first: i32
    end: i32
    depth: i32


@struct
class _PendingNodes:
    stack: Annotated[Array[_PendingNode], _MAX_DEPTH + 2] = EMPTY


@struct
class _ColumnItems:
    items: Buffer[i32] = EMPTY


@native
def _build_tree(boxes: Mut[Span[Aabb]], order: Mut[Span[i32]], nodes: Mut[Span[BvhNode]]) -> int:
    """Fill `nodes`, and sort `boxes` and `order` alike into leaves. Returns the number of nodes."""
    tasks = local(_PendingNodes())
    tasks.stack[0] = _PendingNode(0, len(boxes), 0)
    pending = min(len(boxes), 1)
    count = 0
    while pending > 0:
        pending -= 1
        first, end, depth = tasks.stack[pending].first, tasks.stack[pending].end, tasks.stack[pending].depth
        lows, highs = _corner_bounds(boxes[first:end])
        is_leaf = end - first <= _MAX_LEAF_SIZE
        nodes[count] = BvhNode(Aabb(lows.low, highs.high), first, count + 1 if is_leaf else 0)
        count += 1
        if not is_leaf:
            middle = _partition(boxes, order, first, end, lows, highs) if depth < _MAX_MIDPOINT_DEPTH else first
            if not first < middle < end:
                middle = (first + end) // 2
            tasks.stack[pending] = _PendingNode(middle, end, depth + 1)
            tasks.stack[pending + 1] = _PendingNode(first, middle, depth + 1)
            pending += 2
    nodes[count] = BvhNode(Aabb(Vec3(0, 0, 0), Vec3(0, 0, 0)), len(boxes), count + 1)
    for at in range(count - 1, -1, -1):
        if nodes[at].skip == 0:  # its second child comes after its first, and ends where it does
            nodes[at].skip = nodes[nodes[at + 1].skip].skip
    return count + 1


@jit
def _corner_bounds(boxes: Span[Aabb]) -> tuple[Aabb, Aabb]:
    """The bounds of all the low corners, and of all the high ones."""
    lows, highs = Aabb(boxes[0].low, boxes[0].low), Aabb(boxes[0].high, boxes[0].high)
    for box in boxes:
        lows = lows.union(Aabb(box.low, box.low))
        highs = highs.union(Aabb(box.high, box.high))
    return lows, highs


@jit
def _partition(boxes: Mut[Span[Aabb]], order: Mut[Span[i32]], first: int, end: int, lows: Aabb, highs: Aabb) -> int:
    """Partition at the midpoint of the corner coordinate that varies most. Returns the second part's start.

    Choosing among all six coordinates also separates large boxes from small ones.
    """
    spread = (lows.high - lows.low).max(highs.high - highs.low)
    axis = Vec3(1, 0, 0) if spread.x >= max(spread.y, spread.z) else Vec3(0, 1, 0)
    if spread.z > max(spread.x, spread.y):
        axis = Vec3(0, 0, 1)
    by_low = (lows.high - lows.low).dot(axis) >= (highs.high - highs.low).dot(axis)
    cut = (lows.low + lows.high if by_low else highs.low + highs.high).dot(axis) * 0.5
    middle = first
    for at in range(first, end):
        box = Aabb(boxes[at].low, boxes[at].high)
        if (box.low if by_low else box.high).dot(axis) < cut:
            boxes[at] = boxes[middle]
            boxes[middle] = box
            order[at], order[middle] = order[middle], order[at]
            middle += 1
    return middle


@native
def _build_columns(bvh: Bvh, columns: Mut[Span[BvhColumn]], column_items: Mut[_ColumnItems]) -> None:
    side = 1 / float(bvh.columns_per_metre)
    rounding_margin = 1e-6 * side * (bvh.columns_x + bvh.columns_y)
    half = side / 2 + COLUMN_MARGIN + QUERY_PADDING + rounding_margin
    everywhere = SweptBox(Vec3d(0, 0, 0), Vec3d(1, 1, 1), Vec3d(math.inf, math.inf, math.inf))
    for at in range(len(columns)):
        x = (at % bvh.columns_x + 0.5 - bvh.columns_x / 2) * side
        y = (at // bvh.columns_x + 0.5 - bvh.columns_y / 2) * side
        bounds = Aabb(Vec3(x - half, y - half, -math.inf), Vec3(x + half, y + half, math.inf))
        first = len(column_items.items)
        for item in BvhQuery(bvh.boxes, bounds, bvh.items, 0, 0, bvh.nodes, everywhere):
            column_items.items.append(item)
            if len(column_items.items) - first > MAX_COLUMN_ITEMS:
                break
        count = len(column_items.items) - first
        if count > MAX_COLUMN_ITEMS:
            column_items.items.resize(first)
            count = USE_TREE
        columns[at] = BvhColumn(len(bvh.items) + first, count)
