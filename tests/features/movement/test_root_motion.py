import math

import numpy as np
import pytest

from tests.features.movement.helpers import (
    DASH,
    RADIUS,
    at_any_rate,
    boxes,
    by_either_path,
    record_track,
    run,
    simulate,
    slope,
)
from warband.errors import UsageError

odd_rates = pytest.mark.parametrize("rate", [20, 24, 33, 60, 144, 240])


def spawn_standing(level, rate=60, at=(0, 0, 0), **settings):
    sim = simulate(level, rate, **settings)
    return sim, sim.spawn("dummy", at=at)


def finish(sim, seconds):
    sim.step(math.ceil(seconds * sim.tick_rate - 1e-6))


@odd_rates
@pytest.mark.parametrize("height", [0, 5], ids=["grounded", "in_the_air"])
def test_a_dash_covers_exactly_seven_metres(flat_level, rate, height):
    sim, body = spawn_standing(flat_level, rate, (0, 0, height))
    body.launch((0, 3, 0))
    body.start_motion("constant", 0.2, **DASH)
    finish(sim, 0.2)
    assert body.position == pytest.approx([7, 0, height], abs=1e-5)
    assert body.velocity == pytest.approx([6, 0, 0])


@at_any_rate
@by_either_path
@pytest.mark.parametrize("sign", [1, -1], ids=["up", "down"])
def test_a_dash_follows_the_floor(rate, fast_paths, sign):
    sim, body = spawn_standing(slope(35), rate, (7, 0, 3.58), fast_paths=fast_paths)
    sim.step()
    start = body.position[0]
    body.start_motion("constant", 0.2, velocity=(35 * sign, 0, 0), ignores_gravity=True)
    finish(sim, 0.2)
    assert body.position[0] - start == pytest.approx(7 * sign, abs=1e-4)
    assert len(sim.events("mode_changed")) == 0


@odd_rates
@pytest.mark.parametrize(("end", "speed"), [("keep", 20), ("clamp", 6), ("set", 1)])
def test_each_way_of_ending(flat_level, rate, end, speed):
    sim, body = spawn_standing(flat_level, rate)
    body.start_motion("constant", 0.21, velocity=(0, 20, 0), end=end, end_velocity=(0, 1, 0))
    finish(sim, 0.21)
    assert body.velocity == pytest.approx([0, speed, 0], abs=1e-3)


@odd_rates
def test_a_move_to_a_point_or_a_moving_entity_arrives_on_time(flat_level, rate):
    sim, body = spawn_standing(flat_level, rate)
    body.start_motion("to_point", 0.25, point=(3, 4, 2), short_by=1, end="set")
    finish(sim, 0.25)
    assert body.position == pytest.approx([2.4, 3.2, 0], abs=1e-5)
    assert not body.velocity.any()

    target = sim.spawn("dummy", at=(9, 3, 0), yaw=math.pi / 2)
    target.steer(forward=1)
    body.start_motion("to_entity", 1, target=target, short_by=1.5)
    sim.step(rate - 1)
    last_seen = target.position
    sim.step()
    assert np.linalg.norm(body.position - last_seen) == pytest.approx(1.5, abs=1e-4)


def test_a_move_to_an_entity_that_goes_ends_where_that_was(flat_level):
    sim, body = spawn_standing(flat_level)
    target = sim.spawn("dummy", at=(9, 0, 0))
    body.start_motion("to_entity", 1, target=target.id)
    sim.step(30)
    target.despawn()
    sim.step(30)
    assert body.position == pytest.approx([9, 0, 0], abs=1e-4)


def test_a_blocked_move_does_not_race_to_catch_up():
    sim, body = spawn_standing(boxes(((1, -9, 0), (2, 1, 3))))
    body.start_motion("to_point", 1, point=(8, 4, 0))
    path, _ = record_track(sim, body, 1)
    assert np.linalg.norm(np.diff(path, axis=0), axis=1).max() < math.hypot(8, 4) / 60 + 1e-4
    assert 2 < path[-1, 0] < 7.5


@odd_rates
def test_radial_sources_push_and_pull(flat_level, rate):
    sim, body = spawn_standing(flat_level, rate, (3, 4, 0))
    body.start_motion("radial", 0.5, point=(0, 0, 1), speed=10)
    finish(sim, 0.5)
    assert body.position == pytest.approx([6, 8, 0], abs=1e-4)
    body.start_motion("radial", 1, point=(0, 0, 1), speed=-30)
    finish(sim, 1)
    assert body.position == pytest.approx([0, 0, 0], abs=1e-4)


