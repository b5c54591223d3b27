"""Pinned results, which every system, processor and Python must give. A change of them is a deliberate edit here.

A change of results also stops older recordings from replaying, which the changelog must say. A change of names alone
does not, though names are part of a checksum.
"""

import hashlib
import math

import numpy as np
import pytest

import warband as wb
from warband.ecs import Entity, Mut, Schedule, Time, Vec3, World, component, f32, random, system
from warband.simulation.scenarios import BUILT_IN_SCENARIOS
from warband.spatial import battlefield

AGENTS, TICKS = 300, 400  # enough that rows are sorted, and that some die and rise
PINNED = {
    "battle": "8647da636b71fd7c",
    "cavalry": "9f6f93d780a1da59",
    "crossing": "ccba310c84e8ce31",
    "duel": "fdddf0756ad0168e",
    "evacuation": "6390af2de0f4abae",
    "heroes": "bdc8de750d6a5f8f",
    "parkour": "ee1cb2b40d80cfbf",
    "siege": "f7f8f368f208e620",
}
PINNED_ORBITS = "014c59c622b0c738"
PINNED_FIELD = "a8f5a5d79af1c097"
PINNED_STUDY = "d9e50918fea7adc3"

STUDY = """
agents = 40
features = ["brains"]

[level]
boxes = [[[-12, -6, -1], [12, 6, 0]], [[0, -6, 0], [1, -1, 2]]]

[[groups]]
kind = "civilian"
brain = "pedestrian"
start = [[-11, -5, 0], [-3, 5, 0]]
rate = 20
delay = { lognormal = [-1, 0.6] }
pace = { normal = [1.34, 0.26], within = [0.5, 2.2] }
goals = [{ at = [10, -3, 0] }]
"""


@pytest.mark.parametrize("name", BUILT_IN_SCENARIOS)
def test_a_scenario_comes_out_as_it_did(name):
    sim = wb.Scenario.load(name, agents=AGENTS).start()
    sim.step(TICKS)
    assert sim.checksum() == PINNED[name]


@component
class Orbit:
    wide: float = 0.3
    narrow: f32 = 0.3
    place: Vec3 = Vec3(1, 2, 3)


@system
def orbit(me: Entity, body: Mut[Orbit], time: Time) -> None:
    x = body.wide + random(1, me, time.tick)
    y = body.narrow
    wide = math.sin(x * 1e4) + math.atan2(y, x) * math.exp(-x) + abs(x) ** 1.7 + math.log(2 + math.tanh(x), 3)
    body.wide = math.fmod(wide * math.cos(0.7), 2) + math.erf(x) + round(x, 3) % 0.37
    body.narrow = math.cos(y * 9) + math.hypot(y, 1) + np.arcsin(y % 1) + math.cbrt(y) // 0.25
    body.place = abs(body.place + Vec3(y, 1, 2)) ** 0.3


def test_a_system_of_math_functions_comes_out_as_it_did():
    world = World()
    world.spawn_many(200, Orbit())
    Schedule(orbit).run(world, ticks=100)
    assert world.checksum() == PINNED_ORBITS


def test_a_large_field_and_its_places_come_out_as_they_did():
    level = battlefield(60_000, seed=5)
    arrays = [level.triangles, level.sample(5000, seed=1), level.sample(500, seed=2, spacing=3)]
    assert hashlib.sha256(b"".join(each.tobytes() for each in arrays)).hexdigest()[:16] == PINNED_FIELD


def test_drawn_paces_and_delays_come_out_as_they_did(tmp_path):
    (tmp_path / "study.toml").write_text(STUDY)
    sim = wb.Scenario.load(tmp_path / "study.toml").start()
    sim.step(TICKS)
    assert sim.checksum() == PINNED_STUDY
