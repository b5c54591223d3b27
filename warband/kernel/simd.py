"""SIMD: a vector of eight floats, and iteration over the bit masks that its comparisons give.

The compiler implements what is not marked `@jit`. The bodies here are what it does in plain Python.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from warband.kernel.containers import Cursor
from warband.kernel.helpers import jit
from warband.kernel.scalars import Mut, f32
from warband.kernel.span import Span
from warband.kernel.structs import struct

LANES = 8


def _elementwise(function: Callable[..., Any], *operands: "F32x8 | float") -> Any:
    with np.errstate(all="ignore"):
        return function(*(each.values if isinstance(each, F32x8) else np.float32(each) for each in operands))


def _operator(function: Callable[..., Any], reflected: bool = False) -> Callable[["F32x8", "F32x8 | float"], "F32x8"]:
    return lambda self, other: F32x8(_elementwise(function, *((other, self) if reflected else (self, other))))


class F32x8:
    """Eight f32 lanes. `+ - * /` work lane by lane, and a scalar is broadcast. `a < b` has a bit for each lane."""

    def __init__(self, values: ArrayLike) -> None:
        self.values = np.broadcast_to(np.asarray(values, np.float32), LANES).copy()

    __add__, __radd__ = _operator(operator.add), _operator(operator.add, True)
    __sub__, __rsub__ = _operator(operator.sub), _operator(operator.sub, True)
    __mul__, __rmul__ = _operator(operator.mul), _operator(operator.mul, True)
    __truediv__, __rtruediv__ = _operator(operator.truediv), _operator(operator.truediv, True)

    def __lt__(self, other: "F32x8 | float") -> int:
        return int(np.packbits(_elementwise(operator.lt, self, other), bitorder="little")[0])

    def __gt__(self, other: "F32x8 | float") -> int:
        return int(np.packbits(_elementwise(operator.gt, self, other), bitorder="little")[0])


def load(numbers: Span[f32], first: int = 0) -> F32x8:
    return F32x8(np.asarray(numbers[first : first + LANES]))


def store(numbers: Mut[Span[f32]], first: int, lanes: F32x8) -> None:
    target = numbers[first : first + LANES]
    for lane, value in enumerate(lanes.values):
        target[lane] = float(value)


def select_less(left: F32x8 | float, right: F32x8 | float, then: F32x8 | float, otherwise: F32x8 | float) -> F32x8:
    return F32x8(_elementwise(lambda a, b, c, d: np.where(a < b, c, d), left, right, then, otherwise))


def sqrt(lanes: F32x8) -> F32x8:
    return F32x8(_elementwise(np.sqrt, lanes))


def count_trailing_zeros(bits: int) -> int:
    """The index of the lowest set bit, or 64 if none is set."""
    return (bits & -bits).bit_length() - 1 if bits else 64


@jit
def minimum(a: Any, b: Any) -> F32x8:
    return select_less(b, a, b, a)


@jit
def maximum(a: Any, b: Any) -> F32x8:
    return select_less(a, b, b, a)


@struct
class SetBits(Cursor[int]):
    """The indices of the set bits, lowest first."""

    remaining: int
    index: int = 0

    @jit
    def advance(self: Mut["SetBits"]) -> bool:
        bits = self.remaining
        self.index = count_trailing_zeros(bits)
        self.remaining = bits & (bits - 1)
        return bits != 0

    @jit
    def current(self) -> int:
        return self.index