@at_any_rate
def test_a_jump_arc_clears_a_wall_and_comes_down_on_its_mark(rate):
    sim, body = spawn_standing(boxes(((3.9, -9, 0), (4.1, 9, 2)), ((7, -9, 0), (12, 9, 1))), rate)
    body.start_motion("jump_arc", 1, point=(8, 0, 1), height=2.5, end="set")
    path, _ = record_track(sim, body, 1)
    fraction = np.arange(1, rate + 1) / rate
    assert path[:, 2] == pytest.approx(fraction + 10 * fraction * (1 - fraction), abs=1e-4)
    run(sim, 0.5)
    assert (body.mode, *body.position) == ("walking", pytest.approx(8, abs=1e-4), 0, pytest.approx(1, abs=1e-3))


def test_the_highest_priority_rules_and_additive_sources_add(flat_level):
    sim, body = spawn_standing(flat_level)
    body.start_motion("constant", 0.5, velocity=(4, 0, 0), priority=1)
    body.start_motion("constant", 1, velocity=(-2, 0, 0), end="set")
    body.start_motion("constant", 1, velocity=(0, 1, 0), additive=True)
    body.start_motion("constant", 0.5, velocity=(0, 3, 0), additive=True)
    run(sim, 1)
    assert body.position == pytest.approx([2 - 1, 1 + 1.5, 0], abs=1e-4)


def test_an_additive_source_leaves_the_steering_alone(flat_level):
    sim, body = spawn_standing(flat_level)
    body.steer(forward=1)
    run(sim, 0.5)
    start = body.position
    body.start_motion("constant", 1, velocity=(0, 2, 0), additive=True)
    run(sim, 1)
    assert body.position - start == pytest.approx([6, 2, 0], abs=1e-3)
    assert body.velocity == pytest.approx([6, 0, 0], abs=1e-4)


def test_sources_are_stopped_by_key_and_go_with_their_body(flat_level):
    sim = simulate(flat_level)
    first, second, third = (sim.spawn("dummy", at=(0, y, 0)) for y in (0, 5, 10))
    for body in (first, second, third):
        body.start_motion("constant", 9, velocity=(1, 0, 0), key=7, end="set")
        body.start_motion("constant", 9, velocity=(2, 0, 0), key=8, additive=True)
    run(sim, 1)
    first.despawn()
    second.stop_motion(7)
    third.stop_motion()
    run(sim, 1)
    assert [second.position[0], third.position[0]] == pytest.approx([5, 3], abs=1e-4)
    sim.validate()


def test_a_wall_stops_a_dash_and_leaves_it_no_speed():
    sim, body = spawn_standing(boxes(((3, -9, 0), (4, 9, 3))))
    body.start_motion("constant", 0.2, **DASH)
    finish(sim, 0.2)
    assert [*body.position, *body.velocity] == pytest.approx([3 - RADIUS, 0, 0, 0, 0, 0], abs=1e-3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda body: body.start_motion("konstant", 1, velocity=(1, 0, 0)), "Did you mean 'constant'"),
        (lambda body: body.start_motion("constant", 1), "takes velocity"),
        (lambda body: body.start_motion("radial", 1, point=(0, 0, 0), speed=1, height=1), "takes point and speed"),
        (lambda body: body.start_motion("constant", 0, velocity=(1, 0, 0)), "duration"),
        (lambda body: body.start_motion("constant", 1, velocity=(1, 0, 0), end="stop"), "end of motion"),
        (lambda body: body.start_motion("to_entity", 1, target=[1, 2]), "2 characters"),
        (lambda body: body.launch((math.nan, 0, 0)), "finite"),
        (lambda body: body.teleport((1, 2, 3, 4)), "shape"),
        (lambda body: body.set_mode("flyng"), "Did you mean 'flying'"),
        (lambda body: body.set_mode("custom", 256), "0 to 255"),
        (lambda body: body.set_gravity((0, 0, 0)), "zero"),
    ],
)
def test_misuse_is_refused_and_changes_nothing(flat_level, call, message):
    sim, body = spawn_standing(flat_level)
    before = sim.checksum()
    with pytest.raises(UsageError, match=message):
        call(body)
    assert sim.checksum() == before
