"""Which function of `warband.kernel.libm` stands in for each that Python, NumPy and numba take from C."""

import math
import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from warband.kernel import libm
from warband.kernel.helpers import jit

RealFunction = Callable[..., float]

_NUMPY_NAMES = {name: f"arc{name[1:]}" for name in libm.__all__ if name.startswith("a")} | {"pow": "power"}


@jit
def _sinc(x: float) -> float:
    return libm.sin(math.pi * x) / (math.pi * x) if x else 1.0


@jit
def _logaddexp(x: float, y: float) -> float:
    return x + libm.log(2.0) if x == y else max(x, y) + libm.log1p(libm.exp(-abs(x - y)))


@jit
def _logaddexp2(x: float, y: float) -> float:
    return x + 1 if x == y else max(x, y) + libm.log1p(libm.exp2(-abs(x - y))) / libm.log(2.0)


OF_MATH: dict[object, RealFunction] = {getattr(math, name): getattr(libm, name) for name in libm.__all__}
OF_NUMPY: dict[object, RealFunction] = {
    getattr(np, _NUMPY_NAMES.get(name, name)): getattr(libm, name)
    for name in libm.__all__
    if hasattr(np, _NUMPY_NAMES.get(name, name))
}
OF_NUMPY |= {np.float_power: libm.pow, np.sinc: _sinc, np.logaddexp: _logaddexp, np.logaddexp2: _logaddexp2}


def evaluate(function: Callable[..., Any], *values: Any) -> Any:
    """What a function of Python gives for constants, or the error that it raises, but rounded as in compiled code."""
    result = function(*values)
    if not isinstance(result, float):
        return result
    if function is math.hypot:
        return reduce(libm.hypot, map(float, values), 0.0)
    if function is math.log and len(values) == 2:
        return libm.log(float(values[0])) / libm.log(float(values[1]))
    own = libm.pow if function is operator.pow else OF_MATH.get(function)
    return own(*map(float, values)) if own else result
