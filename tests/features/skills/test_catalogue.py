"""Each skill of the catalogue makes its difference in a scene, whether it is learnt or its tag is granted."""

import math
from functools import partial

import numpy as np
import pytest

from tests.features.arena import wait
from tests.features.skill_scenes import equip, health_lost, learn_with_prerequisites, press_and_wait, scene
from warband.content.crafting.schema import RECIPES
from warband.content.skills import SKILLS

approx = partial(pytest.approx, abs=1e-3)
TRUCK = {"kinds": {"truck": {"extends": "dummy", "character": {"grants": ["Vehicle"]}}}}


def push(teach, action="telek_fast_push"):
    sim, hero = scene()
    others = sim.spawn_many("dummy", at=[(2, 0, 0), (0, -3, 0), (-5, 0, 0)], team=[1, 0, 1])
    before = np.linalg.norm(others.position, axis=1)
    teach(sim, hero)
    refused = press_and_wait(sim, hero, action, 1)
    return (
        refused,
        health_lost(others).tolist(),
        (np.linalg.norm(others.position, axis=1) > before + 2).tolist(),
        health_lost(hero),
    )


def blade(teach, wounded=0):
    sim, hero = scene()
    foe = sim.spawn("dummy", at=(3, 0, 0), team=1)
    teach(sim, hero)
    foe.apply_effect("damage", amount=wounded)
    sim.step()
    press_and_wait(sim, hero, "strike", 1)
    return sim.events("hit").amount.sum(), bool(sim.events("strike").finisher[0])


def closing_blow(teach):
    fresh, finished_fresh = blade(teach, wounded=49)
    weak, finished_weak = blade(teach, wounded=50)
    return finished_fresh, finished_weak, round(float(weak / fresh), 3)


def punch(teach):
    sim, hero = scene()
    foes = sim.spawn_many("dummy", at=[(1.2, 0, 0), (2, 0.5, 0), (-1, 0, 0)], team=1)
    teach(sim, hero)
    hero.hold("sprint")
    press_and_wait(sim, hero, "strike")
    at_once = health_lost(foes).tolist(), hero.has_tag("State.Melee.Striking")
    return *at_once, press_and_wait(sim, hero, "special_punch")


def bullet(teach):
    sim, hero = scene()
    foe = sim.spawn("dummy", at=(10, 0, 0), team=1)
    teach(sim, hero)
    equip(sim, hero, "pistol")
    press_and_wait(sim, hero, "fire", 0.2)
    return health_lost(foe)


def ricochets(teach):
    sim, _ = scene()
    crowd = sim.spawn_many("soldier", at=[(x - 20, y - 10, 0) for x in range(30) for y in range(20)])
    teach(sim, crowd)
    equip(sim, crowd, "pistol")
    crowd.tilt(math.radians(-15))
    press_and_wait(sim, crowd, "fire", 0.1)
    return (sim.events("impact").fate == "ricocheted").sum() / len(crowd)


def penetration(teach):
    sim, hero = scene()
    foes = sim.spawn_many("dummy", at=[(3 + x, 0, 0) for x in range(6)], team=1)
    teach(sim, hero)
    equip(sim, hero, "rifle")
    press_and_wait(sim, hero, "fire", 0.2)
    return int((health_lost(foes) > 0).sum())


def healing(teach, action):
    sim, hero = scene(TRUCK)
    places = [("dummy", 3, 0), ("dummy", 12, 0), ("dummy", -2, 1), ("truck", 1.5, 0), ("pony", -4, 0)]
    patients = sim.crowd([hero.id, *(sim.spawn(kind, at=(x, 0, 0), team=team).id for kind, x, team in places)])
    teach(sim, hero)
    patients.apply_effect("damage", amount=50)
    sim.step()
    return press_and_wait(sim, hero, action), (50 - health_lost(patients)).tolist()


def squad(teach, action):
    sim, hero = scene()
    foe = sim.spawn("dummy", at=(8, 0, 0), team=1)
    teach(sim, hero)
    refused = press_and_wait(sim, hero, action)
    recruits = sim.crowd(sim.events("summoned").who)
    strength = recruits.attribute("health").tolist()
    wait(sim, 8)
    fought = not foe.alive
    wait(sim, 13)
    sim.validate()
    return refused, strength, fought, len(sim.world)


