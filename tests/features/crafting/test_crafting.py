"""Recipes and stations."""

from tests.features.skill_scenes import health_lost, learn_with_prerequisites, press_and_wait, scene
from warband.components.items import MAX_STACKS

JUNK = {"items": {f"junk{number}": {} for number in range(MAX_STACKS)}}


def test_crafting_gives_its_reasons_in_order_and_takes_nothing_unless_it_makes_all():
    sim, hero = scene(JUNK)
    hero.give("scrap", 10)

    def refusal():
        before = hero.inventory
        outcome = hero.craft("rifle")
        assert (outcome.ok, hero.inventory) == (False, before)
        return outcome.reason

    assert refusal() == "missing_tag"
    learn_with_prerequisites(sim, hero, "Firearms")
    sim.spawn_station("armoury", (1, 0, 0))
    sim.spawn_station("workbench", (3, 0, 0))
    assert refusal() == "station"
    sim.spawn_station("workbench", (2, 0, 0))
    assert refusal() == "ingredients"
    hero.give("resin", 3)
    for item in list(JUNK["items"])[2:]:
        hero.give(item)
    assert refusal() == "full"
    hero.drop("resin")  # the last of an ingredient frees its stack
    assert hero.craft("rifle")
    assert (hero.count("rifle"), hero.count("scrap"), hero.count("resin")) == (1, 1, 0)
    hero.apply_effect("damage", amount=100)
    sim.step()
    assert refusal() == "dead"


def test_a_station_is_unlocked_by_its_own_tag():
    sim, hero = scene()
    sim.spawn_station("armoury", (1, 0, 0))
    hero.grant_tag("CharacterStates.Craft.LegendaryMelee")
    assert hero.craft("legendary_blade").reason == "missing_tag"
    hero.grant_tag("CharacterStates.Craft.BasicMilitary")
    assert hero.craft("legendary_blade").reason == "ingredients"


def test_a_crafted_weapon_is_put_on_once_and_does_its_damage():
    sim, hero = scene()
    foe = sim.spawn("dummy", at=(3, 0, 0), team=1)
    hero.give("legendary_blade")
    assert (hero.use("legendary_blade"), hero.use("legendary_blade"), hero.inventory) == (True, False, {})
    press_and_wait(sim, hero, "strike", 1)
    assert health_lost(foe) == 55
