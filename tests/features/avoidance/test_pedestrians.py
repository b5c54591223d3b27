"""Pedestrians against published measurements, taken the same way with PedPy."""

from itertools import pairwise

import numpy as np
import pytest

import warband as wb

pedpy = pytest.importorskip("pedpy")
pandas = pytest.importorskip("pandas")

FRAME_RATE = 5
# Forschungszentrum Jülich's corridor experiments, from PedPy's demo data: people a square metre, and m/s.
EXPERIMENTS = {0.50: 1.34, 1.14: 1.20, 1.68: 0.96}
WIDTH = 1.8


def simulate(*boxes):
    level = wb.Level.from_boxes(boxes)
    return wb.Simulation(level, features=["brains", "navigation"])


def corridor(length):
    half = WIDTH / 2
    walls = [((0, half, 0), (length, half + 0.2, 2.5)), ((0, -half - 0.2, 0), (length, -half, 2.5))]
    return simulate(((0, -half, -1), (length, half, 0)), *walls)


def record_trajectories(sim, crowd, seconds):
    frames = []
    for frame in range(seconds * FRAME_RATE):
        x, y, _ = crowd.position.T
        frames.append(pandas.DataFrame({"id": np.arange(len(x)), "frame": frame, "x": x, "y": y}))
        sim.step(60 // FRAME_RATE)
    return pedpy.TrajectoryData(data=pandas.concat(frames, ignore_index=True), frame_rate=FRAME_RATE)


def density_and_speed(density):
    """In the middle of a column of people that is 70 m long."""
    sim = corridor(200)
    random = np.random.default_rng(0)
    count = round(density * WIDTH * 70)
    step = 70 / count
    row = np.arange(count)
    x = 1 + row * step + random.uniform(0, max(4 * step - 0.42, 0), count)
    y = np.array([-0.66, 0.22, -0.22, 0.66])[row % 4]
    crowd = sim.spawn_many("civilian", at=np.stack([x, y, 0 * x], axis=1), brain="pedestrian")
    crowd.go_to(crowd.position + np.array([120, 0, 0]))
    sim.step(8 * 60)
    trajectories = record_trajectories(sim, crowd, seconds=8)
    area = pedpy.MeasurementArea([(28, -WIDTH / 2), (48, -WIDTH / 2), (48, WIDTH / 2), (28, WIDTH / 2)])
    densities = pedpy.compute_classic_density(traj_data=trajectories, measurement_area=area)
    each = pedpy.compute_individual_speed(
        traj_data=trajectories, frame_step=2, speed_calculation=pedpy.SpeedCalculation.BORDER_SINGLE_SIDED
    )
    speeds = pedpy.compute_mean_speed_per_frame(traj_data=trajectories, individual_speed=each, measurement_area=area)
    return densities["density"].mean(), speeds["speed"].mean()


def test_speed_in_a_corridor_falls_with_density_as_in_the_experiments():
    measured = {density: density_and_speed(density) for density in (*EXPERIMENTS, 2.3, 3.06)}
    for wanted, (density, _) in measured.items():
        assert density == pytest.approx(wanted, rel=0.1)
    for density, speed in EXPERIMENTS.items():
        assert measured[density][1] == pytest.approx(speed, rel=0.25)
    assert all(denser < sparser - 0.05 for (_, sparser), (_, denser) in pairwise(measured.values()))


@pytest.mark.parametrize("width", [0.7, 1.2, 2.0])
def test_flow_through_a_door(width):
    half = width / 2
    count = round(100 * width)
    sim = simulate(((-15, -10, -1), (45, 10, 0)), ((0, half, 0), (0.2, 10, 2.5)), ((0, -10, 0), (0.2, -half, 2.5)))
    places = np.argwhere(np.ones((20, 14)))[:count] * (-0.55, 0.55) + (-0.8, -3.6)
    crowd = sim.spawn_many("civilian", at=np.pad(places, ((0, 0), (0, 1))), brain="pedestrian")
    crowd.go_to((40, 0, 0))
    door = pedpy.MeasurementLine([(0.1, -half), (0.1, half)])
    _, crossings = pedpy.compute_n_t(traj_data=record_trajectories(sim, crowd, seconds=90), measurement_line=door)
    assert len(crossings) == count
    steady = np.sort(crossings["frame"])[count // 10 : -count // 10] / FRAME_RATE
    assert 1.2 <= (len(steady) - 1) / np.ptp(steady) / width <= 2.5


def test_rimea_1_a_corridor_of_40_metres():
    sim = corridor(50)
    walker = sim.spawn_many("civilian", at=[(4.9, 0, 0)], brain="pedestrian")
    walker.go_to((48, 0, 0), speed=1.33)
    trajectories = record_trajectories(sim, walker, seconds=40)
    lines = (pedpy.MeasurementLine([(x, -WIDTH / 2), (x, WIDTH / 2)]) for x in (5, 45))
    start, end = (pedpy.compute_n_t(traj_data=trajectories, measurement_line=line)[1]["frame"].item() for line in lines)
    assert 26 <= (end - start) / FRAME_RATE <= 34
