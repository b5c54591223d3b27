"""Orders that need no move, that allow none, or that are given while the body changes."""

import numpy as np
import pytest

import warband as wb
from warband.components.goal import Goal
from warband.ecs import Mut, Point, system

FLOOR = ((-30, -30, -1), (30, 30, 0))


def outcomes(sim):
    return sim.event_counts()["arrived"], sim.event_counts()["unreachable"]


@system
def send_on_every_tick(goal: Mut[Goal]) -> None:
    goal.go_to(Point(4, 0, 0), 4.0, 0.3)


@system
def send_with_no_speed(goal: Mut[Goal]) -> None:
    if goal.speed > 0:
        goal.go_to(Point(4, 0, 0), goal.speed - 2, 0.3)


@pytest.mark.parametrize("features", [[], ["navigation"]])
@pytest.mark.parametrize("is_by_system", [False, True])
def test_an_order_that_is_repeated_after_arriving_is_announced_again_only_if_it_takes_a_move(features, is_by_system):
    sim = wb.Simulation(wb.Level.from_boxes([FLOOR]), features=features)
    hero = sim.spawn("soldier", at=(0, 0, 0))
    hero.go_to((4, 0, 0))
    if is_by_system:
        sim.add_system(send_on_every_tick, "input")
    for arrivals in (1, 2):
        for _ in range(150):
            if not is_by_system:
                hero.go_to((4, 0, 0))
            sim.step()
        assert (hero.goal_status, outcomes(sim)) == ("arrived", (arrivals, 0))
        assert hero.position == pytest.approx((4, 0, 0), abs=0.4)
        hero.teleport((4, 3, 0))
    hero.go_to((4, 0, 0))
    assert hero.goal_status == "going"


@pytest.mark.parametrize("features", [[], ["navigation"]])
def test_an_order_with_no_speed_ends_at_once(features):
    sim = wb.Simulation(wb.Level.from_boxes([FLOOR]), features=features)
    crowd = sim.spawn_many("soldier", at=[(0, 0, 0), (0, 3, 0), (4, 0, 0)])
    crowd.go_to((9, 9, 0), speed=[2, 1, 2])
    sim.add_system(send_with_no_speed, "input")
    sim.step(3)
    assert (crowd.goal_status.tolist(), outcomes(sim)) == (["unreachable", "unreachable", "arrived"], (1, 2))


@pytest.mark.parametrize("delay", [0, 1, 2, 5, 12, 25])
def test_no_order_is_given_up_while_a_rider_gets_off_or_on(delay):
    wall = ((0, -30, 0), (0.3, -1, 4)), ((0, 1, 0), (0.3, 30, 4)), ((0, -1, 2.2), (0.3, 1, 4))
    level = wb.Level.from_boxes([FLOOR, *wall, ((15, -4, 0), (23, 4, 6))])
    for summons, press, start, goal in [("horse", "dismount", -12, (5, 0, 0)), ("griffin", "mount", 6, (19, 0, 6))]:
        content = {"kinds": {"soldier": {"rider": {"summons": summons}}}}
        sim = wb.Simulation(level, features=["navigation", "mounts"], content=[content])
        hero = sim.spawn("soldier", at=(start, 0, 0))
        if press == "dismount":
            hero.press("mount")
            sim.step(90)
        hero.press(press)
        sim.step(delay)
        hero.go_to(goal)
        sim.step(15 * 60)
        assert outcomes(sim) == (1, 0)


@pytest.mark.parametrize("spacing", [0.75, 0.9])
def test_each_of_a_hundred_reaches_its_own_place_in_a_tight_block(spacing):
    grid = np.array([(x, y, 0) for x in range(10) for y in range(10)])
    blocks = [np.array((70 * (k % 4), 50 * (k // 4), 0)) for k in range(12)]
    starts = np.vstack([grid * 1.2 - (25, 6, 0) + block for block in blocks])
    places = np.vstack([np.random.default_rng(k).permutation(grid) * spacing + at for k, at in enumerate(blocks)])
    sim = wb.Simulation(wb.Level.from_boxes([((-300, -300, -1), (600, 600, 0))]), features=["navigation"])
    crowd = sim.spawn_many("soldier", at=starts)
    crowd.go_to(places, speed=3)
    for _ in range(15):
        sim.step(10 * 60)
        assert np.linalg.norm(crowd.position - places, axis=1).max() < 35  # nobody goes far off to get round others
    assert outcomes(sim) == (len(places), 0)
    assert np.linalg.norm(crowd.position - places, axis=1).max() < 0.45
