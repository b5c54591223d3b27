"""Arithmetic on arrays of vectors, with the same bits on every machine.

NumPy's own `norm`, `hypot`, `einsum`, `cos` and complex product round differently from one processor to the next.
"""

import numpy as np
from numpy.typing import ArrayLike

from warband.arguments import Floats
from warband.kernel import Mut, Span, f64, libm, native


def dots(first: Floats, second: Floats) -> Floats:
    """The dot products along the last axis."""
    total: Floats = first[..., 0] * second[..., 0]
    for axis in range(1, first.shape[-1]):
        total += first[..., axis] * second[..., axis]
    return total


def lengths_of(vectors: ArrayLike) -> Floats:
    """Along the last axis."""
    array = np.asarray(vectors)
    return np.sqrt(dots(array, array))


def plane_cross(first: Floats, second: Floats) -> Floats:
    """The cross products of vectors that have two axes: positive where the second is to the left of the first."""
    return first[..., 0] * second[..., 1] - first[..., 1] * second[..., 0]


def cosines_and_sines(angles: ArrayLike) -> tuple[Floats, Floats]:
    """Of a row of angles."""
    radians = np.ascontiguousarray(angles, np.float64)
    cosines, sines = np.empty((2, len(radians)))
    _fill_cosines_and_sines(radians, cosines, sines)
    return cosines, sines


@native
def _fill_cosines_and_sines(angles: Span[f64], cosines: Mut[Span[f64]], sines: Mut[Span[f64]]) -> None:
    for index, angle in enumerate(angles):
        cosines[index] = libm.cos(angle)
        sines[index] = libm.sin(angle)
