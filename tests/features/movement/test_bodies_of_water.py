"""Water volumes that touch are one body of water, and no mode flips in it."""

from itertools import pairwise, product

import numpy as np
import pytest

import warband as wb
from tests.features.movement.helpers import GROUND, record_track, run, simulate
from warband.spatial import Volume


def pool(depth, rng=None):
    """Water over the ground: whole, or cut at random into boxes that touch, overlap or miss by a rounding error."""
    low, high = (-20, -20, 0), (20, 20, depth)
    if rng is None:
        return wb.Level.from_boxes([GROUND]).with_(volumes=[Volume("water", low, high)])
    spans = []
    for start, end in zip(low, high, strict=True):
        cuts = [start, *np.sort(rng.uniform(start, end, 3)), end]
        spans.append([(max(a - rng.choice([0, -1e-9, 0.1]), start), b) for a, b in pairwise(cuts)])
    volumes = [Volume("water", *zip(*box, strict=True)) for box in product(*spans)]
    return wb.Level.from_boxes([GROUND]).with_(volumes=[volumes[at] for at in rng.permutation(len(volumes))])


@pytest.mark.parametrize("seed", range(4))
def test_a_pool_in_pieces_is_swum_as_a_whole_one(seed):
    tracks = []
    for level in (pool(9), pool(9, np.random.default_rng(seed))):
        sim = simulate(level, 30)
        diver = sim.spawn("dummy", at=(-25, -9, 0), yaw=0.3)
        diver.steer(forward=1)
        run(sim, 3)
        diver.steer(forward=0.6, up=0.8)
        tracks.append(record_track(sim, diver, 8)[0])
        diver.steer(forward=1)
        run(sim, 15)
        counts = sim.event_counts()
        assert (counts["entered_volume"], counts["left_volume"]) == (1, 1)
        assert sim.events("left_volume").volume.tolist() == [0]
    assert tracks[1] == pytest.approx(tracks[0], abs=1e-6)
    assert tracks[0][-1, 2] > 7


@pytest.mark.parametrize(("depth", "swim_speed"), [(0.6, 0), (0.6, 3), (1.2, 0), (4, 3)])
def test_a_pool_in_pieces_is_crossed_as_a_whole_one(depth, swim_speed):
    content = [{"kinds": {"soldier": {"movement": {"swim_speed": swim_speed}}}}]
    ends = (-23, 1, 0), (23, 1, 0) if depth < 4 else (10, 1, depth)
    paths = [
        wb.Simulation(level, content=content, features=["navigation"]).path(*ends)
        for level in (pool(depth), pool(depth, np.random.default_rng(1)))
    ]
    assert (paths[0] is None) == (paths[1] is None)
    assert paths[0] is not None or depth == 4
    assert paths[0] is None or paths[1] == pytest.approx(paths[0], abs=1e-3)


@pytest.mark.parametrize("rate", [10, 60, 1000])
def test_no_mode_flips_at_any_depth_and_size(rate):
    rng = np.random.default_rng(rate)
    for _ in range(8):
        height = rng.choice([0.3, 0.8, 1.76, 4])
        depth, buoyancy = height * rng.uniform(0.15, 1.6), rng.choice([0.5, 1, 1.3, 3])
        size = {"height": height, "radius": height / 5}
        level = wb.Level.from_boxes([((-3, -3, -1), (3, 15, 0))]).with_(volumes=pool(depth).volumes)
        sim = simulate(level, rate, kind=size, crouched_height=0.45 * height, buoyancy=buoyancy)
        crowd = sim.spawn_many("dummy", at=[(0, 4 * y, 0) for y in range(4)])
        crowd[:2].hold("crouch")
        crowd.steer(up=[0, 1, 0, 1])
        run(sim, 3)
        run(sim, 3)
        assert len(sim.events("mode_changed")) == 0, (height, depth, buoyancy)
