"""`F32x8` and `SetBits`, compiled and as plain Python, against NumPy."""

import numpy as np
import pytest

from warband.errors import KernelError
from warband.kernel import Mut, Span, f32, jit, native
from warband.kernel.annotations import layout_of
from warband.kernel.simd import F32x8, SetBits, load, maximum, minimum, select_less, sqrt, store
from warband.kernel.span import array_address


@jit
def blend(a: F32x8, b: F32x8) -> F32x8:
    return select_less(a, b, sqrt(maximum(a, 0)) * 3 - b, 1 / (2 + minimum(a, b) * b))


def mix(numbers: Span[f32], first: int, out: Mut[Span[f32]]) -> int:
    a, b = load(numbers), load(numbers, first)
    store(out, 1, blend(a, b))
    return (a < b) | (a > 0.5) << 8


def list_set_bits(bits: int, out: Mut[Span[f32]]) -> int:
    count = 0
    for place in SetBits(bits):
        out[count] = f32(place)
        count += 1
    return count


def interpreted(function):
    def spanned(each):
        return Span(layout_of(f32), array_address(each), len(each)) if isinstance(each, np.ndarray) else each

    return lambda *arguments: function(*map(spanned, arguments))


compiled_and_interpreted = pytest.mark.parametrize("run", [native, interpreted])


@compiled_and_interpreted
def test_f32x8_gives_what_numpy_gives(run):
    numbers, out = np.random.default_rng(0).normal(size=19).astype(np.float32), np.zeros(10, np.float32)
    a, b = numbers[:8], numbers[11:]
    bits = run(mix)(numbers, 11, out)
    assert out.tolist() == [0, *np.where(a < b, np.sqrt(np.maximum(a, 0)) * 3 - b, 1 / (2 + np.minimum(a, b) * b)), 0]
    assert [bits >> place & 1 for place in range(16)] == [*(a < b), *(a > 0.5)]


@pytest.mark.parametrize(("count", "first", "out_length"), [(19, 12, 9), (19, -1, 9), (7, 0, 9), (19, 11, 8)])
def test_loads_and_stores_never_reach_outside_a_span(count, first, out_length):
    with pytest.raises(KernelError, match="out of range"):
        native(mix)(np.zeros(count, np.float32), first, np.zeros(out_length, np.float32))


@pytest.mark.parametrize(("bits", "expected"), [(0, []), (0b100101, [0, 2, 5]), (-1, list(range(64)))])
def test_bits_come_lowest_first(bits, expected):
    out = np.zeros(64, np.float32)
    assert out[: native(list_set_bits)(bits, out)].tolist() == expected
