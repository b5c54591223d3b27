"""A BVH whose boxes come and go: a crit-bit tree on the Morton code of each box's centre, and then on an id.

Its shape, and so the order of a query's results, depends on its boxes alone and not on how they came to be there.
"""

from warband.kernel import EMPTY, Buffer, Cursor, Mut, Span, Vec3, Vec3d, clamp, f64, i32, jit, struct
from warband.spatial.collision.bvh import Aabb, SweptBox
from warband.spatial.morton import morton_code

_HEAD = 0  # the row whose `left` is the root. As a child, it stands for none
_STEPS_PER_METRE = 4.0  # of the Morton code
_HALF_RANGE = 2.0**29  # steps
_ID_BITS = 64


@struct
class DynamicBvhNode:
    """A leaf holds one box, and any other node has two children."""

    bounds: Aabb
    parent: i32 = _HEAD  # of a free node: the next free one
    left: i32 = _HEAD
    right: i32 = _HEAD
    value: int = 0  # of a leaf, its item; else the bit of the keys in which its children first differ
    code: int = 0  # of a leaf: the upper word of its key,
    id: int = 0  # and the lower


@struct
class DynamicBvhQuery(Cursor[int]):
    """A cursor over the items whose boxes a moving box may touch."""

    nodes: Span[DynamicBvhNode]
    bounds: Aabb
    swept_box: SweptBox
    node: int = -1  # the next to test
    limit: f64 = 1.0  # as that of `BvhQuery`
    item: int = -1

    @jit
    def advance(self: Mut["DynamicBvhQuery"]) -> bool:
        return len(self.nodes) > 1 and self._find_next_leaf()

    @jit
    def current(self) -> int:
        return self.item

    @jit(inline=False)
    def _find_next_leaf(self: Mut["DynamicBvhQuery"]) -> bool:
        nodes = self.nodes
        at = nodes[_HEAD].left if self.node < 0 else self.node
        is_moving = self.swept_box.move != Vec3d(0, 0, 0)
        inverse = self.swept_box.inverse_move() if is_moving else Vec3d(0, 0, 0)
        while at != _HEAD:
            node = nodes[at]
            touches = node.bounds.overlaps(self.bounds)
            touches = touches and (not is_moving or self.swept_box.intersects(node.bounds, inverse, self.limit))
            if touches and node.left != _HEAD:
                at = node.left
                continue
            while at != _HEAD and nodes[nodes[at].parent].left != at:
                at = nodes[at].parent
            at = nodes[nodes[at].parent].right
            if touches:
                self.node = at
                self.item = node.value
                return True
        self.node = _HEAD
        return False


@struct
class DynamicBvh:
    """The tree's memory. Queries need only `nodes.items`."""

    nodes: Buffer[DynamicBvhNode] = EMPTY
    first_free: int = _HEAD

    @jit
    def clear(self: Mut["DynamicBvh"]) -> None:
        self.nodes.clear()
        self.first_free = _HEAD

    @jit(inline=False)
    def insert(self: Mut["DynamicBvh"], bounds: Aabb, id: int, item: int) -> None:
        """`id` is not negative, and no other box has it."""
        if len(self.nodes) == 0:
            self.nodes.append(DynamicBvhNode(bounds))
        code = _code_of(bounds)
        leaf = self._add_node(DynamicBvhNode(bounds, value=item, code=code, id=id))
        if self.nodes[_HEAD].left == _HEAD:
            self.nodes[_HEAD].left = leaf
            return
        nearest = self.nodes[self._descend(code, id, -1)]
        bit = (id ^ nearest.id).bit_length() - 1
        if code != nearest.code:
            bit = _ID_BITS + (code ^ nearest.code).bit_length() - 1
        sibling = self._descend(code, id, bit)
        left, right = (sibling, leaf) if _bit_of(code, id, bit) else (leaf, sibling)
        fork = self._add_node(DynamicBvhNode(bounds, left=left, right=right, value=bit))
        self._put_in_place_of(sibling, fork)
        self.nodes[left].parent = self.nodes[right].parent = fork
        self._refit(fork)

    @jit(inline=False)
    def remove(self: Mut["DynamicBvh"], bounds: Aabb, id: int) -> None:
        """Remove the box that was inserted with these."""
        leaf = self._descend(_code_of(bounds), id, -1)
        fork = self.nodes[leaf].parent
        if fork == _HEAD:
            self.clear()
            return
        sibling = self.nodes[fork].left + self.nodes[fork].right - leaf
        self._put_in_place_of(fork, sibling)
        self._refit(self.nodes[sibling].parent)
        self.nodes[leaf].parent = fork
        self.nodes[fork].parent = self.first_free
        self.first_free = leaf

    @jit
    def _descend(self, code: int, id: int, bit: int) -> int:
        """The first node on a key's path that is a leaf, or that tests a lower bit than this one."""
        at = self.nodes[_HEAD].left
        while self.nodes[at].left != _HEAD and self.nodes[at].value > bit:
            at = self.nodes[at].right if _bit_of(code, id, self.nodes[at].value) else self.nodes[at].left
        return at

    @jit
    def _add_node(self: Mut["DynamicBvh"], node: DynamicBvhNode) -> int:
        row = self.first_free
        if row == _HEAD:
            self.nodes.append(node)
            return len(self.nodes) - 1
        self.first_free = self.nodes[row].parent
        self.nodes[row] = node
        return row

    @jit
    def _put_in_place_of(self: Mut["DynamicBvh"], old: int, new: int) -> None:
        parent = self.nodes[old].parent
        self.nodes[new].parent = parent
        if self.nodes[parent].left == old:
            self.nodes[parent].left = new
        else:
            self.nodes[parent].right = new

    @jit
    def _refit(self: Mut["DynamicBvh"], at: int) -> None:
        while at != _HEAD:
            node = self.nodes[at]
            node.bounds = self.nodes[node.left].bounds.union(self.nodes[node.right].bounds)
            at = node.parent


@jit
def _code_of(bounds: Aabb) -> int:
    steps: Vec3 = (bounds.low + bounds.high) * (0.5 * _STEPS_PER_METRE)
    x, y = clamp(f64(steps.x), -_HALF_RANGE, _HALF_RANGE), clamp(f64(steps.y), -_HALF_RANGE, _HALF_RANGE)
    return morton_code(int(x + _HALF_RANGE), int(y + _HALF_RANGE))


@jit
def _bit_of(code: int, id: int, bit: int) -> bool:
    return (code >> (bit - _ID_BITS) if bit >= _ID_BITS else id >> bit) & 1 == 1
