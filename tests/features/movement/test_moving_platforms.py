import math

import numpy as np
import pytest

from tests.features.movement.helpers import RADIUS, at_any_rate, boxes, jump, record_track, run, simulate, spawn_runner
from warband.spatial import Platform


def spawn_with_platform(platform, rate, at, *more):
    sim = simulate(boxes(*more).with_(platforms=[platform]), rate)
    return sim, sim.spawn("dummy", at=at)


@at_any_rate
def test_a_turntable_carries_and_turns_a_body_for_a_minute_without_drift(rate):
    sim, body = spawn_with_platform(Platform((-5, -5, 0.5), (5, 5, 1), spin=1.0), rate, (3, 0, 1))
    run(sim, 60)
    turned = sim.tick / rate
    assert body.position == pytest.approx([3 * math.cos(turned), 3 * math.sin(turned), 1], abs=0.01)
    assert math.remainder(body.yaw - turned, math.tau) == pytest.approx(0, abs=0.01)
    assert body.floor.platform == 0


@at_any_rate
@pytest.mark.parametrize("speed", [1, 12])
def test_a_lift_that_reverses_never_lets_its_rider_sink_or_hop(rate, speed):
    sim, body = spawn_with_platform(
        Platform((-2, -2, 0.5), (2, 2, 1), path=[(0, 0, 3)], speed=speed), rate, (0.5, 0, 1)
    )
    path, modes = record_track(sim, body, 8)
    travelled = np.arange(1, len(path) + 1) / rate * speed % 6
    assert path[:, 2] == pytest.approx(1 + np.minimum(travelled, 6 - travelled), abs=1e-3)
    assert np.abs(path[:, :2] - (0.5, 0)).max() < 1e-3
    assert (modes == "walking").all()


@at_any_rate
@pytest.mark.parametrize("speed", [1, 30])
def test_a_moving_wall_pushes_a_body_along(rate, speed):
    sim, body = spawn_with_platform(
        Platform((-2.05, -3, 0), (-2, 3, 3), path=[(30, 0, 0)], speed=speed), rate, (0, 0, 0)
    )
    seconds = 6 / speed
    run(sim, seconds)
    assert body.position == pytest.approx([4 + RADIUS, 0, 0], abs=2e-3)


@at_any_rate
def test_a_moving_wall_never_presses_a_body_into_a_fixed_one(rate):
    crusher = Platform((-2, -3, 0), (-1, 3, 3), path=[(6, 0, 0)], speed=3)
    sim, body = spawn_with_platform(crusher, rate, (0, 0, 0), ((2, -60, 0), (2.1, 60, 9)))
    path, _ = record_track(sim, body, 4)
    assert 2 - RADIUS - 3 / rate < path[:, 0].max() < 2 - RADIUS + 1e-3
    assert sim.event_counts()["crushed"] == 1
    assert path[:, 2].min() > -1e-3


@at_any_rate
def test_a_jump_on_a_moving_platform_comes_down_on_the_same_spot(rate):
    sim, body = spawn_with_platform(Platform((-1, -1, 1), (1, 1, 2), path=[(40, 0, 0)], speed=5), rate, (0, 0, 2))
    run(sim, 1)
    behind = 5 - body.position[0]
    jump(body)
    run(sim, 0.5)
    assert body.velocity[0] == pytest.approx(5)
    run(sim, 1.5)
    assert body.position == pytest.approx([15 - behind, 0, 2], abs=5 / rate)
    assert (body.mode, body.velocity.any()) == ("walking", False)


@at_any_rate
def test_who_walks_off_a_platform_takes_its_velocity_along(rate):
    sim, body = spawn_with_platform(Platform((-1, -1, 9), (1, 1, 10), path=[(0, 40, 0)], speed=5), rate, (0, 0, 10))
    body.steer(forward=1)
    run(sim, 0.7)
    assert body.mode == "falling"
    assert body.velocity[1] == pytest.approx(5, abs=0.4)


def test_a_body_steps_onto_a_low_platform_and_off_it():
    level = boxes().with_(platforms=[Platform((3, -9, 0), (6, 9, 0.3), path=[(0, 9, 0)], speed=2)])
    sim, body = spawn_runner(level)
    path, modes = record_track(sim, body, 2)
    assert path[:, 2].max() == pytest.approx(0.3, abs=1e-3)
    assert path[-1] == pytest.approx([11.17, 1.2, 0], abs=0.1)
    assert (modes == "walking").all()
