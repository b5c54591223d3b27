"""Ways across decks and under turned gravity, and orders that join rides, dives and perches."""

import math

import numpy as np
import pytest

import warband as wb
from tests.features.navigation.scenes import Scene, flooded_wall
from warband.spatial import Platform

SEA_BED = ((-60, -60, -51), (60, 60, -50))


def turn_of(angle):
    return np.array([[math.cos(angle), math.sin(angle), 0], [-math.sin(angle), math.cos(angle), 0], [0, 0, 1]])


def triangles_of(boxes, angle=0.0):
    level = wb.Level.from_boxes(boxes)
    return level.vertices[level.faces] @ turn_of(angle)


def yard(random, is_open=True):
    """A floor from -12 to 12 by -6 to 6 with crates, a pit and a wall with a door; then steps up to a terrace."""
    door, width = random.uniform(-5.5, 4), random.uniform(0.8, 1.3) if is_open else 0.5
    wall = ((-3, -6, 0), (-2.8, door, 2.5)), ((-3, door + width, 0), (-2.8, 6, 2.5))
    bridge = random.uniform(-6, 4)
    floors = ((-12, -6, -0.3), (0, 6, 0)), ((0, bridge, -0.3), (3, bridge + 1.5, 0)), ((3, -6, -0.3), (12, 6, 0))
    crates = [
        ((x, y, 0), (x + 1, y + random.uniform(1, 3), random.uniform(0.55, 2)))
        for x in (-9, -6)
        for y in (random.uniform(-6, -4), random.uniform(0, 2))
    ]
    stairs = random.uniform(-6, 4)
    steps = [((5 + 0.3 * k, stairs, 0), (8, stairs + 1.5, 0.25 * (k + 1))) for k in range(6)]
    return [*floors, *wall, *crates, *steps, ((8, -6, 0), (12, 6, 1.5))]


def finish(sim, body, seconds):
    for _ in range(5 * seconds):
        if body.goal_status == "going":
            sim.step(12)
    return body.goal_status


class Ship:
    """A platform that moves or turns. Places are on it as it is at first, before it is turned by an angle."""

    def __init__(self, boxes, angle=0.0, velocity=(0, 0, 0), spin=0.0):
        self.angle, self.velocity, self.spin = angle, np.array(velocity, float), spin
        motion = {"path": [self.velocity * 200], "speed": np.linalg.norm(velocity)} if any(velocity) else {}
        platform = Platform(triangles=triangles_of(boxes, angle), spin=spin, **motion)
        self.sim = Scene([SEA_BED], platforms=[platform]).sim

    def world(self, place):
        seconds = self.sim.tick / 60
        return np.array(place) @ turn_of(self.angle + self.spin * seconds) + self.velocity * seconds


@pytest.mark.parametrize("seed", range(9))
def test_one_finds_the_way_across_a_cluttered_deck_and_back(seed):
    random = np.random.default_rng(seed)
    motion = [{"velocity": random.uniform(-5, 5, 3) * (1, 1, 0)}, {"velocity": (0, 0, 2)}, {"spin": 0.15}][seed % 3]
    ship = Ship(yard(random), random.uniform(0, 7), **motion)
    start = (-11, random.uniform(-5, 5), 0)
    hero = ship.sim.spawn("soldier", at=ship.world(start))
    ship.sim.step(5)
    for goal in ((11, random.uniform(-5, 5), 1.5), start):
        hero.go_to(ship.world(goal))
        assert finish(ship.sim, hero, 25) == "arrived"
        assert hero.position == pytest.approx(ship.world(goal), abs=0.7)


def test_nobody_arrives_through_a_wall_on_a_deck():
    ship = Ship([((-12, -6, -0.3), (12, 6, 0)), ((0, -6, 0), (0.2, 4, 2.5))], velocity=(2, 0, 0))
    hero = ship.sim.spawn("soldier", at=(-1, -4, 0))
    ship.sim.step(5)
    hero.go_to(ship.world((1, -4, 0)), within=4)
    assert finish(ship.sim, hero, 25) == "arrived"
    assert (hero.position - ship.world((0, 0, 0)))[0] > 0.2


def test_a_door_on_a_deck_that_is_too_narrow_is_no_way():
    ship = Ship(yard(np.random.default_rng(0), is_open=False), velocity=(2, 0, 0))
    hero = ship.sim.spawn("soldier", at=(-11, 0, 0))
    ship.sim.step(5)
    hero.go_to(ship.world((4, 0, 0)))
    assert finish(ship.sim, hero, 25) == "unreachable"


