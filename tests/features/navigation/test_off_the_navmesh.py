"""Ways that the navmesh does not hold: down from perches, through the air, under water and by platforms."""

import math

import numpy as np
import pytest

import warband as wb
from tests.features.navigation.scenes import FLOOR, Scene, flooded_wall, house
from warband.spatial import Platform, Volume


@pytest.mark.parametrize("seed", range(8))
def test_one_on_a_post_steps_off_if_the_drop_is_safe(seed):
    random = np.random.default_rng(seed)
    half, height, longest = random.uniform(0.05, 0.45), random.uniform(1.7, 5), random.uniform(2, 6)
    post = (-half, -half, 0), (half, half, height)
    scene = Scene([FLOOR, post], random.uniform(0, 7), navigation={"longest_drop": longest})
    scene.spawn((0, 0, height))
    status = scene.send((*random.uniform(3, 9, 2), 0), 12)
    if abs(height - longest) > 0.05:
        assert status == ("arrived" if height < longest else "unreachable")
    assert scene.end[2] == pytest.approx(0 if status == "arrived" else height, abs=0.05)


@pytest.mark.parametrize("seed", range(8))
def test_one_on_a_thin_wall_steps_off_on_the_side_of_its_goal(seed):
    random = np.random.default_rng(seed)
    half, height, side = random.uniform(0.02, 0.4), random.uniform(1.2, 2.9), random.choice([-1, 1])
    scene = Scene([FLOOR, ((-half, -30, 0), (half, 30, height))], random.uniform(0, 7), navigation={"jumps": False})
    scene.spawn((0, random.uniform(-9, 9), height))
    assert scene.send((side * random.uniform(1, 9), random.uniform(-9, 9), 0), 15) == "arrived"
    assert (scene.track[:, 0] * side).min() > -0.3


@pytest.mark.parametrize("seed", range(8))
def test_one_walks_along_a_thin_wall_to_where_the_drop_is_safe(seed):
    random = np.random.default_rng(seed)
    half, length = random.uniform(0.02, 0.25), random.uniform(3, 12)
    walls = ((-half, -1, 0), (half, length, 7)), ((-half, length - half, 0), (9, length + half, 7))
    terrace = (5, length + half, 0), (20, 25, random.uniform(4.2, 6))
    scene = Scene([FLOOR, *walls, terrace], random.uniform(0, 7))
    scene.spawn((0, 0, 7))
    assert scene.send((0, length - 1, 7), 20) == "arrived"
    assert scene.end == pytest.approx((0, length - 1, 7), abs=0.5)
    assert scene.send((15, 20, terrace[1][2]), 30) == "arrived"
    assert scene.track[:, 2].min() > 4


@pytest.mark.parametrize("seed", range(6))
def test_one_on_a_boulder_gets_down(seed):
    random = np.random.default_rng(seed)
    radius, height = random.uniform(0.5, 1.1), random.uniform(1.8, 2.8)
    rings = [(1, 0), (1, height - radius), (0.75, height - 0.35 * radius), (0.35, height - 0.06 * radius), (0, height)]
    angles = np.arange(7) * math.tau / 7
    corners = np.array([[(radius * r * math.cos(a), radius * r * math.sin(a), z) for a in angles] for r, z in rings])
    quads = [
        [7 * k + n, 7 * k + (n + 1) % 7, 7 * k + 7 + (n + 1) % 7, 7 * k + 7 + n] for k in range(4) for n in range(7)
    ]
    floor = wb.Level.from_boxes([FLOOR])
    faces = np.array(quads)[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3) + len(floor.vertices)
    level = wb.Level.from_triangles(np.vstack([floor.vertices, *corners]), np.vstack([floor.faces, faces]))
    scene = Scene(level, random.uniform(0, 7))
    scene.spawn((0, 0, height))
    assert scene.send((8, 3, 0), 15) == "arrived"
    assert scene.end[2] < 0.05


@pytest.mark.parametrize("seed", range(10))
def test_a_flier_goes_in_and_out_by_a_window_that_it_just_fits(seed):
    random = np.random.default_rng(seed)
    radius = random.uniform(0.2, 0.5)
    height = random.uniform(2 * radius, 2)
    half, slack = random.uniform(3, 7), random.uniform(0.05, 0.4, 2)
    boxes = house(random, half, random.uniform(4, 7), 2 * radius + slack[0], height + slack[1])
    scene = Scene([FLOOR, *boxes], random.uniform(0, 7), radius=radius, height=height)
    outside = (random.uniform(-9, 20), -12, random.uniform(0, 9))
    scene.spawn(outside, "flying")
    for goal in ((1.5 * half, random.uniform(-2, 2), random.uniform(0, 1.5)), outside):
        assert scene.send(goal, 40) == "arrived"
        assert scene.end == pytest.approx(goal, abs=0.7)


