"""Compiled arithmetic, against NumPy and closed forms."""

import math

import numpy as np
import pytest

from warband.kernel import (
    Mut,
    Point,
    Span,
    Vec3,
    clamp,
    f32,
    f64,
    heading,
    i8,
    native,
    primitives,
    random,
    u8,
    u64,
    wrap_angle,
    yaw_of,
)


@pytest.fixture
def rng():
    return np.random.default_rng(7)


@native
def on_floats(a: Span[f32], b: Span[f32], out: Mut[Span[f64]]) -> None:
    for at in range(len(a)):
        x, y = a[at], b[at]
        results = (x + y, x - y, x * y, x / y, x * 0.1 + 3, x**2, math.sqrt(abs(x)), min(x, y), max(x, 0.1), x % y)
        for index, result in enumerate(results):
            out[at * len(results) + index] = result


def test_f32_stays_f32_to_the_last_bit(rng):
    x, y = rng.normal(0, 100, (2, 1000)).astype(np.float32)
    y[0] = 0
    with np.errstate(all="ignore"):
        expected = [x + y, x - y, x * y, x / y, x * 0.1 + 3, x**2, np.sqrt(abs(x)), np.minimum(x, y)]
        expected += [np.maximum(x, 0.1), x % y]
    out = np.zeros(len(x) * len(expected))
    on_floats(x, y, out)
    np.testing.assert_array_equal(out.reshape(len(x), -1).T, expected)


