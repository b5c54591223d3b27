"""Damage, death and respawn."""

import math

import numpy as np
import pytest

from tests.features.arena import alone, apply, arena, duel, horizontal_speed, press, record_changes, wait
from warband.content import ATTRIBUTES, tag_names
from warband.errors import UsageError


def test_damage_lands_on_the_next_tick_and_credits_its_source():
    sim, hero, foe = duel()
    foe.apply_effect("damage", source=hero, amount=40)
    assert foe.attribute("health") == 100
    sim.step()
    assert foe.attribute("health") == 60
    assert sim.events("damaged").tolist() == [(foe.id, hero.id, 40, "physical")]


def test_damage_passes_through_resistance_and_armour():
    content = {
        "kinds": {"soldier": {"character": {"attributes": {"physical_resistance": 25, "armour": 50}}}},
        "damage_types": {"poison": {"armoured": False}},
        "effects": {"venom": {"damage": 10, "damage_type": "poison"}},
    }
    sim, hero = alone(content)
    apply(sim, hero, "damage", amount=40)
    assert hero.attribute("health") == pytest.approx(100 - 40 * 0.75 * 100 / 150)
    apply(sim, hero, "venom")
    assert hero.attribute("health") == pytest.approx(70)


def test_health_falls_only_as_damage():
    sim, hero = alone({"kinds": {"soldier": {"character": {"attributes": {"armour": 100}}}}})
    apply(sim, hero, "heal", amount=-40)
    assert (hero.attribute("health"), sim.events("damaged").amount.tolist()) == (80, [20])
    apply(sim, hero, "heal", amount=500)
    assert hero.attribute("health") == 100


def test_many_hits_on_one_tick_make_one_kill():
    sim, hero, foe = duel()
    for source in (None, hero, foe, None):
        foe.apply_effect("damage", source=source, amount=60)
    wait(sim, 1)
    assert sim.events("kill").tolist() == [(hero.id, foe.id)]
    assert sim.events("damaged").amount.tolist() == [60, 40]
    assert (foe.alive, foe.attribute("health"), hero.alive) == (False, 0, True)


def test_the_dead_stay_dead_and_take_no_effects():
    sim, hero = alone()
    apply(sim, hero, "damage", amount=100)
    apply(sim, hero, "heal", amount=50)
    apply(sim, hero, "stagger")
    assert not hero.has_tag("State")
    hero.steer(forward=1)
    wait(sim, 5)
    assert (hero.alive, hero.attribute("health"), hero.position[0]) == (False, 0, 0)


def test_a_maximum_of_nothing_kills():
    sim, hero = alone({"effects": {"wither": {"duration": 1, "multiply": {"max_health": 0}}}})
    apply(sim, hero, "wither")
    assert (hero.alive, len(sim.events("kill")), hero.attribute("max_health")) == (False, 1, 100)


@pytest.mark.parametrize("action", ["dash", "strike"])
def test_death_cancels_everything_and_leaves_no_tag_or_motion(action):
    sim, hero, foe = duel(distance=5.5)
    press(sim, hero, action)
    apply(sim, hero, "damage", amount=100)
    assert sim.events("ability_ended").tolist() == [(hero.id, action, True)]
    assert not hero.has_tags(any=tag_names(sim.content))
    fell_at = hero.position
    sim.step()
    assert horizontal_speed(hero) == 0
    wait(sim, 1)
    assert np.allclose(hero.position, fell_at, atol=1e-3)
    assert (foe.attribute("health"), foe.has_tag("State"), len(sim.world)) == (100, False, 2)


def attributes_of(hero, sim):
    return {name: (hero.attribute(name), hero.attribute(name, base=True)) for name in sim.content[ATTRIBUTES]}


