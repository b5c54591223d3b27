"""Pedestrians against published measurements: short, seeded versions of `python -m benchmarks.pedestrians`."""

from itertools import pairwise

import numpy as np
import pytest

import warband as wb

pytest.importorskip("pedpy")

from benchmarks.pedestrians import experiments, measures, setups
from benchmarks.pedestrians.simulators import Warband, simulate
from benchmarks.pedestrians.stairs import flight, speeds_on_stairs

# Forschungszentrum Jülich's corridor experiments: people a square metre, and m/s.
CORRIDOR_SPEEDS = {0.50: 1.34, 1.14: 1.20, 1.68: 0.96}
OPEN = wb.Level.from_boxes([((-60, -60, -1), (60, 60, 0))])


def run(setup, seed=0, angle=0.0, tick_rate=30):
    return simulate(Warband(setup, seed, angle, tick_rate))


def speed_at(density, width):
    walks = run(setups.column(density, 0, width))
    measured, speed = measures.density_and_speed(walks, (18, 0, 32, width), 7, 13)
    assert measured == pytest.approx(density, rel=0.1)
    return speed


def min_distance(walks):
    def in_frame(places):
        distances = np.linalg.norm(places.to_numpy()[:, None] - places.to_numpy(), axis=2)
        return distances[np.triu_indices(len(places), 1)].min(initial=np.inf)

    return walks.data.groupby("frame")[["x", "y"]].apply(in_frame).min()


def test_speed_in_a_corridor_falls_with_density_as_in_the_experiments():
    speeds = {density: speed_at(density, 1.8) for density in (*CORRIDOR_SPEEDS, 2.3, 3.0)}
    for density, speed in CORRIDOR_SPEEDS.items():
        assert speeds[density] == pytest.approx(speed, rel=0.1)
    assert speeds[3.0] == pytest.approx(0.3, abs=0.2)
    assert all(denser < sparser - 0.05 for sparser, denser in pairwise(speeds.values()))
    assert speed_at(1.68, 3.0) == pytest.approx(speeds[1.68], rel=0.1)


@pytest.mark.parametrize(("angle", "tick_rate"), [(0, 60), (np.pi / 2, 20), (np.pi, 30)])
def test_a_queue_at_a_narrow_door_is_centred_and_orderly(angle, tick_rate):
    walks = run(setups.narrow_door(setups.standing_crowd(60, 5.6, 0.6, tick_rate)), 1, angle, tick_rate)
    flow, offset, path_ratio, percent_away = experiments.measure_narrow_door(walks).values()
    assert flow == pytest.approx(1.16, rel=0.15)
    assert offset < 0.3
    assert path_ratio < 1.5
    assert percent_away < 5


@pytest.mark.parametrize(("width", "angle"), [(1.2, 0.5), (2.0, 2.3), (3.0, 0.0), (4.5, 4.0)])
def test_flow_through_a_door_grows_with_its_width(width, angle):
    walks = run(experiments.door_with_crowd(width, 0), angle=angle)
    (flow,) = experiments.measure_wide_door(walks, width).values()
    assert flow == pytest.approx(2.3, rel=0.2)
    assert min_distance(walks) > 0.33  # one that slides round a jamb may dip a little into another


@pytest.mark.parametrize(("exit_width", "real"), [(1.2, (2.09, 0.63, 2.48)), (0.7, (3.03, 0.30, 1.88))])
def test_a_narrow_exit_backs_a_corridor_up(exit_width, real):
    places = np.column_stack([np.random.default_rng(0).uniform(0, 1.8, 150), np.full(150, 7.8)])
    walks = run(setups.corridor(np.arange(150) / 3.3, places, exit_width))
    density, speed, flow = experiments.measure_corridor(walks).values()
    assert density == pytest.approx(real[0], rel=0.3)
    assert speed == pytest.approx(real[1], abs=0.2)
    assert flow == pytest.approx(real[2], rel=0.2)


