"""Whom a swept blade hits, and when."""

import math

import numpy as np
import pytest

from tests.features.arena import alone, apply, duel, polar, press, record_changes, wait
from warband.components.body import Transform


def weapon(**settings):
    return {"equipment": {"one_handed": {"melee": settings}}}


STANDING = weapon(stops_short=100)
GHOSTS = {"kinds": {"dummy": {"blocking": "nobody"}}}


def strike(sim, hero):
    hero.press("strike")
    wait(sim, 1)
    return sim.events("hit")


@pytest.mark.parametrize("rate", [10, 20, 60, 144, 1000])
def test_a_strike_hits_once_within_its_window(rate):
    sim, hero, foe = duel(tick_rate=rate)
    hero.press("strike")
    ((time, health),) = record_changes(sim, lambda: foe.attribute("health"), 0.7)
    assert 0.25 < time <= 0.4
    assert (health, sim.event_counts()["hit"], sim.event_counts()["whiff"], len(sim.world)) == (66, 1, 0, 2)


def test_three_strikes_kill():
    sim, hero, foe = duel()
    hits = [strike(sim, hero) for _ in range(3)]
    assert [(hit.attacker, hit.victim, hit.amount) for (hit,) in hits] == [(hero.id, foe.id, 34)] * 3
    assert np.allclose(hits[0].position[0], (3 - 0.34, 0, 1.3), atol=0.2)
    assert (sim.events("kill").tolist(), hero.attribute("flow")) == ([(hero.id, foe.id)], 1)
    assert len(strike(sim, hero)) == 0


def test_the_families_differ_in_speed_reach_and_damage():
    results = {}
    for family in ("wrist", "one_handed", "two_handed"):
        sim, hero = alone(GHOSTS, {"equipment": {family: {"melee": {"stops_short": 100}}}})
        row = sim.spawn_many("dummy", at=[(0.7 + 0.1 * step, 0, 0) for step in range(25)], team=1)
        hero.equip(family)
        hero.press("strike")
        lasted = record_changes(sim, lambda hero=hero: hero.has_tag("State.Melee.Striking"), 1.2)[-1][0]
        results[family] = lasted, (row.attribute("health") < 100).sum(), 100 - row[0].attribute("health")
    assert (np.diff(list(results.values()), axis=0) > 0).all(), results


@pytest.mark.parametrize("family", ["two_handed", "wrist"])
def test_every_family_reaches_the_target_of_its_lunge(family):
    sim, hero, foe = duel()
    hero.equip(family)
    assert strike(sim, hero).victim.tolist() == [foe.id]


def test_one_swing_hits_all_in_front_once_and_nobody_behind():
    sim, hero = alone(GHOSTS, STANDING)
    front = sim.spawn_many("dummy", at=[polar(1.2, degrees) for degrees in np.linspace(-60, 60, 150)], team=1)
    sim.spawn_many("dummy", at=[polar(0.8, 180), polar(1.2, 120), polar(1.2, -120), polar(2, 0)], team=1)
    assert sorted(strike(sim, hero).victim) == sorted(front.id)
    assert (front.attribute("health") == 66).all()


def test_slashes_are_taken_in_turn():
    sim, hero = alone(STANDING)
    left, right = sim.spawn_many("dummy", at=[polar(1.3, 40), polar(1.3, -40)], team=1)
    hero.steer(forward=1e-6)
    order = [strike(sim, hero).victim.tolist() for _ in range(3)]
    assert order == [[right.id, left.id], [left.id, right.id], [right.id, left.id]]


def test_a_long_blade_that_sweeps_half_a_turn_in_two_ticks_misses_no_thin_target():
    keyframes = [
        {"at": at, "start": [0, 0, 1], "end": [2 * math.sin(at * math.pi), 2 * math.cos(at * math.pi), 1]}
        for at in (0, 0.5, 1)
    ]
    blade = weapon(range=0.1, box_half_size=0.01, window_closes=0.25 + 2 / 60, slashes=[{"keyframes": keyframes}])
    sim, hero = alone(blade, {"kinds": {"pole": {"extends": "dummy", "radius": 0.05}}})
    poles = sim.spawn_many("pole", at=[polar(1.95, degrees) for degrees in range(-88, 90, 7)], team=1)
    sim.spawn_many("pole", at=[polar(2.1, 3), polar(1.95, 96), polar(1.95, -96)], team=1)
    assert sorted(strike(sim, hero).victim) == sorted(poles.id)


