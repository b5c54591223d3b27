"""Argument checks for the public API. Each returns the value in the form that kernels take, or raises an error.

Level geometry and its queries are bounded by `MAX_COORDINATE`, and what is passed to a simulation by `MAX_MAGNITUDE`.
"""

import math
import operator
import reprlib
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, NDArray

from warband.errors import UsageError, WarbandError

Floats = NDArray[np.float64]

MAX_COORDINATE = 1e8  # metres from the origin; double precision is still good to 15 nm there
MAX_MAGNITUDE = 1e9  # of a simulation's arguments: beyond any position, speed or amount, and its square fits an f32


def as_coordinates(value: ArrayLike, name: str, error: type[WarbandError] = UsageError) -> Floats:
    """An array of any shape, of finite numbers within `MAX_COORDINATE` of zero."""
    try:
        array = np.asarray(value, dtype=np.float64)
    except (TypeError, ValueError, OverflowError) as cause:
        raise error(f"{name} must be an array of numbers with rows of one length: {cause}") from None
    if array.shape == (3,) and math.hypot(*array.tolist()) <= MAX_COORDINATE:  # far quicker than NumPy on one point
        return array
    if array.size and not -MAX_COORDINATE <= array.min() <= array.max() <= MAX_COORDINATE:
        index = np.unravel_index(np.argmin(np.abs(array) <= MAX_COORDINATE), array.shape)
        where = f"[{', '.join(map(str, index))}]" if index else ""
        raise error(
            f"{name}{where} is {array[index]:g}. "
            f"It must be a finite number between -{MAX_COORDINATE:g} and {MAX_COORDINATE:g}."
        )
    return array


def as_vectors(value: ArrayLike, name: str, error: type[WarbandError] = UsageError) -> Floats:
    """An (n, 3) array of coordinates, from one vector or from many."""
    array = as_coordinates(value, name, error)
    if array.shape not in ((3,), (0,)) and (array.ndim != 2 or array.shape[1] != 3):
        raise error(f"{name} has the shape {array.shape}. Give one (x, y, z), or an (n, 3) array of them.")
    return np.ascontiguousarray(array.reshape(-1, 3))


def as_vector(value: ArrayLike, name: str, error: type[WarbandError] = UsageError) -> Floats:
    """One (x, y, z) of coordinates."""
    array = as_coordinates(value, name, error)
    if array.shape != (3,):
        raise error(f"{name} has the shape {array.shape}. Give one (x, y, z).")
    return array


def common_length(**arrays: Floats) -> int:
    """The length of a batch, to which arrays of one row are broadcast."""
    lengths = {len(array) for array in arrays.values()} - {1}
    if len(lengths) > 1:
        given = ", ".join(f"{name} has {len(array)}" for name, array in arrays.items())
        raise UsageError(f"The arguments differ in length: {given}. Give each the same length, or a single value.")
    return lengths.pop() if lengths else 1


def as_number(value: object, name: str, low: float = -MAX_COORDINATE, high: float = MAX_COORDINATE) -> float:
    """One real number from `low` to `high`. A bool is refused."""
    if isinstance(value, bool) or not isinstance(value, Real) or not low <= value <= high:  # type: ignore[operator]
        allowed = f"of at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
        raise UsageError(f"{name} is {value!r}. It must be a number {allowed}.")
    return float(value)


def as_box_corners(low: ArrayLike, high: ArrayLike) -> Floats:
    """The (2, 3) lowest and highest corners of an axis-aligned box."""
    corners = np.array([as_vector(low, "low"), as_vector(high, "high")])
    lowest, highest = corners.tolist()
    if any(map(operator.gt, lowest, highest)):
        raise UsageError(f"low is {lowest} and high is {highest}. Give the lowest corner first.")
    return corners


def as_integer(value: object, name: str, lowest: int, highest: int) -> int:
    """One integer from `lowest` to `highest`, both included."""
    whole = _int_or_none(value)
    if whole is None or not lowest <= whole <= highest:
        raise UsageError(f"`{name}` is {reprlib.repr(value)}. Give a whole number from {lowest:,} to {highest:,}.")
    return whole


def as_non_negative_integer(value: object, name: str) -> int:
    """One integer with no upper limit, such as a level's seed. A bool is refused."""
    whole = None if isinstance(value, bool | np.bool_) else _int_or_none(value)
    if whole is None or whole < 0:
        raise UsageError(f"{name} is {value!r}. It must be a whole number, 0 or more.")
    return whole


def _int_or_none(value: object) -> int | None:
    try:
        return operator.index(value) if isinstance(value, SupportsIndex) else None
    except TypeError:  # a NumPy array that is not one integer
        return None


def as_path(value: object) -> Path:
    if not isinstance(value, str | PathLike):
        raise UsageError(f"`path` is {reprlib.repr(value)}. Give the path of a file.")
    return Path(value)