def vision(teach, action, zone):
    sim, hero = scene(zones=[zone])
    foe = sim.spawn("dummy", at=(10, 0, 0), team=1)
    teach(sim, hero)
    senses = [hero.sense_of(foe)]
    for _ in range(3):
        press_and_wait(sim, hero, action)
        senses.append(hero.sense_of(foe))
    return senses


def smell(teach):
    sim, hero = scene(zones=[("Zone.Hazard", (-9, 5, 0), (-8, 6, 1)), ("Zone.Hazard", (-30, 5, 0), (-29, 6, 1))])
    behind = sim.spawn_many("dummy", at=[(-5, 0, 0), (-6, 2, 0), (-7, -2, 0), (-20, 0, 0)], team=[1, 0, 0, 1])
    teach(sim, hero)
    behind[2].apply_effect("damage", amount=100)
    sim.step()
    return [hero.sense_of(other) for other in behind], hero.sensed_hazards().volume.tolist()


def find(teach):
    sim, hero = scene()
    for item, x in (("scrap", 6), ("wire", -9), ("hide", 11)):
        sim.spawn_loot(item, (x, 0, 0), count=3)
    teach(sim, hero)
    return press_and_wait(sim, hero, "telek_find"), hero.inventory


def throw(teach):
    sim, hero = scene()
    foe = sim.spawn("dummy", at=(9, 0, 0), team=1)
    sim.spawn_prop("crate", (-2, 3, 0))
    teach(sim, hero)
    return press_and_wait(sim, hero, "telek_throw_prop", 1), health_lost(foe)


def teleport(teach):
    sim, hero = scene()
    teach(sim, hero)
    press_and_wait(sim, hero, "teleport", 0.5)
    hero.teleport((20, 0, 0))
    sim.step()
    visited = []
    for _ in range(3):
        refused = press_and_wait(sim, hero, "teleport", 0.5)
        visited.append(round(hero.position[0]))
    return refused, visited


def craft(teach, recipe):
    sim, hero = scene()
    sim.spawn_station("workbench", (1, 0, 0))
    sim.spawn_station("armoury", (0, 1, 0))
    settings = sim.content[RECIPES][recipe]
    if settings.station == "armoury" and not settings.tag.endswith("BasicMilitary"):
        hero.grant_tag("CharacterStates.Craft.BasicMilitary")
    for item, count in settings.needs.items():
        hero.give(item, count)
    teach(sim, hero)
    return hero.craft(recipe).reason, hero.count(recipe) > 0


def health(teach):
    sim, hero = scene()
    teach(sim, hero)
    return hero.attribute("max_health")


def wound(teach, effect, seconds=1 / 60):
    sim, hero = scene()
    teach(sim, hero)
    before = hero.attribute("health")
    hero.apply_effect(effect, amount=50)
    wait(sim, seconds)
    return before - hero.attribute("health")


REFUSED = ["missing_tag"]
UNPUSHED = (REFUSED, [0, 0, 0], [False] * 3, 0)
PUSHED = ([], [8, 8, 0], [True, True, False], 0)
DARK = ("Zone.Dark", (5, -5, 0), (15, 5, 3))
SMOKE = ("Zone.Smoke", (4, -5, 0), (6, 5, 3))
CRAFTS = {
    "Melee": "two_handed",
    "AmmoExplosive": "explosive_round",
    "AmmoElectro": "electric_round",
    "Firearms": "rifle",
    "Nylon": "nylon",
    "Leather": "leather",
    "Rubber": "rubber",
    "Microchips": "microchip",
    "LegendaryFirearms": "legendary_rifle",
    "LegendaryMelee": "legendary_blade",
    "BasicMilitary": "vest",
}