@pytest.mark.parametrize("or_nearest", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_a_flier_does_not_try_a_window_that_is_too_small(seed, or_nearest):
    random = np.random.default_rng(seed)
    scene = Scene([FLOOR, *house(random, 4, 5, *[(0.55, 2.2), (1.5, 1.5), (0.3, 0.3)][seed % 3])], random.uniform(0, 7))
    scene.spawn((-9, 2, 3), "flying")
    assert scene.send((7, 0, 1), 12, or_nearest=or_nearest) == ("arrived" if or_nearest else "unreachable")
    assert np.linalg.norm(scene.end - ((7, 0, 1) if or_nearest else (-9, 2, 3))) < (2.2 if or_nearest else 0.1)


def cave(random, cell):
    """Rock with a passage of cubes that winds down into it. Returns its boxes, and the floor of the last cube."""
    is_open = np.zeros((7, 7, 5), bool)
    at = np.array([3, 3, 4])
    is_open[tuple(at)] = True
    for _ in range(60):
        step = at + np.eye(3, dtype=int)[random.integers(3)] * random.choice([-1, 1])
        if (step >= 1).all() and (step <= (5, 5, 3)).all() and not is_open[tuple(step)]:
            at = step
            is_open[tuple(at)] = True
    return [(cube * cell, (cube + 1) * cell) for cube in np.argwhere(~is_open)], (at + np.array([0.5, 0.5, 0])) * cell


@pytest.mark.parametrize("seed", [0, 1, 2, 31])
def test_a_flier_finds_the_end_of_a_winding_shaft(seed):
    random = np.random.default_rng(seed)
    boxes, goal = cave(random, random.uniform(1.9, 3))
    scene = Scene(boxes, random.uniform(0, 7))
    scene.spawn((-5, 0, 18), "flying")
    assert scene.send(goal, 60) == "arrived"
    assert scene.end == pytest.approx(goal, abs=0.7)


def test_a_flock_shares_a_search_that_goes_on_across_a_save(tmp_path):
    random = np.random.default_rng(0)
    scene = Scene([FLOOR, *house(random, 7, 7, 1.2, 2.2)], 0.4, blocking="nobody")
    sim = scene.sim
    flock = sim.spawn_many("soldier", random.uniform((-9, -25, 1), (9, -15, 9), (60, 3)))
    flock.set_mode("flying")
    flock.go_to(random.uniform((9, -3, 1), (12, 3, 4), (60, 3)) @ scene.turn)
    sim.step(4)
    sim.save(tmp_path / "flock.save")
    loaded = wb.Simulation.load(tmp_path / "flock.save", threads=2)
    for each in (sim, loaded):
        each.step(20 * 60)
    assert sim.checksum() == loaded.checksum()
    assert (flock.goal_status == "arrived").all()


@pytest.mark.parametrize("seed", range(6))
def test_a_swimmer_dives_under_walls_if_it_fits(seed):
    random = np.random.default_rng(seed)
    count, fits = 1 + seed % 2, seed % 3 > 0
    pools = [flooded_wall(random, 20 * k, random.uniform(0.8, 2) if fits else 0.5) for k in range(count)]
    sides = ((-9, -9, -1), (20 * count, -6, 6)), ((-9, 6, -1), (20 * count, 9, 6)), ((-9, -9, -1), (0, 9, 6))
    scene = Scene([*sides, *[box for boxes, _ in pools for box in boxes]], volumes=[water for _, water in pools])
    scene.spawn((-6, 3, 6))
    goal = (20 * count - 3, -2, 6)
    assert scene.send(goal, 70) == ("arrived" if fits else "unreachable")
    assert scene.end == pytest.approx(goal if fits else (-6, 3, 6), abs=0.5)


@pytest.mark.parametrize("seed", range(3))
def test_a_swimmer_goes_to_the_end_of_a_flooded_cave_and_comes_out(seed):
    random = np.random.default_rng(seed)
    cell = random.uniform(2, 3)
    boxes, goal = cave(random, cell)
    scene = Scene(boxes, volumes=[Volume("water", (cell, cell, 0), (6 * cell, 6 * cell, 5 * cell - 0.1))])
    scene.spawn((1, 1, 5 * cell))
    for place in (goal, (1, 1, 5 * cell)):
        assert scene.send(place, 90) == "arrived"
        assert scene.end == pytest.approx(place, abs=0.7)


@pytest.mark.parametrize("seed", range(12))
def test_a_slanted_bank_is_a_way_out_if_a_swimmer_can_climb_it(seed):
    random = np.random.default_rng(seed)
    degrees, top = random.uniform(55, 89), random.uniform(-0.3, 0.6)
    level = wb.Level.from_boxes([((-30, -30, -6), (30, 30, -5)), ((0, -12, -5), (12, 12, top))])
    vertices = level.vertices.copy()
    vertices[(vertices[:, 0] == 0) & (vertices[:, 2] == -5), 0] = -(5 + top) / math.tan(math.radians(degrees))
    walls = wb.Level.from_boxes([((-30, y, -5), (30, y + 1, 4)) for y in (-7, 6)])
    level = wb.Level.from_triangles(
        np.vstack([vertices, walls.vertices]), np.vstack([level.faces, walls.faces + len(vertices)])
    )
    angle = random.uniform(0, 7)
    scene = Scene(level, angle, volumes=[Volume("water", (-12, -12, -5), (12, 12, 0))])
    scene.spawn((-6, 0, -1.5))
    scene.hero.steer(forward=1, up=1, yaw=angle)
    scene.sim.step(6 * 60)
    can_climb = (scene.hero.position @ scene.turn.T)[0] > 1
    scene.hero.despawn()
    scene.spawn((-6, 0, -1.5))
    assert scene.send((4, 0, top), 30) == ("arrived" if can_climb else "unreachable")


@pytest.mark.parametrize("has_bridge", [False, True])
def test_one_who_cannot_swim_keeps_out_of_deep_water(has_bridge):
    banks = ((-20, -20, -3), (0, 20, 0)), ((10, -20, -3), (30, 20, 0)), ((0, -20, -4), (10, 20, -3))
    steps = [
        box
        for k in range(1, 8)
        for box in (((0, -20, -3), (k / 2, 20, -0.4 * k)), ((10 - k / 2, -20, -3), (10, 20, -0.4 * k)))
    ]
    bridge = [((0, 14, -3), (10, 17, 0))] * has_bridge
    water = Volume("water", (0, -20, -3), (10, 20, -0.1))
    scene = Scene([*banks, *steps, *bridge], volumes=[water], movement={"swim_speed": 0}, navigation={"jumps": False})
    scene.spawn((-4, 0, 0))
    assert scene.send((14, 0, 0), 20) == ("arrived" if has_bridge else "unreachable")
    assert scene.track[:, 2].min() > -1
    scene.spawn((5, 0, -2))
    assert scene.send((14, 0, 0), 2) == "unreachable"


@pytest.mark.parametrize("seed", range(4))
def test_an_aquatic_mount_goes_round_a_shoal_and_not_ashore(seed):
    random = np.random.default_rng(seed)
    shoal = (-2, -30, -4), (2, random.uniform(3, 12), random.uniform(-0.7, 0.3))
    water = Volume("water", (-25, -25, -4), (25, 25, 0))
    scene = Scene([((-40, -40, -5), (40, 40, -4)), shoal], random.uniform(0, 7), volumes=[water], mounts=True)
    scene.spawn((-10, 0, -1), mount="dolphin")
    assert scene.send((10, 0, 0), 30) == "arrived"
    assert scene.track[:, 1].max() > shoal[1][1]
    assert scene.send((0, -5, shoal[1][2]), 1) == "unreachable"


@pytest.mark.parametrize("seed", range(8))
def test_a_flying_mount_takes_off_only_for_a_goal_that_needs_it(seed):
    random = np.random.default_rng(seed)
    height, distance = random.choice([0, 3, 8, 20]), random.uniform(3, 25)
    boxes = ((-20, -20, -1), (0, 20, 0)), ((distance, -4, -1), (distance + 8, 4, height))
    scene = Scene(boxes, random.uniform(0, 7), mounts=True)
    scene.spawn((-15, 9, 0), mount="griffin")
    assert scene.send((-5, random.uniform(-9, 9), 0), 15) == "arrived"
    assert scene.track[:, 2].max() < 1.1
    for goal in ((distance + 4, 0, height), (-10, 0, 0)):
        assert scene.send(goal, 30) == "arrived"
        assert scene.hero.mount.mode == "walking"
        assert scene.end == pytest.approx(goal, abs=1.2)
    assert scene.send((-9, 9, 15), 20) == "arrived"
    assert scene.end[2] > 14


@pytest.mark.parametrize("seed", range(3))
def test_a_flying_mount_goes_in_by_a_high_window(seed):
    random = np.random.default_rng(seed)
    scene = Scene([FLOOR, *house(random, 7, 9, 2.5, 3.6)], random.uniform(0, 7), mounts=True)
    scene.spawn((-9, -12, 0), mount="griffin")
    assert scene.send((9, 0, 0), 60) == "arrived"
    assert scene.hero.mount.position @ scene.turn.T == pytest.approx((9, 0, 0), abs=0.8)


def ferry_and_lift(random):
    """A bank, a ferry to an island, and a lift from there to a roof. Returns the scene and a place on the roof."""
    gap, rise, size = random.uniform(8, 14), random.uniform(4, 9), random.uniform(1.6, 4)
    speeds, pauses = random.uniform(0.7, 3, 2), random.uniform(0.8, 3, 2)
    ferry = Platform(
        (0, -size / 2, -0.2), (size, size / 2, 0), path=[(gap - size, 0, 0)], speed=speeds[0], pause=pauses[0]
    )
    lift = Platform(
        (gap + 3, 4, -0.2), (gap + 3 + size, 4 + size, 0), path=[(0, 0, rise)], speed=speeds[1], pause=pauses[1]
    )
    boxes = ((-12, -9, -1), (0, 9, 0)), ((gap, -9, -1), (gap + 12, 4, 0)), ((gap, 4 + size, -1), (gap + 12, 16, rise))
    return Scene(boxes, platforms=[ferry, lift]), (gap + 9, 13, rise)


@pytest.mark.parametrize("seed", range(6))
def test_one_takes_a_ferry_and_then_a_lift_and_comes_back(seed):
    random = np.random.default_rng(seed)
    scene, roof = ferry_and_lift(random)
    scene.spawn((-8, 6, 0))
    scene.sim.step(int(random.integers(900)))
    for goal in (roof, (-8, 6, 0)):
        assert scene.send(goal, 120) == "arrived"
        assert scene.end == pytest.approx(goal, abs=0.5)
        assert scene.track[:, 2].min() > -0.45
    assert scene.send((-8, 40, 0), 1) == "unreachable"


@pytest.mark.parametrize("seed", range(4))
def test_one_on_a_lift_goes_to_a_place_on_it_and_gets_off_at_its_floor(seed):
    random = np.random.default_rng(seed)
    lift = Platform((0, 0, 0), (5, 5, 0.2), path=[(0, 0, 12)], speed=random.uniform(0.5, 1.2), pause=1)
    storeys = [((5, -5, z - 0.3), (15, 10, z)) for z in (4.5, 8.5, 12.2)]
    scene = Scene([FLOOR, *storeys], platforms=[lift], navigation={"longest_drop": 0})
    scene.spawn((1, 1, 0.2))
    scene.sim.step(int(random.integers(200, 600)))
    assert scene.send((3.5, 4, scene.hero.position[2]), 3) == "arrived"
    assert scene.end[:2] == pytest.approx((3.5, 4), abs=0.4)
    assert scene.send((40, 0, 0), 1) == "unreachable"
    goal = (12, 0, random.choice([4.5, 8.5, 12.2]))
    assert scene.send(goal, 120) == "arrived"
    assert scene.end == pytest.approx(goal, abs=0.5)


@pytest.mark.parametrize("formation", [None, "block"])
def test_a_crowd_crosses_by_a_ferry_in_several_trips(formation):
    ferry = Platform((0, -1.5, -0.2), (3, 1.5, 0), path=[(7, 0, 0)], speed=2, pause=3)
    sim = Scene([((-12, -9, -1), (0, 9, 0)), ((10, -9, -1), (25, 9, 0))], platforms=[ferry]).sim
    places = np.array([(x, y, 0) for x in range(-9, -4) for y in (-3, -1, 1, 3)]) * (1.2, 1, 1)
    crowd = sim.spawn_many("soldier", places)
    crowd.go_to((20, 0, 0) if formation else places + np.array([28, 0, 0]), formation=formation)
    sim.step(90 * 60)
    assert (crowd.goal_status == "arrived").all()
    assert crowd.position[:, 0].min() > 15
