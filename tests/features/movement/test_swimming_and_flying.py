import numpy as np
import pytest

import warband as wb
from tests.features.movement.helpers import (
    HEIGHT,
    RADIUS,
    at_any_rate,
    boxes,
    level_of,
    record_track,
    run,
    simulate,
    spawn_runner,
    strip,
)
from warband.spatial import Volume

WATER = Volume("water", (-40, -40, -8), (40, 40, 0))


def pool(bank):
    """Deep water, with a bank at x = 5 whose top is this far above the surface."""
    return wb.Level.from_boxes([((-40, -40, -9), (40, 40, -8)), ((5, -40, -8), (40, 40, bank))]).with_(volumes=[WATER])


@at_any_rate
@pytest.mark.parametrize(("buoyancy", "depth"), [(0.5, 8), (1.25, 0.8 * HEIGHT), (2.5, 0.4 * HEIGHT)])
def test_a_body_dropped_in_water_settles_by_its_buoyancy(rate, buoyancy, depth):
    sim = simulate(pool(1), rate, buoyancy=buoyancy)
    body = sim.spawn("dummy", at=(0, 0, 3))
    run(sim, 15)
    assert sim.events("mode_changed").new.tolist() == ["falling", "swimming"]
    assert body.position[2] == pytest.approx(-depth, abs=0.01)


@at_any_rate
def test_swims_at_its_own_speed_and_cannot_leap_out(rate):
    sim, body = spawn_runner(pool(1), rate, at=(-30, 0, -5))
    run(sim, 2)
    assert (body.mode, *body.velocity) == ("swimming", pytest.approx(3), 0, pytest.approx(0, abs=0.01))
    body.steer(up=1)
    path, modes = record_track(sim, body, 6)
    assert (modes == "swimming").all()
    assert -0.75 * HEIGHT < path[-1, 2] < -0.6 * HEIGHT
    assert np.ptp(path[-rate:, 2]) < 0.01
    body.steer(up=-1)
    run(sim, 1)
    assert body.velocity[2] == pytest.approx(-3, abs=0.05)


@at_any_rate
@pytest.mark.parametrize(("bank", "climbed"), [(0, True), (0.4, True), (0.6, False)])
def test_climbs_out_at_a_low_ledge(rate, bank, climbed):
    sim, body = spawn_runner(pool(bank), rate, at=(2, 0, -1.5))
    run(sim, 5)
    if climbed:
        assert sim.events("mode_changed").new.tolist() == ["swimming", "falling", "walking"]
        assert body.position[2] == pytest.approx(bank, abs=1e-3)
    else:
        assert (body.mode, body.position[0]) == ("swimming", pytest.approx(5 - RADIUS, abs=1e-3))


@at_any_rate
def test_wades_in_at_one_beach_and_out_at_the_other(rate):
    level = level_of(strip([(-9, 1), (0, 1), (10, -3), (15, -3), (25, 1), (90, 1)])).with_(volumes=[WATER])
    sim, body = spawn_runner(level, rate, at=(-1, 0, 1))
    run(sim, 12)
    assert sim.events("mode_changed").new.tolist() == ["swimming", "falling", "walking"]
    assert body.position[0] > 25


@at_any_rate
def test_flying_is_free_of_gravity_and_slides_along_the_level(rate):
    sim = simulate(boxes(((-60, -60, 9), (60, 60, 10))), rate)
    body = sim.spawn("dummy", at=(0, 0, 3))
    body.set_mode("flying")
    run(sim, 1)
    assert body.position.tolist() == [0, 0, 3]
    body.steer(forward=3, up=0.75)
    run(sim, 0.5)
    assert body.velocity == pytest.approx([4.8, 0, 3.6], abs=1e-3)
    run(sim, 3)
    assert body.position[2] == pytest.approx(9 - HEIGHT, abs=1e-3)
    assert body.velocity[0] > 4.8
    body.steer()
    run(sim, 1)
    assert (body.mode, body.velocity.any()) == ("flying", False)


def test_entering_and_leaving_volumes_is_always_reported_in_pairs():
    start = ((-1, -1, 0), (1, 1, 3))
    hall = ((4, -9, 0), (9, 9, 3))
    lamp = ((4, -9, 1.5), (9, 9, 3))
    sim, body = spawn_runner(boxes().with_(volumes=[Volume("zone", *corners) for corners in (start, hall, lamp)]))

    def entered_and_left(seconds):
        run(sim, seconds)
        return sorted(sim.events("entered_volume").volume.tolist()), sorted(sim.events("left_volume").volume.tolist())

    assert entered_and_left(1) == ([0, 1, 2], [0])
    body.steer()
    assert entered_and_left(1) == ([], [])
    body.hold("crouch")
    assert entered_and_left(1) == ([], [2])
    body.teleport((-9, 0, 0))
    assert entered_and_left(1) == ([], [1])
    body.teleport((0, 0, 0))
    assert entered_and_left(1) == ([0], [])
