"""Circular functions and their inverses. An angle is a count of the table's steps, and a small remainder."""

import math

from warband.kernel.helpers import jit
from warband.kernel.libm.constants import (
    ARCTANGENTS,
    ATAN_STEPS,
    DIGIT_BITS,
    HALF_PI,
    PI,
    SIN_STEP_PIECES,
    SIN_STEPS,
    SINES,
    STEP_DIGITS,
)
from warband.kernel.libm.double_double import (
    Pair,
    add,
    divide,
    exact_product,
    exact_sum,
    exponent_of,
    multiply,
    negate,
    scale,
    split,
    square_root,
)
from warband.kernel.libm.exponential import TINY
from warband.kernel.trigonometry import round_to_nearest

_STEP = (2 * PI[0] / SIN_STEPS, 2 * PI[1] / SIN_STEPS)
_QUARTER_TURN = SIN_STEPS // 4
_MAX_SHORT_REDUCTION = 1e6  # radians: their count of steps has at most 24 bits
_DIGITS_NEEDED = 10  # for 53 bits of the angle, 62 that may cancel, and those of the result


@jit
def _reduce(x: float) -> tuple[int, Pair]:
    """By Cody and Waite's method. `x` is finite."""
    if abs(x) > _MAX_SHORT_REDUCTION:
        return _reduce_large(x)
    steps = round_to_nearest(x * (1 / _STEP[0]))
    high, low = exact_sum(x - steps * SIN_STEP_PIECES[0], -steps * SIN_STEP_PIECES[1])
    high, rest = exact_sum(high, -steps * SIN_STEP_PIECES[2])
    return int(steps), (high, low + rest - steps * SIN_STEP_PIECES[3])


@jit(inline=False)
def _reduce_large(x: float) -> tuple[int, Pair]:
    """By Payne and Hanek's: a long multiplication that skips the digits which give only whole turns."""
    first = max((exponent_of(abs(x)) - 58) // DIGIT_BITS, 0)
    steps = 0
    fraction = (0.0, 0.0)
    for index in range(first, first + _DIGITS_NEEDED):
        for half in split(scale(x, -DIGIT_BITS * index)):
            fraction = add(fraction, (math.fmod(half * STEP_DIGITS[index], SIN_STEPS), 0.0))
            whole = round_to_nearest(fraction[0])
            fraction = exact_sum(fraction[0] - whole, fraction[1])
            steps += int(whole)
    return steps, multiply(fraction, _STEP)


@jit
def _sine(steps: int, remainder: Pair) -> Pair:
    sine, sine_low = SINES[steps % SIN_STEPS]
    cosine, cosine_low = SINES[(steps + _QUARTER_TURN) % SIN_STEPS]
    r, r_low = remainder
    r2 = r * r
    sine_tail = r * r2 * (-1 / 6 + r2 * (1 / 120 + r2 * (-1 / 5040 + r2 * (1 / 362880))))
    cosine_tail = r2 * (-1 / 2 + r2 * (1 / 24 + r2 * (-1 / 720 + r2 * (1 / 40320)))) - r * r_low
    product, product_low = exact_product(cosine, r)
    high, low = exact_sum(sine, product)
    low += sine_low + product_low + cosine_low * r
    return exact_sum(high, low + (cosine * (r_low + sine_tail) + sine * cosine_tail))


@jit
def sine_of_half_turns(x: float) -> Pair:
    """sin(pi x), for an `x` under 2**53."""
    scaled = math.fmod(x, 2) * (SIN_STEPS / 2)
    steps = round_to_nearest(scaled)
    return _sine(int(steps), multiply((scaled - steps, 0.0), _STEP))


@jit(inline=False)
def sin(x: float) -> float:
    if not TINY < abs(x) < math.inf:
        return x if abs(x) <= TINY else math.nan
    steps, remainder = _reduce(x)
    return _sine(steps, remainder)[0]


@jit(inline=False)
def cos(x: float) -> float:
    if not math.isfinite(x):
        return math.nan
    steps, remainder = _reduce(x)
    return _sine(steps + _QUARTER_TURN, remainder)[0]


@jit(inline=False)
def tan(x: float) -> float:
    if not TINY < abs(x) < math.inf:
        return x if abs(x) <= TINY else math.nan
    steps, remainder = _reduce(x)
    return divide(_sine(steps, remainder), _sine(steps + _QUARTER_TURN, remainder))[0]


@jit(inline=False)
def _angle(rise: Pair, run: Pair, is_backward: bool) -> float:
    """From 0 to pi. Neither is negative, and the greater is near 1. The run counts as negative if `is_backward`."""
    is_steep = rise[0] > run[0]
    slope = divide(run, rise) if is_steep else divide(rise, run)
    step = round_to_nearest(slope[0] * ATAN_STEPS)
    entry = step / ATAN_STEPS
    product, product_low = exact_product(slope[0], entry)
    below, below_low = exact_sum(1.0, product)
    t, t_low = divide(exact_sum(slope[0] - entry, slope[1]), (below, below_low + product_low + slope[1] * entry))
    t2 = t * t
    tail = t * t2 * (-1 / 3 + t2 * (1 / 5 + t2 * (-1 / 7 + t2 * (1 / 9))))
    angle = add(ARCTANGENTS[int(step)], (t, t_low + tail))
    if is_steep:
        return add(HALF_PI, angle if is_backward else negate(angle))[0]
    return add(PI, negate(angle))[0] if is_backward else angle[0]


@jit(inline=False)
def atan2(y: float, x: float) -> float:
    if math.isnan(x) or math.isnan(y):
        return math.nan
    is_backward = math.copysign(1, x) < 0
    rise = abs(y)
    run = abs(x)
    if math.isinf(rise) or math.isinf(run):
        rise = float(math.isinf(rise))
        run = float(math.isinf(run))
    if rise == 0:
        return math.copysign(PI[0] if is_backward else 0.0, y)
    if rise < run * TINY and not is_backward:
        return y / x
    exponent = -exponent_of(max(rise, run))
    return math.copysign(_angle((scale(rise, exponent), 0.0), (scale(run, exponent), 0.0), is_backward), y)


@jit
def atan(x: float) -> float:
    return atan2(x, 1.0)


@jit
def _other_leg(x: float) -> Pair:
    return square_root(multiply(exact_sum(1.0, x), exact_sum(1.0, -x)))


@jit(inline=False)
def asin(x: float) -> float:
    if not TINY < abs(x) <= 1:
        return x if abs(x) <= TINY else math.nan
    return math.copysign(_angle((abs(x), 0.0), _other_leg(x), is_backward=False), x)


@jit(inline=False)
def acos(x: float) -> float:
    return _angle(_other_leg(x), (abs(x), 0.0), is_backward=x < 0) if abs(x) <= 1 else math.nan
