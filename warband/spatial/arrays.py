"""NumPy helpers for building the tables that kernels read."""

from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from warband.kernel import Span


def as_span(array: NDArray[np.generic]) -> Span[Any]:
    """The same array, typed for a struct's `Span` field, which accepts an array at run time."""
    return cast("Span[Any]", array)


def make_read_only(array: NDArray[np.generic]) -> None:
    array.flags.writeable = False