def test_the_blade_is_swept_along_the_attackers_own_way():
    thin = weapon(range=0.1, box_half_size=0.02, window_opens=0.2, lunge_ends=0, slashes=[{"keyframes": [
        {"at": at, "start": [0, 0.5, 1], "end": [0, 1.5, 1]} for at in (0, 1)
    ]}])  # fmt: skip
    sim, hero = alone(thin, {"kinds": {"pole": {"extends": "dummy", "radius": 0.05}}}, tick_rate=10)
    hero.steer(forward=1)
    wait(sim, 1)
    ahead = np.array([1.0, 1.35, 1.65, 1.95, 2.25, 2.6])
    poles = sim.spawn_many("pole", at=[(hero.position[0] + x, -1, 0) for x in ahead], team=1)
    assert strike(sim, hero).victim.tolist() == poles.id[1:-1].tolist()


@pytest.mark.parametrize(("arrives", "hit"), [(23, True), (24, False)])
def test_a_target_that_arrives_after_the_window_is_not_hit(arrives, hit):
    sim, hero, foe = duel(distance=20)
    hero.press("strike")
    sim.step(arrives)
    sim.world.get(foe.id, Transform).position = polar(1, 30)
    wait(sim, 1)
    assert foe.attribute("health") == (66 if hit else 100)


@pytest.mark.parametrize(("top", "hit"), [(3, False), (0.9, True)])
def test_a_wall_blocks_the_blade_if_it_is_as_high(top, hit):
    sim, hero, _ = duel(distance=1, boxes=[((0.49, -5, 0), (0.51, 5, top))])
    assert (len(strike(sim, hero)), len(sim.events("whiff"))) == ((1, 0) if hit else (0, 1))


@pytest.mark.parametrize("friendly_fire", [False, True])
def test_allies_are_hit_only_with_friendly_fire_and_the_attacker_never(friendly_fire):
    sim, hero = alone({"melee": {"friendly_fire": friendly_fire}, "kinds": {"crate": {}}})
    ally = sim.spawn("dummy", at=polar(1.1, 25))
    sim.spawn("crate", at=polar(1.1, -25), team=1)
    assert strike(sim, hero).victim.tolist() == [ally.id] * friendly_fire


def test_two_fighters_can_kill_each_other_on_one_tick():
    sim, hero, foe = duel(weapon(damage=100), foe="soldier", distance=1)
    hero.press("strike")
    foe.press("strike")
    assert [alive for _, alive in record_changes(sim, lambda: (hero.alive, foe.alive), 1)] == [(False, False)]
    assert sim.event_counts()["kill"] == 2


def test_damage_is_the_familys_effect_scaled_by_melee_damage():
    effects = {
        "bleed": {"duration": 0.2, "period": 0.1, "damage": {"caller": "amount", "scale": 0.25}},
        "mastery": {"infinite": True, "percent": {"melee_damage": 50}},
    }
    sim, hero, foe = duel(weapon(effect="bleed"), {"effects": effects})
    apply(sim, hero, "mastery")
    strike(sim, hero)
    assert sim.events("damaged").tolist() == [(foe.id, hero.id, 12.75, "physical")] * 2


@pytest.mark.parametrize("ticks", [1, 17])
def test_a_swing_leaves_nothing_when_both_are_despawned(ticks):
    sim, hero, foe = duel()
    press(sim, hero, "strike")
    sim.step(ticks)
    sim.world.despawn(np.array([hero.id, foe.id]))
    wait(sim, 1)
    assert len(sim.world) == 0
    sim.validate()
