"""Sines and cosines in double precision that are the same on every machine, as the C library's are not."""

import math

from warband.kernel import f64, jit


@jit
def cos_and_sin(angle: f64) -> tuple[f64, f64]:
    """By Taylor series for half the angle."""
    half = (angle - math.tau * math.floor(angle / math.tau + 0.5)) / 2
    cos, sin = 1.0, 1.0
    for term in range(20, 0, -2):
        cos, sin = 1 - cos * half * half / (term * (term - 1)), 1 - sin * half * half / (term * (term + 1))
    sin *= half
    return cos * cos - sin * sin, 2 * cos * sin
