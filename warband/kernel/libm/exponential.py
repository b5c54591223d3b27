"""Exponentials and logarithms. Each finds the nearest entry of a table, and goes on from there by a short series."""

import math

from warband.kernel.helpers import jit
from warband.kernel.libm.constants import (
    EXP_STEPS,
    FIRST_LOG_STEP,
    LN2,
    LN2_PIECES,
    LOG2_E,
    LOG10_E,
    LOG_STEPS,
    LOGS,
    POWERS_OF_TWO,
)
from warband.kernel.libm.double_double import Pair, add, divide, exact_sum, exponent_of, multiply, scale
from warband.kernel.trigonometry import round_to_nearest

MAX_EXP_ARGUMENT = 800.0  # e to this power is far past any float
TINY = 1e-18  # below this, the first term of a series has every bit


@jit
def scaled_exp(x: Pair) -> tuple[Pair, int]:
    """e to the `x`, as a sum from 1 to 2 and a power of two. `x` is within `MAX_EXP_ARGUMENT`."""
    steps = round_to_nearest(x[0] * (EXP_STEPS * LOG2_E[0]))
    r = (x[0] - steps * (LN2_PIECES[0] / EXP_STEPS)) + (x[1] - steps * (LN2_PIECES[1] / EXP_STEPS))
    growth = r + r * r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120 + r * (1 / 720)))))
    high, low = POWERS_OF_TWO[int(steps) % EXP_STEPS]
    return (high, low + high * growth), int(steps) // EXP_STEPS


@jit
def exp_of_pair(x: Pair) -> float:
    if not abs(x[0]) < MAX_EXP_ARGUMENT:
        return 0.0 if x[0] < 0 else x[0] * math.inf
    (high, low), exponent = scaled_exp(x)
    return scale(high + low, exponent)


@jit(inline=False)
def expm1_pair(x: float) -> Pair:
    """For an `x` within 100."""
    if abs(x) < 0.125:
        tail = 1 / 720 + x * (1 / 5040 + x * (1 / 40320 + x * (1 / 362880 + x * (1 / 3628800 + x * (1 / 39916800)))))
        return exact_sum(x, x * x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120 + x * tail)))))
    (high, low), exponent = scaled_exp((x, 0.0))
    return add((scale(high, exponent), scale(low, exponent)), (-1.0, 0.0))


@jit(inline=False)
def log_pair(x: Pair) -> Pair:
    """Within 2**-68 of itself, as a power needs. `x` is finite and above 0."""
    exponent = exponent_of(x[0])
    exponent += scale(x[0], -exponent) >= 1.5
    high = scale(x[0], -exponent)
    low = scale(x[1], -exponent)
    step = round_to_nearest(high * LOG_STEPS)
    entry = step / LOG_STEPS
    total, rest = exact_sum(high, entry)
    s, s_low = divide(exact_sum(high - entry, low), (total, rest + low))  # what is left is 2 atanh(s)
    tail = s * s * s * (2 / 3 + s * s * (2 / 5 + s * s * (2 / 7)))
    log_high, log_low = LOGS[int(step) - FIRST_LOG_STEP]
    total, rest = exact_sum(exponent * LN2_PIECES[0] + log_high, 2 * s)
    return exact_sum(total, rest + (exponent * LN2_PIECES[1] + log_low + 2 * s_low + tail))


@jit
def _log_at_edge(x: float) -> float:
    """For an `x` that is not between 0 and infinity."""
    return -math.inf if x == 0 else math.nan if x < 0 else x


@jit(inline=False)
def exp(x: float) -> float:
    return exp_of_pair((x, 0.0))


@jit(inline=False)
def exp2(x: float) -> float:
    return exp_of_pair(multiply((x, 0.0), LN2) if abs(x) < 2 * MAX_EXP_ARGUMENT else (x, 0.0))


@jit(inline=False)
def expm1(x: float) -> float:
    if abs(x) < TINY:
        return x
    return expm1_pair(x)[0] if abs(x) < 100 else exp(x) - 1


@jit(inline=False)
def log(x: float) -> float:
    return log_pair((x, 0.0))[0] if 0 < x < math.inf else _log_at_edge(x)


@jit(inline=False)
def log2(x: float) -> float:
    return multiply(log_pair((x, 0.0)), LOG2_E)[0] if 0 < x < math.inf else _log_at_edge(x)


@jit(inline=False)
def log10(x: float) -> float:
    return multiply(log_pair((x, 0.0)), LOG10_E)[0] if 0 < x < math.inf else _log_at_edge(x)


@jit(inline=False)
def log1p(x: float) -> float:
    if abs(x) < TINY:
        return x
    return log_pair(exact_sum(1.0, x))[0] if -1 < x < math.inf else _log_at_edge(x + 1)
