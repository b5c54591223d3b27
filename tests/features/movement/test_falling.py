import math

import numpy as np
import pytest

import warband as wb
from tests.features.movement.helpers import (
    HEIGHT,
    RADIUS,
    at_any_rate,
    boxes,
    by_either_path,
    jump,
    level_of,
    record_track,
    run,
    simulate,
    slope,
    spawn_runner,
    strip,
)
from warband.components.body import Transform
from warband.spatial import Volume


def mode_changes(sim):
    events = sim.events("mode_changed")
    return list(zip(events.old.tolist(), events.new.tolist(), strict=True))


@by_either_path
@pytest.mark.parametrize("rate", [20, 30, 60, 240])
def test_a_jump_has_the_same_height_and_time_at_any_rate(flat_level, rate, fast_paths):
    sim = simulate(flat_level, rate, fast_paths)
    body = sim.spawn("dummy", at=(0, 0, 0))
    jump(body)
    path, modes = record_track(sim, body, 1.2)
    assert path[:, 2].max() == pytest.approx(0.9, rel=0.005)
    assert (modes == "falling").sum() / rate == pytest.approx(0.857, abs=1 / rate)
    assert path[-1] == pytest.approx([0, 0, 0], abs=1e-4)


@at_any_rate
def test_the_time_left_after_landing_is_spent_walking(flat_level, rate):
    sim, body = spawn_runner(flat_level, rate)
    run(sim, 0.5)
    start = body.position[0]
    jump(body)
    run(sim, 1.5)
    assert body.position[0] - start == pytest.approx(9, abs=1e-3)
    assert mode_changes(sim) == [("walking", "falling"), ("falling", "walking")]
    (landed,) = sim.events("landed")
    assert (landed.who, landed.speed) == (body.id, pytest.approx(4.2, rel=0.02))


def test_terminal_speed_and_air_control(flat_level):
    sim, body = spawn_runner(flat_level, at=(-40, 0, 400))
    run(sim, 2)
    assert body.velocity == pytest.approx([2 * 0.05 * 20.48, 0, -19.6], abs=0.4)
    run(sim, 5)
    assert body.velocity == pytest.approx([6, 0, -40], abs=1e-3)


def test_a_launch_sets_or_adds_each_part(flat_level):
    sim = simulate(flat_level, gravity=0)
    body = sim.spawn("dummy", at=(0, 0, 9))
    for velocity, flags, expected in [
        ((9, 2, 3), {}, (9, 2, 3)),
        ((1, 1, 1), {}, (10, 3, 4)),
        ((0, 7, 1), {"set_horizontal": True}, (0, 7, 5)),
        ((1, 0, -1), {"set_vertical": True}, (1, 7, -1)),
    ]:
        body.launch(velocity, **flags)
        sim.step()
        assert body.velocity == pytest.approx(expected, abs=1e-5)


