"""Morton codes: two coordinates with their bits interleaved, so that each square of a quadtree is one range."""

from warband.kernel import jit


@jit
def morton_code(x: int, y: int) -> int:
    """For coordinates from 0 to 2**31 - 1."""
    return _spread_bits(x) | _spread_bits(y) << 1


@jit
def _spread_bits(value: int) -> int:
    value = (value | value << 16) & 0x0000FFFF0000FFFF
    value = (value | value << 8) & 0x00FF00FF00FF00FF
    value = (value | value << 4) & 0x0F0F0F0F0F0F0F0F
    value = (value | value << 2) & 0x3333333333333333
    return (value | value << 1) & 0x5555555555555555
