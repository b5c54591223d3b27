"""Deterministic trigonometry from polynomials: a C library's sine differs in its last bit between machines."""

import math

from warband.kernel.helpers import jit
from warband.kernel.scalars import f32

_ROUNDING_BIAS = 1.5 * 2.0**52  # a sum with this has no bits left for a fraction


@jit
def round_to_nearest(value: float) -> float:
    return value + _ROUNDING_BIAS - _ROUNDING_BIAS


@jit
def cos_and_sin(angle: f32) -> tuple[f32, f32]:
    """Each within 2e-7."""
    quarters = round_to_nearest(float(angle) * (2 / math.pi))
    a = f32(float(angle) - quarters * (math.pi / 2))  # within an eighth of a turn, where Taylor's series converges fast
    a2 = a * a
    sin = a + a * a2 * (-1 / 6 + a2 * (1 / 120 + a2 * (-1 / 5040 + a2 * (1 / 362880))))
    cos = 1 + a2 * (-1 / 2 + a2 * (1 / 24 + a2 * (-1 / 720 + a2 * (1 / 40320))))
    quadrant = f32(quarters - 4 * round_to_nearest(quarters * 0.25))  # from -2 to 2
    x, y = 1 - abs(quadrant), quadrant * (2 - abs(quadrant))  # the axis that it faces, found with no branch
    return x * cos - y * sin, x * sin + y * cos


@jit
def atan2(y: f32, x: f32) -> f32:
    """Within 5e-7; 0 if both are 0."""
    across, along = abs(y), abs(x)
    if across == 0 and along == 0:
        return 0
    slope = min(across, along) / max(across, along)
    steep = slope > math.sqrt(2) - 1  # then measure from 45 degrees, where the series converges fast again
    t = (slope - 1) / (slope + 1) if steep else slope
    t2 = t * t
    angle = t + t * t2 * (-1 / 3 + t2 * (1 / 5 + t2 * (-1 / 7 + t2 * (1 / 9 + t2 * (-1 / 11 + t2 * (1 / 13))))))
    if steep:
        angle += math.pi / 4
    if across > along:
        angle = math.pi / 2 - angle
    if x < 0:
        angle = math.pi - angle
    return -angle if y < 0 else angle