@pytest.mark.parametrize("seed", range(6))
def test_one_finds_the_way_under_turned_gravity(seed):
    random = np.random.default_rng(seed)
    axes = np.linalg.qr(random.normal(size=(3, 3)))[0] if seed else np.diag([1.0, -1, -1])
    axes *= np.linalg.det(axes)
    level = wb.Level.from_boxes(yard(random))
    bed = wb.Level.from_boxes([SEA_BED])
    faces = np.vstack([level.faces, bed.faces + len(level.vertices)])
    sim = Scene(wb.Level.from_triangles(np.vstack([level.vertices @ axes, bed.vertices]), faces)).sim
    start = np.array([-11, random.uniform(-5, 5), 0]) @ axes
    hero = sim.spawn("soldier", at=start + 2 * axes[2])
    hero.set_gravity(tuple(-axes[2]))
    hero.teleport(start)
    sim.step(30)
    for goal in (np.array([11, random.uniform(-5, 5), 1.5]) @ axes, start):
        hero.go_to(goal)
        assert finish(sim, hero, 25) == "arrived"
        assert hero.position == pytest.approx(goal, abs=0.7)


def test_a_chaser_follows_across_a_cluttered_deck():
    ship = Ship(yard(np.random.default_rng(1)), velocity=(0, 3, 0))
    hero, quarry = ship.sim.spawn("soldier", at=(-11, 0, 0)), ship.sim.spawn("soldier", at=(-4, 0, 0))
    ship.sim.step(5)
    quarry.go_to(ship.world((11, 0, 1.5)), speed=3)
    hero.chase(quarry, within=1.5)
    ship.sim.step(25 * 60)
    assert hero.position == pytest.approx(ship.world((11, 0, 1.5)), abs=2.5)


def test_a_crowd_goes_round_a_cabin_alike_across_a_save(tmp_path):
    ship = Ship([((-20, -9, -0.3), (20, 9, 0)), ((-4, -5, 0), (4, 5, 3))], velocity=(3, 1, 0))
    places = np.array([(x, y, 0) for x in range(-18, -8, 2) for y in range(-7, 8, 2)], float)
    crowd = ship.sim.spawn_many("soldier", places)
    ship.sim.step(5)
    crowd.go_to(ship.world(places + np.array([27, 0, 0])))
    ship.sim.step(9)
    ship.sim.save(tmp_path / "ship.save")
    loaded = wb.Simulation.load(tmp_path / "ship.save", threads=2)
    for each in (ship.sim, loaded):
        each.step(25 * 60)
    assert ship.sim.checksum() == loaded.checksum()
    assert (crowd.goal_status == "arrived").all()


def cabin_ferry(random, is_divided=False):
    """A ferry from x = 0 to 8 with a cabin in its middle, and a railing at each end with one gap."""
    boxes = [((0, -3, -0.2), (8, 3, 0)), ((2.5, -3, 0), (5.5, 3 if is_divided else random.uniform(0.5, 1.8), 2.5))]
    for x in (0, 7.9):
        gap = random.uniform(-2.8, 1.4)
        boxes += [((x, -3, 0), (x + 0.1, gap, 1.1)), ((x, gap + random.uniform(1, 1.4), 0), (x + 0.1, 3, 1.1))]
    return Platform(triangles=triangles_of(boxes), path=[(12, 0, 0)], speed=random.uniform(1, 4), pause=2)


BANKS = ((-12, -9, -1), (0, 9, 0)), ((20, -9, -1), (32, 9, 0))


@pytest.mark.parametrize("seed", range(5))
def test_one_crosses_by_a_ferry_with_a_cabin_and_railings(seed):
    random = np.random.default_rng(seed)
    scene = Scene(BANKS, platforms=[cabin_ferry(random)])
    scene.spawn((-8, random.uniform(-8, 8), 0))
    for goal in ((28, 5, 0), (-8, 6, 0)):
        assert scene.send(goal, 90) == "arrived"
        assert scene.end == pytest.approx(goal, abs=0.5)
        assert scene.track[:, 2].min() > -0.45


@pytest.mark.parametrize("height", [-0.1, 0, 0.15])
def test_one_crosses_by_a_ferry_that_runs_up_on_its_banks(height):
    ferry = Platform((-2, -2, height - 0.2), (4, 2, height), path=[(18, 0, 0)], speed=4, pause=2)
    scene = Scene(BANKS, platforms=[ferry])
    scene.spawn((-8, 6, 0))
    assert scene.send((28, 5, 0), 45) == "arrived"


