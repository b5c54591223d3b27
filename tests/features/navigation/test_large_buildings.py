"""Flights in and out of buildings that are far too large to search cell by cell."""

import numpy as np
import pytest

import warband as wb
from tests.features.navigation.scenes import Scene, house, wall_with_hole

GROUND = ((-400, -400, -1), (400, 400, 0))
FAST = {"fly_speed": 15}


def seconds_of_waiting(scene):
    return np.argmax(np.linalg.norm(scene.track - scene.track[0], axis=1) > 0.2) / 5


def subdivided(boxes, times):
    corners = wb.Level.from_boxes(boxes)
    triangles = corners.vertices[corners.faces]
    for _ in range(times):
        points = np.concatenate([triangles, (triangles + np.roll(triangles, -1, axis=1)) / 2], axis=1)
        triangles = points[:, [[0, 3, 5], [1, 4, 3], [2, 5, 4], [3, 4, 5]]].reshape(-1, 3, 3)
    return wb.Level.from_triangles(triangles.reshape(-1, 3), np.arange(3 * len(triangles)).reshape(-1, 3))


@pytest.mark.parametrize("seed", range(6))
def test_a_flier_soon_finds_the_windows_of_a_hall_with_pillars_and_rooms(seed):
    random = np.random.default_rng(seed)
    half, top = random.uniform(40, 90), random.uniform(6, 25)
    width, height = random.uniform(0.05, 0.8, 2) + np.array([0.68, 1.76])
    boxes = house(random, half, top, width, height)
    for x in np.arange(1, 1 + seed % 3) * 0.6 * half:
        y, z = random.uniform(1 - half, half - 3), random.uniform(1.2, top - 3)
        boxes += wall_with_hole(x, random.uniform(0.05, 3), half, top, y, z, width, height)
    for x, y in random.uniform((2, -half), (0.55 * half, half), (20 * (seed % 2), 2)):
        boxes.append(((x, y, 0), (x + 1.5, y + 1.5, top)))
    scene = Scene([GROUND, *boxes], random.uniform(0, 7), movement=FAST)
    outside = (random.uniform(0, 2 * half), -half - 9, 3)
    scene.spawn(outside, "flying")
    for goal in ((1.8 * half, random.uniform(-30, 30), 3), outside):
        assert scene.send(goal, 120) == "arrived"
        assert scene.end == pytest.approx(goal, abs=2)
        assert seconds_of_waiting(scene) < 8


@pytest.mark.parametrize("seed", range(2))
def test_a_flier_finds_the_window_of_a_hall_of_small_triangles(seed):
    random = np.random.default_rng(seed)
    scene = Scene(subdivided([((-20, -70, -1), (120, 70, 0)), *house(random, 50, 12, 1, 2)], 4), seed, movement=FAST)
    scene.spawn((50, -60, 3), "flying")
    assert scene.send((80, 10, 3), 60) == "arrived"


def test_a_flier_finds_the_window_of_a_hall_of_obstacles():
    scene = Scene([GROUND], movement=FAST)
    for low, high in house(np.random.default_rng(0), 40, 12, 1, 2):
        scene.sim.add_obstacle(low, high)
    scene.spawn((40, -50, 3), "flying")
    assert scene.send((60, 10, 3), 60) == "arrived"
    assert seconds_of_waiting(scene) < 8


@pytest.mark.parametrize("seed", range(3))
def test_a_flier_follows_a_long_duct_into_a_hall(seed):
    random = np.random.default_rng(seed)
    length, y, z = random.uniform(20, 60), random.uniform(-30, 30), random.uniform(2, 6)
    duct = wall_with_hole(-length, length + 0.2, 40, 10, y, z, random.uniform(0.8, 1.5), random.uniform(1.9, 2.5))
    scene = Scene([GROUND, *duct, *house(random, 40, 10, 1, 2)[4:]], random.uniform(0, 7), movement=FAST)
    scene.spawn((20, -50, 3), "flying")
    assert scene.send((60, 10, 3), 90) == "arrived"


@pytest.mark.parametrize("or_nearest", [False, True])
def test_a_hall_with_no_way_in_is_soon_known_for_one(or_nearest):
    scene = Scene([GROUND, *house(np.random.default_rng(0), 60, 15, 0.5, 0.5)], 0.3, movement=FAST)
    scene.spawn((60, -70, 3), "flying")
    assert scene.send((115, 0, 3), 30 if or_nearest else 5, or_nearest=or_nearest) == (
        "arrived" if or_nearest else "unreachable"
    )
    assert scene.end == pytest.approx((120.5, 0, 3) if or_nearest else (60, -70, 3), abs=2)


def test_fliers_on_all_sides_of_a_hall_soon_set_off_for_goals_of_their_own():
    random = np.random.default_rng(0)
    scene = Scene([GROUND, *house(random, 40, 15, 1.2, 2.2)], blocking="nobody", movement=FAST)
    angles = random.uniform(0, 7, 200)
    starts = np.column_stack([40 + 70 * np.cos(angles), 70 * np.sin(angles), random.uniform(1, 25, 200)])
    flock = scene.sim.spawn_many("soldier", starts)
    flock.set_mode("flying")
    flock.go_to(random.uniform((2, -38, 1), (78, 38, 12), (200, 3)))
    scene.sim.step(5 * 60)
    assert np.linalg.norm(flock.position - starts, axis=1).min() > 1
    scene.sim.step(45 * 60)
    assert (flock.goal_status == "arrived").all()
