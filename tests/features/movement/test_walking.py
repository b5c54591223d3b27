import math

import numpy as np
import pytest

import warband as wb
from tests.features.movement.helpers import (
    GROUND,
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
    stairs,
    strip,
    wall,
)
from warband.spatial import Platform


@at_any_rate
def test_reaches_full_speed_in_three_tenths_of_a_second_and_stops_within_a_quarter_metre(flat_level, rate):
    sim, body = spawn_runner(flat_level, rate)
    run(sim, 0.25)
    assert body.velocity[0] == pytest.approx(0.25 * 20.48, abs=1e-3)
    run(sim, 0.05)
    assert body.velocity == pytest.approx([6, 0, 0], abs=1e-4)
    start = body.position[0]
    body.steer()
    path, _ = record_track(sim, body, 1)
    assert 0.05 < path[-1, 0] - start < 0.25
    assert (np.diff(path[:, 0]) >= 0).all()
    assert not body.velocity.any()


@pytest.mark.parametrize(("forward", "right", "speed"), [(0.5, 0, 3), (1, 1, 6), (0, -7, 6), (-0.3, 0.4, 3)])
def test_the_stick_sets_the_direction_and_the_speed(flat_level, forward, right, speed):
    sim, body = spawn_runner(flat_level)
    run(sim, 1)
    body.steer(forward=forward, right=right, yaw=math.pi / 2)
    run(sim, 2)
    assert body.velocity == pytest.approx(np.array([right, forward, 0]) / math.hypot(forward, right) * speed, abs=1e-3)
    assert body.yaw == pytest.approx(math.pi / 2)


@at_any_rate
def test_braking_follows_its_differential_equation(flat_level, rate):
    sim, body = spawn_runner(flat_level, rate)
    body.steer()
    body.launch((30, 0, 0))
    run(sim, 0.1)
    friction = 16
    braking = 20.48
    assert body.velocity[0] == pytest.approx((30 + braking / friction) * math.exp(-1.6) - braking / friction, rel=0.01)
    assert body.mode == "walking"


@at_any_rate
@by_either_path
@pytest.mark.parametrize(("height", "climbed"), [(0.1, True), (0.44, True), (0.46, False), (0.5, False)])
@pytest.mark.parametrize("radius", [0.2, RADIUS, 0.6])
def test_steps(rate, fast_paths, height, climbed, radius):
    sim = simulate(boxes(((2, -50, 0), (50, 50, height))), rate, fast_paths, kind={"radius": radius})
    yaws = np.radians([0, 0, 30, 60, 75])
    sticks = [1, 0.15, 1, 1, 1]
    crowd = sim.spawn_many("dummy", at=[(1, -40 + 12 * row, 0) for row in range(5)], yaw=yaws)
    crowd.steer(forward=sticks)
    run(sim, 2)
    assert crowd.position[:, 2] == pytest.approx(height if climbed else 0, abs=1e-3)
    assert ((crowd.position[:, 0] > 2) == climbed).all()
    assert len(sim.events("mode_changed")) == 0


@at_any_rate
@by_either_path
@pytest.mark.parametrize(("degrees", "climbed"), [(20, True), (44, True), (46, False), (60, False), (88, False)])
def test_slopes(rate, fast_paths, degrees, climbed):
    sim = simulate(slope(degrees), rate, fast_paths)
    yaws = np.radians([0, 25, -70])
    crowd = sim.spawn_many("dummy", at=[(1, 0, 0), (1, 5, 0), (1, -3, 0)], yaw=yaws)
    crowd.steer(forward=1)
    run(sim, 1.5)
    before = crowd.position
    run(sim, 0.5)
    assert (crowd.mode == "walking").all()
    if climbed:
        assert np.linalg.norm((crowd.position - before)[:, :2], axis=1) == pytest.approx(3, abs=1e-3)
        angle = math.radians(degrees)
        resting = (crowd.position[:, 0] - 2) * math.tan(angle) + RADIUS * (1 / math.cos(angle) - 1)
        assert crowd.position[:, 2] == pytest.approx(resting, abs=1e-3)
    else:
        assert crowd.position[:, 2] == pytest.approx(0, abs=1e-3)
        assert crowd.position[:, 0] == pytest.approx(2 - RADIUS * math.tan(math.radians(degrees / 2)), abs=1e-3)


