"""Guns, ammunition and bullets."""

import math

import numpy as np
import pytest

from tests.features.arena import wait
from tests.features.skill_scenes import MUZZLE, equip, health_lost, press_and_wait, scene, shoot, shooting_range
from warband.components.firearms import Bullet


@pytest.mark.parametrize("tick_rate", [20, 240])
def test_a_bullet_takes_its_time_hits_once_and_is_gone(tick_rate):
    sim, hero, foe = shooting_range("pistol", distance=45, tick_rate=tick_rate)
    press_and_wait(sim, hero, "fire", 0.1)
    assert health_lost(foe) == 0
    wait(sim, 0.05)
    assert (health_lost(foe), len(sim.world)) == (pytest.approx(25), 2)
    assert sim.events("hit").position[0] == pytest.approx((45 - 0.34, 0, MUZZLE), abs=0.01)


def test_a_bullet_passes_allies_and_is_spent_at_its_range():
    sim, hero, foe = shooting_range("pistol", distance=45)
    friend = sim.spawn("dummy", at=(5, 0, 0))
    hero.teleport((-16, 0, 0))
    sim.step()
    press_and_wait(sim, hero, "fire", 0.5)
    assert (health_lost(friend), health_lost(foe), list(sim.world.query(Bullet))) == (0, 0, [])


def test_firing_needs_a_gun_and_waits_for_it():
    sim, hero = scene()
    assert press_and_wait(sim, hero, "fire") == ["not_granted"]
    equip(sim, hero, "pistol")
    assert (press_and_wait(sim, hero, "fire", 0.25), press_and_wait(sim, hero, "fire", 0.05)) == ([], ["blocked"])
    assert press_and_wait(sim, hero, "fire") == []


@pytest.mark.parametrize(("gun", "shots"), [("pistol", 1), ("rifle", 10)])
def test_only_an_automatic_gun_keeps_firing_while_held(gun, shots):
    sim, hero, _ = shooting_range(gun)
    hero.hold("fire")
    wait(sim, 1.45)
    assert len(sim.events("shot")) == shots
    hero.release("fire")
    wait(sim, 1)
    assert len(sim.events("shot")) == 0


def test_aiming_tightens_the_spread_and_lasts_while_held_or_until_the_next_press():
    sim, _ = scene({"equipment": {"pistol": {"firearm": {"spread_deg": 4, "aimed_spread_deg": 1}}}})
    crowd = sim.spawn_many("soldier", at=[(x, y + 2, 0) for x in range(10) for y in range(10)])
    equip(sim, crowd, "pistol")

    def spread():
        press_and_wait(sim, crowd, "fire", 0.4)
        return math.degrees(np.arccos(sim.events("shot").direction[:, 0].min()))

    assert 3.5 < spread() < 4.01
    crowd.hold("aim")
    sim.step()
    assert 0.85 < spread() < 1.01
    crowd.release("aim")
    sim.step()
    for aiming in (False, True, False):
        assert (crowd.has_tag("State.Aiming") == aiming).all()
        press_and_wait(sim, crowd, "aim", 0.1)


def test_a_gun_tilts_by_itself_to_an_enemy_on_a_ledge():
    sim, hero = scene(boxes=[((9.5, -1, 2.8), (12, 1, 3))])
    foe = sim.spawn("dummy", at=(10, 0, 3), team=1)
    equip(sim, hero, "pistol")
    press_and_wait(sim, hero, "fire", 0.2)
    assert health_lost(foe) == pytest.approx(25)


@pytest.mark.parametrize(
    ("gun", "thickness", "damage"), [("pistol", 0.1, 0), ("rifle", 0.1, 40 * 1200 / 2000), ("rifle", 0.3, 0)]
)
def test_a_wall_takes_energy_by_its_thickness(gun, thickness, damage):
    sim, hero, foe = shooting_range(gun, boxes=[((5, -3, 0), (5 + thickness, 3, 3))])
    assert shoot(sim, hero, foe) == damage


def test_a_ricochet_mirrors_off_a_wall_and_only_at_a_glancing_angle():
    sim, hero = scene({"ammunition": {"ball": {"ricochet_chance": 1}}}, boxes=[((-20, 2, 0), (20, 3, 3))])
    foes = sim.spawn_many("dummy", at=[(10, 0, 0), (4, 0, 0)], team=1)
    equip(sim, hero, "pistol")
    for wall_x, fates in ((5, ["ricocheted", "stopped"]), (2, ["stopped"])):
        hero.steer(yaw=math.atan2(2, wall_x))
        press_and_wait(sim, hero, "fire", 0.4)
        assert sim.events("impact").fate.tolist() == fates
    assert health_lost(foes) == pytest.approx([25 * 0.6, 0])


def test_an_explosive_round_is_spent_and_hurts_by_distance_but_not_through_walls():
    sim, hero, foe = shooting_range("pistol", boxes=[((8, -1.1, 0), (12, -1, 3))])
    others = sim.spawn_many("dummy", at=[(9.66, 1.59, 0), (9.66, -1.59, 0), (9.66, 3, 0)], team=1)
    hero.give("explosive_round")
    press_and_wait(sim, hero, "fire", 0.4)
    assert [health_lost(foe), *health_lost(others)] == pytest.approx([37.5, 37.5 / 2, 0, 0], abs=0.1)
    assert (sim.events("damaged").damage_type[0], hero.inventory) == ("explosive", {})
    assert shoot(sim, hero, foe) == 25


def test_an_electric_round_stuns_and_can_be_chosen_over_another():
    sim, hero, foe = shooting_range("pistol")
    hero.give("explosive_round", 2)
    hero.give("electric_round", 2)
    hero.load("electric")
    assert shoot(sim, hero, foe) == 20
    assert foe.has_tag("State.Stunned")
    assert hero.inventory == {"explosive_round": 2, "electric_round": 1}


def test_a_gun_with_nothing_to_fire_misfires():
    sim, hero, foe = shooting_range("pistol", {"equipment": {"pistol": {"firearm": {"ammunition": ["electric"]}}}})
    assert shoot(sim, hero, foe) == 0
    assert sim.events("misfire").gun.tolist() == ["pistol"]
