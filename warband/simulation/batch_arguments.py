"""Argument checks for batches of characters. Most broadcast a value to one row for each character."""

import reprlib

import numpy as np
from numpy.typing import ArrayLike, NDArray

from warband.arguments import MAX_MAGNITUDE, Floats
from warband.errors import UsageError

_NUMBER = (int, float)


def as_numbers(value: ArrayLike, name: str, count: int) -> Floats:
    """One number for all, or one for each, as shape (count,)."""
    return np.full(count, as_number_or_numbers(value, name, count))


def as_number_or_numbers(value: ArrayLike, name: str, count: int) -> float | Floats:
    """The same, but not broadcast or copied."""
    if isinstance(value, _NUMBER) and abs(value) <= MAX_MAGNITUDE:  # the usual case, several times quicker
        return float(value)
    array = _as_finite_array(value, name)
    if array.shape not in ((), (count,)):
        each = f", or one for each of the {count} characters" if count != 1 else ""
        raise UsageError(f"`{name}` has shape {array.shape}. Give one number{each}.")
    return array


def as_points(value: ArrayLike, name: str, count: int) -> Floats:
    """One point for all, or one for each, as shape (count, 3)."""
    array = _as_finite_array(value, name)
    if array.shape not in ((3,), (count, 3)):
        each = f", or one for each of the {count} characters" if count != 1 else ""
        raise UsageError(f"`{name}` has shape {array.shape}. Give one (x, y, z){each}.")
    return np.full((count, 3), array)


def as_places(value: ArrayLike, name: str, count: int | None = None) -> Floats:
    """One (x, y) or (x, y, z) for all, or one for each, in the shape given. With no count, any number of rows."""
    array = _as_finite_array(value, name)
    if count is None:
        if array.shape == (0,):
            return np.empty((0, 3))
        if array.shape[1:] not in ((2,), (3,)):
            raise UsageError(
                f"`{name}` has shape {array.shape}. Give an (x, y, z) or an (x, y) for each character: "
                "shape (n, 3) or (n, 2)."
            )
    elif array.shape not in ((2,), (3,), (count, 2), (count, 3)):
        each = f", or one for each of the {count} characters" if count != 1 else ""
        raise UsageError(f"`{name}` has shape {array.shape}. Give one (x, y, z) or (x, y){each}.")
    return array


def as_integers(value: ArrayLike, name: str, count: int) -> NDArray[np.int32]:
    """One whole number for all, or one for each, as shape (count,)."""
    array = as_numbers(value, name, count)
    whole = array.astype(np.int32)
    if (whole != array).any():
        raise UsageError(f"`{name}` has {array[whole != array][0]}. Give whole numbers.")
    return whole


def as_counts(value: ArrayLike, name: str, count: int) -> NDArray[np.int32]:
    """One non-negative whole number for all, or one for each, as shape (count,)."""
    whole = as_integers(value, name, count)
    if (whole < 0).any():
        raise UsageError(f"`{name}` has {whole.min()}. Give whole numbers, 0 or more.")
    return whole


def as_entity_ids(value: ArrayLike) -> NDArray[np.int64]:
    """A one-dimensional array of entity ids."""
    try:
        array = np.asarray(value)
    except ValueError:  # ragged
        array = np.empty((0, 0))
    if array.ndim != 1 or (array.size and array.dtype.kind not in "iu"):
        raise UsageError(f"{reprlib.repr(value)} is not a list of entity ids. Give whole numbers, as `Crowd.id` does.")
    return array.astype(np.int64)


def _as_finite_array(value: ArrayLike, name: str) -> Floats:
    """An array of any shape, of finite numbers within `MAX_MAGNITUDE` of zero."""
    try:
        array = np.asarray(value)
    except ValueError:
        raise UsageError(f"`{name}` is {reprlib.repr(value)}. Give numbers, in rows of one length.") from None
    if array.dtype.kind not in "biuf":
        raise UsageError(f"`{name}` is {reprlib.repr(value)}. Give numbers.")
    array = array.astype(np.float64, copy=False)
    in_range = np.abs(array) <= MAX_MAGNITUDE
    if not in_range.all():
        raise UsageError(f"`{name}` has {array[~in_range][0]}. Give finite numbers, within {MAX_MAGNITUDE:g} of zero.")
    return array


def distinct(ids: NDArray[np.int64]) -> NDArray[np.int64]:
    """As `np.unique`, but quick for ids that are in order already, as most crowds' are."""
    return ids if (ids[1:] > ids[:-1]).all() else np.unique(ids)
