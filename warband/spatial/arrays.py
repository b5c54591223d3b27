"""NumPy helpers for building the tables that kernels read."""

from typing import TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from warband.kernel import Span

T = TypeVar("T")

Records = NDArray[np.void]  # an array of one struct's `dtype_of`


def as_span(array: NDArray[np.generic]) -> Span[T]:
    """The same array, typed for a struct's `Span` field, which accepts an array at run time."""
    return cast("Span[T]", array)


def make_read_only(array: NDArray[np.generic]) -> None:
    array.flags.writeable = False
