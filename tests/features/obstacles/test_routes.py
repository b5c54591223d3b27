"""Navigation among obstacles: it agrees with a level built afresh, and routes follow each change."""

import math

import numpy as np
import pytest

import warband as wb
from tests.features.navigation.test_random_levels import CONTENT, TAKES_LINKS, RandomLevel
from tests.features.obstacles.shapes import box, level_of, ramp
from warband.spatial import Platform, Volume

FLOOR = ((-40, -40, -1), (40, 40, 0))
# A wall along x = 0 to 1, with a gateway in the middle and a door far to the north.
WALLS = [((0, -40, 0), (1, -1.5, 3)), ((0, 1.5, 0), (1, 30, 3)), ((0, 33, 0), (1, 40, 3))]
GATE = ((0, -1.5, 0), (1, 1.5, 3))
DOOR = ((0, 30, 0), (1, 33, 3))


def simulate(*boxes, **options):
    return wb.Simulation(wb.Level.from_boxes(boxes), **{"features": ["navigation"], **options})


def walk(sim, hero, seconds=40):
    """Its places on the way, until its order ends."""
    places = []
    while hero.goal_status == "going" and len(places) < seconds * 10:
        sim.step(6)
        places.append(hero.position)
    return np.array(places)


def length_of(path):
    return math.inf if path is None else np.linalg.norm(np.diff(path[:, :2], axis=0), axis=1).sum()


def change_something(sim, random, reach):
    obstacles = sim.obstacles()
    choice = random.random()
    if choice < 0.55 or not obstacles:
        half = random.choice([0.2, 0.6, 1.5, 7], 2) * random.uniform(0.8, 1.2, 2)
        centre = random.uniform(-reach, reach, 2)
        bottom = random.choice([0, 0, 0, 1.2])
        top = bottom + random.choice([0.3, 0.7, 1.3, 3])
        if choice < 0.1:
            sim.add_obstacle(triangles=ramp(*centre, length=4, width=2.5, height=top))
        else:
            sim.add_obstacle((*(centre - half), bottom), (*(centre + half), top), yaw=random.choice([0, choice * 6]))
        return
    obstacle = obstacles[random.integers(len(obstacles))]
    if choice < 0.75:
        obstacle.remove()
    elif choice < 0.85:
        obstacle.solid = not obstacle.solid
    else:
        obstacle.move_to(obstacle.centre + random.normal(0, (2, 2, 0)), yaw=random.uniform(0, 3))


@pytest.mark.parametrize("seed", range(6))
def test_paths_agree_with_a_fresh_level_after_any_changes(seed):
    random = np.random.default_rng(seed)
    sim = simulate(FLOOR, *WALLS[: seed % 4], features=[])
    verdicts = set()
    for _ in range(3):
        for _ in range(20):
            change_something(sim, random, 14)
            sim.path((-30, 0, 0), (30, 0, 0))
        fresh = level_of(sim.level.triangles, *(each.triangles for each in sim.obstacles() if each.solid))
        places = fresh.sample(2000, seed=seed)
        places = places[np.abs(places[:, :2]).max(axis=1) < 16]
        for start, goal in zip(places[:40], places[40:80], strict=True):
            length, expected = length_of(sim.path(start, goal)), length_of(fresh.path(start, goal))
            assert length == pytest.approx(expected, rel=0.1, abs=1)
            verdicts.add(math.isfinite(length))
    assert verdicts == {True, False}


