"""The mode that follows the navmesh."""

import math

import numpy as np
import pytest

import warband as wb

FLOOR = ((-20, -20, -1), (20, 20, 0))


def nav_walker(level, at=(0, 0, 0)):
    sim = wb.Simulation(level, features=["navigation"])
    hero = sim.spawn("soldier", at=at)
    hero.set_mode("nav_walking")
    return sim, hero


def test_on_open_ground_it_goes_where_walking_does_with_no_sweep():
    level = wb.Level.from_heights(np.tile([0, 0, 2, 3, 3, 1, 1], (7, 1)), cell=5)
    sim, hero = nav_walker(level, at=(1, 5, 0))
    walker = sim.spawn("soldier", at=(1, 15, 0))
    hero.trace()
    sim.crowd().steer(1, yaw=0.2)
    for _ in range(28):
        sim.step(10)
        assert np.add(hero.position[:2], (0, 10)) == pytest.approx(walker.position[:2], abs=1e-3)
        assert hero.position[2] == pytest.approx(walker.position[2], abs=0.15)
    assert hero.position[0] > 25
    assert (hero.mode, sim.event_counts()["trace"]) == ("nav_walking", 0)


def test_it_slides_along_a_wall_and_never_walks_off_a_ledge():
    sim, hero = nav_walker(wb.Level.from_boxes([FLOOR, ((3, -20, 0), (3.1, 20, 3))]))
    hero.steer(1, yaw=math.pi / 4)
    sim.step(600)
    assert hero.position == pytest.approx((3 - 0.34, 20, 0), abs=0.15)
    assert hero.mode == "nav_walking"


def test_other_bodies_block_it():
    sim, hero = nav_walker(wb.Level.from_boxes([FLOOR]))
    other = sim.spawn("soldier", at=(2, 0, 0))
    hero.steer(1)
    for _ in range(60):
        sim.step()
        assert np.linalg.norm(hero.position - other.position) > 0.67


def test_a_jump_ends_it():
    sim, hero = nav_walker(wb.Level.from_boxes([FLOOR]))
    sim.step()
    hero.press("jump")
    sim.step(90)
    assert sim.events("mode_changed").new.tolist() == ["falling", "walking"]


def test_off_the_navmesh_it_falls_back_to_the_other_modes():
    sim, hero = nav_walker(wb.Level.from_boxes([FLOOR]), at=(0, 0, 5))
    sim.step(10)
    assert hero.mode == "falling"
