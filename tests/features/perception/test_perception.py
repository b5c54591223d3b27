"""Perception, and the brains that use it."""

import math

import numpy as np
import pytest

import warband as wb
from tests.features.arena import polar, wait
from tests.features.skill_scenes import learn_with_prerequisites, press_and_wait, scene
from warband.components.awareness import MAX_SENSED_ENEMIES, Awareness
from warband.errors import UsageError

WALL = ((2, -4, 0), (2.2, 4, 3))
SENTRY = {
    "brains": {
        "sentry": {
            "states": {"watch": {"rules": {"alarm": {"near": {"sensed": True, "within": 25}, "press": ["jump"]}}}}
        }
    }
}
NIGHT = {"perception": {"night": True}}


def test_sight_has_a_range_and_a_cone():
    sim, hero = scene()
    places = {(29.9, 0): "sight", (30.1, 5): "none", (10, 69): "sight", (10, -71): "none", (1, 180): "none"}
    others = sim.spawn_many("dummy", at=[polar(*place) for place in places], team=1)
    before = sim.checksum()
    assert [hero.sense_of(other) for other in others] == list(places.values())
    assert hero.sensed().other.tolist() == others.id[[0, 2]].tolist()
    assert sim.checksum() == before


def test_thermal_vision_shows_neither_corpses_nor_what_is_behind_a_wall():
    sim, hero = scene(boxes=[((8, 1, 0), (8.2, 9, 3))], zones=[("Zone.Smoke", (4, -9, 0), (6, 9, 3))])
    others = sim.spawn_many("dummy", at=[(10, 0, 0), (10, -2, 0), (10, 4, 0), (3, 0, 0)], team=1)
    others[1].apply_effect("damage", amount=100)
    learn_with_prerequisites(sim, hero, "ThermalVision")
    press_and_wait(sim, hero, "thermal_vision")
    assert [hero.sense_of(other) for other in others] == ["thermal_vision", "none", "none", "sight"]
    press_and_wait(sim, hero, "thermal_vision")
    assert (hero.sense_of(others[0]), "ThermalVision" in hero.skills) == ("none", True)


def test_what_brains_sense_is_the_nearest_of_what_the_levels_own_rays_show():
    sim, _ = scene(SENTRY, boxes=[WALL])
    rng = np.random.default_rng(1)
    places = np.array([(x * 3 - 17.5, y * 3 - 17.5, 0) for x in range(12) for y in range(12)], float)
    places[:, :2] += rng.uniform(-0.9, 0.9, (len(places), 2))
    places = places[abs(places[:, 0] - 2.1) > 0.6]
    yaws = rng.uniform(-3, 3, len(places))
    teams = rng.integers(0, 2, len(places))
    crowd = sim.spawn_many("dummy", at=places, yaw=yaws, team=teams)
    sim.world.add(crowd.id, Awareness())
    wait(sim, 0.5)
    everyone = sim.crowd()
    for each in crowd:
        ways = everyone.position - each.position
        distances = np.maximum(np.linalg.norm(ways, axis=1), 1e-9)
        ahead = ways[:, :2] @ (math.cos(each.yaw), math.sin(each.yaw)) > distances * math.cos(math.radians(70))
        seen = np.flatnonzero(ahead & (distances < 30))
        eyes = np.tile(each.position + np.array((0, 0, 1.76 * 0.9)), (len(seen), 1))
        seen = seen[sim.level.raycast(eyes, ways[seen] / distances[seen, None]) > distances[seen]]
        assert each.sensed().other.tolist() == everyone.id[seen].tolist()
        enemies = sorted(seen[everyone.team[seen] != each.team], key=distances.__getitem__)[:MAX_SENSED_ENEMIES]
        assert [who for who in sim.world.get(each.id, Awareness).enemies if who] == everyone.id[enemies].tolist()


@pytest.mark.parametrize(
    ("content", "boxes", "tag", "alarmed"),
    [
        ({}, [], None, True),
        ({}, [WALL], None, False),
        ({}, [WALL], "CharacterStates.SkillTree.Specials.Smell", True),
        (NIGHT, [], None, False),
        (NIGHT, [], "State.Sense.Night", True),
    ],
)
def test_a_brain_reacts_only_to_whom_it_senses(content, boxes, tag, alarmed):
    sim, _ = scene(SENTRY, content, boxes=boxes)
    sentry = sim.spawn("soldier", at=(10, 0, 0), yaw=math.pi, team=1, brain="sentry")
    if tag:
        sentry.grant_tag(tag)
    wait(sim, 1)
    assert (len(sim.events("jump")) > 0) == alarmed


def test_a_brain_that_senses_needs_perception(flat_level):
    sim = wb.Simulation(flat_level, features=["brains"], content=[SENTRY])
    with pytest.raises(UsageError, match="'perception' feature, which is off"):
        sim.spawn("soldier", at=(0, 0, 0), brain="sentry")