def test_counterflow_that_enters_mixed_forms_lanes():
    places = np.column_stack([np.resize([-5.5, 4.5], 160), np.random.default_rng(0).uniform(0.3, 3.8, 160)])
    walks = run(setups.counterflow(np.arange(160) / 4, places))
    assert measures.count_through(walks, 9) == 160
    assert measures.lane_order(walks) > 0.7


@pytest.mark.parametrize(("inflow", "angle"), [(0.6, 0.0), (1.0, 0.7)])
def test_crossing_streams_never_lock(inflow, angle):
    walks = run(setups.crossing(0, 200, inflow), angle=angle)
    assert measures.count_through(walks, 18) == 200


@pytest.mark.parametrize("is_ramp", [False, True])
@pytest.mark.parametrize(("rise", "tread"), [(0.17, 0.29), (0.15, 0.32), (0.2, 0.25)])
def test_stairs_slow_a_civilian(rise, tread, is_ramp):
    up, down = speeds_on_stairs(rise, tread, is_ramp)
    assert 0.45 < up < 0.7
    assert 0.6 < down < 0.8
    assert up < down


def test_a_gentle_ramp_hardly_slows_a_civilian_and_stairs_do_not_slow_a_soldier():
    assert speeds_on_stairs(0.01, 0.3, is_ramp=True) == pytest.approx((1.34, 1.34), rel=0.04)
    assert speeds_on_stairs(kind="soldier") == pytest.approx((1.34, 1.34), rel=0.02)


def test_stairs_slow_a_civilian_without_navigation():
    sim = wb.Simulation(flight(0.17, 0.29, is_ramp=False), features=["brains"])
    walker = sim.spawn("civilian", at=(-0.5, 0, 0))
    walker.go_to((8, 0, 3.4), speed=1.34)
    sim.step(2 * 60)
    start = walker.position[0]
    sim.step(5 * 60)
    assert 0.45 < (walker.position[0] - start) / 5 < 0.7


def test_rimea_1_a_corridor_of_40_metres():
    sim = wb.Simulation(OPEN, features=["brains", "navigation"])
    walker = sim.spawn("civilian", at=(0, 0, 0), brain="pedestrian")
    walker.go_to((48, 0, 0), speed=1.33)
    sim.step(26 * 60)
    assert walker.position[0] < 40
    sim.step(8 * 60)
    assert walker.position[0] > 40


def test_two_who_meet_keep_right():
    sim = wb.Simulation(OPEN, features=["brains", "navigation"])
    pair = sim.spawn_many("civilian", at=[(-5, 0, 0), (5, 0, 0)], brain="pedestrian")
    pair.go_to(-pair.position)
    while pair.position[0, 0] < pair.position[1, 0] and sim.tick < 300:
        sim.step()
    assert -0.6 < pair.position[0, 1] < -0.2
    assert 0.2 < pair.position[1, 1] < 0.6


@pytest.mark.parametrize("features", [["brains"], ["brains", "navigation"]])
def test_errands_end_round_bystanders_across_a_circle_and_at_one_goal(features):
    sim = wb.Simulation(OPEN, features=features, tick_rate=30)
    sim.spawn_many("civilian", at=[(0, 30 + 0.42 * row, 0) for row in range(-4, 5)])
    angles = np.arange(60) * np.pi / 30
    ring = 8 * np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
    places = np.vstack([[(-5, 30, 0)], ring, ring + np.array([30, 0, 0])])
    goals = np.vstack([[(5, 30, 0)], -ring, np.tile((30, 0, 0), (60, 1))])
    crowd = sim.spawn_many("civilian", at=places)
    crowd.go_to(goals, speed=1.34)
    sim.step(90 * 30)
    assert (crowd.goal_status == "arrived").all()
    assert np.linalg.norm(crowd.position - goals, axis=1)[:61].max() < 1
