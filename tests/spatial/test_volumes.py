import math

import pytest

from warband.errors import UsageError
from warband.kernel import Point, Vec3, f64, native
from warband.spatial import Capsule, Volume
from warband.spatial.volumes import VolumeTable


@native
def touched(table: VolumeTable, foot: Point, move: Vec3) -> int:
    """A bit for each volume."""
    capsule = Capsule(foot, 0.5, 2)
    bits = 0
    for volume in table.along(capsule, move):
        if table.touches(volume, capsule, move):
            bits |= 1 << volume
    return bits


@native
def surface(table: VolumeTable, point: Point) -> f64:
    return table.water_surface(point)


@pytest.fixture
def table(flat_level):
    line = Volume("trigger", (10, -1, 0), (10, 1, 3), name="finish")
    pools = Volume("water", (20, 5, -2), (30, 9, 1)), Volume("water", (25, 5, 0), (30, 9, 2))
    return flat_level.with_(volumes=[line, *pools]).volume_table


def test_the_thinnest_trigger_notices_the_fastest_body(table):
    assert touched(table, (-500, 0, 0), (1000, 0, 0)) == 1
    assert touched(table, (-500, 0, 0), (509.4, 0, 0)) == touched(table, (-500, 1.6, 0), (1000, 0, 0)) == 0


def test_a_capsule_is_round_at_a_corner(table):
    assert touched(table, (19.7, 4.7, 0), (0, 0, 0)) == 2
    assert touched(table, (19.6, 4.6, 0), (0, 0, 0)) == 0


def test_the_surface_is_that_of_the_water_round_a_point(table, flat_level):
    points = (22, 6, 0), (26, 6, 0.5), (22, 6, 1.5), (10, 0, 1)
    assert [surface(table, point) for point in points] == [1, 2, -math.inf, -math.inf]
    assert surface(flat_level.volume_table, (0, 0, 0)) == -math.inf


def test_a_bad_volume_is_named():
    with pytest.raises(UsageError, match="Did you mean 'water'"):
        Volume("waters", (0, 0, 0), (1, 1, 1))
    with pytest.raises(UsageError, match="lowest corner first"):
        Volume("zone", (0, 0, 2), (1, 1, 1))
