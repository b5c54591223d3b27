"""Checks of what callers pass in. Each gives the value in the form that kernels take, or says what is wrong."""

import math
from numbers import Integral, Real
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from warband.errors import UsageError, WarbandError
from warband.kernel import Span

Floats = NDArray[np.float64]

FURTHEST = 1e8  # metres from the origin; double precision is still good to 15 nm there


def numbers(name: str, value: ArrayLike, error: type[WarbandError] = UsageError) -> Floats:
    """An array of any shape, of finite numbers no larger than FURTHEST."""
    try:
        array = np.asarray(value, dtype=np.float64)
    except (TypeError, ValueError, OverflowError) as cause:
        raise error(f"{name} must be an array of numbers with rows of one length: {cause}") from None
    if array.size and not -FURTHEST <= array.min() <= array.max() <= FURTHEST:
        at = np.unravel_index(np.argmin(np.abs(array) <= FURTHEST), array.shape)
        where = f"[{', '.join(map(str, at))}]" if at else ""
        raise error(
            f"{name}{where} is {array[at]:g}. It must be a finite number between -{FURTHEST:g} and {FURTHEST:g}."
        )
    return array


def vectors(name: str, value: ArrayLike, error: type[WarbandError] = UsageError) -> Floats:
    """An (n, 3) array, from one vector or from many."""
    array = numbers(name, value, error)
    if array.shape not in ((3,), (0,)) and (array.ndim != 2 or array.shape[1] != 3):
        raise error(f"{name} has the shape {array.shape}. Give one (x, y, z), or an (n, 3) array of them.")
    return np.ascontiguousarray(array.reshape(-1, 3))


def vector(name: str, value: ArrayLike, error: type[WarbandError] = UsageError) -> Floats:
    array = numbers(name, value, error)
    if array.shape != (3,):
        raise error(f"{name} has the shape {array.shape}. Give one (x, y, z).")
    return array


def common_length(**arrays: Floats) -> int:
    """The length of a batch, in which an array of one row stands for the same row throughout."""
    lengths = {len(array) for array in arrays.values()} - {1}
    if len(lengths) > 1:
        given = ", ".join(f"{name} has {len(array)}" for name, array in arrays.items())
        raise UsageError(f"The arguments differ in length: {given}. Give each the same length, or a single value.")
    return lengths.pop() if lengths else 1


def number(name: str, value: object, low: float = -FURTHEST, high: float = FURTHEST) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not low <= value <= high:  # type: ignore[operator]
        span = f"of at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
        raise UsageError(f"{name} is {value!r}. It must be a number {span}.")
    return float(value)


def whole_number(name: str, value: object) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 0:
        raise UsageError(f"{name} is {value!r}. It must be a whole number, 0 or more.")
    return int(value)


def as_span(array: NDArray[Any]) -> Span[Any]:
    """For the type checker: a struct's `Span` field takes an array."""
    return cast("Span[Any]", array)


def frozen(array: NDArray[np.generic]) -> None:
    array.flags.writeable = False


def box_corners(low: ArrayLike, high: ArrayLike) -> Floats:
    corners = np.stack([vector("low", low), vector("high", high)])
    if (corners[0] > corners[1]).any():
        raise UsageError(
            f"low is {corners[0].tolist()} and high is {corners[1].tolist()}. Give the lowest corner first."
        )
    return corners
