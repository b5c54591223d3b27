"""Putting a table's rows into another order, in place. It is quickest where they are nearly in that order."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from warband.ecs.columns import Column
from warband.errors import UsageError
from warband.kernel import Mut, Span, i32, native

_COUNTED_FROM = 4096  # rows; fewer are not worth a call of compiled code
_SPARE_BYTES = 32  # for each row, or a copy of the widest column would set the peak of memory
_BLOCK_BITS = 11
_BLOCK = 1 << _BLOCK_BITS  # rows
_RING = 4 * _BLOCK  # this many of a wide component still fit a core's own cache


def stable_order(keys: Any, rows: int) -> NDArray[np.int64]:
    keys = np.asarray(keys)
    if keys.shape != (rows,) or keys.dtype.kind not in "biuf":
        raise UsageError(f"The key gave {keys.dtype} of shape {keys.shape} for {rows} rows. Give a number for each.")
    if rows >= _COUNTED_FROM and keys.dtype.kind == "i":
        least, most = int(keys.min()), int(keys.max())
        if most - least < 8 * rows:
            order: Any = np.empty(rows, np.int64)
            count_into_order(keys, least, np.zeros(most - least + 1, np.int32), order)
            return np.asarray(order)
    return np.argsort(keys, kind="stable")


@native
def count_into_order(keys: Span[int], least: int, counts: Mut[Span[i32]], order: Mut[Span[int]]) -> None:
    for key in keys:
        counts[key - least] += 1
    start = 0
    for at, count in enumerate(counts):
        counts[at], start = start, start + count
    for row, key in enumerate(keys):
        order[counts[key - least]] = row
        counts[key - least] += 1


class Shuffle:
    """Streams a column through a small ring, from which each block of rows is gathered back.

    While a block is written, the ring holds it, the two before it and the one after it. The few rows that come from
    further away are set aside first. Where they are many, the column is gathered a few bytes of each row at a time.
    """

    def __init__(self, order: NDArray[np.int64]) -> None:
        blocks_ahead = (order >> _BLOCK_BITS) - (np.arange(len(order), dtype=np.int32) >> _BLOCK_BITS)
        self._far = np.flatnonzero((blocks_ahead > 1) | (blocks_ahead < -2))
        self._order, self._far_sources = order, order[self._far]
        self._in_ring = order & (_RING - 1)

    def apply(self, column: Column) -> None:
        rows = column[: len(self._order)]
        if len(self._far) * rows.itemsize <= len(rows) * _SPARE_BYTES:
            self._stream(rows)
            return
        for offset in range(0, rows.itemsize, _SPARE_BYTES):
            part = rows.getfield(f"V{min(_SPARE_BYTES, rows.itemsize - offset)}", offset)
            part[:] = part[self._order]

    def _stream(self, rows: Column) -> None:
        set_aside, ring = rows.take(self._far_sources), np.empty(min(_RING, len(rows)), rows.dtype)
        ring[:_BLOCK] = rows[:_BLOCK]
        for start in range(0, len(rows), _BLOCK):
            end = start + _BLOCK
            ahead = rows[end : end + _BLOCK]
            ring[end % _RING :][: len(ahead)] = ahead
            ring.take(self._in_ring[start:end], out=rows[start:end], mode="clip")  # the default mode buffers `out`
        rows[self._far] = set_aside
