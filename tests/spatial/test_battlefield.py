import numpy as np
import pytest

from warband.errors import UsageError
from warband.spatial import battlefield


@pytest.mark.parametrize("area", [4, 32, 300, 1000, 50_000])
def test_a_field_of_any_size_is_mostly_floor_inside_a_wall(area):
    level = battlefield(area, seed=2)
    report = level.report()
    assert level.footprint_area == pytest.approx(area)
    assert report.walkable_area > (0.85 if area >= 1000 else 0.15) * area
    assert report.notes == ()
    angles = np.linspace(0, 7, 500)
    high_up = level.sample(500) + np.array([0, 0, 2.5])
    assert np.isfinite(level.raycast(high_up, np.column_stack([np.cos(angles), np.sin(angles), 0 * angles]))).all()


def test_the_seed_decides_it():
    assert battlefield(5000, seed=1).digest == battlefield(5000, seed=1).digest != battlefield(5000, seed=2).digest


def test_every_quarter_has_plains_slopes_and_obstacles():
    level = battlefield(200_000)
    feet = level.sample(40_000)
    upness = level.sweep_capsules(feet, (0, 0, -0.1))["face_normal"][:, 2]
    by_a_wall = level.overlap_capsules(feet + np.array([0, 0, 0.3]), radius=1.0, height=2)["found"]
    quarter = (feet[:, 0] > 0) + 2 * (feet[:, 1] > 0)
    for here in (quarter == each for each in range(4)):
        assert (upness[here] == 1).mean() > 0.2
        assert (upness[here] < 0.999).mean() > 0.35
        assert by_a_wall[here].mean() > 0.03


@pytest.mark.parametrize("area", [0, -5, float("nan"), 1e12, "big"])
def test_a_senseless_area_is_refused(area):
    with pytest.raises(UsageError, match="area_m2 is"):
        battlefield(area)
