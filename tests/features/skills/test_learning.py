"""Experience, levels, points, and the rules of learning."""

import random

import numpy as np
import pytest

import warband as wb
from tests.features.arena import wait
from tests.features.skill_scenes import learn_with_prerequisites, press_and_wait, scene
from warband.components.skills import Learn
from warband.components.tags import PermanentTags
from warband.content.skills import SKILLS
from warband.errors import UsageError

HEAL = "CharacterStates.SkillTree.Specials.HealAround"
STATS = ("max_health", "melee_damage", "firearm_damage", "regeneration", "ricochet_chance", "physical_resistance")
EXTRA = {
    "skills": {
        "Double": {"tag": "Own.Double", "stat": "Max Health", "rule": "multiply", "value": 2, "points": 0},
        "Below": {"tag": "Own.Double.Below", "resistance": {"Physical": 10}, "points": 0},
    },
    "effects": {
        "boon": {"duration": 1, "grants": ["Own.Double", "CharacterStates.SkillTree.Specials.NightVision"]},
    },
    "kinds": {
        "giant": {"extends": "dummy", "character": {"grants": ["Own.Double"]}},
        "medic": {"extends": "soldier", "skills": {"experience": 210, "plan": ["Vitality2", "HealAround", "Nylon"]}},
    },
    "brains": {"pupil": {"states": {"study": {"rules": {"learn": {"press": ["learn"]}}}}}},
}


def test_a_character_starts_with_nothing_and_carries_nothing():
    sim, hero = scene()
    assert (hero.level, hero.experience, hero.skill_points, hero.skills, hero.learnable()) == (1, 0, 0, [], [])
    assert not sim.world.has(hero.id, PermanentTags)


def test_learning_spends_the_points_and_grants_the_tag_at_once():
    sim, hero = scene()
    hero.grant_xp(500)
    outcome = hero.learn("HealAround")
    assert (outcome.ok, bool(outcome), outcome.reason) == (True, True, "none")
    assert (hero.level, hero.skill_points, hero.has_tag(HEAL), hero.skills, sim.tick) == (5, 3, True, ["HealAround"], 0)
    assert sim.events("learned").skill.tolist() == ["HealAround"]
    assert hero.learn(HEAL).reason == "already_learned"


def test_the_first_check_that_fails_is_the_reason_and_a_refusal_changes_nothing():
    sim, hero = scene()

    def refusal():
        before = sim.checksum()
        outcome = hero.learn("ThickSkin")
        assert not outcome.ok
        assert sim.checksum() == before
        return outcome.reason

    assert refusal() == "level"
    hero.grant_xp(331)
    assert all(hero.learn(key) for key in ("Nylon", "Leather", "Melee"))
    assert refusal() == "points"
    hero.grant_xp(133)
    assert refusal() == "prerequisites"
    hero.grant_tag("CharacterStates.SkillTree.Survival.ThickSkin")
    assert refusal() == "already_learned"


def test_levels_begin_exactly_where_the_curve_says():
    sim, _ = scene({"progression": {"levels": [10, 25, 70], "points_per_level": 2}})
    crowd = sim.spawn_many("dummy", at=[(x, 5, 0) for x in range(6)])
    for _ in range(2):
        crowd.grant_xp([4, 5, 12, 13, 35, 10**9])
    assert crowd.level.tolist() == [1, 2, 2, 3, 4, 4]
    assert crowd.skill_points.tolist() == [0, 2, 2, 4, 6, 6]


def test_a_million_experience_buys_the_whole_tree_and_any_order_gives_the_same_stats():
    stats = set()
    for seed in range(8):
        sim, hero = scene(EXTRA)
        hero.grant_xp(1_000_000)
        choose = random.Random(seed).choice
        while offered := hero.learnable():
            assert hero.learn(choose(offered))
        assert hero.skills == list(sim.content[SKILLS])
        stats.add(tuple(hero.attribute(name) for name in STATS))
    assert len(stats) == 1
    assert stats.pop() == pytest.approx(((100 * 2 + 20) * 1.25, 1.35, 1.35, 2, 2, 25))


@pytest.mark.parametrize("seed", range(4))
def test_learning_follows_a_plain_reference_and_no_point_is_lost_or_made(seed):
    sim, hero = scene()
    rng = random.Random(seed)
    known = set()
    skills = sim.content[SKILLS]

    def points():
        return hero.level - 1 - sum(skills[key].points for key in known)

    def reason(key):
        skill = skills[key]
        met = [each in known for each in skills[key].previous]
        checks = {
            "already_learned": key in known,
            "level": hero.level < skill.level,
            "points": points() < skill.points,
            "prerequisites": met and not (all if skill.needs_each else any)(met),
        }
        return next(filter(checks.get, checks), "none")

    for turn in range(250):
        key = rng.choice(list(skills))
        hero.grant_xp(rng.randrange(60))
        expected = reason(key)
        assert hero.learn(key).reason == expected
        known |= {key} if expected == "none" else set()
        if turn % 50 == 0:
            hero.apply_effect("damage", amount=1000) if hero.alive else hero.respawn()
            sim.step()
            assert hero.learnable() == [each for each in skills if reason(each) == "none"]
        assert hero.skill_points == points()
    assert set(hero.skills) == known
    assert len(known) > 10


def test_a_skill_asked_for_twice_at_once_is_paid_for_once():
    sim, hero = scene()
    hero.grant_xp(500)
    assert sim.crowd([hero.id, hero.id]).learn("Nylon").reason.tolist() == ["none", "already_learned"]
    for _ in range(2):
        sim.world.send(Learn(hero.id, sim.content[SKILLS].row("Leather")))
    sim.step()
    assert (hero.skill_points, hero.skills) == (2, ["Nylon", "Leather"])


