"""Building the BVH."""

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
from warband.spatial.arguments import as_span
from warband.spatial.index import CROWDED, NARROW, SHORTLIST, SLACK, Beam, Bounds, Column, Index, Node, Search

_LEAF = 4  # boxes
_NARROWEST_COLUMN = 2.0  # metres
_DEEPEST_BY_PLACE = 40  # deeper nodes are split by count, which bounds the depth however the boxes lie
_DEEPEST = _DEEPEST_BY_PLACE + 32


def build_index(lows: NDArray[np.float64], highs: NDArray[np.float64]) -> Index:
    """The BVH of the boxes with these (n, 3) corners. There may be none."""
    count = len(lows)
    low, high = (lows.min(axis=0), highs.max(axis=0)) if count else (np.zeros(3), np.zeros(3))
    origin = (low + high) / 2
    boxes = np.empty(count, dtype_of(Bounds))
    boxes["low"] = np.nextafter((lows - origin).astype(np.float32), -np.inf)
    boxes["high"] = np.nextafter((highs - origin).astype(np.float32), np.inf)

    order = np.arange(count, dtype=np.int32)
    nodes = np.empty(2 * count + 1, dtype_of(Node))
    nodes = nodes[: _grow_tree(boxes.copy(), order, nodes)].copy()

    width, depth = (high - low)[:2].tolist()
    side = max(_NARROWEST_COLUMN, math.sqrt(width * depth / max(count, 1)), (width + depth) / max(count, 1))
    columns_x, columns_y = int(width / side) + 1, int(depth / side) + 1
    columns = np.empty(columns_x * columns_y, dtype_of(Column))
    column_items = local(_Lists())
    tree = as_span(boxes), as_span(nodes), as_span(order)
    bvh = Index(Point(*origin), *tree, as_span(columns), columns_x, columns_y, 1 / side)
    _list_columns(bvh, columns, column_items)
    return replace(bvh, items=as_span(np.concatenate([order, np.asarray(column_items.items, np.int32)])))


@struct
class _Task:
    """A range of boxes that still needs a node."""

    first: i32
    end: i32
    depth: i32


@struct
class _Tasks:
    stack: Annotated[Array[_Task], _DEEPEST + 2] = EMPTY


@struct
class _Lists:
    items: Buffer[i32] = EMPTY


@native
def _grow_tree(boxes: Mut[Span[Bounds]], order: Mut[Span[i32]], nodes: Mut[Span[Node]]) -> int:
    """Fill `nodes`, and sort `boxes` and `order` alike into leaves. Returns the number of nodes."""
    tasks = local(_Tasks())
    tasks.stack[0] = _Task(0, len(boxes), 0)
    pending = min(len(boxes), 1)
    count = 0
    while pending > 0:
        pending -= 1
        first, end, depth = tasks.stack[pending].first, tasks.stack[pending].end, tasks.stack[pending].depth
        lows, highs = _spread_of_corners(boxes[first:end])
        is_leaf = end - first <= _LEAF
        nodes[count] = Node(Bounds(lows.low, highs.high), first, count + 1 if is_leaf else 0)
        count += 1
        if not is_leaf:
            middle = _split(boxes, order, first, end, lows, highs) if depth < _DEEPEST_BY_PLACE else first
            if not first < middle < end:
                middle = (first + end) // 2
            tasks.stack[pending] = _Task(middle, end, depth + 1)
            tasks.stack[pending + 1] = _Task(first, middle, depth + 1)
            pending += 2
    nodes[count] = Node(Bounds(Vec3(0, 0, 0), Vec3(0, 0, 0)), len(boxes), count + 1)
    for at in range(count - 1, -1, -1):
        if nodes[at].after == 0:  # its second child comes after its first, and ends where it does
            nodes[at].after = nodes[nodes[at + 1].after].after
    return count + 1


@jit
def _spread_of_corners(boxes: Span[Bounds]) -> tuple[Bounds, Bounds]:
    """The bounds of all the low corners, and of all the high ones."""
    lows, highs = Bounds(boxes[0].low, boxes[0].low), Bounds(boxes[0].high, boxes[0].high)
    for box in boxes:
        lows = lows.joined(Bounds(box.low, box.low))
        highs = highs.joined(Bounds(box.high, box.high))
    return lows, highs


@jit
def _split(boxes: Mut[Span[Bounds]], order: Mut[Span[i32]], first: int, end: int, lows: Bounds, highs: Bounds) -> int:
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
        box = Bounds(boxes[at].low, boxes[at].high)
        if (box.low if by_low else box.high).dot(axis) < cut:
            boxes[at] = boxes[middle]
            boxes[middle] = box
            order[at], order[middle] = order[middle], order[at]
            middle += 1
    return middle


@native
def _list_columns(bvh: Index, columns: Mut[Span[Column]], column_items: Mut[_Lists]) -> None:
    side = 1 / float(bvh.columns_per_metre)
    rounding_margin = 1e-6 * side * (bvh.across + bvh.rows)
    half = side / 2 + NARROW + SLACK + rounding_margin
    everywhere = Beam(Vec3d(0, 0, 0), Vec3d(1, 1, 1), Vec3d(math.inf, math.inf, math.inf))
    for at in range(len(columns)):
        x, y = (at % bvh.across + 0.5 - bvh.across / 2) * side, (at // bvh.across + 0.5 - bvh.rows / 2) * side
        bounds = Bounds(Vec3(x - half, y - half, -math.inf), Vec3(x + half, y + half, math.inf))
        first = len(column_items.items)
        for item in Search(bvh.boxes, bounds, bvh.items, 0, 0, bvh.nodes, everywhere):
            column_items.items.append(item)
            if len(column_items.items) - first > SHORTLIST:
                break
        count = len(column_items.items) - first
        if count > SHORTLIST:
            column_items.items.resize(first)
            count = CROWDED
        columns[at] = Column(len(bvh.items) + first, count)
