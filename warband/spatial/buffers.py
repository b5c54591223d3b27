"""Buffers as maps, kept in order of an integer `key`, and whole copies of them."""

from typing import Protocol, TypeVar

from warband.kernel import Buffer, Mut, Span, copy, jit
from warband.kernel.primitives import address_of, item_size, move_bytes


class Keyed(Protocol):
    @property
    def key(self) -> int: ...


K = TypeVar("K", bound=Keyed)
T = TypeVar("T")


@jit
def lower_bound(items: Span[K], key: int) -> int:
    """The first row whose key is at least `key`."""
    low, count = 0, len(items)
    while count > 1:  # with no branch to mispredict
        half = count >> 1
        low += half * (items[low + half - 1].key < key)
        count -= half
    return low + (count == 1 and items[low].key < key)


@jit
def find_key(items: Span[K], key: int) -> int:
    """The row that has a key, or -1."""
    row = lower_bound(items, key)
    return row if row < len(items) and items[row].key == key else -1


@jit
def insert_sorted(items: Mut[Buffer[K]], item: K) -> None:
    insert_row(items, lower_bound(items.items, item.key), item)


@jit
def insert_row(items: Mut[Buffer[T]], row: int, item: T) -> None:
    value = copy(item)
    items.set_length(len(items) + 1)
    size = item_size(items.items)
    address = address_of(items.items[row:])
    move_bytes(address + size, address, (len(items) - 1 - row) * size)
    items[row] = value


@jit
def remove_row(items: Mut[Buffer[T]], row: int) -> None:
    size = item_size(items.items)
    address = address_of(items.items[row:])
    move_bytes(address, address + size, len(items.items[row + 1 :]) * size)
    items.set_length(len(items) - 1)


@jit
def refill(items: Mut[Buffer[T]], source: Span[T]) -> None:
    """Replace the items with a copy of others."""
    items.clear()
    items.set_length(len(source))
    move_bytes(address_of(items.items), address_of(source), len(source) * item_size(source))


@jit(inline=False)
def sort_integers(items: Mut[Span[int]]) -> None:
    """A heapsort. Built-in systems use no list, as one would have every start import numba."""
    for end in range(len(items) + len(items) // 2 - 1, 0, -1):
        at = max(end - len(items), 0)  # the heap is built first, and then emptied
        size = min(end, len(items))
        if end < len(items):
            items[0], items[end] = items[end], items[0]
        while (child := 2 * at + 1) < size:
            child += child + 1 < size and items[child + 1] > items[child]
            if items[at] >= items[child]:
                break
            items[at], items[child] = items[child], items[at]
            at = child
