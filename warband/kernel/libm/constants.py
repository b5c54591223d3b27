"""The library's constants and tables, worked out from series in fixed-point integers."""

from itertools import accumulate, repeat
from math import isqrt

from warband.kernel.libm.double_double import Pair

_BITS = 160
_ONE = 1 << _BITS
_LONG_BITS = 1280  # of pi: enough to reduce the largest float

EXP_STEPS = 64  # for each doubling
LOG_STEPS = 128  # for each unit, from 0.75 to 1.5
FIRST_LOG_STEP = 96
SIN_STEPS = 64  # for a whole turn
ATAN_STEPS = 32  # from 0 to 1
DIGIT_BITS = 24


def _inverse_tangent(above: int, below: int, sign: int = -1, bits: int = _BITS) -> int:
    """atan of a fraction well under 1, or with a `sign` of 1 its atanh."""
    total = 0
    power = (above << bits) // below
    divisor = 1
    while abs(power) > 1:
        total += power // divisor
        power = sign * power * above * above // (below * below)
        divisor += 2
    return total


def _log(above: int, below: int) -> int:
    return 2 * _inverse_tangent(above - below, above + below, sign=1)


def _series(first: int, square: int, order: int) -> int:
    """Taylor's series of the sine, whose first term has the order 1, or of the cosine."""
    total = 0
    term = first
    while abs(term) > 1:
        total += term
        term = -(term * square >> _BITS) // ((order + 1) * (order + 2))
        order += 2
    return total


def _pieces(value: int, *places: int) -> tuple[float, ...]:
    """Floats that add up to it. One for each count of binary places, and one for the rest."""
    pieces = []
    for count in places:
        piece = value >> (_BITS - count) << (_BITS - count)
        pieces.append(piece / _ONE)
        value -= piece
    return (*pieces, value / _ONE)


def _pair(value: int) -> Pair:
    high = value / _ONE
    return high, (value - int(high * _ONE)) / _ONE


def _atan_of_step(step: int) -> int:
    if 2 * step < ATAN_STEPS:
        return _inverse_tangent(step, ATAN_STEPS)
    return _PI // 4 - _inverse_tangent(ATAN_STEPS - step, ATAN_STEPS + step)


_LONG_PI = 16 * _inverse_tangent(1, 5, bits=_LONG_BITS) - 4 * _inverse_tangent(1, 239, bits=_LONG_BITS)  # Machin's
_PI = _LONG_PI >> (_LONG_BITS - _BITS)
_LN2 = _log(2, 1)

PI = _pair(_PI)
HALF_PI = _pair(_PI // 2)
TWO_OVER_ROOT_PI = _pair(2 * _ONE * _ONE // isqrt(_PI * _ONE))
HALF_LOG_TAU = _pair(_LN2 + _log(2 * _PI, 4 * _ONE) // 2)
LN2 = _pair(_LN2)
LOG2_E = _pair(_ONE * _ONE // _LN2)
LOG10_E = _pair(_ONE * _ONE // (3 * _LN2 + _log(5, 4)))

# The first pieces are short, so that their products with a count, and the sums of those, are exact.
LN2_PIECES = _pieces(_LN2, 32)
SIN_STEP_PIECES = _pieces(2 * _PI // SIN_STEPS, 32, 61, 90)
LOGS = tuple(_pieces(_log(step, LOG_STEPS), 32) for step in range(FIRST_LOG_STEP, 2 * FIRST_LOG_STEP + 1))

*_, _EXP_STEP = accumulate(range(EXP_STEPS.bit_length() - 1), lambda root, _: isqrt(root * _ONE), initial=2 * _ONE)
_POWERS = accumulate(repeat(_EXP_STEP, EXP_STEPS - 1), lambda a, b: a * b >> _BITS, initial=_ONE)
POWERS_OF_TWO = tuple(map(_pair, _POWERS))

_ANGLES = [2 * _PI * step // SIN_STEPS for step in range(SIN_STEPS // 4)]
_RISING = [_series(angle, angle * angle >> _BITS, 1) for angle in _ANGLES]
_FALLING = [_series(_ONE, angle * angle >> _BITS, 0) for angle in _ANGLES]
SINES = tuple(_pair(sign * each) for sign in (1, -1) for each in (*_RISING, *_FALLING))

ARCTANGENTS = tuple(_pair(_atan_of_step(step)) for step in range(ATAN_STEPS + 1))

# The sine's steps in a radian, in digits of `DIGIT_BITS`. The first is the whole part.
_STEPS_PER_RADIAN = (SIN_STEPS << 2 * _LONG_BITS) // (2 * _LONG_PI)
STEP_DIGITS = tuple(
    float(_STEPS_PER_RADIAN >> shift & (1 << DIGIT_BITS) - 1) for shift in range(_LONG_BITS, 16, -DIGIT_BITS)
)
