"""A spatial hash of vertical columns, each listing the boxes near it. It answers narrow queries with one look-up.

Every list is in order of id, so the order of a query's results does not depend on how the boxes came to be there.
"""

import math

from warband.kernel import EMPTY, Buffer, Mut, f32, i32, jit, struct
from warband.spatial.collision.bvh import Aabb

COLUMN_REACH = 2.0  # metres: the largest half width of a query that one column can answer
NO_ENTRY = 0
WIDE_BUCKET = 0  # it lists the boxes that are in too many columns to be listed in each

_COLUMNS_PER_METRE = 0.25
_MAX_COLUMNS = 512  # of one box
_MIN_BUCKETS = 64
MAX_QUERY_WIDTH = 2 * COLUMN_REACH + 0.125  # with its padding
_MARGIN = COLUMN_REACH + 0.25  # metres, for rounding as far away as an obstacle may be


@struct
class ColumnEntry:
    bounds: Aabb
    column: int
    id: int
    item: i32
    next_entry: i32


@jit
def column_at(x: f32, y: f32) -> int:
    return _column_key(math.floor(x * _COLUMNS_PER_METRE), math.floor(y * _COLUMNS_PER_METRE))


@jit
def _column_key(x: int, y: int) -> int:
    return (x & 0xFFFFFFFF) << 31 ^ y & 0x7FFFFFFF


@jit
def bucket_of(column: int, buckets: int) -> int:
    """`buckets` is 1 more than a power of two."""
    return 1 + (((column >> 31) * 73856093 + (column & 0x7FFFFFFF) * 19349663) >> 3 & buckets - 2)


@struct
class ColumnHash:
    entries: Buffer[ColumnEntry] = EMPTY
    buckets: Buffer[i32] = EMPTY
    first_free: int = NO_ENTRY
    wide_count: int = 0

    @jit(inline=False)
    def insert(self: Mut["ColumnHash"], bounds: Aabb, id: int, item: int) -> None:
        west, east, south, north = _columns_of(bounds)
        if len(self.entries) == 0:
            self.entries.resize(1)
            self.buckets.resize(_MIN_BUCKETS + 1)
        if (east - west) * (north - south) > _MAX_COLUMNS:
            self.wide_count += 1
            self._link(self._add_entry(ColumnEntry(bounds, 0, id, item, NO_ENTRY)), WIDE_BUCKET)
            return
        for y in range(south, north):
            for x in range(west, east):
                row = self._add_entry(ColumnEntry(bounds, _column_key(x, y), id, item, NO_ENTRY))
                self._link(row, bucket_of(_column_key(x, y), len(self.buckets)))
        while 2 * len(self.entries) > len(self.buckets):
            self._double_buckets()

    @jit(inline=False)
    def remove(self: Mut["ColumnHash"], bounds: Aabb, id: int) -> None:
        """Remove the box that was inserted with these."""
        west, east, south, north = _columns_of(bounds)
        if (east - west) * (north - south) > _MAX_COLUMNS:
            self.wide_count -= 1
            self._unlink(WIDE_BUCKET, 0, id)
            return
        for y in range(south, north):
            for x in range(west, east):
                self._unlink(bucket_of(_column_key(x, y), len(self.buckets)), _column_key(x, y), id)

    @jit
    def _add_entry(self: Mut["ColumnHash"], entry: ColumnEntry) -> int:
        row = self.first_free
        if row == NO_ENTRY:
            self.entries.append(entry)
            return len(self.entries) - 1
        self.first_free = self.entries[row].next_entry
        self.entries[row] = entry
        return row

    @jit(inline=False)
    def _link(self: Mut["ColumnHash"], row: int, bucket: int) -> None:
        before = NO_ENTRY
        at = self.buckets[bucket]
        while at != NO_ENTRY and self.entries[at].id > self.entries[row].id:  # the newest is mostly first
            before = at
            at = self.entries[at].next_entry
        self.entries[row].next_entry = at
        self._set_next(bucket, before, row)

    @jit(inline=False)
    def _unlink(self: Mut["ColumnHash"], bucket: int, column: int, id: int) -> None:
        before = NO_ENTRY
        at = self.buckets[bucket]
        while self.entries[at].id != id or self.entries[at].column != column:
            before = at
            at = self.entries[at].next_entry
        self._set_next(bucket, before, self.entries[at].next_entry)
        self.entries[at].next_entry = self.first_free
        self.first_free = at

    @jit
    def _set_next(self: Mut["ColumnHash"], bucket: int, before: int, row: int) -> None:
        if before == NO_ENTRY:
            self.buckets[bucket] = row
        else:
            self.entries[before].next_entry = row

    @jit(inline=False)
    def _double_buckets(self: Mut["ColumnHash"]) -> None:
        count = len(self.buckets)
        self.buckets.resize(2 * count - 1)
        for bucket in range(1, count):
            at = self.buckets[bucket]
            self.buckets[bucket] = NO_ENTRY
            while at != NO_ENTRY:
                following = self.entries[at].next_entry
                self._link(at, bucket_of(self.entries[at].column, len(self.buckets)))
                at = following


@jit
def _columns_of(bounds: Aabb) -> tuple[int, int, int, int]:
    """The first and the end x, and likewise y, of the columns that list a box."""
    west = math.floor((bounds.low.x - _MARGIN) * _COLUMNS_PER_METRE)
    east = math.floor((bounds.high.x + _MARGIN) * _COLUMNS_PER_METRE) + 1
    south = math.floor((bounds.low.y - _MARGIN) * _COLUMNS_PER_METRE)
    return west, east, south, math.floor((bounds.high.y + _MARGIN) * _COLUMNS_PER_METRE) + 1
