"""Orders and brains on a moving deck and under turned gravity, against the same play on the ground."""

from functools import cache

import numpy as np
import pytest

import warband as wb
from warband.spatial import Platform

FLOOR = ((-20, -20, -1), (20, 20, 0))
WALL = ((-12, -20, 0), (-11, 20, 3))
SEA_BED = ((-30, -30, -51), (30, 30, -50))
# The body's axes, as columns; and the velocity of its floor.
FRAMES = {
    "ground": (np.eye(3), (0, 0, 0)),
    "ferry": (np.eye(3), (0, 8, 0)),
    "lift": (np.eye(3), (0, 0, 3)),
    "ceiling": (np.diag([1.0, -1, -1]), (0, 0, 0)),
    "wall": (np.array([[0.0, 0, 1], [0, 1, 0], [-1, 0, 0]]), (0, 0, 0)),
}
OTHERS = [name for name in FRAMES if name != "ground"]


class Stage:
    """A floor in one frame. Places are in that frame."""

    def __init__(self, name):
        self.axes, velocity = FRAMES[name]
        self.velocity = np.array(velocity, float)
        if self.velocity.any():
            motion = {"path": [tuple(self.velocity * 60)], "speed": float(np.linalg.norm(velocity))}
            level = wb.Level.from_boxes([SEA_BED]).with_(platforms=[Platform(*box, **motion) for box in (FLOOR, WALL)])
        else:
            level = wb.Level.from_boxes([FLOOR, WALL])
            level = wb.Level.from_triangles(level.vertices @ self.axes.T, level.faces)
        self.sim = wb.Simulation(level)
        self.start = self.sim.snapshot()

    def world(self, place):
        return tuple(self.axes @ place + self.velocity * self.sim.tick / 60)

    def place_of(self, body):
        return (body.position - self.velocity * self.sim.tick / 60) @ self.axes

    def spawn(self, kind, place, **options):
        body = self.sim.spawn(kind, at=self.world(place), **options)
        if self.axes[2, 2] != 1:
            body.set_gravity(tuple(-self.axes[:, 2]))
            body.teleport(self.world(place))
        self.sim.step(5)
        return body

    def finish(self, body):
        """The seconds until its order ends."""
        start = self.sim.tick
        while body.goal_status == "going" and self.sim.tick < start + 20 * 60:
            self.sim.step(3)
        return (self.sim.tick - start) / 60


built = cache(Stage)


def stage_of(name):
    stage = built(name)
    stage.sim.restore(stage.start)
    return stage


def walk_past_a_body(name):
    stage = stage_of(name)
    hero = stage.spawn("soldier", (0, 0, 0))
    stage.spawn("dummy", (3, 2.5, 0))
    hero.go_to(stage.world((6, 5, 0)))
    seconds = stage.finish(hero)
    assert hero.goal_status == "arrived"
    assert stage.place_of(hero) == pytest.approx((6, 5, 0), abs=0.6)
    return seconds


@pytest.mark.parametrize("name", OTHERS)
def test_a_walk_round_a_body_takes_as_long_as_on_the_ground(name):
    assert walk_past_a_body(name) == pytest.approx(walk_past_a_body("ground"), abs=0.3)


@pytest.mark.parametrize("name", FRAMES)
def test_a_chaser_catches_up_and_sets_off_again(name):
    stage = stage_of(name)
    hero, quarry = stage.spawn("soldier", (0, 0, 0)), stage.spawn("soldier", (8, 3, 0), team=1)
    hero.chase(quarry, within=1.5)
    quarry.press("jump")
    assert stage.finish(hero) < 2.5
    assert np.linalg.norm(hero.position - quarry.position) < 1.7
    quarry.go_to(stage.world((14, -9, 0)))
    stage.sim.step(5 * 60)
    assert hero.goal_status == "arrived"
    assert np.linalg.norm(stage.place_of(hero) - (14, -9, 0)) < 2.3


@pytest.mark.parametrize("name", FRAMES)
def test_a_brain_goes_for_its_enemy_and_strikes_it(name):
    stage = stage_of(name)
    enemy = stage.spawn("dummy", (4, 7, 0), team=1)
    health = enemy.attribute("health")
    stage.spawn("soldier", (0, 0, 0)).set_brain("recruit")
    stage.sim.step(3 * 60)
    assert enemy.attribute("health") < health


@pytest.mark.parametrize("name", OTHERS)
def test_an_order_that_gets_no_nearer_ends_unreachable(name):
    stage = stage_of(name)
    hero = stage.spawn("soldier", (-8, 0, 0))
    hero.go_to(stage.world((-16, 0, 0)))
    stage.finish(hero)
    assert hero.goal_status == "unreachable"


@pytest.mark.parametrize("name", OTHERS)
@pytest.mark.parametrize("goal", [(30, 0, 0), (26, 26, 0), (24, 15, -3)])
def test_an_order_past_a_ledge_ends_on_the_floor(name, goal):
    stage = stage_of(name)
    hero = stage.spawn("soldier", (16, 12, 0))
    hero.go_to(stage.world(goal))
    stage.finish(hero)
    stage.sim.step(60)
    assert (hero.goal_status, hero.mode) == ("unreachable", "walking")
    assert stage.place_of(hero)[2] == pytest.approx(0, abs=0.2)


@pytest.mark.parametrize("name", ["ceiling", "wall"])
def test_the_stick_still_takes_it_over_a_ledge(name):
    stage = stage_of(name)
    hero = stage.spawn("soldier", (16, 0, 0))
    hero.go_to(stage.world((18, 0, 0)))
    stage.finish(hero)
    stage.sim.step(30)
    hero.steer(1)
    stage.sim.step(60)
    assert hero.mode == "falling"


def test_a_formation_on_a_ferry_stands_and_faces_as_on_the_ground():
    def form_up(name):
        stage = stage_of(name)
        crowd = stage.sim.spawn_many("soldier", np.array([(0, y, 0) for y in (-3, -1, 1, 3)], float))
        crowd.go_to(stage.world((8, 6, 0)), formation="block")
        stage.sim.step(4 * 60)
        assert (crowd.goal_status == "arrived").all()
        return stage.place_of(crowd).mean(axis=0), crowd.yaw

    (centre, yaws), (expected_centre, expected_yaws) = form_up("ferry"), form_up("ground")
    assert centre == pytest.approx(expected_centre, abs=0.3)
    assert yaws == pytest.approx(expected_yaws, abs=0.01)


@pytest.mark.parametrize("name", ["ceiling", "wall"])
def test_a_formation_under_turned_gravity_lies_on_its_own_floor(name):
    stage = stage_of(name)
    crowd = stage.sim.crowd([stage.spawn("soldier", (0, y, 0)).id for y in (-3, -1, 1, 3)])
    crowd.go_to(stage.world((8, 6, 0)), formation="block", spacing=2, yaw=0)
    stage.sim.step(6 * 60)
    assert (crowd.goal_status == "arrived").all()
    assert sorted(stage.place_of(crowd).round().tolist()) == [[7, 5, 0], [7, 7, 0], [9, 5, 0], [9, 7, 0]]
