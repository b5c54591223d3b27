"""Orders end though other bodies stand in the way, queue for a jump, or come the other way."""

import numpy as np
import pytest

import warband as wb

FLOOR = ((-30, -30, -1), (30, 30, 0))


def simulate(*boxes, **options):
    return wb.Simulation(wb.Level.from_boxes(boxes), **{"features": ["navigation"], **options})


def wall_with_doors(*doors):
    edges = [-30, *(y for door in doors for y in door), 30]
    return [((0, low, 0), (0.3, high, 3)) for low, high in zip(edges[::2], edges[1::2], strict=True)]


def finish(sim, who, seconds):
    """Step until nobody is going. Returns the lowest that anyone has been."""
    lowest = 0
    for _ in range(4 * seconds):
        sim.step(sim.tick_rate // 4)
        lowest = min(lowest, np.min(who.position[..., 2]))
        if not np.any(who.goal_status == "going"):
            break
    return lowest


@pytest.mark.parametrize("kind", ["dummy", "soldier", "horse"])
@pytest.mark.parametrize("offset", [0, 0.25])
def test_a_body_on_the_goal_ends_the_walk_beside_it(kind, offset):
    sim = simulate(FLOOR, features=["navigation", "mounts"])
    sim.spawn(kind, at=(4, offset, 0), team=1)
    hero = sim.spawn("soldier", at=(-4, 0, 0))
    hero.go_to((4, 0, 0))
    finish(sim, hero, 10)
    assert (hero.goal_status, sim.event_counts()["arrived"]) == ("arrived", 1)
    assert np.linalg.norm(hero.position - (4, 0, 0)) < 1.5


@pytest.mark.parametrize("width", [1, 2.2, 5])
def test_a_door_that_bodies_fill_sends_the_walker_to_a_far_one(width):
    sim = simulate(FLOOR, *wall_with_doors((0, width), (25, 27)))
    sim.spawn_many("dummy", at=[(0.15, y, 0) for y in np.linspace(0.5, width - 0.5, int(width / 0.8))])
    hero = sim.spawn("soldier", at=(-4, 1, 0))
    hero.go_to((4, 1, 0))
    finish(sim, hero, 60)
    assert hero.goal_status == "arrived"


@pytest.mark.parametrize("shape", ["line", "pocket"])
def test_it_goes_round_a_row_of_bodies_in_the_open(shape):
    sim = simulate(FLOOR)
    row = [(0, y, 0) for y in np.arange(-3.2, 3.3, 0.8)]
    wings = [(x, y, 0) for x in (-0.8, -1.6, -2.4) for y in (-3.2, 3.2)]
    sim.spawn_many("dummy", at=row + wings * (shape == "pocket"))
    hero = sim.spawn("soldier", at=(-6, 0.1, 0))
    hero.go_to((5, 0, 0))
    finish(sim, hero, 60)
    assert hero.goal_status == "arrived"
    assert hero.position[0] > 4


def test_the_only_door_filled_for_good_makes_the_goal_unreachable_and_one_that_clears_does_not():
    for clears in (False, True):
        sim = simulate(FLOOR, *wall_with_doors((-0.5, 0.5)))
        dummy = sim.spawn("dummy", at=(0.15, 0, 0))
        hero = sim.spawn("soldier", at=(-4, 0, 0))
        hero.go_to((4, 0, 0))
        sim.step(5 * 60)
        if clears:
            dummy.despawn()
        finish(sim, hero, 30)
        assert hero.goal_status == ("arrived" if clears else "unreachable")
        assert sim.event_counts()["arrived"] + sim.event_counts()["unreachable"] == 1


@pytest.mark.parametrize("count", [1, 4])
def test_those_who_meet_in_a_passage_for_one_all_get_through(count):
    sim = simulate(FLOOR, ((-4, -30, 0), (4, -0.55, 3)), ((-4, 0.55, 0), (4, 30, 3)))
    starts = np.array([(side * (6 + k), k % 2, 0) for side in (-1, 1) for k in range(count)])
    crowd = sim.spawn_many("soldier", at=starts)
    crowd.go_to(starts * (-1.5, 3, 1), speed=3)
    finish(sim, crowd, 120)
    assert (crowd.goal_status == "arrived").all()


@pytest.mark.parametrize(("side", "spacing"), [(10, 1.2), (7, 0.9), (14, 1.5)])
def test_each_of_a_crowd_ends_on_a_place_of_its_own(side, spacing):
    sim = simulate(FLOOR)
    grid = spacing * np.array([(x, y, 0) for x in range(side) for y in range(side)])
    crowd = sim.spawn_many("soldier", at=grid - (27, 6, 0))
    places = np.random.default_rng(side).permutation(grid)
    crowd.go_to(places, speed=3)
    sim.step(90 * 60)
    assert sim.event_counts()["arrived"] == len(crowd)
    assert np.linalg.norm(crowd.position - places, axis=1).max() < 0.5


@pytest.mark.parametrize(
    ("gap", "rise", "width", "speed"), [(1.5, 0, 8, None), (2.5, 0, 8, 1.4), (1, 0.5, 3, 3), (0, -2, 8, 3)]
)
def test_a_crowd_takes_turns_at_a_link(gap, rise, width, speed):
    sim = simulate(((-30, 0, -9), (0, width, 0)), ((gap, 0, -9), (30, width, rise)))
    crowd = sim.spawn_many("soldier", at=[(-4 - k // 3, 0.5 + k % 3, 0) for k in range(40)])
    crowd.go_to((20, width / 2, rise), speed=speed)
    assert finish(sim, crowd, 90) > min(rise, 0) - 0.2
    assert (crowd.goal_status == "arrived").all()


@pytest.mark.parametrize("width", [2.5, 8])
def test_two_crowds_cross_one_gap_in_opposite_directions(width):
    sim = simulate(((-30, 0, -9), (0, width, 0)), ((2, 0, -9), (32, width, 0)))
    starts = np.array([(1 + side * (5 + k // 2), 0.7 + k % 2, 0) for side in (-1, 1) for k in range(10)])
    crowd = sim.spawn_many("soldier", at=starts)
    crowd.go_to([(25 if x < 0 else -25, width / 2, 0) for x in starts[:, 0]])
    assert finish(sim, crowd, 150) > -0.2
    assert (crowd.goal_status == "arrived").all()


def test_a_body_on_the_landing_sends_the_jumper_to_another_link():
    sim = simulate(((-30, -5, -9), (0, 5, 0)), ((2, -5, -9), (30, 5, 0)))
    sim.spawn_many("dummy", at=[(2.7, y, 0) for y in np.arange(-1.6, 1.7, 0.8)])
    hero = sim.spawn("soldier", at=(-6, 0, 0))
    hero.go_to((10, 0, 0))
    assert finish(sim, hero, 40) > -0.2
    assert hero.goal_status == "arrived"


@pytest.mark.parametrize("kind", ["civilian", "soldier"])
def test_nobody_is_crowded_off_a_bridge(kind):
    sim = simulate(
        ((-14, -6, -1), (0, 6, 0)),
        ((0, -0.8, -1), (10, 0.8, 0)),
        ((10, -6, -1), (40, 6, 0)),
        features=["navigation", "brains"],
    )
    crowd = sim.spawn_many(kind, at=[(-1 - 0.8 * (k // 14), -5.2 + 0.8 * (k % 14), 0) for k in range(112)])
    crowd.go_to((35, 0, 0))
    assert finish(sim, crowd, 200) > -0.15
    assert (crowd.goal_status == "arrived").all()
