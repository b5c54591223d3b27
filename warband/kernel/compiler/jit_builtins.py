"""Python's built-in functions and the methods of lists, written as the loops that they compile to.

A parameter whose annotation holds a type variable, `object` or `Any` takes the type of whatever is passed.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from warband.kernel.helpers import jit
from warband.kernel.primitives import unwrap
from warband.kernel.scalars import u64

T = TypeVar("T")
Integer = TypeVar("Integer", bound=int)  # of any width or sign, where `int` would convert to an i64
Key = Callable[[Any], Any] | None
Chooser = Callable[[T, T, Key], T]  # `lesser` or `greater`


@jit
def range_length(start: int, stop: int, step: int) -> int:
    if step > 0:
        return u64(stop - start - 1) // u64(step) + 1 if start < stop else 0
    return u64(start - stop - 1) // u64(-step) + 1 if stop < start else 0


@jit
def range_last(start: int, stop: int, step: int) -> int:
    return start + (range_length(start, stop, step) - 1) * step


@jit
def is_in_range(number: Integer, start: int, stop: int, step: int) -> bool:
    return (start <= number < stop if step > 0 else stop < number <= start) and number % step == start % step


@jit
def gcd(a: int, b: int) -> int:
    while b:
        a, b = b, a % b
    return abs(a)


@jit
def round_integer(number: Integer, digits: int) -> Any:
    if digits < -18:  # the unit would not fit
        raise ValueError("round() takes an integer to at most 18 places")
    unit = 10 ** max(-digits, 0)
    whole, rest = divmod(number, unit)
    return (whole + (2 * rest + whole % 2 > unit)) * unit


@jit
def contains(items: Iterable[object], wanted: object) -> bool:
    for item in items:
        if item == wanted:
            return True
    return False


@jit
def sum_of(items: Iterable[object], /, start: Any = 0) -> Any:
    for item in items:
        start = start + item
    return start


@jit
def lesser(first: T, second: T, key: Key = None) -> T:
    return second if precedes(second, first, key) else first


@jit
def greater(first: Any, second: Any, key: Key = None) -> Any:
    if key is None:
        return second if second > first else first
    return second if key(second) > key(first) else first


@jit
def precedes(first: Any, second: Any, key: Key) -> Any:
    return first < second if key is None else key(first) < key(second)


@jit
def _best(items: Iterable[T], choose: Chooser[T], key: Key) -> T | None:
    best = None
    for item in items:
        best = item if best is None else choose(unwrap(best), item, key)
    return best


@jit
def best_of(items: Iterable[T], choose: Chooser[T], key: Key) -> T:
    best = _best(items, choose, key)
    if best is None:
        raise ValueError("min() or max() is given an empty sequence")
    return unwrap(best)


@jit
def best_or_default(items: Iterable[T], choose: Chooser[T], key: Key, default: T) -> T:
    best = _best(items, choose, key)
    return default if best is None else unwrap(best)


@jit
def any_of(items: Iterable[object], /) -> bool:
    for item in items:
        if item:
            return True
    return False


@jit
def all_of(items: Iterable[object], /) -> bool:
    for item in items:
        if not item:
            return False
    return True


@jit
def count(items: Iterable[object], wanted: object, /) -> int:
    found = 0
    for item in items:
        if item == wanted:
            found += 1
    return found


@jit
def index(items: Iterable[object], wanted: object, /) -> int:
    for at, item in enumerate(items):
        if item == wanted:
            return at
    raise ValueError("the item is not there")


@jit
def clear(items: list[T], /) -> None:
    while items:
        items.pop()


@jit
def extend(items: list[T], others: Iterable[T], /) -> None:
    for item in others:
        items.append(item)


@jit
def extend_repeatedly(items: list[T], others: Sequence[T], times: int) -> None:
    length = len(others)  # which `items` may be too
    for _ in range(times if length else 0):
        for at in range(length):
            items.append(others[at])


@jit
def extend_with_both(items: list[T], first: Iterable[T], second: Iterable[T]) -> None:
    extend(items, first)
    extend(items, second)


@jit
def _slice_bound(bound: Integer | None, default: int, length: int, step: int) -> int:
    if bound is None:
        return default
    at = bound + length if bound < 0 else unwrap(bound)
    return min(max(at, 0), length) if step > 0 else min(max(at, -1), length - 1)


@jit
def extend_with_slice(
    items: list[T], others: Sequence[T], start: Integer | None, stop: Integer | None, step: Integer | None
) -> None:
    length = len(others)
    stride = 1 if step is None else int(step)
    first = _slice_bound(start, 0 if stride > 0 else length - 1, length, stride)
    for at in range(first, _slice_bound(stop, length if stride > 0 else -1, length, stride), stride):
        items.append(others[at])


@jit
def extend_sorted(items: list[T], others: Iterable[T], key: Key, reverse: bool) -> None:
    extend(items, others)
    sort(items, key=key, reverse=reverse)


@jit
def insert(items: list[T], at: int, item: T, /) -> None:
    at = _slice_bound(at, 0, len(items), 1)
    items.append(item)
    for later in range(len(items) - 1, at, -1):
        items[later] = items[later - 1]
    items[at] = item


@jit
def pop(items: list[T], at: int, /) -> T:
    item = items[at]
    for later in range(at % len(items) + 1, len(items)):
        items[later - 1] = items[later]
    items.pop()
    return item


@jit
def remove(items: list[T], item: T, /) -> None:
    pop(items, index(items, item))


@jit
def reverse(items: list[T], /) -> None:
    for at in range(len(items) // 2):
        items[at], items[-1 - at] = items[-1 - at], items[at]


@jit
def sort(items: list[T], /, *, key: Key = None, reverse: bool = False) -> None:
    """A merge sort, which is stable as Python's is."""
    width = 1
    while width < len(items):
        runs = items.copy()
        for start in range(0, len(items), 2 * width):
            left = start
            middle = min(start + width, len(items))
            end = min(start + 2 * width, len(items))
            right = middle
            for at in range(start, end):
                takes_right = left == middle
                if left < middle and right < end:
                    first, second = (runs[left], runs[right]) if reverse else (runs[right], runs[left])
                    takes_right = precedes(first, second, key)
                items[at] = runs[right if takes_right else left]
                left, right = left + (not takes_right), right + takes_right
        width *= 2


@jit
def are_equal(first: list[object], second: list[object]) -> bool:
    if len(first) != len(second):
        return False
    for at in range(len(first)):
        if not first[at] == second[at]:  # noqa: SIM201, as Python's lists use == alone
            return False
    return True


@jit
def square(x: float, _: float) -> float:
    return x * x


@jit
def map_array(function: Any, array: Any) -> Any:
    result = array.copy()
    items = result.ravel()
    for index in range(len(items)):
        items[index] = function(items[index])
    return result


@jit
def map_arrays(function: Any, first: Any, second: Any) -> Any:
    """They have one shape."""
    result = first.copy()
    items = result.ravel()
    others = second.ravel()
    for index in range(len(items)):
        items[index] = function(items[index], others[index])
    return result