def test_skills_survive_death_and_respawn():
    sim, hero = scene()
    learn_with_prerequisites(sim, hero, "Vitality2")
    hero.apply_effect("damage", amount=1000)
    sim.step()
    assert (hero.alive, hero.skills) == (False, ["Vitality1", "Vitality2"])
    hero.respawn()
    sim.step()
    assert (hero.attribute("health"), hero.experience) == (150, 1_000_000)


def test_a_tag_from_an_effect_or_a_kind_is_the_skill_for_as_long_as_it_is_held():
    sim, hero = scene(EXTRA)
    giant = sim.spawn("giant", at=(5, 0, 0))
    assert (giant.attribute("health"), giant.skills) == (200, ["Double"])
    hero.apply_effect("boon")
    sim.step()
    press_and_wait(sim, hero, "night_vision")
    assert (hero.attribute("max_health"), hero.has_tag("State.Sense.Night")) == (200, True)
    assert hero.learn("Double").reason == "already_learned"
    wait(sim, 1)
    assert (hero.attribute("max_health"), hero.has_tag("State.Sense.Night"), hero.skills) == (100, False, [])


def test_a_tag_below_a_skills_tag_is_not_that_skill():
    _, hero = scene(EXTRA)
    assert hero.learn("Below")
    assert (hero.skills, hero.attribute("max_health")) == (["Below"], 100)


def test_only_the_killing_of_an_enemy_gives_experience():
    sim, hero = scene()
    victims = sim.spawn_many("dummy", at=[(x, 5, 0) for x in range(3)], team=[1, 2, 0])
    victims.apply_effect("damage", source=hero, amount=100)
    sim.step()
    assert (hero.experience, hero.level, sim.events("level_gained").level.tolist()) == (100, 2, [2])


def test_a_brain_learns_by_its_kinds_plan_and_by_chance_without_one():
    sim, _ = scene(EXTRA)
    medic = sim.spawn("medic", at=(5, 0, 0), brain="pupil")
    others = sim.spawn_many("soldier", at=[(x, 5, 0) for x in range(10)], brain="pupil")
    others.grant_xp(100)
    wait(sim, 2)
    assert (medic.skills, medic.skill_points) == (["HealAround", "Nylon"], 0)
    assert not others.skill_points.any()
    assert len({tuple(each.skills) for each in others}) > 2


def test_a_snapshot_holds_what_was_learnt():
    sim, hero = scene()
    hero.grant_xp(500)
    before = sim.snapshot()
    hero.learn("Vitality1")
    after = sim.checksum()
    sim.restore(before)
    assert (hero.skills, hero.skill_points, hero.attribute("max_health")) == ([], 4, 100)
    hero.learn("Vitality1")
    assert sim.checksum() == after


def test_a_reload_changes_what_a_learnt_skill_gives():
    sim, hero = scene({"skills": {"Vitality1": {"value": 21}}})
    learn_with_prerequisites(sim, hero, "Vitality1")
    sim.reload([{"skills": {"Vitality1": {"value": 50}}}])
    sim.step()
    assert hero.attribute("max_health") == 150


def test_explain_names_the_skill_behind_a_tag_and_a_stat(capsys):
    sim, hero = scene()
    learn_with_prerequisites(sim, hero, "Vitality1")
    wb.explain(hero)
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert "CharacterStates.SkillTree.Survival.Vitality1 from its permanent tags" in lines
    assert "max_health 120 (base 100; plus 20 from tag CharacterStates.SkillTree.Survival.Vitality1)" in lines


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda hero: hero.learn("healaround"), "Did you mean 'HealAround'"),
        (lambda hero: hero.learn(None), "Unknown name in"),
        (lambda hero: hero.grant_xp(-1), "0 or more"),
        (lambda hero: hero.grant_xp(1.5), "whole numbers"),
        (lambda hero: hero.grant_xp(np.nan), "finite"),
        (lambda hero: hero.grant_tag("No.Such"), "Unknown tag"),
        (lambda hero: hero.give("scrap", -1), "0 or more"),
        (lambda hero: hero.give("scarp"), "Did you mean 'scrap'"),
        (lambda hero: hero.use("scrap"), "cannot be put on"),
        (lambda hero: hero.craft("nothing"), r"Unknown name in \[recipes\]"),
        (lambda hero: hero.tilt(45), "radians"),
        (lambda hero: hero.durability("pistol"), "is no armour"),
        (lambda hero: hero.sense_of(987), "not a character"),
    ],
)
def test_misuse_is_explained_and_changes_nothing(misuse, message):
    sim, hero = scene()
    before = sim.checksum()
    with pytest.raises(UsageError, match=message):
        misuse(hero)
    assert sim.checksum() == before


def test_members_name_the_feature_that_is_off(flat_level):
    sim = wb.Simulation(flat_level, features=[])
    hero = sim.spawn("soldier", at=(0, 0, 0))
    for feature, member in {
        "skills": lambda: hero.learn("Nylon"),
        "inventory": lambda: sim.spawn_loot("scrap", (0, 0, 0)),
        "crafting": lambda: hero.craft("nylon"),
        "armour": lambda: hero.durability("vest"),
        "firearms": lambda: hero.load("ball"),
        "perception": hero.sensed,
    }.items():
        with pytest.raises(UsageError, match=f"'{feature}' feature, which is off"):
            member()