def test_the_walkable_angle_and_the_step_height_are_settings():
    sim, body = spawn_runner(slope(55), walkable_angle_deg=55, step_height=0)
    run(sim, 2)
    assert body.position[2] > 10
    sim, body = spawn_runner(boxes(((2, -5, 0), (50, 5, 0.9))), step_height=1)
    run(sim, 2)
    assert body.position[2] == pytest.approx(0.9)


@at_any_rate
@by_either_path
@pytest.mark.parametrize("degrees", [50, 65, 80])
def test_a_bevelled_step_is_climbed_even_slowly(rate, fast_paths, degrees):
    top = 2 + 0.4 / math.tan(math.radians(degrees))
    sim, body = spawn_runner(
        level_of(strip([(-9, 0), (2, 0), (top, 0.4), (30, 0.4)])), rate, fast_paths, at=(1.5, 0, 0)
    )
    body.steer(forward=0.2)
    path, modes = record_track(sim, body, 1.5)
    assert path[-1] == pytest.approx([3.3, 0, 0.4], abs=0.05)
    assert (modes == "walking").all()


@by_either_path
def test_the_foot_of_a_steep_slope_stops_a_body_that_has_just_walked_along_it(fast_paths):
    foot = 2 - RADIUS * math.tan(math.radians(55 / 2))
    # It stands so close that the slope and the floor both claim to hold it.
    sim, body = spawn_runner(slope(55), fast_paths=fast_paths, at=(foot - 2e-6, 0, 0), yaw=math.pi / 2)
    sim.step(3)
    body.steer(forward=1, yaw=0)
    assert record_track(sim, body, 0.3)[0][:, 0].max() < foot + 2e-4


@by_either_path
def test_a_kerb_with_no_thickness_and_a_sill_under_a_low_lintel_are_passed(fast_paths):
    kerb = level_of([*strip([(-9, 0), (30, 0)]), *wall((2, -9), (2, 9), 0.3)])
    door = boxes(((2, -5, 0), (2.2, 5, 0.1)), ((2, -5, 1.9), (2.2, 5, 3)))
    for level in (kerb, door):
        sim, body = spawn_runner(level, fast_paths=fast_paths)
        run(sim, 1)
        assert body.position == pytest.approx([5.17, 0, 0], abs=0.02)


@at_any_rate
@by_either_path
@pytest.mark.parametrize("degrees", [5, 30, 44])
def test_nobody_creeps_on_a_slope(rate, fast_paths, degrees):
    # Where there is a platform, nobody is taken to be at rest, so the body is solved afresh on every tick.
    sim = simulate(slope(degrees).with_(platforms=[Platform((-9, -9, 0), (-8, -8, 1))]), rate, fast_paths)
    body = sim.spawn("dummy", at=(12, 0, 10 * math.tan(math.radians(degrees))))
    sim.step()
    start = body.position
    run(sim, 10)
    assert np.linalg.norm(body.position - start) < 1e-5
    assert body.floor.normal[2] == pytest.approx(math.cos(math.radians(degrees)), abs=1e-5)


