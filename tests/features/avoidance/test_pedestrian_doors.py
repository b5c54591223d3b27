"""Crowds of pedestrians at doors: a narrow one never clogs for good, and a wide one is used from jamb to jamb."""

import numpy as np
import pytest

import warband as wb

TICK_RATE = 30


def passing_times(low, high, places, seed, seconds):
    """When each gets through a door from y = `low` to `high`, in a wall at x = 0; and at which y."""
    walls = [((0, high, 0), (0.2, 20, 2.5)), ((0, -20, 0), (0.2, low, 2.5))]
    level = wb.Level.from_boxes([((-15, -20, -1), (15, 20, 0)), *walls])
    sim = wb.Simulation(level, features=["brains", "navigation"], seed=seed, tick_rate=TICK_RATE, threads=1)
    crowd = sim.spawn_many("civilian", at=places, brain="pedestrian")
    crowd.go_to((13, 0, 0))
    times, across = np.full((2, len(places)), np.inf)
    while sim.tick < seconds * TICK_RATE and np.isinf(times).any():
        sim.step(6)
        is_new = np.isinf(times) & (crowd.position[:, 0] > 0.1)
        times[is_new], across[is_new] = sim.tick / TICK_RATE, crowd.position[is_new, 1]
    return times, across


def block(rows, columns, first_y, seed):
    cells = np.mgrid[:rows, :columns].reshape(2, -1).T * (-0.7, 0.7) + (-0.6, first_y)
    return np.pad(cells + np.random.default_rng(seed).uniform(-0.12, 0.12, cells.shape), ((0, 0), (0, 1)))


@pytest.mark.parametrize("width", [0.55, 0.6, 0.65, 0.7, 0.75])
def test_a_narrow_door_never_clogs_for_good(width):
    for seed, middle in enumerate((0, 0.04, 0.11, 0.13)):
        times, _ = passing_times(middle - width / 2, middle + width / 2, block(5, 10, -3.15, seed), seed, 90)
        assert np.isfinite(times).all()
        assert np.diff(np.sort(times)).max() < 12


@pytest.mark.parametrize("width", [2, 3])
def test_a_crowd_from_one_side_uses_the_whole_door(width):
    def flow(first_y):
        times, across = passing_times(-width / 2, width / 2, block(14, 12, first_y, 0), 0, 90)
        return 0.8 * len(times) / np.ptp(np.percentile(times, [10, 90])), across

    from_front, _ = flow(-3.85)
    from_side, across = flow(-13)
    assert from_side > 0.8 * from_front
    assert (across > 0).mean() > 0.35
