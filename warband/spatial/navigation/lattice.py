"""The memory of a search through free space: A* from two sides, over a lattice that is made as it is explored.

A cell of level `k` is `spacing * 2 ** k` wide, and holds at most one node, which may be anywhere in it.
"""

import math
from typing import Annotated

from warband.kernel import EMPTY, Array, Buffer, Mut, Vec3, f32, i32, jit, struct, u8

NO_NODE = -1
FROM_START = 0  # the sides of a node. Each of the first two is the other's `1 - side`
FROM_GOAL = 1
UNCLAIMED = 2  # it was placed beforehand, and neither side has come to it

_HEURISTIC_WEIGHT = 1.5
_DEFERRAL = 2.0  # times the estimate
_METRES_PER_DELAY = 20_000.0
_KEYS_PER_METRE = 64  # a heap entry is an estimate in these units, above a node's number
_NODE_MASK = 0xFFFFFFFF
_AXIS_BITS = 19  # of a cell's key, for each axis
_AXIS_MASK = (1 << _AXIS_BITS) - 1
_HASH_FACTOR = 0x2545F4914F6CDD1D
_FIRST_SLOTS = 1024


@jit
def _hash_of(key: int) -> int:
    return (key ^ key >> 29) * _HASH_FACTOR >> 32


@struct
class LatticeNode:
    position: Vec3
    parent: i32 = NO_NODE
    cost: f32 = 0.0  # metres from its side's end
    side: u8 = FROM_START
    level: u8 = 0
    is_walked_to: bool = False  # the way between it and its parent is along the navmesh
    delay: u8 = 0  # it waits for all the nodes of its side that have less
    is_expanded: bool = False  # once. If it is pushed again, it is deferred


@struct
class Lattice:
    spacing: f32 = 1.0
    deferred_level: int = -1  # its nodes wait while others that are not much worse are expanded
    ends: Annotated[Array[Vec3], 2] = EMPTY  # by side
    heap_sizes: Annotated[Array[int], 2] = EMPTY
    claims: int = 0  # cells that have a node
    nodes: Buffer[LatticeNode] = EMPTY
    slots: Buffer[i32] = EMPTY  # an open hash table of the cells: one more than the node's number, or 0
    heaps: Buffer[int] = EMPTY  # two binary min-heaps, interleaved

    @jit(inline=False)
    def clear(self: Mut["Lattice"]) -> None:
        self.heap_sizes[FROM_START] = 0
        self.heap_sizes[FROM_GOAL] = 0
        self.claims = 0
        self.nodes.clear()
        self.slots.clear()
        self.heaps.clear()

    @jit
    def begin(self: Mut["Lattice"], start: Vec3, goal: Vec3, spacing: f32, deferred_level: int = -1) -> None:
        self.clear()
        self.spacing = spacing
        self.deferred_level = deferred_level
        self.ends[FROM_START] = start
        self.ends[FROM_GOAL] = goal
        self.slots.resize(_FIRST_SLOTS)

    @jit
    def cell_size(self, level: int) -> f32:
        return self.spacing * f32(1 << level)

    @jit
    def cell_centre(self, position: Vec3, level: int) -> Vec3:
        size = self.cell_size(level)
        at = position / size
        return Vec3(math.floor(at.x) + 0.5, math.floor(at.y) + 0.5, math.floor(at.z) + 0.5) * size

    @jit
    def find(self, position: Vec3, level: int) -> int:
        """The node that holds the cell of a position, or NO_NODE."""
        return self.slots[self._slot_of(position, level)] - 1

    @jit(inline=False)
    def add(self: Mut["Lattice"], node: LatticeNode) -> int:
        """Add a node that holds no cell and is never expanded, as a bend between two others is. Returns its number."""
        self.nodes.append(node)
        return len(self.nodes) - 1

    @jit(inline=False)
    def claim(self: Mut["Lattice"], node: LatticeNode) -> int:
        """Add a node as the holder of its cell, to be expanded if it has a side. Returns its number."""
        number = self.add(node)
        self.claims += 1
        if 2 * self.claims > len(self.slots):
            self._grow()
        self.slots[self._slot_of(node.position, node.level)] = number + 1
        if node.side != UNCLAIMED:
            self.push(number)
        return number

    @jit(inline=False)
    def push(self: Mut["Lattice"], number: int) -> None:
        node = self.nodes[number]
        side = node.side
        estimate = node.cost + _HEURISTIC_WEIGHT * (self.ends[1 - side] - node.position).length()
        estimate *= _DEFERRAL if node.level == self.deferred_level or node.is_expanded else 1.0
        estimate += _METRES_PER_DELAY * node.delay
        entry = int(min(estimate * _KEYS_PER_METRE, 2e9)) << 32 | number
        at = self.heap_sizes[side]
        self.heap_sizes[side] += 1
        self.heaps.resize(max(len(self.heaps), 2 * at + 2))
        while at > 0 and self.heaps[(at - 1) // 2 * 2 + side] > entry:
            self.heaps[2 * at + side] = self.heaps[(at - 1) // 2 * 2 + side]
            at = (at - 1) // 2
        self.heaps[2 * at + side] = entry

    @jit(inline=False)
    def pop(self: Mut["Lattice"], side: int) -> int:
        """Take the most promising node of a side, which must have one."""
        number = self.heaps[side] & _NODE_MASK
        self.heap_sizes[side] -= 1
        size = self.heap_sizes[side]
        last = self.heaps[2 * size + side]
        at = 0
        while 2 * at + 1 < size:
            child = 2 * at + 1
            child += child + 1 < size and self.heaps[2 * child + 2 + side] < self.heaps[2 * child + side]
            if self.heaps[2 * child + side] >= last:
                break
            self.heaps[2 * at + side] = self.heaps[2 * child + side]
            at = child
        self.heaps[2 * at + side] = last
        return number

    @jit(inline=False)
    def _key_of(self, position: Vec3, level: int) -> int:
        at = position / self.cell_size(level)
        key = level
        for coordinate in (at.x, at.y, at.z):
            key = key << _AXIS_BITS | math.floor(coordinate) & _AXIS_MASK
        return key

    @jit(inline=False)
    def _slot_of(self, position: Vec3, level: int) -> int:
        key = self._key_of(position, level)
        mask = len(self.slots) - 1
        slot = _hash_of(key) & mask
        for _ in range(mask):
            number = self.slots[slot] - 1
            if number == NO_NODE or self._key_of(self.nodes[number].position, self.nodes[number].level) == key:
                break
            slot = (slot + 1) & mask
        return slot

    @jit(inline=False)
    def _grow(self: Mut["Lattice"]) -> None:
        old_count = len(self.slots)
        count = 2 * old_count
        self.slots.resize(count + old_count)  # the old slots wait past the new ones
        for row in range(old_count):
            self.slots[count + row] = self.slots[row]
            self.slots[row] = 0
        for holder in self.slots[count:]:
            if holder == 0:
                continue
            node = self.nodes[holder - 1]
            slot = _hash_of(self._key_of(node.position, node.level))
            while self.slots[slot & count - 1] != 0:
                slot += 1
            self.slots[slot & count - 1] = holder
        self.slots.resize(count)