@at_any_rate
@by_either_path
def test_running_off_a_ledge_falls_without_being_pulled_down_its_edge(rate, fast_paths):
    sim, body = spawn_runner(boxes(((-9, -9, 0), (3, 9, 2))), rate, fast_paths, at=(0, 0, 2))
    path, modes = record_track(sim, body, 2)
    assert path[modes == "falling"][0, 2] > 2 - 0.15  # rolling right round the edge would lose 0.34
    assert path[-1, 2] == pytest.approx(0, abs=1e-4)
    assert np.diff(path[rate // 2 :, 0]) == pytest.approx(6 / rate, abs=1e-3)


@at_any_rate
@by_either_path
@pytest.mark.parametrize(("height", "reached"), [(0.85, True), (1.1, False)])
def test_jumping_at_a_ledge(rate, fast_paths, height, reached):
    sim, body = spawn_runner(boxes(((5, -9, 0), (50, 9, height))), rate, fast_paths)
    run(sim, 0.5)
    jump(body)
    run(sim, 1.5)
    assert body.position[2] == pytest.approx(height if reached else 0, abs=1e-3)


@at_any_rate
def test_a_ceiling_ends_the_rise(rate):
    sim = simulate(boxes(((-5, -5, 2), (5, 5, 3))), rate)
    body = sim.spawn("dummy", at=(0, 0, 0))
    jump(body)
    path, modes = record_track(sim, body, 1)
    assert path[:, 2].max() == pytest.approx(2 - HEIGHT, abs=2e-3)
    assert (modes == "falling").sum() / rate < 0.35


@at_any_rate
@pytest.mark.parametrize("degrees", [46, 70])
@pytest.mark.parametrize("air_control", [0.05, 1])
def test_jumping_at_a_steep_slope_gains_no_height_and_slides_back(rate, degrees, air_control):
    sim, body = spawn_runner(slope(degrees), rate, at=(-3, 0, 0), air_control=air_control)
    for _ in range(3):
        run(sim, 0.7)
        jump(body)
        assert record_track(sim, body, 1.5)[0][:, 2].max() < 0.91
        assert (body.mode, body.position[2]) == ("walking", pytest.approx(0, abs=1e-3))


@at_any_rate
@by_either_path
def test_a_ditch_with_steep_sides_is_stood_in_and_walked_along(rate, fast_paths):
    sim = simulate(level_of(strip([(-5, 5.2), (-3, 5.2), (0, 0), (3, 5.2)])), rate, fast_paths)
    body = sim.spawn("dummy", at=(0.8, 0, 3))
    run(sim, 3)
    assert mode_changes(sim) == [("walking", "falling"), ("falling", "walking")]
    assert body.position == pytest.approx([0, 0, RADIUS], abs=2e-3)
    body.steer(forward=1, yaw=math.pi / 2 + 0.2)
    run(sim, 2)
    assert body.position[1] > 9
    assert mode_changes(sim) == []


@at_any_rate
@by_either_path
@pytest.mark.parametrize("speed", [35, 300, 1000])
@pytest.mark.parametrize("height", [0, 1], ids=["walking", "falling"])
def test_nothing_tunnels_and_a_thin_trigger_fires_once(rate, fast_paths, speed, height):
    level = boxes(((7, -9, 0), (7.02, 9, 9))).with_(volumes=[Volume("trigger", (3, -9, 0), (3.01, 9, 9))])
    sim = simulate(level, rate, fast_paths)
    body = sim.spawn("dummy", at=(0, 0, height))
    body.start_motion("constant", 0.3, velocity=(speed, 0, 0))
    run(sim, 1)
    assert body.position == pytest.approx([7 - RADIUS, 0, 0], abs=1e-3)
    assert len(sim.events("entered_volume")) == len(sim.events("left_volume")) == 1


def test_below_the_kill_height_a_body_dies_and_stops():
    sim = simulate(wb.Level.from_boxes([((-1, -1, -1), (1, 1, 0))]))
    body = sim.spawn("dummy", at=(5, 0, 0))
    run(sim, 10)
    assert sim.events("fell_out").who.tolist() == [body.id]
    assert not body.alive
    assert -52 < body.position[2] < -51


def test_a_teleport_goes_to_the_nearest_place_that_fits():
    sim, body = spawn_runner(boxes(((5, -9, 0), (9, 9, 3)), ((-30, -30, 1), (-10, -10, 2))))
    body.start_motion("constant", 5, velocity=(0, 9, 0))
    body.steer()
    sim.step()
    for to, near in [((1, 2, 0), 1e-6), ((4.9, 0, 0), 0.4), ((3, 3, -0.4), 0.41)]:
        body.teleport(to, yaw=1)
        sim.step(2)
        assert sim.events("placed").fits.tolist() == [True]
        assert np.linalg.norm(body.position - to) < near
        assert body.position[0] < 5 - RADIUS
        assert (body.yaw, body.mode, body.velocity.any()) == (1, "walking", False)
    before = body.position
    body.teleport((-20, -20, 0))
    sim.step()
    assert sim.events("placed").fits.tolist() == [False]
    assert (body.position == before).all()


def test_a_position_or_a_mode_written_from_outside_is_obeyed():
    sim = simulate(boxes(((5, -9, 0), (9, 9, 3))))
    body = sim.spawn("dummy", at=(0, 0, 0))
    sim.step(5)
    sim.world.get(body.id, Transform).position = (0, 0, 2)
    run(sim, 1)
    assert mode_changes(sim) == [("walking", "falling"), ("falling", "walking")]
    body.set_mode("none")
    body.steer(forward=1)
    sim.world.get(body.id, Transform).position = (4.9, 0, 1)
    run(sim, 1)
    assert mode_changes(sim) == [("walking", "none")]
    assert body.position.tolist() == [4.9, 0, 1]
    body.set_mode("walking")
    run(sim, 1)
    assert body.position == pytest.approx([5 - RADIUS, 0, 0], abs=1e-3)


@at_any_rate
@pytest.mark.parametrize("turn", [(math.pi / 2, 0), (math.pi, 0), (0.7, 2.0)], ids=["wall", "ceiling", "askew"])
def test_a_turned_world_with_turned_gravity_behaves_the_same(rate, turn):
    axis = np.array([math.cos(turn[1]), math.sin(turn[1]), 0])
    cross = np.cross(np.eye(3), axis)
    rotation = np.eye(3) + math.sin(turn[0]) * cross + (1 - math.cos(turn[0])) * cross @ cross
    course = boxes(((2, -9, 0), (30, 9, 0.4)), ((-9, 2, 0), (30, 3, 4))).triangles
    paths = []
    for frame in (np.eye(3), rotation):
        sim, body = spawn_runner(level_of(course @ frame.T), rate, yaw=0.4)
        body.set_gravity(-frame[:, 2])
        first, _ = record_track(sim, body, 1.5)
        jump(body, frame[:, 2])
        paths.append(np.concatenate([first, record_track(sim, body, 1.5)[0]]) @ frame)
    assert paths[0][:, 2].max() == pytest.approx(1.3, abs=0.01)
    assert np.abs(paths[0] - paths[1]).max() < 5e-3
