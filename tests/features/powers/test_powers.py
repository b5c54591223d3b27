"""The edge cases of the powers."""

import numpy as np
import pytest

import warband as wb
from tests.features.arena import wait
from tests.features.skill_scenes import health_lost, learn_with_prerequisites, press_and_wait, scene
from warband.components.effects import EffectPool
from warband.spatial import Platform

WALL = ((2, -4, 0), (2.2, 4, 3))


def test_a_push_does_not_reach_through_a_wall():
    sim, hero = scene(boxes=[WALL])
    foe = sim.spawn("dummy", at=(3, 0, 0), team=1)
    learn_with_prerequisites(sim, hero, "TelekFastPush")
    press_and_wait(sim, hero, "telek_fast_push", 1)
    assert (health_lost(foe), foe.position[0]) == (0, 3)


def test_a_squad_joins_its_summoners_side_of_the_wall_and_leaves_nothing_behind():
    sim, hero = scene({"respawn": {"enabled": True, "delay": 1}}, boxes=[WALL])
    hero.despawn()
    leader = sim.spawn("soldier", at=(1.5, 0, 0), team=7)
    learn_with_prerequisites(sim, leader, "RookieSquad")
    press_and_wait(sim, leader, "rookie_squad")
    recruits = sim.crowd(sim.events("summoned").who)
    assert (recruits.team.tolist(), recruits.kind.tolist()) == ([7] * 3, ["rookie"] * 3)
    assert (recruits.position[:, 0] < 2).all()
    recruits.apply_effect("stun", seconds=1000)
    recruits[0].apply_effect("damage", amount=100)
    leader.despawn()
    wait(sim, 14.9)
    assert recruits.exists.tolist() == [False, True, True]
    wait(sim, 3)
    assert len(sim.world) == 0
    assert not np.asarray(sim.world.resource(EffectPool).rows)["owner"].any()


def test_a_rows_extra_data_overrides_the_ability_that_its_tag_unlocks():
    rows = {"HealAround": {"heal": {"amount": 7}}, "RookieSquad": {"squad": {"count": 5, "kind": "dummy"}}}
    sim, hero = scene({"skills": rows})
    learn_with_prerequisites(sim, hero, "HealAround")
    learn_with_prerequisites(sim, hero, "RookieSquad")
    hero.apply_effect("damage", amount=50)
    press_and_wait(sim, hero, "rookie_squad")
    assert sim.crowd(sim.events("summoned").who).kind.tolist() == ["dummy"] * 5
    press_and_wait(sim, hero, "heal_around")
    assert health_lost(hero) == 43


def anchor_at(sim, hero, *places):
    learn_with_prerequisites(sim, hero, "Teleport")
    for place in places:
        hero.teleport(place)
        sim.step()
        press_and_wait(sim, hero, "teleport", 0.5)


def test_teleport_points_cross_walls_and_fade():
    sim, hero = scene(boxes=[WALL])
    anchor_at(sim, hero, (0, 0, 0), (5, 0, 0))
    wait(sim, 14)
    press_and_wait(sim, hero, "teleport", 1)
    assert hero.position[0] == pytest.approx(0)
    press_and_wait(sim, hero, "teleport", 1)
    assert (hero.position[0], len(sim.events("anchored"))) == (pytest.approx(0), 1)


def test_a_teleport_never_ends_in_a_wall(flat_level):
    door = Platform((-1, 9, 0), (1, 11, 3), path=[(0, -10, 0)], speed=1.4)  # over the origin after 7 s
    sim = wb.Simulation(flat_level.with_(platforms=[door]))
    hero = sim.spawn("soldier", at=(0, 0, 0))
    anchor_at(sim, hero, (0, 0, 0), (20, 0, 0))
    wait(sim, 6)
    press_and_wait(sim, hero, "teleport", 0.5)
    assert (hero.position[0], len(sim.events("teleported"))) == (20, 0)


def test_heroes_learn_shoot_and_use_skills_alike_on_any_number_of_threads():
    scenario = wb.Scenario.load("heroes", agents=1500)
    one = scenario.start()
    two = scenario.start(threads=2)
    one.step(300)
    two.step(100)
    midway = two.snapshot()
    two.step(50)
    two.restore(midway)
    two.step(200)
    assert one.checksum() == two.checksum()
    one.validate()
    assert all(one.event_counts()[name] > 50 for name in ("learned", "shot", "absorbed", "kill", "level_gained"))
    one.step(900)  # a punch needs level 3, which only one or two have reached so far
    assert {"heal_around", "special_punch", "night_vision"} <= set(one.events("ability_started").ability)
