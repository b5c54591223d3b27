"""The memory of a column, and picking rows from it. An item is opaque bytes."""

import mmap
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from warband.kernel.span import array_address

Column = NDArray[np.void]
Rows = slice | NDArray[np.intp]

_CACHE_LINE = 64
_HUGE_PAGE = 2**21
_POPULATE_WRITE = 23  # Linux's advice to make pages at once, which spares a fault for each
_MIN_MAPPED_BYTES = 2**18  # the heap would keep a column's old memory after it has grown


def new_column(dtype: np.dtype[np.void], capacity: int, filled: int, number: int) -> Column:
    """Allocate a column that starts on a cache line.

    Only the pages that are written take memory, and the first `filled` rows will be.
    """
    size = capacity * dtype.itemsize
    if size < _MIN_MAPPED_BYTES:
        heap = np.empty(size + _CACHE_LINE, np.uint8)
        return np.frombuffer(heap, dtype, capacity, -array_address(heap) % _CACHE_LINE)
    shift = number * 5 % 64 * _CACHE_LINE  # or the same row of each column would fall in one set of the cache
    try:
        pages = mmap.mmap(-1, size + shift + _HUGE_PAGE, access=mmap.ACCESS_COPY)
    except OSError:
        raise MemoryError(f"There is no memory for a column of {size:,} bytes.") from None
    start = -array_address(np.frombuffer(pages, np.uint8)) % _HUGE_PAGE
    huge_pages = filled * dtype.itemsize // _HUGE_PAGE  # a huge page that is hardly used would double a short column
    with suppress(AttributeError, OSError):  # hints that only Linux takes
        pages.madvise(mmap.MADV_HUGEPAGE, start, huge_pages * _HUGE_PAGE if huge_pages < 3 else size)
        pages.madvise(_POPULATE_WRITE, start, shift + filled * dtype.itemsize)
    return np.frombuffer(pages, dtype, capacity, start + shift)


def as_slice(rows: NDArray[np.intp]) -> Rows:
    """The rows as a slice if they count up by one, as most batches do; copying a slice is several times quicker."""
    if len(rows) and rows[-1] - rows[0] == len(rows) - 1 and (rows[1:] > rows[:-1]).all():
        return slice(int(rows[0]), int(rows[-1]) + 1)
    return rows
