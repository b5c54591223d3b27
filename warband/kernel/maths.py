"""Ranges and angles, with the same result on every machine."""

import math
from typing import TypeVar

from warband.kernel.helpers import jit
from warband.kernel.scalars import f32
from warband.kernel.trigonometry import atan2, cos_and_sin, round_to_nearest
from warband.kernel.vector import Vec3

Number = TypeVar("Number", int, float)


@jit
def clamp(value: Number, low: Number, high: Number) -> Number:
    """Limit a value to a range. A compiler intrinsic, so that literal bounds take the type of the value."""
    return min(max(value, low), high)


@jit
def wrap_angle(angle: f32) -> f32:
    """The same direction, from -pi to pi."""
    return float(angle) - math.tau * round_to_nearest(float(angle) * (1 / math.tau))


@jit
def heading(yaw: f32) -> Vec3:
    """The horizontal unit vector that a yaw faces, within 2e-7."""
    cos, sin = cos_and_sin(yaw)
    return Vec3(cos, sin, 0)


@jit
def yaw_of(direction: Vec3) -> f32:
    """The yaw that faces a direction, within 5e-7; 0 if it has no horizontal part."""
    return atan2(direction.y, direction.x)
