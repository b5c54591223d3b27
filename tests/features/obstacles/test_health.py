"""Obstacles that break: what hurts them, and what does not."""

import pytest

from tests.features.arena import wait
from tests.features.skill_scenes import equip, health_lost, press_and_wait, scene, shooting_range

WALL = (3, -2, 0), (3.2, 2, 3)


def test_blows_break_a_fence():
    sim, hero = scene()
    fence = sim.add_obstacle(*WALL, health=100, team=1)
    press_and_wait(sim, hero, "strike", 1)
    assert sim.events("strike").target.tolist() == sim.events("hit").victim.tolist() == [fence.id]
    (damage,) = sim.events("obstacle_damaged")
    assert (damage.obstacle, damage.source, damage.amount, damage.health) == (fence.id, hero.id, 34, 66)
    assert len(sim.events("whiff")) == 0
    for _ in range(2):
        assert fence.exists
        press_and_wait(sim, hero, "strike", 1)
    assert sim.events("obstacle_damaged").amount.tolist() == [32]
    (destroyed,) = sim.events("obstacle_destroyed")
    assert (destroyed.obstacle, destroyed.source, fence.exists) == (fence.id, hero.id, False)
    hero.steer(1)
    wait(sim, 1)
    assert hero.position[0] > 4


@pytest.mark.parametrize(
    ("shape", "options", "walls", "lost"),
    [
        (WALL, {}, [], 34),
        (((0.35, -2, 0), (0.36, 2, 3)), {}, [], 34),  # nearer than the hilt
        (((3, -2, 0), (3.5, 2, 0.6)), {}, [], 34),  # lower than the blade
        (((-3.2, -2, 0), (-3, 2, 3)), {}, [], 0),  # behind
        (((-2, -2, -0.5), (5, 2, 0.01)), {}, [], 0),  # under the feet
        (WALL, {"team": 0}, [], 0),
        (WALL, {"solid": False}, [], 0),
        (((0.6, -2, 0), (1, 2, 3)), {}, [((0.4, -5, 0), (0.5, 5, 4))], 0),
    ],
)
def test_what_a_blow_reaches(shape, options, walls, lost):
    sim, hero = scene(boxes=walls)
    fence = sim.add_obstacle(*shape, health=100, **options)
    press_and_wait(sim, hero, "strike", 1)
    assert 100 - fence.health == lost


def test_an_enemy_is_picked_before_a_fence_unless_it_is_behind_it():
    sim, hero = scene()
    fence = sim.add_obstacle((1, -1, 0), (1.05, 1, 3), health=100)
    hidden = sim.spawn("dummy", at=(1.4, 0, 0), team=1)
    press_and_wait(sim, hero, "strike", 1)
    assert (fence.health, health_lost(hidden)) == (66, 0)
    foe = sim.spawn("dummy", at=(0.6, 4, 0), team=1)
    press_and_wait(sim, hero, "strike", 1)
    assert (fence.health, health_lost(foe)) == (66, 34)


@pytest.mark.parametrize(("team", "lost"), [(1, 25), (0, 0)])
def test_a_bullet_stops_in_a_gate(team, lost):
    sim, hero, foe = shooting_range("pistol")
    gate = sim.add_obstacle(*WALL, health=100, team=team)
    press_and_wait(sim, hero, "fire", 0.5)
    assert (100 - gate.health, health_lost(foe)) == pytest.approx((lost, 0))


def test_a_blast_hurts_the_obstacles_that_it_reaches():
    sim, hero = scene()
    equip(sim, hero, "pistol")
    hero.give("explosive_round", 1)
    struck = sim.add_obstacle(*WALL, health=100)
    beside = sim.add_obstacle((2, 1.25, 0), (2.999, 1.5, 3), health=100)
    behind = sim.add_obstacle((3.5, -1, 0), (4, 1, 3), health=100)
    press_and_wait(sim, hero, "fire", 0.5)
    assert [100 - each.health for each in (struck, beside, behind)] == pytest.approx([37.5, 18.75, 0], abs=0.1)


@pytest.mark.parametrize(
    ("burst", "lost"), [({}, [9, 9, 9]), ({"half_angle_deg": 60}, [9, 9, 0]), ({"nearest_only": True}, [0, 0, 9])]
)
def test_a_burst_hurts_obstacles(burst, lost):
    sim, hero = scene({"abilities": {"shove": {"everyone": True, "burst": {"radius": 4, "damage": 9, **burst}}}})
    boxes = ((2, -1, 0), (3, 0, 2)), ((2, 1, 0), (3, 2, 2)), ((-2, -1, 0), (-1, 1, 2))
    crates = [sim.add_obstacle(*each, health=100) for each in boxes]
    hero.activate("shove")
    sim.step()
    assert [100 - each.health for each in crates] == lost


def test_a_thrown_prop_hurts_once():
    sim, hero = scene({"abilities": {"hurl": {"everyone": True, "throw": {"radius": 3, "speed": 20}}}})
    gate = sim.add_obstacle(*WALL, health=100)
    sim.spawn_prop("crate", (1, 0, 0))
    hero.activate("hurl")
    wait(sim, 2)
    assert gate.health == 70


def test_health_can_be_set_and_taken():
    sim, _ = scene()
    gate = sim.add_obstacle(*WALL)
    gate.health = 10
    gate.damage(4)
    sim.step()
    assert gate.health == 6
    gate.health = 0
    sim.step()
    assert sim.events("obstacle_destroyed").obstacle.tolist() == [gate.id]
