"""A route is one that the body can follow as it is now: slowed, crouched, mounted, swimming or flying."""

import math

import numpy as np
import pytest

import warband as wb
from warband.components.goal import Goal
from warband.ecs import Mut, Point, Time, system
from warband.spatial import Platform, Volume

FLOOR = ((-30, -30, -1), (30, 30, 0))
BANKS = ((-30, -4, -9), (0, 4, 0)), ((2.5, -4, -9), (30, 4, 0))
WAY_ROUND = ((-30, 4, -1), (-26, 16, 0)), ((-30, 16, -1), (30, 20, 0)), ((26, 4, -1), (30, 16, 0))
EFFECTS = {"effects": {"chill": {"duration": 400, "percent": {"move_speed": -50}}}}
HOUSE = [
    ((5, -4, 0), (5.3, -0.7, 3)),
    ((5, 0.7, 0), (5.3, 4, 3)),
    ((5, -0.7, 2.1), (5.3, 0.7, 3)),
    ((13, -4, 0), (13.3, 4, 3)),
    ((5, -4, 0), (13, -3.7, 3)),
    ((5, 3.7, 0), (13, 4, 3)),
    ((5, -4, 3), (13.3, 4, 3.3)),
]


def simulate(*boxes, volumes=(), **options):
    level = wb.Level.from_boxes(boxes).with_(volumes=volumes)
    return wb.Simulation(level, **{"features": ["navigation"], "content": [EFFECTS], **options})


