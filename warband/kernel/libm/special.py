"""The error function and the gamma function. They are seldom needed, so they are plain and not quick."""

import math

from warband.kernel.helpers import jit
from warband.kernel.libm.circular import sine_of_half_turns
from warband.kernel.libm.constants import HALF_LOG_TAU, PI, TWO_OVER_ROOT_PI
from warband.kernel.libm.double_double import Pair, add, divide, exact_product, exact_sum, multiply, negate, scale
from warband.kernel.libm.exponential import TINY, exp_of_pair, log, log_pair, scaled_exp

_MAX_ERF_SERIES = 3.0  # past this, the continued fraction converges sooner
_FRACTION_DEPTH = 48
_ERFC_UNDERFLOW = 28.0
_MIN_STIRLING = 20.0
_ALL_WHOLE = float(2**52)  # every float from here on is
_MAX_SPLIT = 1e290


@jit(inline=False)
def _erf_series(x: float) -> Pair:
    square = negate(exact_product(x, x))
    total = power = (x, 0.0)
    order = 0
    while abs(power[0]) > 1e-24 * abs(x):
        order += 1
        power = divide(multiply(power, square), (float(order), 0.0))
        total = add(total, divide(power, (float(2 * order + 1), 0.0)))
    return multiply(total, TWO_OVER_ROOT_PI)


@jit(inline=False)
def _erfc_fraction(x: float) -> float:
    """By Laplace's continued fraction."""
    if x > _ERFC_UNDERFLOW:
        return 0.0
    rest = 0.0
    for depth in range(_FRACTION_DEPTH, 0, -1):
        rest = depth / 2 / (x + rest)
    (high, low), exponent = scaled_exp(negate(exact_product(x, x)))
    return scale(divide(multiply(exact_sum(high, low), TWO_OVER_ROOT_PI), exact_sum(x, rest))[0], exponent - 1)


@jit(inline=False)
def erf(x: float) -> float:
    if not abs(x) > TINY:
        return x * TWO_OVER_ROOT_PI[0]
    return _erf_series(x)[0] if abs(x) < _MAX_ERF_SERIES else math.copysign(1 - _erfc_fraction(abs(x)), x)


@jit(inline=False)
def erfc(x: float) -> float:
    if not abs(x) > TINY:
        return 1 - x
    if abs(x) < _MAX_ERF_SERIES:
        return add((1.0, 0.0), negate(_erf_series(x)))[0]
    return _erfc_fraction(x) if x > 0 else 2 - _erfc_fraction(-x)


@jit(inline=False)
def _log_gamma_of_positive(x: float) -> Pair:
    """By Stirling's series, from a number that is some whole steps higher if this is too low for it."""
    z = (x, 0.0)
    steps = (1.0, 0.0)
    while z[0] < _MIN_STIRLING:
        steps = multiply(steps, z)
        z = add(z, (1.0, 0.0))
    w = 1 / (z[0] * z[0])
    tail = w * (-1 / 360 + w * (1 / 1260 + w * (-1 / 1680 + w * (1 / 1188 + w * (-691 / 360360 + w / 156))))) / z[0]
    series = add(divide((1.0, 0.0), multiply(z, (12.0, 0.0))), (tail, 0.0))
    leading = add(multiply(add(z, (-0.5, 0.0)), log_pair(z)), negate(z))
    return add(add(leading, HALF_LOG_TAU), add(series, negate(log_pair(steps))))


@jit(inline=False)
def _log_gamma(x: float) -> Pair:
    if x > 0:
        return _log_gamma_of_positive(x)
    product = multiply(sine_of_half_turns(x), (x, 0.0))  # Euler's reflection formula
    reflection = log_pair(divide(PI, product if product[0] > 0 else negate(product)))
    return add(reflection, negate(_log_gamma_of_positive(-x)))


@jit
def _is_pole(x: float) -> bool:
    return x <= 0 and (x < -_ALL_WHOLE or int(x) == x)


@jit(inline=False)
def gamma(x: float) -> float:
    if x == 0:
        return math.copysign(math.inf, x)
    if _is_pole(x) or math.isnan(x):
        return math.nan
    if abs(x) < TINY:
        return 1 / x
    size = exp_of_pair(_log_gamma(x)) if x < _MAX_SPLIT else math.inf
    return -size if x < 0 and math.floor(x) & 1 else size


@jit(inline=False)
def lgamma(x: float) -> float:
    if _is_pole(x):
        return math.inf
    if abs(x) < TINY:
        return -log(abs(x))
    if not x < _MAX_SPLIT:
        return x * (log(x) - 1)
    return 0.0 if x in (1, 2) else _log_gamma(x)[0]