@pytest.mark.parametrize("seed", range(6))
def test_errands_end_rightly_on_a_level_made_of_obstacles(seed):
    made = RandomLevel(seed)
    kind = list(TAKES_LINKS)[seed % 3]
    sim = simulate(((-20, -20, -31), (50, 50, -30)), content=[CONTENT], tick_rate=30)
    (origins, starts), (destinations, goals) = made.draw_places(16), made.draw_places(16)
    sim.add_obstacle((-19, -19, -30), (-18, -18, -29))
    sim.spawn(kind, (-10, -10, -30)).go_to((-12, -12, -30))  # so that each later change is an edit of its own
    for row in made.random.permutation(len(made.boxes)):
        sim.step()
        sim.add_obstacle(triangles=box(*made.boxes[row]) @ made.rotation)
    has_way = made.reachable(TAKES_LINKS[kind])[origins, destinations]
    crowd = sim.spawn_many(kind, starts)
    crowd.go_to(goals)
    sim.step(10)
    assert (crowd.goal_status == "unreachable").tolist() == (~has_way).tolist()
    crowd[~has_way].despawn()
    crowd = crowd[has_way]
    while (crowd.goal_status == "going").any() and sim.tick < 9000:
        sim.step(60)
        assert crowd.position[:, 2].min() > -0.2
    assert (crowd.goal_status == "arrived").all()


@pytest.mark.parametrize("seed", range(3))
def test_a_restore_or_a_load_goes_on_alike_whatever_was_baked_before(seed, tmp_path):
    random = np.random.default_rng(seed)
    sim, other = simulate(FLOOR, *WALLS), simulate(FLOOR, *WALLS, threads=2)
    crowd = sim.spawn_many("soldier", sim.level.sample(150, seed=seed, spacing=1) * (0.5, 0.5, 1))
    for round_ in range(5):
        crowd.go_to(random.uniform(-16, 16, (len(crowd), 2)))
        for _ in range(8):
            change_something(sim, random, 14)
            sim.step(2)
        change_something(sim, random, 14)
        sim.path((-9, 0, 0), (9, 0, 0), jumps=True)
        other.restore(sim.snapshot())
        if round_ == 4:
            sim.save(tmp_path / "game")
            other = wb.Simulation.load(tmp_path / "game")
        sim.check_rewind(2)
        sim.step(40)
        other.step(42)
        assert other.checksum() == sim.checksum()


@pytest.mark.parametrize("distance", [3, 25])
def test_one_whose_way_is_shut_takes_another_or_gives_up(distance):
    sim = simulate(FLOOR, *WALLS)
    hero = sim.spawn("soldier", (-distance - 3, 0, 0))
    hero.go_to((8, 0, 0))
    sim.step(30)
    sim.add_obstacle(*GATE)
    assert walk(sim, hero)[:, 1].max() > 30
    assert hero.goal_status == "arrived"

    hero.go_to((-8, 0, 0))
    sim.step(30)
    sim.add_obstacle(*DOOR)
    sim.step(3)
    assert sim.events("unreachable").who.tolist() == [hero.id]


def test_one_learns_of_a_gate_that_is_shut_many_corners_ahead():
    baffles = [((-38 + 4 * at, -40 + 36 * (at % 2), 0), (-37.5 + 4 * at, 4 + 36 * (at % 2), 3)) for at in range(9)]
    sim = simulate(FLOOR, *WALLS, *baffles)
    sim.add_obstacle(*DOOR)
    hero = sim.spawn("soldier", (-39, 0, 0))
    hero.go_to((8, 0, 0))
    sim.step(10)
    assert hero.goal_status == "going"
    sim.add_obstacle(*GATE)
    sim.step(3)
    assert hero.goal_status == "unreachable"


@pytest.mark.parametrize("or_nearest", [False, True])
def test_one_who_is_offered_a_shorter_way_takes_it(or_nearest):
    sim = simulate(FLOOR, *WALLS)
    gate = sim.add_obstacle(*GATE)
    sim.add_obstacle(*DOOR, solid=or_nearest)
    hero = sim.spawn("soldier", (-20, -5, 0))
    hero.go_to((8, -9, 0), or_nearest=or_nearest)
    sim.step(30)
    gate.solid = False
    assert walk(sim, hero)[:, 1].max() < 2
    assert np.linalg.norm(hero.position - (8, -9, 0)) < 0.6


