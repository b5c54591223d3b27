"""An allocator of ranges of rows in an array, with a free list for each power of two."""

from typing import Annotated

from warband.kernel import EMPTY, Array, Buffer, Mut, i32, jit, struct

_SIZE_CLASSES = 32


@struct
class _FreeRange:
    first: i32
    next_link: i32


@struct
class RangeAllocator:
    """It hands out the rows past `fixed`. Those before are packed tight, and are never used again once released."""

    fixed: int = 0
    end: int = 0  # the length that the array needs
    is_exact: bool = False  # ranges are not rounded up, for an array that is built once
    heads: Annotated[Array[i32], _SIZE_CLASSES] = EMPTY  # a link is 1 more than a row of `free`, or 0 for none
    spare_link: i32 = 0  # the head of the unused rows of `free`
    free: Buffer[_FreeRange] = EMPTY

    @jit
    def reset(self: Mut["RangeAllocator"], fixed: int) -> None:
        self.fixed = self.end = fixed
        self.spare_link = 0
        self.free.clear()
        for size_class in range(_SIZE_CLASSES):
            self.heads[size_class] = 0

    @jit(inline=False)
    def allocate(self: Mut["RangeAllocator"], count: int) -> int:
        """The first row of a new range."""
        if count == 0:
            return 0
        size_class = size_class_of(count)
        link = self.heads[size_class]
        if link == 0:
            first = self.end
            self.end += count if self.is_exact else 1 << size_class
            return first
        reused = self.free[link - 1]
        self.heads[size_class] = reused.next_link
        reused.next_link = self.spare_link
        self.spare_link = link
        return reused.first

    @jit(inline=False)
    def release(self: Mut["RangeAllocator"], first: int, end: int) -> None:
        if first < self.fixed or first == end:
            return
        size_class = size_class_of(end - first)
        link = self.spare_link
        if link == 0:
            self.free.append(_FreeRange(0, 0))
            link = len(self.free)
        self.spare_link = self.free[link - 1].next_link
        self.free[link - 1] = _FreeRange(first, self.heads[size_class])
        self.heads[size_class] = link


@jit
def size_class_of(count: int) -> int:
    """The exponent of the least power of two that is at least `count`."""
    return (count - 1).bit_length()
