"""`Vec2`, against complex numbers, and what `Vec3` shares with it."""

import cmath

import numpy as np
import pytest

from warband.ecs import Mut, Span, Vec2, Vec3, World, component, dtype_of, native
from warband.errors import CompileError, UsageError


def calculate(a: Vec2, b: Vec2, angle: float, out: Mut[Span[Vec2]]) -> None:
    x, y = a
    out[0] = -(a + b) * 2 - b / 4 + 1
    out[1] = Vec2(a.dot(b), a.cross(b))
    out[2] = Vec2(a.length(), a.distance_to(b))
    out[3] = a.normalized() + b.limited(1)
    out[4] = a.rotated(angle)
    out[5] = Vec2(a.angle(), a.length_squared())
    out[6] = a.lerp(b, 0.25)
    out[7] = a.min(b) + abs(a.max(b)) ** 2
    out[8] = (y + a[0], x * len(a) + (a == a.flat()) + a.is_finite())
    between = a.with_z(1).lerp(b.with_z(5), 0.5)
    out[9] = Vec2(between.z, between.distance_to(Vec3(between.x + 3, between.y, -1)))


def expected(a, b, angle):
    highest = complex(max(a.real, b.real) ** 2, max(a.imag, b.imag) ** 2)
    return [
        -(a + b) * 2 - b / 4 + 1 + 1j,
        a.conjugate() * b,
        complex(abs(a), abs(a - b)),
        a / (abs(a) or 1) + b / max(abs(b), 1),
        a * cmath.exp(1j * angle),
        complex(cmath.phase(a), abs(a) ** 2),
        0.75 * a + 0.25 * b,
        complex(min(a.real, b.real), min(a.imag, b.imag)) + highest,
        complex(a.imag + a.real, a.real * 2 + 2),
        3 + 5j,
    ]


def test_compiled_and_in_python_it_agrees_with_complex_numbers():
    compiled = native(calculate)
    for *axes, angle in [[0] * 5, *(np.random.default_rng(0).normal(size=(200, 5)) * (2, 2, 2, 2, 9)).tolist()]:
        a, b = Vec2(*axes[:2]), Vec2(*axes[2:])
        for function in (compiled, calculate):
            out = np.zeros((10, 2), np.float32)
            function(a, b, angle, out)
            assert out @ (1, 1j) == pytest.approx(expected(complex(*a), complex(*b), angle), abs=2e-5)


@component
class Position:
    value: Vec2 = Vec2(0, 0)


def test_python_gives_one_as_any_pair_and_as_nothing_else():
    pygame = pytest.importorskip("pygame")
    world = World()
    for pair in (Vec2(1, 2), (1, 2), [1, 2], np.array([1, 2]), pygame.Vector2(1, 2)):
        ids = [world.spawn(Position(pair)), *world.spawn_many(3, Position())]
        world.get(ids[1], Position).value = pair
        world.write(ids[2], Position, value=pair)
        world.write(ids[3:], Position, value=[pair])
        assert world.read(ids, Position)["value"].tolist() == [[1, 2]] * 4
    assert pygame.Vector2(world.get(ids[0], Position).value) == (1, 2)
    assert dtype_of(Vec2) == np.dtype((np.float32, (2,)))
    for wrong in (Vec3(1, 2, 3), pygame.Vector3(1, 2, 3), (1,), "ab"):
        with pytest.raises(UsageError, match="a Vec2 or two numbers"):
            world.spawn(Position(wrong))


def test_two_axes_do_not_mix_with_three():
    def add(a: Vec2, b: Vec3) -> float:
        return (a + b).x

    def measure(a: Vec2, b: Vec3) -> float:
        return a.distance_to(b)

    with pytest.raises(CompileError, match=r"no Vec2 \+ Vec3.*with_z"):
        native(add).prepare()
    with pytest.raises(CompileError, match="takes Vec2, not Vec3"):
        native(measure).prepare()
    with pytest.raises(TypeError, match="differ in their axes"):
        add(Vec2(), Vec3())
