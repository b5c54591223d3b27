import math

import numpy as np
import pytest

from warband.errors import UsageError
from warband.kernel import Point, Vec3, f64, native
from warband.spatial import Capsule, Contact, Level, Platform
from warband.spatial.platforms import PlatformTable

DECK = (8, -2, 0), (12, 2, 1)


@native
def carry(table: PlatformTable, point: Point, start: f64, end: f64) -> Point:
    return table.carry(0, point, start, end)


@native
def velocity(table: PlatformTable, point: Point, seconds: f64) -> Vec3:
    return table.velocity_at(0, point, seconds)


@native
def sweep(table: PlatformTable, seconds: f64, foot: Point, move: Vec3) -> Contact:
    return table.sweep(seconds, Capsule(foot, 0.34, 1.76), move)


@native
def ray(table: PlatformTable, seconds: f64, origin: Point, move: Vec3) -> Contact:
    return table.ray(seconds, origin, move)


@pytest.fixture
def table_of(flat_level):
    return lambda *platforms: flat_level.with_(platforms=platforms).platform_table


def test_a_platform_goes_there_and_back_and_rests_at_each_end(table_of):
    table = table_of(Platform(*DECK, path=[(0, 0, 4), (6, 0, 4)], speed=2, pause=1))
    trip = {0: (0, 0, 0), 1: (0, 0, 2), 3: (2, 0, 4), 5.5: (6, 0, 4), 7: (4, 0, 4), 10: (0, 0, 2), 11.5: (0, 0, 0)}
    for seconds, offset in trip.items():
        np.testing.assert_allclose(carry(table, (0, 0, 0), 0, seconds + 12_000), offset, atol=1e-9)
    assert [tuple(velocity(table, (0, 0, 0), at)) for at in (1, 5.5, 7)] == [(0, 0, 2), (0, 0, 0), (-2, 0, 0)]


@pytest.mark.parametrize("seconds", [0.3, 2, math.pi / 0.7, 86_400])
def test_a_turntable_carries_a_point_round_its_middle(table_of, seconds):
    table = table_of(Platform(*DECK, spin=0.7))
    angle = 0.7 * seconds
    expected = (10 + 3 * math.cos(angle), 3 * math.sin(angle), 1)
    np.testing.assert_allclose(carry(table, (13, 0, 1), 0, seconds), expected, atol=1e-9)
    np.testing.assert_allclose(velocity(table, (13, 0, 1), seconds), (0, 2.1, 0), atol=1e-6)


def test_queries_agree_with_a_fixed_level_built_where_the_platforms_are(table_of):
    moving = Platform(*DECK, path=[(0, 5, 0)], spin=0.4)
    still = Platform(triangles=[[(4, 0, 0), (9, 0, 2), (6, 8, 1)]])
    table = table_of(moving, still)
    random = np.random.default_rng(0)
    x, y, z = (moving.triangles.reshape(-1, 3) - (10, 0, 0)).T
    turned = (x + 1j * y) * np.exp(0.4j * 3) + 10 + 3j
    corners = np.vstack([np.column_stack([turned.real, turned.imag, z]), still.triangles[0]])
    fixed = Level.from_triangles(corners, np.arange(len(corners)).reshape(-1, 3))
    feet = random.uniform((4, -1, 1.5), (14, 7, 4), (300, 3))
    moves = random.normal((0, 0, -3), 2, (300, 3))
    contacts = [sweep(table, 3, foot, move) for foot, move in zip(feet, moves, strict=True)]
    expected = fixed.sweep_capsules(feet, moves)
    for name in ("fraction", "depth", "normal"):
        np.testing.assert_allclose([getattr(contact, name) for contact in contacts], expected[name], atol=1e-4)
    np.testing.assert_allclose([tuple(each.point)[:2] for each in contacts], expected["point"][:, :2], atol=1e-4)
    assert [contact.platform for contact in contacts] == np.where(
        expected["found"], expected["triangle"] // 12, -1
    ).tolist()
    lengths = np.linalg.norm(moves, axis=1)
    fractions = [ray(table, 3, foot, move).fraction for foot, move in zip(feet, moves, strict=True)]
    np.testing.assert_allclose(fractions, np.minimum(fixed.raycast(feet, moves) / lengths, 1), atol=1e-4)
    assert not sweep(table_of(), 0, (0, 0, 0), (9, 0, 0)).found


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "needs a shape"),
        ({"low": (0, 0, 1), "high": (1, 1, 0)}, "lowest corner first"),
        ({"low": DECK[0], "high": DECK[1], "speed": 0}, "speed is 0"),
        ({"low": DECK[0], "high": DECK[1], "path": [(0, 0, np.nan)]}, "is nan"),
        ({"triangles": np.zeros((5000, 3, 3))}, "limit is 4,096"),
    ],
)
def test_a_bad_platform_is_named(arguments, message):
    with pytest.raises(UsageError, match=message):
        Platform(**arguments)