def finish(sim, hero, seconds):
    """Step until it is no longer going. Returns every position on the way."""
    track = [hero.position]
    while hero.goal_status == "going" and len(track) < 10 * seconds:
        sim.step(sim.tick_rate // 10)
        track.append(hero.position)
    return np.array(track)


@pytest.mark.parametrize("slowed_at", [0, 40])
@pytest.mark.parametrize("has_way_round", [False, True])
def test_one_too_slow_to_jump_goes_round_or_gives_up(slowed_at, has_way_round):
    sim = simulate(*BANKS, *WAY_ROUND * has_way_round)
    hero = sim.spawn("soldier", at=(-12, 0, 0))
    hero.go_to((10, 0, 0))
    sim.step(slowed_at)
    hero.apply_effect("chill")
    assert finish(sim, hero, 90)[:, 2].min() > -0.15
    assert (hero.goal_status, sim.event_counts()["jump"]) == ("arrived" if has_way_round else "unreachable", 0)


def test_a_slow_scales_the_speed_that_was_given():
    sim = simulate(FLOOR)
    hero = sim.spawn("soldier", at=(-25, 0, 0))
    hero.go_to((25, 0, 0), speed=2)
    hero.apply_effect("chill")
    sim.step(60)
    assert hero.velocity == pytest.approx((1, 0, 0), abs=0.02)


@pytest.mark.parametrize("crouches", [False, True])
def test_only_one_who_crouches_takes_a_crawlway(crouches):
    sim = simulate(FLOOR, ((0, -30, 0), (2, -1, 3)), ((0, 1, 0), (2, 30, 3)), ((0, -1, 1.1), (2, 1, 3)))
    hero = sim.spawn("soldier", at=(-5, 3, 0))
    if crouches:
        hero.hold("crouch")
    hero.go_to((6, 3, 0))
    finish(sim, hero, 20)
    assert hero.goal_status == ("arrived" if crouches else "unreachable")


@pytest.mark.parametrize("mount", ["horse", "pony"])
def test_one_who_mounts_on_the_way_takes_a_gate_that_the_mount_fits(mount):
    walls = (
        ((0, -30, 0), (0.3, -1, 4)),
        ((0, 1, 0), (0.3, 15, 4)),
        ((0, 19, 0), (0.3, 30, 4)),
        ((0, -1, 2.2), (0.3, 1, 4)),
    )
    content = {"kinds": {"soldier": {"rider": {"summons": mount}}}}
    sim = simulate(FLOOR, *walls, features=["navigation", "mounts"], content=[content])
    hero = sim.spawn("soldier", at=(-28, 0, 0))
    hero.go_to((10, 0, 0), speed=4)
    sim.step(30)
    hero.press("mount")
    track = finish(sim, hero, 60)
    assert (hero.goal_status, hero.mount.kind) == ("arrived", mount)
    assert track[:, 1].max() > 15


def test_a_rider_stays_on_a_causeway_that_turns():
    causeway = ((-25, 0, -1), (3, 3, 0)), ((0, 0, -1), (3, 12, 0)), ((-25, 9, -1), (3, 12, 0))
    sim = simulate(*causeway, ((-32, -4, -1), (-22, 6, 0)), features=["navigation", "mounts"])
    hero = sim.spawn("soldier", at=(-27, 1.5, 0))
    hero.press("mount")
    sim.step(90)
    hero.go_to((-20, 10.5, 0))
    assert finish(sim, hero, 30)[:, 2].min() > 0.5
    assert hero.goal_status == "arrived"


def moat(bank):
    boxes = ((-20, -9, -6), (0, 9, 0)), ((0, -9, -6), (12, 9, -5)), ((12, -9, -6), (30, 9, bank))
    return simulate(*boxes, volumes=[Volume("water", (0, -9, -5), (12, 9, -0.1))])


@pytest.mark.parametrize(("bank", "status"), [(0, "arrived"), (0.3, "arrived"), (1.5, "unreachable")])
def test_a_moat_is_swum_if_the_far_bank_can_be_climbed(bank, status):
    sim = moat(bank)
    hero = sim.spawn("soldier", at=(-5, 0, 0))
    hero.go_to((20, 3, bank))
    finish(sim, hero, 30)
    assert hero.goal_status == status


def test_a_swimmer_dives_to_a_goal_under_water_and_comes_out_again():
    sim = moat(0)
    hero = sim.spawn("soldier", at=(-5, 0, 0))
    for goal in [(8, 2, -5), (20, 0, 0)]:
        hero.go_to(goal)
        finish(sim, hero, 30)
        assert hero.goal_status == "arrived"
        assert hero.position == pytest.approx(goal, abs=1)


@pytest.mark.parametrize(
    ("start", "goal"),
    [
        ((-9, 0, 9), (-9, 5, 1)),
        ((-9, 0, 1), (-9, 0, 8)),
        ((-5, 2, 1), (20, 2, 1)),
        ((-5, 9, 6), (11, 2, 0.5)),
        ((9, 0, 8), (11, 2, 0)),
        ((11, 2, 0.5), (11, 2, 7)),
    ],
    ids=["down", "straight up", "over", "in", "in from above", "out"],
)
def test_a_flier_goes_over_a_house_and_through_its_door(start, goal):
    sim = simulate(FLOOR, *HOUSE)
    bird = sim.spawn("soldier", at=start)
    bird.set_mode("flying")
    bird.go_to(goal)
    finish(sim, bird, 40)
    assert (bird.goal_status, bird.mode) == ("arrived", "flying")
    assert bird.position == pytest.approx(goal, abs=0.5)


def test_a_flier_cannot_get_into_a_closed_room():
    sim = simulate(FLOOR, *HOUSE, ((5, -1, 0), (5.3, 1, 3)))
    bird = sim.spawn("soldier", at=(-5, 0, 2))
    bird.set_mode("flying")
    bird.go_to((9, 0, 1))
    finish(sim, bird, 40)
    assert bird.goal_status == "unreachable"


def test_with_navigation_off_a_flier_still_reaches_its_height():
    sim = simulate(FLOOR, features=[])
    bird = sim.spawn("soldier", at=(0, 0, 2))
    bird.set_mode("flying")
    bird.go_to((6, 0, 11))
    finish(sim, bird, 10)
    sim.step(60)
    assert bird.position == pytest.approx((6, 0, 11), abs=0.5)


@pytest.mark.parametrize("every", [1, 7])
@pytest.mark.parametrize("boxes", [(FLOOR, ((0, -8, 0), (0.3, 8, 3))), BANKS], ids=["wall", "gap"])
def test_an_order_that_is_repeated_goes_as_one_that_is_not(boxes, every):
    ticks = []
    for interval in (10_000, every):
        sim = simulate(*boxes)
        hero = sim.spawn("soldier", at=(-6, 0, 0))
        while hero.goal_status != "arrived" and sim.tick < 900:
            if sim.tick % interval == 0:
                hero.go_to((10, 0, 0))
            sim.step()
        ticks.append(sim.tick)
    assert ticks[0] == ticks[1] < 400


@pytest.mark.parametrize("degrees", [0, 30])
@pytest.mark.parametrize("thickness", [0.02, 0.1])
def test_a_goal_just_behind_a_thin_wall_is_reached_from_behind(degrees, thickness):
    c, s = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    rotation = np.array([[c, s, 0], [-s, c, 0], [0, 0, 1]])
    for x in np.linspace(0, 0.25, 4):
        upright = wb.Level.from_boxes([FLOOR, ((x, -5, 0), (x + thickness, 5, 3))])
        sim = wb.Simulation(
            wb.Level.from_triangles(upright.vertices @ rotation, upright.faces), features=["navigation"]
        )
        hero = sim.spawn("soldier", at=np.array([-2, 0, 0]) @ rotation)
        hero.go_to(np.array([x + thickness + 0.01, 0, 0]) @ rotation)
        finish(sim, hero, 15)
        assert (hero.goal_status, (hero.position @ rotation.T)[0] > x) == ("arrived", True)


def test_with_no_way_there_it_can_go_as_near_as_can_be():
    sim = simulate(FLOOR, ((5, -30, 0), (6, 30, 3)))
    hero = sim.spawn("soldier", at=(-9, -9, 0))
    hero.go_to((12, 7, 0), or_nearest=True)
    finish(sim, hero, 10)
    assert hero.goal_status == "arrived"
    assert hero.position == pytest.approx((4.6, 7, 0), abs=0.4)


@pytest.mark.parametrize(("x", "event"), [(2, "arrived"), (99, "unreachable")])
def test_an_order_from_a_system_ends_with_one_event(x, event):
    @system
    def send(goal: Mut[Goal], time: Time) -> None:
        if time.tick == 0:
            goal.go_to(Point(x, 0, 0), 4.0, 0.5)

    sim = simulate(FLOOR, features=["navigation", "brains"], content=[{"brains": {"mine": {}}}])
    sim.add_system(send, "input")
    sim.spawn("soldier", at=(0, 0, 0), brain="mine")
    sim.step(120)
    assert {name: len(sim.events(name)) for name in ("arrived", "unreachable") if len(sim.events(name))} == {event: 1}


def test_a_state_that_does_not_obey_takes_no_step_until_one_does():
    states = {"wait": {"obeys": False, "rules": {"off": {"after": 3, "go": "walk"}}}, "walk": {}}
    content = {"brains": {"late": {"start": "wait", "states": states}}}
    sim = simulate(FLOOR, features=["navigation", "brains"], content=[content])
    for delay in (0, 5, 31):
        crowd = sim.spawn_many("civilian", at=[(-9, y, 0) for y in range(-28, 28, 4)], brain="late")
        sim.step(delay)
        crowd.go_to(crowd.position + np.array([3, 0, 0]))
        sim.step(120)
        assert crowd.position[:, 0].tolist() == [-9] * len(crowd)
        sim.step(300)
        assert (crowd.goal_status == "arrived").all()
        crowd.despawn()


def with_turned_boxes(*boxes):
    """A floor, and boxes of (half x, half y, height, degrees, x, y)."""
    parts = [wb.Level.from_boxes([FLOOR])]
    vertices = [parts[0].vertices]
    for half_x, half_y, height, degrees, x, y in boxes:
        c, s = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
        parts.append(wb.Level.from_boxes([((-half_x, -half_y, 0), (half_x, half_y, height))]))
        vertices.append(parts[-1].vertices @ np.array([[c, s, 0], [-s, c, 0], [0, 0, 1]]) + (x, y, 0))
    return wb.Level.from_triangles(np.vstack(vertices), np.vstack([each.faces + 8 * k for k, each in enumerate(parts)]))


@pytest.mark.parametrize("seed", range(6))
def test_among_boxes_that_overlap_every_order_ends_and_on_its_own_floor(seed):
    random = np.random.default_rng(seed)
    sizes, heights = random.uniform(0.4, 2.8, (9, 2)), random.choice([0.3, 0.8, 1.5, 2.5], (9, 1))
    level = with_turned_boxes(*np.hstack([sizes, heights, random.uniform((0, -6, -6), (90, 6, 6), (9, 3))]))
    places = level.sample(4000, seed=seed)
    starts, goals = places[abs(places[:, :2]).max(axis=1) < 9][:200].reshape(2, -1, 3)
    sim = wb.Simulation(level, features=["navigation"], content=[{"kinds": {"soldier": {"blocking": "nobody"}}}])
    crowd = sim.spawn_many("soldier", starts)
    crowd.go_to(goals)
    sim.step(120 * 60)
    assert sim.event_counts()["arrived"] + sim.event_counts()["unreachable"] == len(crowd)
    assert abs(crowd.position - goals)[crowd.goal_status == "arrived", 2].max() < 1.3


def test_one_on_a_ferry_waits_at_its_edge_until_it_docks():
    ferry = Platform((0, -2, -0.2), (3, 2, 0), path=[(5, 0, 0)], speed=1, pause=2)
    level = wb.Level.from_boxes([((-12, -4, -1), (0, 4, 0)), ((8, -4, -1), (20, 4, 0))]).with_(platforms=[ferry])
    sim = wb.Simulation(level, features=["navigation"])
    hero = sim.spawn("soldier", at=(1.5, 0, 0))
    sim.step(200)
    hero.go_to((-5, 0, 0))
    assert finish(sim, hero, 40)[:, 2].min() > -0.45  # it may lean over the edge by a step
    assert hero.goal_status == "arrived"


def test_a_flying_mount_lands_at_a_goal_on_a_tower():
    sim = simulate(FLOOR, ((10, -3, 0), (16, 3, 8)), features=["navigation", "mounts"])
    hero = sim.spawn("soldier", at=(-15, 0, 0))
    hero.grant_mount("griffin")
    hero.select_mount("griffin")
    hero.press("mount")
    sim.step(60)
    hero.press("jump")
    hero.steer(up=1)
    sim.step(60)
    hero.go_to((13, 0, 8))
    sim.step(30 * 60)
    assert (hero.goal_status, hero.mount.mode) == ("arrived", "walking")
    assert hero.mount.position == pytest.approx((13, 0, 8), abs=0.8)


def test_one_who_is_getting_off_takes_a_door_that_its_mount_could_not():
    wall = ((0, -30, 0), (0.3, -1, 4)), ((0, 1, 0), (0.3, 30, 4)), ((0, -1, 2.2), (0.3, 1, 4))
    sim = simulate(FLOOR, *wall, features=["navigation", "mounts"])
    for stays_on in (False, True):
        hero = sim.spawn("soldier", at=(-12, 9 * stays_on, 0))
        hero.press("mount")
        sim.step(60)
        if not stays_on:
            hero.press("dismount")
        hero.go_to((5, 0, 0))
        finish(sim, hero, 20)
        assert hero.goal_status == ("unreachable" if stays_on else "arrived")


def test_one_who_crouches_soon_gives_up_a_jump():
    sim = simulate(*BANKS)
    hero = sim.spawn("soldier", at=(-6, 0, 0))
    hero.hold("crouch")
    sim.step(5)
    hero.go_to((9, 0, 0))
    sim.step(10)
    assert hero.goal_status == "unreachable"
