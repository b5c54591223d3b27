"""Hyperbolic functions and their inverses, from the exponential and the logarithm."""

import math

from warband.kernel.helpers import jit
from warband.kernel.libm.constants import LN2
from warband.kernel.libm.double_double import add, divide, exact_product, exact_sum, negate, square_root
from warband.kernel.libm.exponential import TINY, exp_of_pair, expm1_pair, log_pair

_ONE_SIDED = 25.0  # past this, exp(-x) is lost beside exp(x)
_LARGE = 1e10  # past this, 1 is lost beside the square
_LINEAR = 1e-9  # below this, the cube is lost beside the number


@jit
def _half_exp(x: float) -> float:
    return exp_of_pair(add((x, 0.0), negate(LN2))) if x < math.inf else x


@jit
def _log_of_twice(x: float) -> float:
    return add(log_pair((x, 0.0)), LN2)[0] if x < math.inf else x


@jit(inline=False)
def sinh(x: float) -> float:
    if not abs(x) < _ONE_SIDED:
        return math.copysign(_half_exp(abs(x)), x)
    if abs(x) < TINY:
        return x
    growth = expm1_pair(abs(x))
    return math.copysign(add(growth, divide(growth, add(growth, (1.0, 0.0))))[0] / 2, x)


@jit(inline=False)
def cosh(x: float) -> float:
    if not abs(x) < _ONE_SIDED:
        return _half_exp(abs(x))
    power = add(expm1_pair(abs(x)), (1.0, 0.0))
    return add(power, divide((1.0, 0.0), power))[0] / 2


@jit(inline=False)
def tanh(x: float) -> float:
    if not abs(x) > TINY:
        return x
    growth = expm1_pair(2 * min(abs(x), _ONE_SIDED))
    return math.copysign(divide(growth, add(growth, (2.0, 0.0)))[0], x)


@jit(inline=False)
def asinh(x: float) -> float:
    if not abs(x) > _LINEAR:
        return x
    if abs(x) > _LARGE:
        return math.copysign(_log_of_twice(abs(x)), x)
    root = square_root(add(exact_product(x, x), (1.0, 0.0)))
    return math.copysign(log_pair(add(root, (abs(x), 0.0)))[0], x)


@jit(inline=False)
def acosh(x: float) -> float:
    if not x >= 1:
        return math.nan
    if x > _LARGE:
        return _log_of_twice(x)
    return log_pair(add(square_root(add(exact_product(x, x), (-1.0, 0.0))), (x, 0.0)))[0]


@jit(inline=False)
def atanh(x: float) -> float:
    if not abs(x) < 1:
        return x * math.inf if abs(x) == 1 else math.nan
    return x if abs(x) < _LINEAR else log_pair(divide(exact_sum(1.0, x), exact_sum(1.0, -x)))[0] / 2