@pytest.mark.parametrize("dead", [True, False])
def test_respawn_makes_a_character_as_new(dead):
    sim, hero = alone({"kinds": {"soldier": {"character": {"attributes": {"max_health": 150}}}}})
    new = attributes_of(hero, sim)
    hero.equip("mma4")
    press(sim, hero, "dash")
    apply(sim, hero, "gain_flow", "mounted")
    apply(sim, hero, "damage", amount=500 if dead else 5)
    hero.respawn(at=(5, 6, 0), yaw=1.0)
    sim.step()
    assert sim.events("respawned").who.tolist() == [hero.id]
    assert np.allclose([*hero.position, hero.yaw, *hero.velocity], [5, 6, 0, 1, 0, 0, 0], atol=0.03)
    assert (hero.alive, hero.has_tag("State"), hero.wears("mma3"), hero.wears("mma4")) == (True, False, True, False)
    assert attributes_of(hero, sim) == new
    assert (hero.attribute("health"), hero.attribute("dash_charges")) == (150, 2)


def test_what_is_marked_to_survive_death_does():
    content = {
        "attributes": {"xp": {"survives_death": True}},
        "effects": {
            "learn": {"infinite": True, "grants": ["Skill.Hardy"], "plus": {"max_health": 20}, "survives_death": True},
            "earn": {"plus": {"xp": 7}},
        },
    }
    sim, hero = alone(content)
    apply(sim, hero, "learn", "earn")
    apply(sim, hero, "damage", amount=100)
    assert hero.has_tag("Skill.Hardy")
    hero.respawn()
    sim.step()
    assert (hero.has_tag("Skill.Hardy"), hero.attribute("xp"), hero.attribute("health")) == (True, 7, 120)


def test_the_respawn_rule_brings_the_dead_home_after_its_delay():
    sim = arena({"respawn": {"enabled": True, "delay": 2}}, tick_rate=10)
    hero = sim.spawn("soldier", at=(3, 4, 0), yaw=math.pi / 2)
    hero.press("dash")
    wait(sim, 0.9)
    apply(sim, hero, "damage", amount=100)
    assert record_changes(sim, lambda: hero.alive, 4) == [(3.1, True)]
    assert np.allclose(hero.position, (3, 4, 0), atol=0.03)


def test_the_rule_counts_from_the_latest_death_and_passes_over_the_despawned():
    sim, hero, foe = duel({"respawn": {"enabled": True, "delay": 2}}, tick_rate=10)
    foe.apply_effect("damage", amount=100)
    apply(sim, hero, "damage", amount=100)
    foe.despawn()
    wait(sim, 0.8)
    hero.respawn()
    apply(sim, hero, "damage", amount=100)
    assert record_changes(sim, lambda: hero.alive, 4) == [(3.1, True)]
    assert not foe.alive


@pytest.mark.parametrize(("setting", "hurts"), [({}, False), ({"fall_damage": {"safe_speed": 10}}, True)])
def test_fall_damage_is_a_setting_of_the_kind(setting, hurts):
    sim = arena({"kinds": {"soldier": {"character": setting}}})
    low, high = sim.spawn_many("soldier", at=[(0, 0, 4), (5, 0, 10)])
    wait(sim, 2)
    expected = 100 - 10 * (math.sqrt(2 * 9.8 * 10) - 10) if hurts else 100
    assert (low.attribute("health"), high.attribute("health")) == (100, pytest.approx(expected, abs=2))


def test_falling_out_of_the_level_kills_whatever_the_resistance():
    sim = arena({"kinds": {"soldier": {"character": {"attributes": {"physical_resistance": 100}}}}})
    hero = sim.spawn("soldier", at=(60, 0, 0))
    wait(sim, 6)
    assert sim.events("kill").tolist() == [(0, hero.id)]


def test_a_kind_with_no_character_table_has_no_attributes():
    sim = arena({"kinds": {"crate": {}}})
    crate = sim.spawn("crate", at=(0, 0, 0))
    assert (crate.alive, crate.has_tag("State")) == (True, False)
    with pytest.raises(UsageError, match=r"\[kinds.crate.character\]"):
        crate.apply_effect("damage", amount=1)