@at_any_rate
@by_either_path
@pytest.mark.parametrize("shape", [(0.18, 0.28), (0.3, 0.3), (0.44, 0.6), "slope"], ids=str)
def test_stays_grounded_up_and_down(rate, fast_paths, shape):
    sim, body = spawn_runner(slope(30) if shape == "slope" else stairs(*shape), rate, fast_paths, yaw=0.3)
    path, modes = record_track(sim, body, 2.5)
    assert path[-1, 2] > 2
    assert np.linalg.norm(np.diff(path[rate // 2 :, :2], axis=0), axis=1) == pytest.approx(6 / rate, abs=1e-4)
    body.steer(forward=-1)
    back, back_modes = record_track(sim, body, 3)
    assert back[-1, 2] == pytest.approx(0, abs=1e-4)
    assert set(modes) | set(back_modes) == {"walking"}


@at_any_rate
@by_either_path
def test_climbs_stairs_while_pressed_against_their_wall(rate, fast_paths):
    level = level_of([*stairs(0.25, 0.35).triangles, *wall((-9, 1), (40, 1), 9)])
    sim, body = spawn_runner(level, rate, fast_paths, yaw=0.6)
    run(sim, 3)
    assert body.position[1:] == pytest.approx([1 - RADIUS, 3], abs=1e-3)


@at_any_rate
@by_either_path
@pytest.mark.parametrize("yaw", [0, 0.2, math.pi / 4, 1.3])
def test_seams_between_flush_boxes_are_not_felt(rate, fast_paths, yaw):
    tiles = [((x, y, -1), (x + 1, y + 1, 0)) for x in range(-1, 15) for y in range(-1, 3)]
    bricks = [((x, 2, z), (x + 1, 3, z + 1)) for x in range(-1, 15) for z in range(3)]
    whole = [((-1, -1, -1), (15, 3, 0)), ((-1, 2, 0), (15, 3, 3))]
    paths = [
        record_track(*spawn_runner(wb.Level.from_boxes(each), rate, fast_paths, yaw=yaw), 2)[0]
        for each in (tiles + bricks, whole)
    ]
    assert np.abs(paths[0] - paths[1]).max() < 1e-3
    assert paths[0][-1, 0] > 1


@at_any_rate
@by_either_path
@pytest.mark.parametrize("degrees", [20, 45, 90, 135])
@pytest.mark.parametrize("bias", [0, 0.6])
def test_corners_hold_a_body_still_and_do_not_shorten_its_jump(rate, fast_paths, degrees, bias):
    half = math.radians(degrees / 2)
    arms = [wall((6, 0), (6 - 20 * math.cos(half), side * 20 * math.sin(half))) for side in (1, -1)]
    level = level_of([*strip([(-30, 0), (30, 0)]), *arms[0], *arms[1]])
    sim, body = spawn_runner(level, rate, fast_paths, yaw=bias * min(half, math.pi / 2 - half))
    run(sim, 4)
    path, modes = record_track(sim, body, 0.5)
    assert path[-1] == pytest.approx([6 - RADIUS / math.sin(half), 0, 0], abs=2e-3)
    assert np.linalg.norm(np.diff(path, axis=0), axis=1).max() < 1e-4
    assert (modes == "walking").all()
    jump(body)
    assert record_track(sim, body, 1)[0][:, 2].max() == pytest.approx(0.9, rel=0.02)
    assert body.mode == "walking"


@by_either_path
def test_sliding_never_adds_speed(fast_paths):
    pillars = [((x, y, 0), (x + 0.7, y + 1.1, 2)) for x in range(-12, 12, 3) for y in range(-12, 12, 3)]
    level = boxes(*pillars)
    sim = simulate(level, 30, fast_paths, kind={"blocking": "nobody"})
    crowd = sim.spawn_many("dummy", at=[(-1, -1, 0)] * 200, yaw=np.linspace(0, math.tau, 200))
    crowd.steer(forward=1)
    strides = np.linalg.norm(np.diff(record_track(sim, crowd, 2)[0], axis=0), axis=2)
    assert 0.199 < strides.max() < 0.2001
    assert (strides[15:] < 0.15).any()


@by_either_path
@pytest.mark.parametrize("offset", [(0, 0, 0), (9000, -7000, 800)])
def test_a_level_far_from_the_origin_works_as_well(fast_paths, offset):
    shapes = np.array([GROUND, ((2, -9, 0), (9, 9, 0.3)), ((-9, 2, 0), (9, 3, 3))]) + offset
    sim, body = spawn_runner(wb.Level.from_boxes(shapes), fast_paths=fast_paths, at=offset, yaw=0.5)
    run(sim, 1.5)
    assert (body.position - offset)[1:] == pytest.approx([2 - RADIUS, 0.3], abs=2e-4)


@by_either_path
def test_the_floor_result_and_the_gap_kept(fast_paths):
    level = slope(30)
    sim, body = spawn_runner(level, fast_paths=fast_paths, floor_gap=0.02)
    sim.step(5)
    assert body.position[2] == pytest.approx(0.02)
    run(sim, 1)
    floor = body.floor
    x, _, z = body.position
    assert (floor.hit, floor.walkable, floor.platform) == (True, True, -1)
    assert floor.distance == pytest.approx(0.02)
    assert floor.normal == pytest.approx([-0.5, 0, math.sqrt(0.75)], abs=1e-5)
    assert level.triangles[floor.triangle][:, 2].max() > 1
    assert z == pytest.approx((x - 2) / math.sqrt(3) + RADIUS * (2 / math.sqrt(3) - 1) + 0.02, abs=1e-4)
    jump(body)
    body.steer()
    body.launch((-6, 0, 0))
    sim.step(3)
    assert not body.floor.hit


@by_either_path
@pytest.mark.parametrize("at", [(0, 0, -0.3), (1.9, 0, 0), (1.8, 1.85, -0.1)])
def test_a_body_that_starts_inside_the_level_is_pushed_out(fast_paths, at):
    sim = simulate(boxes(((2, -9, 0), (5, 9, 3)), ((-9, 2, 0), (9, 5, 3))), fast_paths=fast_paths)
    body = sim.spawn("dummy", at=at)
    sim.step()
    assert body.position == pytest.approx([*np.minimum(at[:2], 2 - RADIUS), 0], abs=1e-3)
    assert not body.velocity.any()


@at_any_rate
@by_either_path
def test_crouching_passes_under_a_beam_and_standing_up_needs_room(rate, fast_paths):
    sim, body = spawn_runner(boxes(((2, -5, 1), (6, 5, 2))), rate, fast_paths)
    run(sim, 1)
    assert body.position[0] == pytest.approx(2 - RADIUS, abs=1e-3)
    body.hold("crouch")
    run(sim, 0.7)
    assert (body.height, body.velocity[0]) == pytest.approx((0.8, 3))
    body.release("crouch")
    run(sim, 0.3)
    assert body.height == pytest.approx(0.8)
    run(sim, 1.5)
    assert (body.height, body.velocity[0]) == pytest.approx((1.76, 6))


@pytest.mark.parametrize("gap", [0, 0.02])
@pytest.mark.parametrize("uphill", [-0.15, 0, 0.15])
def test_a_slide_along_a_wall_lasts_just_as_far_as_sweeps_say(uphill, gap):
    """Downhill the wall rises clear of their heads, on flat ground it ends, and uphill it sinks to a step."""
    ground = [(x, y, uphill * x) for x, y in [(-30, -30), (30, -30), (30, 30), (-30, 30)]]
    end = 8 if uphill == 0 else 25
    wall = [(-2, 1, -0.2), (end, 1, -0.2), (end, 1, 1.5), (-2, 1, 1.5)]
    level = wb.Level.from_triangles(ground + wall, [(0, 1, 2), (0, 2, 3), (4, 5, 6), (4, 6, 7)])
    paths = []
    for fast_paths in (True, False):
        sim = simulate(level, 60, fast_paths, floor_gap=gap)
        body = sim.spawn("dummy", at=(0, 0, 0.03), yaw=0.4)
        body.steer(forward=1)
        paths.append(record_track(sim, body, 3.5)[0])
    assert np.isclose(paths[0][:, 1], 1 - RADIUS, atol=1e-3).sum() > 40
    assert paths[0][-1, 1] > 1.5
    assert np.abs(paths[0] - paths[1]).max() < 0.01


@pytest.mark.parametrize("forward", [0, 0.2])
def test_reloaded_rules_for_floors_hold_from_the_next_tick_for_those_who_stand_and_those_who_walk(forward):
    def reload(**settings):
        sim.reload([{"kinds": {"dummy": {"movement": settings}}}])
        sim.step()

    sim = simulate(slope(30))
    body = sim.spawn("dummy", at=(20, -5, 10.5), yaw=math.pi / 2)
    body.steer(forward=forward)
    run(sim, 1)
    z = body.position[2]
    reload(floor_gap=0.02)
    assert body.position[2] == pytest.approx(z + 0.02, abs=1e-5)
    sim.step(5)
    reload(walkable_angle_deg=20)
    assert body.mode == "falling"
