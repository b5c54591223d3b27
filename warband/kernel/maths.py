"""Deterministic trigonometry from polynomials: a C library's sine differs in its last bit between machines."""

import math
from typing import TypeVar

from warband.kernel.helpers import jit
from warband.kernel.scalars import f32
from warband.kernel.vector import Vec3

Number = TypeVar("Number", int, float)

_ROUNDING_BIAS = 1.5 * 2.0**52  # a sum with this has no bits left for a fraction


@jit
def _round_to_nearest(value: float) -> float:
    return value + _ROUNDING_BIAS - _ROUNDING_BIAS


@jit
def clamp(value: Number, low: Number, high: Number) -> Number:
    """Limit a value to a range. A compiler intrinsic, so that literal bounds take the type of the value."""
    return min(max(value, low), high)


@jit
def wrap_angle(angle: f32) -> f32:
    """The same direction, from -pi to pi."""
    return float(angle) - math.tau * _round_to_nearest(float(angle) * (1 / math.tau))


@jit
def heading(yaw: f32) -> Vec3:
    """The horizontal unit vector that a yaw faces, within 2e-7."""
    quarters = _round_to_nearest(float(yaw) * (2 / math.pi))
    a = f32(float(yaw) - quarters * (math.pi / 2))  # within an eighth of a turn, where Taylor's series converges fast
    a2 = a * a
    sin = a + a * a2 * (-1 / 6 + a2 * (1 / 120 + a2 * (-1 / 5040 + a2 * (1 / 362880))))
    cos = 1 + a2 * (-1 / 2 + a2 * (1 / 24 + a2 * (-1 / 720 + a2 * (1 / 40320))))
    quadrant = f32(quarters - 4 * _round_to_nearest(quarters * 0.25))  # from -2 to 2
    x, y = 1 - abs(quadrant), quadrant * (2 - abs(quadrant))  # the axis that it faces, found with no branch
    return Vec3(x * cos - y * sin, x * sin + y * cos, 0)


@jit
def yaw_of(direction: Vec3) -> f32:
    """The yaw that faces a direction, within 5e-7; 0 if it has no horizontal part."""
    across, along = abs(direction.y), abs(direction.x)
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
    if direction.x < 0:
        angle = math.pi - angle
    return -angle if direction.y < 0 else angle
