"""Lanes and sets of bits, compiled and as plain Python, against NumPy."""

import numpy as np
import pytest

from warband.errors import KernelError
from warband.kernel import Mut, Span, f32, jit, native
from warband.kernel.annotations import layout_of
from warband.kernel.lanes import Bits, Lanes, if_less, least, load, most, root, store
from warband.kernel.span import start_of


@jit
def blend(a: Lanes, b: Lanes) -> Lanes:
    return if_less(a, b, root(most(a, 0)) * 3 - b, 1 / (2 + least(a, b) * b))


def mix(numbers: Span[f32], first: int, out: Mut[Span[f32]]) -> int:
    a, b = load(numbers), load(numbers, first)
    store(out, 1, blend(a, b))
    return (a < b) | (a > 0.5) << 8


def places(bits: int, out: Mut[Span[f32]]) -> int:
    count = 0
    for place in Bits(bits):
        out[count], count = f32(place), count + 1
    return count


def plainly(function):
    def spanned(each):
        return Span(layout_of(f32), start_of(each), len(each)) if isinstance(each, np.ndarray) else each

    return lambda *arguments: function(*map(spanned, arguments))


either_way = pytest.mark.parametrize("run", [native, plainly])


@either_way
def test_lanes_give_what_numpy_gives(run):
    numbers, out = np.random.default_rng(0).normal(size=19).astype(np.float32), np.zeros(10, np.float32)
    a, b = numbers[:8], numbers[11:]
    bits = run(mix)(numbers, 11, out)
    assert out.tolist() == [0, *np.where(a < b, np.sqrt(np.maximum(a, 0)) * 3 - b, 1 / (2 + np.minimum(a, b) * b)), 0]
    assert [bits >> place & 1 for place in range(16)] == [*(a < b), *(a > 0.5)]


@pytest.mark.parametrize(("count", "first", "room"), [(19, 12, 9), (19, -1, 9), (7, 0, 9), (19, 11, 8)])
def test_lanes_never_reach_outside_a_span(count, first, room):
    with pytest.raises(KernelError, match="out of range"):
        native(mix)(np.zeros(count, np.float32), first, np.zeros(room, np.float32))


@pytest.mark.parametrize(("bits", "expected"), [(0, []), (0b100101, [0, 2, 5]), (-1, list(range(64)))])
def test_bits_come_lowest_first(bits, expected):
    out = np.zeros(64, np.float32)
    assert out[: native(places)(bits, out)].tolist() == expected