def test_a_wall_that_is_taken_away_is_no_longer_walked_round():
    sim = simulate(FLOOR)
    wall = sim.add_obstacle((0, -9, 0), (1, 6, 3))
    hero = sim.spawn("soldier", (-20, 0, 0))
    hero.go_to((20, 0, 0))
    sim.step(20)
    wall.remove()
    assert walk(sim, hero)[:, 1].max() < 1.5


def test_a_new_bridge_is_taken_though_the_level_has_a_long_way_round():
    sim = simulate(((-40, -40, -1), (-6, 40, 0)), ((6, -40, -1), (40, 40, 0)), ((-6, 36, -1), (6, 40, 0)))
    hero = sim.spawn("soldier", (-30, -30, 0))
    hero.go_to((30, -30, 0))
    sim.step(20)
    bridge = sim.add_obstacle((-7, -20, -0.5), (7, -17, 0))
    assert walk(sim, hero)[:, 1].max() < -16
    assert hero.goal_status == "arrived"

    hero.go_to((-30, -30, 0))
    sim.step(20)
    bridge.remove()
    places = walk(sim, hero)
    assert places[:, 1].max() > 36
    assert places[:, 2].min() > -0.1
    assert hero.goal_status == "arrived"


def test_a_jump_that_is_blocked_is_not_taken_and_comes_back():
    sim = simulate(((-20, -2, -1), (0, 2, 0)), ((2, -2, -1), (20, 2, 0)))
    hero = sim.spawn("soldier", (-15, 0, 0))
    hero.go_to((15, 0, 0))
    sim.step(20)
    screen = sim.add_obstacle((0.9, -5, -1), (1.1, 5, 4))
    walk(sim, hero)
    assert hero.goal_status == "unreachable"
    assert hero.position[2] > -0.1
    screen.remove()
    hero.go_to((15, 0, 0))
    walk(sim, hero)
    assert hero.goal_status == "arrived"


def test_a_drop_that_was_needless_is_found_once_the_stairs_are_shut():
    stairs = [((2, 0.4 * step, 0), (4, 0.4 * step + 0.4, 0.9 - 0.3 * step)) for step in range(3)]
    sim = simulate(
        FLOOR, ((0, -3, 0), (4, 0, 1.2)), *stairs, ((-0.2, -3.2, 0), (4.2, -3, 5)), ((4, -3, 0), (4.2, 2, 5))
    )
    sim.add_obstacle((2, 0, 0), (4, 0.4, 5))
    hero = sim.spawn("soldier", (3, -1.5, 1.2))
    hero.go_to((3, 5, 0))
    walk(sim, hero)
    assert hero.goal_status == "arrived"


@pytest.mark.parametrize(("height", "status"), [(2.5, "arrived"), (4.0, "unreachable")])
def test_one_who_stands_on_an_obstacle_gets_down_if_it_is_safe(height, status):
    sim = simulate(FLOOR)
    sim.add_obstacle((-6, -6, 0), (6, 6, height))
    hero = sim.spawn("soldier", (0, 0, height))
    hero.go_to((20, 0, 0))
    walk(sim, hero)
    assert hero.goal_status == status


def test_a_croucher_goes_under_a_gate_that_is_half_down():
    sim = simulate(FLOOR, *WALLS)
    sim.add_obstacle(*DOOR)
    sim.add_obstacle((0, -1.5, 1.4), (1, 1.5, 3))
    croucher, other = sim.spawn_many("soldier", [(-4, 0, 0), (-4, 5, 0)])
    croucher.hold("crouch")
    for each in croucher, other:
        each.go_to((4, 0, 0))
    walk(sim, croucher)
    assert (croucher.goal_status, other.goal_status) == ("arrived", "unreachable")


def test_a_crowd_with_a_flow_field_turns_when_its_gate_is_shut():
    sim = wb.Simulation(wb.Level.from_boxes([FLOOR, *WALLS]), features=["navigation"], tick_rate=30)
    crowd = sim.spawn_many("soldier", [(-38 + x, y, 0) for x in range(15) for y in range(8, 28)])
    crowd.go_to((20, 0, 0), within=15)
    sim.step(30)
    sim.add_obstacle(*GATE)
    sim.step(90 * 30)
    assert (crowd.goal_status == "arrived").all()
    assert crowd.position[:, 0].min() > 1


