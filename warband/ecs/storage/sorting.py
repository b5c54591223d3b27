"""Putting a table's rows into another order, in place. It is quickest where they are nearly in that order."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from warband.ecs.storage.bulk_operations import gather_rows
from warband.ecs.storage.columns import Column
from warband.errors import UsageError
from warband.kernel import Mut, Span, i32, native, u8
from warband.kernel.primitives import address_of, move_bytes
from warband.kernel.span import array_address

_MIN_COMPILED_ROWS = 512  # for fewer, NumPy is as quick
_SCRATCH_BYTES = 32  # for each row, or a copy of the widest column would set the peak of memory
_BLOCK_BITS = 11
_BLOCK_ROWS = 1 << _BLOCK_BITS
_RING_ROWS = 4 * _BLOCK_ROWS  # this many of a wide component still fit a core's own cache


def stable_order(keys: ArrayLike, rows: int) -> NDArray[np.int64]:
    keys = np.asarray(keys)
    if keys.shape != (rows,) or keys.dtype.kind not in "biuf":
        raise UsageError(f"The key gave {keys.dtype} of shape {keys.shape} for {rows} rows. Give a number for each.")
    if rows >= _MIN_COMPILED_ROWS and keys.dtype.kind == "i":
        min_key, max_key = int(keys.min()), int(keys.max())
        if max_key - min_key < 8 * rows:
            order = np.empty(rows, np.int64)
            counting_sort(keys, min_key, np.zeros(max_key - min_key + 1, np.int32), order)
            return order
    return np.argsort(keys, kind="stable")


@native
def counting_sort(keys: Span[int], min_key: int, counts: Mut[Span[i32]], order: Mut[Span[int]]) -> None:
    for key in keys:
        counts[key - min_key] += 1
    start = 0
    for at, count in enumerate(counts):
        counts[at] = start
        start += count
    for row, key in enumerate(keys):
        order[counts[key - min_key]] = row
        counts[key - min_key] += 1


class Permutation:
    """An order of rows, to apply to one column after another."""

    def __init__(self, order: NDArray[np.int64]) -> None:
        blocks_ahead = (order >> _BLOCK_BITS) - (np.arange(len(order), dtype=np.int32) >> _BLOCK_BITS)
        self._order = order
        self._far_rows = np.flatnonzero((blocks_ahead > 1) | (blocks_ahead < -2))

    def apply(self, column: Column) -> None:
        order = self._order
        far = self._far_rows
        size = column.itemsize
        if len(order) >= _MIN_COMPILED_ROWS and len(far) * size <= len(order) * _SCRATCH_BYTES:
            scratch = np.empty((_RING_ROWS + len(far)) * size, np.uint8)
            permute_column(array_address(column), size, order, far, scratch)
            return
        for offset in range(0, size, _SCRATCH_BYTES):
            part = column[: len(order)].getfield(f"V{min(_SCRATCH_BYTES, size - offset)}", offset)
            part[:] = part[order]


@native
def permute_column(column: int, size: int, order: Span[int], far: Span[int], scratch: Mut[Span[u8]]) -> None:
    """Passes a column through a small ring, from which each block of rows is gathered back.

    While a block is written, the ring holds it, the two before it and the one after it. The few rows that come from
    further away are copied out first.
    """
    ring = address_of(scratch)
    set_aside = address_of(scratch[_RING_ROWS * size :])
    for at, row in enumerate(far):
        move_bytes(set_aside + at * size, column + order[row] * size, size)
    move_bytes(ring, column, min(_BLOCK_ROWS, len(order)) * size)
    for start in range(0, len(order), _BLOCK_ROWS):
        end = min(start + _BLOCK_ROWS, len(order))
        move_bytes(ring + end % _RING_ROWS * size, column + end * size, min(_BLOCK_ROWS, len(order) - end) * size)
        gather_rows(column + start * size, ring, size, order[start:end], _RING_ROWS - 1)
    for at, row in enumerate(far):
        move_bytes(column + row * size, set_aside + at * size, size)