@native
def on_integers(a: Span[int], b: Span[int], out: Mut[Span[int]]) -> None:
    for at in range(len(a)):
        x, y, count = a[at], b[at], at % 70
        results = (x + y, x * y, x // y, x % y, x & y, x ^ y, x << count, x >> count, -x, ~x, i8(x), u8(x), int(x < y))
        for index, result in enumerate(results):
            out[at * len(results) + index] = result


def test_integers_wrap_floor_and_shift_as_numpys_do(rng):
    x, y = rng.integers(-(2**63), 2**63, (2, 1000)) >> rng.integers(0, 62, (2, 1000))
    y[y == 0] = 1
    count = np.arange(len(x)) % 70
    expected = [x + y, x * y, x // y, x % y, x & y, x ^ y, x << count, x >> count, -x, ~x]
    expected += [x.astype(np.int8), x.astype(np.uint8), x < y]
    out = np.zeros(len(x) * len(expected), np.int64)
    on_integers(x, y, out)
    np.testing.assert_array_equal(out.reshape(len(x), -1).T, expected)


def test_division_by_a_constant_rounds_down(rng):
    @native
    def divide(numbers: Span[int], out: Mut[Span[int]]) -> None:
        for at, x in enumerate(numbers):
            for index, result in enumerate((x // 1, x % 1, x // 8, x % 8, x // 7, x % 7, x // -7, x % -7)):
                out[8 * at + index] = result

    x = np.r_[-20:20, -(2**63), 2**63 - 1, rng.integers(-(2**63), 2**63, 200)]
    out = np.zeros(8 * len(x), np.int64)
    divide(x, out)
    np.testing.assert_array_equal(out.reshape(-1, 8).T, [part for by in (1, 8, 7, -7) for part in divmod(x, by)])


def test_truncating_drops_the_fraction_and_never_leaves_32_bits():
    @native
    def whole(number: f32) -> int:
        return primitives.truncate_i32(number)

    assert [whole(each) for each in (2.9, -2.9, 0.0, 2e9)] == [2, -2, 0, 2 * 10**9]
    assert all(-(2**31) <= whole(each) < 2**31 for each in (1e30, -math.inf, math.nan))


def test_the_minimum_integer_over_minus_one_does_not_crash():
    out = np.zeros(13, np.int64)
    on_integers([-(2**63)], [-1], out)
    assert out[3] == 0


@native
def truncated(value: f64) -> int:
    return int(value)


@pytest.mark.parametrize(("value", "whole"), [(-2.7, -2), (1e30, 2**63 - 1), (-math.inf, -(2**63)), (math.nan, 0)])
def test_conversion_to_an_integer_saturates(value, whole):
    assert truncated(value) == whole


@native
def set_bits(words: Mut[Span[u64]], numbers: Span[int]) -> int:
    for number in numbers:
        words[number >> 6] |= u64(1) << (number & 63)
    count = 0
    for number in range(128):
        count += words[number >> 6] >> (number & 63) & 1 != 0
    return count


def test_bits_past_a_floats_precision_are_exact():
    words = np.zeros(2, np.uint64)
    assert set_bits(words, [0, 52, 53, 63, 64]) == 5
    assert words.tolist() == [1 + 2**52 + 2**53 + 2**63, 1]


@native
def on_vectors(a: Span[Vec3], b: Span[Vec3], out: Mut[Span[Vec3]]) -> None:
    for at in range(len(a)):
        u, v = a[at], b[at]
        measures = Vec3(u.dot(v), u.length(), clamp(u.x, -1, 1))
        results = (u + v, 2 * u - v / 3, u * v, u.cross(v), u.normalized(), u.limited(5), u.min(v), u.flat(), measures)
        for index, result in enumerate(results):
            out[at * len(results) + index] = result


def test_vectors(rng):
    u, v = rng.normal(0, 4, (2, 500, 3)).astype(np.float32)
    u[0] = 0
    length = np.linalg.norm(u, axis=1, keepdims=True)
    unit = u / np.maximum(length, 1e-30)
    measures = np.column_stack([(u * v).sum(1), length, u[:, 0].clip(-1, 1)])
    expected = [u + v, 2 * u - v / 3, u * v, np.cross(u, v), unit, unit * np.minimum(length, 5), np.minimum(u, v)]
    expected += [u * (1, 1, 0), measures]
    out = np.zeros((len(u) * len(expected), 3), np.float32)
    on_vectors(u, v, out)
    np.testing.assert_allclose(out.reshape(len(u), -1, 3).swapaxes(0, 1), expected, rtol=1e-5, atol=1e-5)


@native
def there_and_back(start: Point, step: Vec3) -> Vec3:
    return (start + step) - start


def test_a_point_far_away_keeps_small_steps():
    assert tuple(there_and_back(Point(1e7, -1e7, 0), Vec3(1e-3, 2e-3, 0))) == pytest.approx((1e-3, 2e-3, 0), rel=1e-5)


@native
def on_angles(yaws: Span[f32], facings: Mut[Span[Vec3]], back: Mut[Span[f32]], wrapped: Mut[Span[f32]]) -> None:
    for at, yaw in enumerate(yaws):
        facings[at], wrapped[at] = heading(yaw), wrap_angle(yaw)
        back[at] = yaw_of(facings[at] * 37)


def test_angles_agree_with_the_closed_forms(rng):
    yaws = np.concatenate([rng.uniform(-1000, 1000, 50_000), np.arange(-16, 17) * math.pi / 8]).astype(np.float32)
    facings, (back, wrapped) = np.zeros((len(yaws), 3), np.float32), np.zeros((2, len(yaws)), np.float32)
    on_angles(yaws, facings, back, wrapped)
    exact = np.exp(1j * yaws.astype(float))
    np.testing.assert_allclose(facings, np.column_stack([exact.real, exact.imag, 0 * yaws]), rtol=0, atol=2e-7)
    for angles in (back, wrapped):
        assert abs(np.angle(np.exp(1j * angles.astype(float)) / exact)).max() < 5e-7
        assert abs(angles).max() <= np.float32(math.pi)
    assert yaw_of(Vec3(0, 0, 1)) == 0


@native
def draw(first: Span[int], steps: Span[int], out: Mut[Span[f32]]) -> None:
    for at in range(len(out)):
        out[at] = random(
            first[0] + at * steps[0], first[1] + at * steps[1], first[2] + at * steps[2], first[3] + at * steps[3]
        )


@pytest.mark.parametrize("steps", [*np.eye(4, dtype=int).tolist(), [0, 2**32, 0, 0], [0, 1, -1, 0]])
def test_random_numbers_are_uniform_and_independent_along_every_key(steps):
    numbers = np.zeros(200_000, np.float32)
    draw([1, 2, 3, 0], steps, numbers)
    assert numbers.min() >= 0
    assert numbers.max() < 1
    counts = np.histogram2d(numbers[::2], numbers[1::2], 20, [(0, 1), (0, 1)])[0]
    chi_squared = ((counts - counts.mean()) ** 2 / counts.mean()).sum()
    assert abs(chi_squared - 399) < 4 * math.sqrt(2 * 399)


def test_random_numbers_are_the_same_in_plain_python():
    numbers = np.zeros(50, np.float32)
    draw([-5, 2**40, 0, 0], [1, 1, 1, 1], numbers)
    assert numbers.tolist() == [random(at - 5, 2**40 + at, at, at) for at in range(50)]