def test_one_who_nav_walks_is_held_by_an_obstacle():
    sim = simulate(FLOOR)
    hero = sim.spawn("soldier", (-5, 0, 0))
    hero.set_mode("nav_walking")
    hero.steer(forward=1)
    sim.step(5)
    sim.add_obstacle((0, -9, 0), (1, 9, 3))
    sim.step(120)
    assert hero.mode == "nav_walking"
    assert -0.8 < hero.position[0] < -0.1


def test_a_query_sees_a_change_at_once_and_alters_nothing():
    sim, twin = simulate(FLOOR, *WALLS), simulate(FLOOR, *WALLS)
    for each in sim, twin:
        each.spawn("soldier", (-9, 5, 0)).go_to((9, 5, 0))
        each.step(5)
        each.add_obstacle(*DOOR)
        gate = each.add_obstacle(*GATE)
        assert each is twin or (sim.path((-9, 0, 0), (9, 0, 0)) is None and sim.crowd()[0].path is None)
        gate.remove()
        each.step(200)
    assert sim.checksum() == twin.checksum()
    with pytest.raises(wb.WarbandError, match="soldier"):
        sim.path((0, 0, 0), (1, 1, 0), kind="soldeir")


def test_a_chaser_goes_on_when_the_gate_opens():
    sim = simulate(FLOOR, *WALLS, DOOR)
    gate = sim.add_obstacle(*GATE)
    hero, target = sim.spawn("soldier", at=(-8, 0, 0)), sim.spawn("soldier", at=(9, 5, 0))
    hero.chase(target)
    sim.step(300)
    assert hero.position[0] < 0
    gate.solid = False
    sim.step(300)
    assert math.dist(hero.position, target.position) < 2


