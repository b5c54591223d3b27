"""Powers and roots, with the special cases that C gives them."""

import math

from warband.kernel.helpers import jit
from warband.kernel.libm.double_double import add, divide, exact_product, exponent_of, multiply, scale, square_root
from warband.kernel.libm.exponential import MAX_EXP_ARGUMENT, exp_of_pair, log_pair

_ALL_EVEN = float(2**53)  # every float from here on is


@jit(inline=False)
def pow(x: float, y: float) -> float:
    if y == 0 or x == 1:
        return 1.0
    if math.isnan(x) or math.isnan(y):
        return math.nan
    is_small = abs(y) < _ALL_EVEN
    is_whole = not is_small or int(y) == y
    if -math.inf < x < 0 and not is_whole:
        return math.nan
    size = _power_of_size(abs(x), y)
    return math.copysign(size, x) if is_small and is_whole and int(y) & 1 else size


@jit
def _power_of_size(x: float, y: float) -> float:
    if x == 1:
        return 1.0
    if 0 < x < math.inf:
        logarithm = log_pair((x, 0.0))
        if abs(y * logarithm[0]) < MAX_EXP_ARGUMENT:
            return exp_of_pair(multiply(logarithm, (y, 0.0)))
    return math.inf if (x > 1) == (y > 0) else 0.0


@jit(inline=False)
def cbrt(x: float) -> float:
    if not 0 < abs(x) < math.inf:
        return x
    return math.copysign(exp_of_pair(divide(log_pair((abs(x), 0.0)), (3.0, 0.0))), x)


@jit(inline=False)
def hypot(x: float, y: float) -> float:
    if math.isinf(x) or math.isinf(y):
        return math.inf
    if not (abs(x) > 0 and abs(y) > 0):
        return abs(x) + abs(y)
    exponent = exponent_of(max(abs(x), abs(y)))
    a = scale(x, -exponent)
    b = scale(y, -exponent)
    return scale(square_root(add(exact_product(a, a), exact_product(b, b)))[0], exponent)
