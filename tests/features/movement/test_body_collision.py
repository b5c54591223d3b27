import math

import numpy as np
import pytest

from tests.features.movement.helpers import DASH, RADIUS, at_any_rate, boxes, record_track, run, simulate, spawn_runner
from warband.spatial import battlefield

TOUCHING = 2 * RADIUS


def closest_pair(positions):
    distances = np.linalg.norm(positions[:, None, :2] - positions[None, :, :2], axis=2)
    return distances[np.triu_indices(len(positions), 1)].min()


@at_any_rate
def test_a_walker_stops_at_a_body_and_does_not_push_it(flat_level, rate):
    sim, walker = spawn_runner(flat_level, rate)
    post = sim.spawn("dummy", at=(3, 0, 0))
    run(sim, 2)
    assert walker.position == pytest.approx([3 - TOUCHING, 0, 0], abs=1e-3)
    assert walker.velocity == pytest.approx([0, 0, 0], abs=0.01)
    assert post.position.tolist() == [3, 0, 0]


@at_any_rate
@pytest.mark.parametrize("aside", [0.05, 0.3])
def test_two_who_meet_slide_past_without_overlapping(flat_level, rate, aside):
    sim = simulate(flat_level, rate)
    pair = sim.spawn_many("dummy", at=[(-2, 0, 0), (2, aside, 0)], yaw=[0, math.pi])
    pair.steer(forward=1)
    path, _ = record_track(sim, pair, 3)
    assert min(map(closest_pair, path)) > TOUCHING - 1e-3
    assert path[-1, 0, 0] > 5 > -5 > path[-1, 1, 0]


@pytest.mark.parametrize(("rate", "speed"), [(10, 6), (10, 8), (20, 15)])
def test_two_who_run_more_than_their_radius_in_a_tick_still_stop_at_each_other(flat_level, rate, speed):
    sim = simulate(flat_level, rate, walk_speed=speed)
    rows = np.arange(20)
    west = sim.spawn_many("dummy", at=[(-12, 2 * row, 0) for row in rows])
    east = sim.spawn_many("dummy", at=[(12 + 0.08 * row, 2 * row, 0) for row in rows], yaw=math.pi)
    west.steer(forward=1)
    east.steer(forward=1)
    min_distance = math.inf
    for _ in range(3 * rate):
        sim.step()
        min_distance = min(min_distance, (east.position - west.position)[:, 0].min())
    assert min_distance == pytest.approx(TOUCHING, abs=1e-3)


@at_any_rate
def test_dashes_stop_at_bodies_and_at_each_other(flat_level, rate):
    sim = simulate(flat_level, rate)
    crowd = sim.spawn_many("dummy", at=[(0, 0, 0), (0, 5, 0), (0, 10, 0), (0, 15, 0)])
    sim.spawn_many("dummy", at=[(4, 0, 0), (4, 10.69, 0), (4, 15, 0)])
    oncoming = sim.spawn("dummy", at=(5.7, 5, 0))
    crowd[:3].start_motion("constant", 0.2, **DASH)
    crowd[3].start_motion("constant", 0.2, **DASH, through_bodies=True)
    oncoming.start_motion("constant", 0.2, velocity=(-35, 0, 0))
    run(sim, 0.2)
    assert crowd.position[:, 0] == pytest.approx([4 - TOUCHING, 2.85 - RADIUS, 7, 7], abs=1e-3)
    assert oncoming.position[0] == pytest.approx(2.85 + RADIUS, abs=1e-3)


@pytest.mark.parametrize(
    ("blocking", "team", "blocked"),
    [
        ("all", 0, True),
        ("nobody", 1, False),
        ("enemies", 0, False),
        ("enemies", 1, True),
        ("all_but_friendly_mounts", 0, False),
        ("all_but_friendly_mounts", 1, True),
    ],
)
def test_who_blocks_whom(flat_level, blocking, team, blocked):
    sim, walker = spawn_runner(flat_level, kind={"blocking": blocking})
    sim.spawn("dummy", at=(2, 0, 0), team=team)
    run(sim, 1)
    assert (walker.position[0] < 2) == blocked


def test_the_dead_and_those_on_another_storey_do_not_block():
    sim, walker = spawn_runner(boxes(((1, -2, 1.8), (3, 2, 1.9))))
    sim.spawn("dummy", at=(2, 0, 1.9))
    sim.spawn("dummy", at=(4, 0, 0)).apply_effect("damage", amount=1000)
    run(sim, 1.5)
    assert walker.position == pytest.approx([8.17, 0, 0], abs=0.02)


@at_any_rate
def test_bodies_on_one_spot_part_and_come_to_rest(flat_level, rate):
    sim = simulate(flat_level, rate)
    crowd = sim.spawn_many("dummy", at=[(0, 0, 0)] * 6 + [(0, 0, 3)])
    run(sim, 4)
    assert closest_pair(crowd.position) > TOUCHING - 0.01
    assert np.abs(crowd.position).max() < 2
    assert not crowd.velocity.any()
    assert crowd.position[:, 2] == pytest.approx(0, abs=1e-3)


@pytest.mark.parametrize(("rate", "seconds"), [(20, 30), (60, 10)])
def test_a_thousand_press_on_a_thin_wall_and_none_enters_it(rate, seconds):
    sim = simulate(boxes(((0, -60, 0), (0.1, 60, 3))), rate)
    starts = np.array([(-1 - 0.8 * row, 0.8 * column - 10, 0) for row in range(40) for column in range(25)])
    crowd = sim.spawn_many("dummy", at=starts)
    for _ in range(seconds * 2):
        crowd.steer(forward=1, yaw=np.arctan2(-crowd.position[:, 1], 3 - crowd.position[:, 0]))
        for _ in range(rate // 2):
            sim.step()
            assert crowd.position[:, 0].max() < -RADIUS + 1e-3
    assert crowd.position[:, 0].max() > -RADIUS - 1e-3
    assert closest_pair(crowd.position) > TOUCHING - 0.05


def test_threads_and_a_rewind_change_nothing():
    level = battlefield(6000, seed=3)
    checksums = []
    for threads in (1, 2):
        sim = simulate(level, threads=threads)
        random = np.random.default_rng(0)
        crowd = sim.spawn_many("dummy", at=level.sample(5000, seed=1), yaw=random.random(5000) * math.tau)
        crowd.steer(forward=1)
        crowd[::7].start_motion("constant", 0.6, velocity=(9, 0, 0))
        crowd[::5].launch((0, 0, 4))
        sim.step(20)
        snapshot = sim.snapshot()
        for _ in range(2):
            sim.restore(snapshot)
            sim.step(40)
            checksums.append(sim.checksum())
    assert len(set(checksums)) == 1


def test_one_who_rises_on_the_very_spot_of_another_steps_aside(flat_level):
    sim = simulate(flat_level)
    risen = sim.spawn("dummy", at=(1, 2, 0))
    risen.apply_effect("damage", amount=1000)
    sim.step(2)
    sim.spawn("dummy", at=(1, 2, 0))
    sim.step(5)
    risen.respawn()
    run(sim, 1)
    assert closest_pair(sim.crowd().position) > TOUCHING - 1e-3
