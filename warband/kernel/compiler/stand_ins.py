"""Python's built-in functions over a sequence, written as the loops that they compile to."""

from typing import Any

from warband.kernel.helpers import jit


@jit
def contains(items: Any, wanted: Any) -> bool:
    for item in items:
        if item == wanted:
            return True
    return False


@jit
def _sum(items: Any) -> Any:
    total = 0
    for item in items:
        total += item
    return total


@jit
def _min(items: Any) -> Any:
    least = items[0]
    for item in items:
        least = min(least, item)
    return least


@jit
def _max(items: Any) -> Any:
    most = items[0]
    for item in items:
        most = max(most, item)
    return most


@jit
def _any(items: Any) -> bool:
    for item in items:
        if item:
            return True
    return False


@jit
def _all(items: Any) -> bool:
    for item in items:
        if not item:
            return False
    return True


REDUCTIONS = ((sum, _sum), (min, _min), (max, _max), (any, _any), (all, _all))
