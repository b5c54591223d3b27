"""`math`'s functions in compiled code, against mpmath, and against CPython at the edges of their domains."""

import itertools
import math
import random

import mpmath
import numpy as np
import pytest

from warband.errors import KernelError
from warband.kernel import Mut, Span, f32, f64, libm, native

EXACT = {
    "cbrt": lambda x: mpmath.sign(x) * mpmath.cbrt(abs(x)),
    "exp2": lambda x: mpmath.mpf(2) ** x,
    "lgamma": lambda x: mpmath.re(mpmath.loggamma(x)),
    "log2": lambda x: mpmath.log(x, 2),
    "pow": mpmath.power,
}
EDGES = [0.0, 5e-324, 1e-300, 0.5, 1.0, 2.0, 3.0, 710.0, 2.0**53, 1.7e308, math.inf]
EDGES = [math.nan, *EDGES, *(-each for each in EDGES)]


def draw(generator):
    size = generator.choice(
        [
            generator.uniform(0, 4),
            2 ** generator.uniform(-12, 10),
            1 + generator.choice((-1, 1)) * 2 ** generator.uniform(-52, -1),
            2 ** generator.uniform(-1074, 1023),
        ]
    )
    return generator.choice((-size, size))


def compiled(name):
    function = getattr(math, name)
    has_two = getattr(libm, name).__code__.co_argcount == 2

    @native
    def call(x: float, y: float) -> float:
        return function(x, y) if has_two else function(x)

    return 1 + has_two, lambda *arguments: call(arguments[0], arguments[-1])


def outcome(function, arguments):
    try:
        return function(*arguments)
    except OverflowError:
        return "overflow"
    except (ValueError, KernelError):
        return "outside"


@pytest.mark.parametrize("name", libm.__all__)
def test_a_function_is_within_its_last_bit(name):
    count, function = compiled(name)
    generator = random.Random(name)
    checked = 0
    for arguments in ([draw(generator) for _ in range(count)] for _ in range(300)):
        if isinstance(outcome(getattr(math, name), arguments), str) or (name[:3] == "erf" and abs(arguments[0]) > 99):
            continue
        result = function(*arguments)
        assert result == getattr(libm, name)(*arguments), "It differs from itself as plain Python."
        with mpmath.workprec(200):
            error = abs((EXACT.get(name) or getattr(mpmath, name))(*arguments) - result)
        assert error <= max(math.ulp(result), 1e-19 * (name == "lgamma")), arguments
        checked += 1
    assert checked > 50


@pytest.mark.parametrize("name", libm.__all__)
def test_the_edges_are_as_in_python(name):
    count, function = compiled(name)
    for arguments in itertools.product(EDGES, repeat=count):
        wanted, result = outcome(getattr(math, name), arguments), outcome(function, arguments)
        if wanted == "overflow":
            assert math.isinf(result), arguments
        elif wanted == "outside" or wanted == 0:
            assert repr(result) == repr(wanted), arguments
        else:
            assert result == pytest.approx(wanted, rel=1e-14, abs=1e-323, nan_ok=True), arguments


def test_results_that_a_float_can_hold_are_exact():
    log10, log2, cbrt, gamma, power = (compiled(name)[1] for name in ("log10", "log2", "cbrt", "gamma", "pow"))
    for whole in range(1, 23):
        assert (log10(10.0**whole), log2(2.0**whole), cbrt(whole**3)) == (whole, whole, whole)
        assert (gamma(whole), power(whole, 5), power(whole**2, 0.5)) == (math.factorial(whole - 1), whole**5, whole)


@native
def each_way(values: Span[f64], out: Mut[Span[f64]]) -> None:
    array = np.array([values[0], values[1]])
    out[0] = math.sinh(values[0])
    out[1] = np.sinh(values[0])
    out[2] = np.sinh(array)[0]
    out[3] = values[0] ** values[1]
    out[4] = (array ** values[1])[0]
    out[5] = np.arctan2(array.reshape(2, 1), array)[0, 1]
    out[6] = math.sinh(f32(values[0]))
    out[7] = math.cbrt(0.7) + math.cbrt(1.7) + math.cbrt(2.7)


def test_numpy_arrays_operators_and_constants_use_the_same_library():
    """The C library's `sinh` and `cbrt` often round otherwise."""
    out = np.zeros(8)
    for x, y in np.random.default_rng(1).uniform(0.1, 3, (100, 2)).tolist():
        each_way(np.array([x, y]), out)
        narrow = np.float32(libm.sinh(float(np.float32(x))))
        folded = libm.cbrt(0.7) + libm.cbrt(1.7) + libm.cbrt(2.7)
        assert out.tolist() == [*[libm.sinh(x)] * 3, *[libm.pow(x, y)] * 2, libm.atan2(x, y), narrow, folded]


@native
def products(seed: float, out: Mut[Span[f64]]) -> None:
    matrix = np.arange(6.0).reshape(2, 3) + seed
    row = matrix[1]
    out[0] = np.dot(row, row)
    out[1] = (matrix @ row)[1]
    out[2] = (row @ matrix.T)[0]
    out[3] = (matrix.T @ matrix)[2, 1]
    out[4] = np.linalg.norm(matrix)
    out[5] = np.logaddexp(row, seed)[2] + np.logaddexp2(seed, 2.0) + np.sinc(row)[1]


def test_products_of_arrays_are_numpys():
    result, wanted = np.zeros((2, 6))
    products(0.3, result)
    products.function(0.3, wanted)
    assert result == pytest.approx(wanted, rel=1e-14)


@native
def powers(x: float, y: float) -> float:
    return x**y + x**0.5


def test_minus_infinity_has_real_powers():
    assert powers(-math.inf, 1.5) == math.inf