# The scene, and what it shows without the skill and with it. Both times the hero has the skills that lead to it.
CASES = {
    "TelekFastPush": (push, UNPUSHED, PUSHED),
    "IDColdWeapons1": (lambda teach: blade(teach)[0], 34, approx(34 * 1.15)),
    "IDColdWeapons2": (lambda teach: blade(teach)[0], approx(34 * 1.15), approx(34 * 1.35)),
    "ClosingBlow": (closing_blow, (False, False, 1), (False, True, 2)),
    "SpecialPunch": (punch, ([0, 0, 0], True, REFUSED), ([55, 0, 0], False, ["cooldown"])),
    "IDFireWeapons1": (bullet, approx(25), approx(25 * 1.15)),
    "IDFireWeapons2": (bullet, approx(25 * 1.15), approx(25 * 1.35)),
    "RicochetChance": (ricochets, approx(0.3, abs=0.07), approx(0.6, abs=0.07)),
    "BulletEnergyLoose": (penetration, 2, 4),
    "HealAround": (partial(healing, action="heal_around"), (REFUSED, [0] * 6), ([], [30, 30, 0, 0, 0, 0])),
    "HealAroundAdv": (partial(healing, action="heal_around_adv"), (REFUSED, [0] * 6), ([], [45, 45, 0, 0, 45, 45])),
    "RookieSquad": (partial(squad, action="rookie_squad"), (REFUSED, [], False, 2), ([], [60] * 3, True, 2)),
    "ProfessionalSquad": (
        partial(squad, action="professional_squad"),
        (REFUSED, [], False, 2),
        ([], [150] * 3, True, 2),
    ),
    "NightVision": (partial(vision, action="night_vision", zone=DARK), ["none"] * 4, ["none", "night_vision"] * 2),
    "ThermalVision": (
        partial(vision, action="thermal_vision", zone=SMOKE),
        ["none"] * 4,
        ["none", "thermal_vision"] * 2,
    ),
    "Smell": (smell, (["none"] * 4, []), (["smell", "none", "smell", "none"], [0])),
    "TelekFind": (find, (REFUSED, {}), ([], {"scrap": 3, "wire": 3})),
    "TelekFindThrProp": (throw, (REFUSED, 0), ([], 30)),
    "Teleport": (teleport, (REFUSED, [20, 20, 20]), ([], [20, 0, 20])),
    **{key: (partial(craft, recipe=made), ("missing_tag", False), ("none", True)) for key, made in CRAFTS.items()},
    "Vitality1": (health, 100, 120),
    "Vitality2": (health, 120, 150),
    "Regeneration": (partial(wound, effect="damage", seconds=10), 50, approx(30, abs=1.1)),
    "ThickSkin": (partial(wound, effect="damage"), 50, approx(42.5)),
    "BulletResistance": (partial(wound, effect="bullet_damage"), 50, approx(42.5)),
    "BlastResistance": (partial(wound, effect="blast_damage"), 50, approx(35)),
    "ShockResistance": (partial(wound, effect="shock_damage"), 50, approx(35)),
}


def teacher(key, how):
    def teach(sim, who):
        skill = sim.content[SKILLS][key]
        for previous in skill.previous:
            if how == "learnt":
                learn(sim, who, previous)
            else:
                who.grant_tag(sim.content[SKILLS][previous].tag)
        if how == "learnt":
            learn(sim, who, key)
        elif how == "granted":
            who.grant_tag(skill.tag)

    return teach


def learn(sim, who, key):
    for each in sim.crowd(np.atleast_1d(who.id)):
        learn_with_prerequisites(sim, each, key)


@pytest.mark.parametrize("how", ["lacking", "learnt", "granted"])
@pytest.mark.parametrize("key", CASES)
def test_a_skill_makes_its_difference(key, how):
    observe, lacking, having = CASES[key]
    assert observe(teacher(key, how)) == (lacking if how == "lacking" else having)


def test_every_skill_of_the_tree_has_a_scene():
    assert set(scene()[0].content[SKILLS]) == set(CASES)


def test_the_bots_push_is_granted_outside_the_tree():
    tag = "CharacterStates.UnusualSkills.TelekFastPushAI"
    assert tag not in [skill.tag for skill in scene()[0].content[SKILLS].values()]
    assert push(lambda _, hero: None, "telek_fast_push_ai") == UNPUSHED
    assert push(lambda _, hero: hero.grant_tag(tag), "telek_fast_push_ai") == PUSHED


def test_the_advanced_heal_lets_the_plain_one_reach_vehicles_too():
    assert healing(teacher("HealAroundAdv", "learnt"), "heal_around") == ([], [30, 30, 0, 0, 30, 30])
