"""Inventories, loot and props."""

import random
from collections import Counter

import pytest

from tests.features.arena import wait
from tests.features.skill_scenes import health_lost, learn_with_prerequisites, press_and_wait, scene
from warband.components.items import MAX_STACK_SIZE, MAX_STACKS, Loot, Prop
from warband.content.crafting.schema import RECIPES
from warband.content.items import ITEMS

WALL = ((0.6, -3, 0), (0.7, 3, 3))
JUNK = {"items": {f"junk{number}": {} for number in range(MAX_STACKS)}}


def everything(sim, crowd):
    """All the items in these inventories and in the level."""
    total = sum((Counter(each.inventory) for each in crowd), Counter())
    for _, piles in sim.world.query(Loot):
        for pile in piles:
            total[sim.content[ITEMS].names[pile["item"]]] += int(pile["count"])
    return total


def test_interact_takes_only_the_loot_in_reach_and_in_sight():
    sim, hero = scene(boxes=[WALL])
    for item, x in (("scrap", -1), ("wire", 1), ("hide", -2)):
        sim.spawn_loot(item, (x, 0, 0), count=2)
    press_and_wait(sim, hero, "interact")
    assert (hero.inventory, sim.events("looted").what.tolist(), len(sim.world)) == ({"scrap": 2}, ["scrap"], 3)


def test_what_does_not_fit_stays_in_the_level():
    sim, hero = scene(JUNK)
    hero.give("scrap", MAX_STACK_SIZE - 1)
    hero.give("scrap", 5)
    for item in JUNK["items"]:
        hero.give(item)
    press_and_wait(sim, hero, "interact")
    assert (hero.count("scrap"), len(hero.inventory)) == (MAX_STACK_SIZE, MAX_STACKS)
    assert everything(sim, [hero]) == {"scrap": MAX_STACK_SIZE + 4, **dict.fromkeys(JUNK["items"], 1)}


@pytest.mark.parametrize("seed", range(4))
def test_items_are_never_lost_or_made_from_nothing(seed):
    sim, _ = scene()
    rng = random.Random(seed)
    expected = Counter()
    crowd = sim.spawn_many("soldier", at=[(1 + x, 0, 0) for x in range(4)])
    sim.spawn_station("workbench", (2, 1, 0))
    recipes = sim.content[RECIPES]
    raw = ["scrap", "fibre", "hide", "resin", "powder", "wire"]
    made = 0
    for each in crowd:
        learn_with_prerequisites(sim, each, "AmmoElectro")
        learn_with_prerequisites(sim, each, "TelekFind")
    for _ in range(300):
        some = crowd[rng.randrange(4) :]
        item = rng.choice(raw)
        count = rng.randrange(1, 4)
        match rng.choice(["give", "lay", "drop", "craft", "craft", "interact", "telek_find"]):
            case "give":
                some.give(item, count)
                expected[item] += count * len(some)
            case "lay":
                sim.spawn_loot(item, (rng.uniform(0, 6), 0, 0), count=count)
                expected[item] += count
            case "drop":
                some.drop(item, count)
            case "craft":
                name = rng.choice(list(recipes))
                for _ in range(some.craft(name).ok.sum()):
                    expected = expected + Counter(recipes[name].makes) - Counter(recipes[name].needs)
                    made = made + 1
            case action:
                press_and_wait(sim, some, action, 0.2)
    assert everything(sim, crowd) == expected
    assert made > 10
    sim.validate()


def test_the_nearest_prop_is_thrown_hurts_one_enemy_and_lands_to_be_thrown_again():
    sim, hero = scene()
    others = sim.spawn_many("dummy", at=[(3, 0, 0), (6, 0, 0), (7, 0, 0)], team=[0, 1, 1])
    sim.spawn_prop("crate", (-7, 0, 0))
    near = sim.spawn_prop("barrel", (0, 2, 0))
    learn_with_prerequisites(sim, hero, "TelekFindThrProp")
    for damage in (50, 100):
        press_and_wait(sim, hero, "telek_throw_prop", 2)
        prop = sim.world.get(near, Prop)
        assert (sim.events("thrown").prop.tolist(), health_lost(others).tolist()) == ([near], [0, damage, 0])
        assert (prop.flying, prop.position.z) == (False, pytest.approx(0, abs=0.02))


def test_a_wall_stops_a_prop_and_hides_one():
    sim, hero = scene(boxes=[WALL])
    foe = sim.spawn("dummy", at=(3, 0, 0), team=1)
    sim.spawn_prop("crate", (1, 0, 0))
    seen = sim.spawn_prop("crate", (-4, 0, 0))
    learn_with_prerequisites(sim, hero, "TelekFindThrProp")
    press_and_wait(sim, hero, "telek_throw_prop")
    assert sim.events("thrown").prop.tolist() == [seen]
    wait(sim, 2)
    prop = sim.world.get(seen, Prop)
    assert (health_lost(foe), prop.flying, 0.5 < prop.position.x < 0.6) == (0, False, True)