@pytest.mark.parametrize("ticks_before", [0, 30])
def test_a_formation_that_is_shut_out_does_not_arrive(ticks_before):
    sim = simulate(FLOOR, *WALLS, DOOR)
    crowd = sim.spawn_many("soldier", at=[(-10 - row // 4, row % 4, 0) for row in range(12)])
    crowd.go_to((13, 0, 0), formation="block")
    for _ in range(ticks_before):
        sim.step()
    sim.add_obstacle(*GATE)
    sim.step(300)
    assert set(crowd.goal_status) == {"unreachable"}


def flooded_tunnel():
    basin = [((-20, -6, -6), (20, 6, -5)), ((-20, -7, -6), (20, -6, 3)), ((-20, 6, -6), (20, 7, 3))]
    dam = [((0, -6, -2.5), (2, 6, 3)), ((0, -6, -5), (2, -1, -2.5)), ((0, 1, -5), (2, 6, -2.5))]
    level = wb.Level.from_boxes(basin + dam).with_(volumes=[Volume("water", (-20, -6, -5), (20, 6, 0))])
    return wb.Simulation(level, features=["navigation"])


def test_swimmers_give_up_when_their_tunnel_is_shut():
    sim = flooded_tunnel()
    crowd = sim.spawn_many("soldier", at=[(-10 - row // 8, row % 8 - 3.5, -1) for row in range(16)])
    sim.step(30)
    crowd.go_to((10, 0, -1))
    sim.step(150)
    sim.add_obstacle((0.5, -1, -5), (1, 1, -2.5))
    sim.step(900)
    assert set(crowd.goal_status) == {"unreachable"}


def test_a_swimmer_comes_up_to_its_goal_after_a_tunnel():
    sim = flooded_tunnel()
    hero = sim.spawn("soldier", at=(-10, 0, -1))
    sim.step(30)
    hero.go_to((10, 0, -1.5))
    walk(sim, hero)
    assert hero.goal_status == "arrived"
    assert math.dist(hero.position, (10, 0, -1.5)) < 1


def test_a_lift_is_boarded_from_another_side_when_one_is_barred():
    lift = Platform((-1, -1.5, -0.2), (2, 1.5, 0.02), path=[(0, 0, 5)], speed=2, pause=2)
    level = wb.Level.from_boxes([FLOOR, ((2, -5, 0), (12, 5, 5))]).with_(platforms=[lift])
    sim = wb.Simulation(level, features=["navigation"])
    hero = sim.spawn("soldier", at=(-8, 0, 0))
    hero.go_to((9, 0, 5))
    sim.step(10)
    sim.add_obstacle((-1.6, -1.5, 0), (-1.2, 1.5, 3))
    walk(sim, hero, seconds=25)
    assert math.dist(hero.position, (9, 0, 5)) < 1


def test_nobody_falls_off_a_bridge_that_sways():
    sim = simulate(((-20, -10, -1), (-3, 10, 0)), ((3, -10, -1), (20, 10, 0)))
    bridge = sim.add_obstacle((-3.5, -1.5, -0.2), (3.5, 1.5, 0))
    crowd = sim.spawn_many("soldier", at=[(-12 - row // 8, row % 8 - 3.5, 0) for row in range(24)])
    crowd.go_to((13, 0, 0))
    for tick in range(600):
        bridge.move_to((0, 0.02 * math.sin(tick / 60), -0.1))
        sim.step()
        assert len(sim.events("crushed")) == 0
    assert (crowd.position[:, 0] > 3).all()
    assert (crowd.position[:, 2] > -0.1).all()


@pytest.mark.parametrize("formation", [None, "line"])
def test_a_goal_with_no_height_is_on_the_obstacle_that_they_stand_on(formation):
    sim = simulate(FLOOR)
    sim.add_obstacle((-10, -10, 3), (10, 10, 3.2))
    crowd = sim.spawn_many("soldier", at=[(-6, y, 3.2) for y in range(3)])
    crowd.go_to((5, 0), formation=formation, within=1)
    sim.step(240)
    assert set(crowd.goal_status) == {"arrived"}
    assert crowd.position[:, 2] == pytest.approx(3.2, abs=0.01)


@pytest.mark.parametrize("seed", range(3))
def test_crates_that_are_put_far_ahead_are_gone_round_without_a_halt(seed):
    random = np.random.default_rng(seed)
    sim = simulate(FLOOR, ((0, -40, 0), (1, 20, 3)))
    hero = sim.spawn("soldier", (-35, -30, 0))
    goal = np.array((35, -30, 0))
    hero.go_to(goal, speed=3)
    sim.step(30)
    path = sim.path(hero.position, goal)
    for start, end in ((path[0], path[1]), (path[-2], path[-1])):
        centre = start + (end - start) * random.uniform(0.3, 0.7)
        sim.add_obstacle(centre - (0.8, 0.8, 0), centre + np.array((0.8, 0.8, 2)))
    places = walk(sim, hero, 60)
    assert hero.goal_status == "arrived"
    assert length_of(places) < 1.02 * length_of(path)
    assert np.linalg.norm(np.diff(places[:-5], axis=0), axis=1).min() > 0.1  # a third of its pace


@pytest.mark.parametrize("box", [((5, -30, 0), (6, 30, 4)), ((9, -2, 0), (13, 2, 4))], ids=["before it", "on it"])
def test_one_who_was_to_stop_short_goes_to_its_goal_when_the_obstacle_goes(box):
    level = wb.Level.from_boxes([((-30, -30, -1), (30, 30, 0)), ((0, -30, 0), (1, -2, 4)), ((0, 2, 0), (1, 30, 4))])
    sim = wb.Simulation(level, features=["navigation"])
    obstacle = sim.add_obstacle(*box)
    hero = sim.spawn("soldier", (-10, -3, 0))
    hero.go_to((11, 0, 0), or_nearest=True)
    sim.step(30)
    obstacle.remove()
    sim.step(400)
    assert hero.position == pytest.approx((11, 0, 0), abs=0.5)