def test_one_does_not_board_a_ferry_that_it_cannot_cross():
    scene = Scene(BANKS, platforms=[cabin_ferry(np.random.default_rng(0), is_divided=True)])
    scene.spawn((-8, 0, 0))
    assert scene.send((28, 5, 0), 3) == "unreachable"


def relay(random, gap=0.0):
    """Two ferries that meet half way between the banks, and keep different times."""
    size, meeting, speed = random.uniform(1.6, 4), random.uniform(8, 12), random.uniform(1.5, 3)
    west = Platform((0, -2, -0.2), (size, 2, 0), path=[(meeting - size, 0, 0)], speed=speed, pause=2)
    trip = 1.618 * (2 * (meeting - size) / speed + 4)  # by the golden ratio, they soon meet whenever one sets off
    way = 17 - meeting - gap
    east = Platform((17, -1, -0.2), (20, 2, 0), path=[(-way, 0, 0)], speed=way / (0.3 * trip), pause=0.2 * trip)
    return [west, east]


@pytest.mark.parametrize("seed", range(5))
def test_one_steps_from_one_ferry_onto_another(seed):
    random = np.random.default_rng(seed)
    scene = Scene(BANKS, platforms=relay(random, random.uniform(0, 0.2)))
    scene.spawn((-8, 6, 0))
    for goal in ((28, 5, 0), (-8, 6, 0)):
        assert scene.send(goal, 200) == "arrived"
        assert scene.end == pytest.approx(goal, abs=0.5)
        assert scene.track[:, 2].min() > -0.45


def test_ferries_that_never_meet_are_no_way():
    scene = Scene(BANKS, platforms=relay(np.random.default_rng(0), gap=0.6))
    scene.spawn((-8, 6, 0))
    assert scene.send((28, 5, 0), 3) == "unreachable"


def test_a_goal_on_a_later_platform_moves_with_it():
    cars = [Platform((x, -2, -0.2), (x + 5.9, 2, 0), path=[(0, 600, 0)], speed=6) for x in (0, 6, 12)]
    scene = Scene([SEA_BED], platforms=cars)
    scene.spawn((1, 0, 0))
    assert scene.send((16, 1.2, 0), 15) == "arrived"
    assert scene.end - (0, scene.sim.tick / 10, 0) == pytest.approx((16, 1, 0), abs=0.6)


@pytest.mark.parametrize("seed", range(4))
def test_one_order_joins_a_perch_a_dive_and_two_rides(seed):
    random = np.random.default_rng(seed)
    pool, water = flooded_wall(random, 0, random.uniform(0.9, 2))
    sides = ((-9, -9, -1), (20, -6, 6)), ((-9, 6, -1), (20, 9, 6)), ((-9, -9, -1), (0, 9, 6))
    islands = ((-30, -9, 5), (-21, 9, 6)), ((32, -9, 5), (40, 9, 6))
    post = (-26.1, -0.1, 6), (-25.9, 0.1, 8.5)
    ferries = [
        Platform((x, -2, 5.8), (x + 3, 2, 6), path=[(9, 0, 0)], speed=random.uniform(2, 4), pause=1.5)
        for x in (-21, 20)
    ]
    scene = Scene([*pool, *sides, *islands, post], volumes=[water], platforms=ferries, navigation={"jumps": False})
    scene.spawn((-26, 0, 8.5))
    for goal in ((37, 4, 6), (-24, 5, 6)):
        assert scene.send(goal, 120) == "arrived"
        assert scene.end == pytest.approx(goal, abs=0.5)
    assert scene.send((-26, 0, 8.5), 9) == "unreachable"


@pytest.mark.parametrize("seed", range(3))
def test_one_steps_from_a_post_onto_a_ferry(seed):
    random = np.random.default_rng(seed)
    half, y = random.uniform(0.08, 0.3), random.uniform(-1.5, 1.5)
    post = (-0.05 - 2 * half, y - half, -20), (-0.05, y + half, 0)
    ferry = Platform((17, -2, -0.2), (20, 2, 0), path=[(-17, 0, 0)], speed=4, pause=2)
    scene = Scene([post, BANKS[1]], platforms=[ferry])
    scene.spawn((-0.05 - half, y, 0))
    assert scene.send((28, 5, 0), 40) == "arrived"
    assert scene.track[:, 2].min() > -0.45
