"""Counter-based random numbers: a pure function of its keys, so the order of calls and threads never matters."""

from warband.kernel.helpers import jit
from warband.kernel.scalars import f32, i64, u64

_MASK_64 = 2**64 - 1  # masking with it is free when compiled, and makes Python's integers wrap alike
_GOLDEN_GAMMA = 0x9E3779B97F4A7C15


@jit
def _mix64(word: u64) -> u64:
    """SplitMix64's output function (Steele, Lea and Flood, 2014)."""
    word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9 & _MASK_64
    word = (word ^ word >> 27) * 0x94D049BB133111EB & _MASK_64
    return word ^ word >> 31


@jit
def mix_hash(digest: u64, value: int) -> u64:
    """A hash of a value and of all that went into `digest`."""
    return _mix64(digest + (u64(value) + 1) * _GOLDEN_GAMMA & _MASK_64)


@jit
def random(seed: int, entity: int, tick: int, stream: int = 0) -> f32:
    """Uniform from 0 up to, but never, 1. Give each use within a tick its own `stream`."""
    word = _mix64(u64(seed) * _GOLDEN_GAMMA + u64(stream) + 1 & _MASK_64)
    word = _mix64(word + u64(entity) * _GOLDEN_GAMMA & _MASK_64)
    word = _mix64(word + u64(tick) * _GOLDEN_GAMMA & _MASK_64)
    return f32(i64(word >> 40)) * 2.0**-24
