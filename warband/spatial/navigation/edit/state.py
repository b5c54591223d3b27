"""What edits of navmeshes add to a simulation's state. All else about an edited navmesh follows from this and the
obstacles, so it is a cache.

Routes hold the numbers of polygons and links, and searches break ties by those of nodes. So the rows that each sector
was given are state. So are the links that edits have added, as which are chosen depends on those that were there.
"""

from warband.kernel import EMPTY, Buffer, Mut, Vec3, f32, i32, i64, jit, struct, u64
from warband.kernel.randomness import mix_hash
from warband.spatial.buffers import find_key, insert_sorted, lower_bound, remove_row
from warband.spatial.navigation.navmesh import OffMeshLink
from warband.spatial.navigation.squares import KEY_BITS
from warband.spatial.range_allocator import size_class_of

POLYGON_ROWS = 0  # the two pools of each navmesh
NODE_ROWS = 1
NO_SLOT = -1

# A range's key is its navmesh's slot, its pool, and its owner: a square's key, or else one of these and a number.
LINK_OWNER = 1 << KEY_BITS
_FREE = 2 << KEY_BITS  # with its size class and its first row
_END = 3 << KEY_BITS  # the first row that was never given out
_OWNER_BITS = KEY_BITS + 2


@struct
class RowRange:
    key: int
    first: i32  # counted from the end of the baked rows
    size_class: i32


@struct
class AddedLink:
    """An off-mesh link that an edit has added. Its number is its row, after those that were baked."""

    slot: i32  # of its navmesh, or NO_SLOT if the row is unused
    start: Vec3
    landing: Vec3
    run_up: f32
    speed: f32
    is_jump: bool


@struct
class AwakePoint:
    """A point of a region that is wholly on obstacles, which has links because someone has asked for a path from it."""

    slot: i32
    position: Vec3


@struct
class EditState:
    navmesh_keys: Buffer[int] = EMPTY  # by slot: the navmeshes that are edited. 0 in an unused slot
    ranges: Buffer[RowRange] = EMPTY  # in order of key
    links: Buffer[AddedLink] = EMPTY
    first_free_link: int = 0  # no row before this is unused
    awake: Buffer[AwakePoint] = EMPTY
    digest: int = 0  # of all that has been done to it, by which a cache knows that it is out of date

    @jit
    def slot_of(self, navmesh_key: int) -> int:
        for slot, key in enumerate(self.navmesh_keys):
            if key == navmesh_key:
                return slot
        return NO_SLOT

    @jit
    def add_navmesh(self: Mut["EditState"], navmesh_key: int) -> int:
        if self.slot_of(0) == NO_SLOT:
            self.navmesh_keys.append(0)
        slot = self.slot_of(0)
        self.navmesh_keys[slot] = navmesh_key
        self.note(navmesh_key)
        return slot

    @jit(inline=False)
    def remove_navmesh(self: Mut["EditState"], slot: int) -> None:
        self.navmesh_keys[slot] = 0
        first = lower_bound(self.ranges.items, _pool_key(slot, 0))
        for row in range(lower_bound(self.ranges.items, _pool_key(slot + 1, 0)) - 1, first - 1, -1):
            remove_row(self.ranges, row)
        for row, link in enumerate(self.links):
            if link.slot == slot:
                self.remove_link(row)
        for row in range(len(self.awake) - 1, -1, -1):
            if self.awake[row].slot == slot:
                self.remove_awake(row)
        self.note(slot)

    @jit
    def note(self: Mut["EditState"], value: int) -> None:
        self.digest = i64(mix_hash(u64(self.digest), value) >> 1)

    @jit(inline=False)
    def allocate(self: Mut["EditState"], slot: int, pool: int, owner: int, count: int) -> int:
        """The first of an owner's rows. If it has enough already, as when a cache is rebuilt, nothing changes."""
        pool_key = _pool_key(slot, pool)
        size_class = size_class_of(count)
        known = find_key(self.ranges.items, pool_key | owner)
        if known >= 0 and self.ranges[known].size_class >= size_class:
            return self.ranges[known].first
        self.release(slot, pool, owner)
        free_key = pool_key | _FREE | size_class << 32
        free = lower_bound(self.ranges.items, free_key)
        if free < len(self.ranges) and self.ranges[free].key >> 32 == free_key >> 32:
            first = self.ranges[free].first
            remove_row(self.ranges, free)
        else:
            first = self.end_of(slot, pool)
            if first == 0:
                insert_sorted(self.ranges, RowRange(pool_key | _END, 0, 0))
            self.ranges[find_key(self.ranges.items, pool_key | _END)].first = first + (1 << size_class)
        insert_sorted(self.ranges, RowRange(pool_key | owner, first, size_class))
        self.note(pool_key | owner)
        self.note(first)
        return first

    @jit(inline=False)
    def release(self: Mut["EditState"], slot: int, pool: int, owner: int) -> None:
        pool_key = _pool_key(slot, pool)
        row = find_key(self.ranges.items, pool_key | owner)
        if row >= 0:
            first, size_class = self.ranges[row].first, self.ranges[row].size_class
            remove_row(self.ranges, row)
            insert_sorted(self.ranges, RowRange(pool_key | _FREE | size_class << 32 | first, first, size_class))
            self.note(pool_key | owner)

    @jit
    def end_of(self, slot: int, pool: int) -> int:
        """How many rows of a pool have ever been given out."""
        row = find_key(self.ranges.items, _pool_key(slot, pool) | _END)
        return 0 if row < 0 else self.ranges[row].first

    @jit(inline=False)
    def add_link(self: Mut["EditState"], slot: int, link: OffMeshLink) -> int:
        row = self.first_free_link
        while row < len(self.links) and self.links[row].slot != NO_SLOT:
            row += 1
        self.links.set_length(max(len(self.links), row + 1))
        self.links[row] = AddedLink(
            slot, link.start.position, link.landing.position, link.run_up, link.speed, link.is_jump
        )
        self.first_free_link = row + 1
        self.note(row)
        self._note_position(link.start.position)
        self._note_position(link.landing.position)
        return row

    @jit
    def remove_link(self: Mut["EditState"], row: int) -> None:
        self.links[row].slot = NO_SLOT
        self.first_free_link = min(self.first_free_link, row)
        self.note(row)

    @jit
    def add_awake(self: Mut["EditState"], slot: int, position: Vec3) -> None:
        self.awake.append(AwakePoint(slot, position))
        self._note_position(position)

    @jit
    def remove_awake(self: Mut["EditState"], row: int) -> None:
        remove_row(self.awake, row)
        self.note(row)

    @jit(inline=False)
    def _note_position(self: Mut["EditState"], position: Vec3) -> None:
        for coordinate in (position.x, position.y, position.z):
            self.note(int(coordinate * 2.0**24))


@jit
def _pool_key(slot: int, pool: int) -> int:
    return (2 * slot + pool) << _OWNER_BITS
