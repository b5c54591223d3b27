"""Double-double arithmetic: a number is the sum of two floats, the second far smaller, which gives about 104 bits."""

import math

from warband.kernel.helpers import jit
from warband.kernel.primitives import bits_of_float, float_of_bits

Pair = tuple[float, float]

_SPLITTER = float(2**27 + 1)
_EXPONENT_BIAS = 1023
_FRACTION_BITS = 52
_SUBNORMAL_SHIFT = 60


@jit
def exact_sum(a: float, b: float) -> Pair:
    total = a + b
    from_b = total - a
    return total, (a - (total - from_b)) + (b - from_b)


@jit
def split(a: float) -> Pair:
    """Two halves of 26 bits. `a` is under 1e300."""
    scaled = _SPLITTER * a
    high = scaled - (scaled - a)
    return high, a - high


@jit
def exact_product(a: float, b: float) -> Pair:
    """Dekker's, as not every processor has a fused multiply-add."""
    a_high, a_low = split(a)
    b_high, b_low = split(b)
    product = a * b
    return product, ((a_high * b_high - product) + a_high * b_low + a_low * b_high) + a_low * b_low


@jit
def negate(a: Pair) -> Pair:
    return -a[0], -a[1]


@jit
def add(a: Pair, b: Pair) -> Pair:
    high, low = exact_sum(a[0], b[0])
    return exact_sum(high, low + (a[1] + b[1]))


@jit
def multiply(a: Pair, b: Pair) -> Pair:
    high, low = exact_product(a[0], b[0])
    return exact_sum(high, low + (a[0] * b[1] + a[1] * b[0]))


@jit
def divide(a: Pair, b: Pair) -> Pair:
    quotient = a[0] / b[0]
    high, low = exact_product(quotient, b[0])
    return exact_sum(quotient, ((a[0] - high) - low + a[1] - quotient * b[1]) / b[0])


@jit
def square_root(a: Pair) -> Pair:
    if a[0] <= 0:
        return 0.0, 0.0
    root = math.sqrt(a[0])
    high, low = exact_product(root, root)
    return exact_sum(root, ((a[0] - high) - low + a[1]) / (2 * root))


@jit
def exponent_of(a: float) -> int:
    """The whole part of log2, for a finite number above 0."""
    biased = bits_of_float(a) >> _FRACTION_BITS
    if biased == 0:
        biased = (bits_of_float(a * (1 << _SUBNORMAL_SHIFT)) >> _FRACTION_BITS) - _SUBNORMAL_SHIFT
    return biased - _EXPONENT_BIAS


@jit
def scale(a: float, exponent: int) -> float:
    """`a` times 2 to a power from -2,044 to 2,046. It takes two steps, as that power may be no float."""
    half = exponent >> 1
    first = float_of_bits((half + _EXPONENT_BIAS) << _FRACTION_BITS)
    return a * first * float_of_bits((exponent - half + _EXPONENT_BIAS) << _FRACTION_BITS)
