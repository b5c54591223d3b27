"""Scenes for the tests of skills and the features that they use. Each is built once, and restored for each use."""

import json
import math
from collections.abc import Iterable
from functools import cache

import numpy as np
import pytest
from numpy.typing import NDArray

import warband as wb
from tests.features.arena import FLOOR, Box, wait
from warband.content.loading.layers import Source
from warband.content.skills import SKILLS
from warband.ecs import Snapshot
from warband.spatial import Volume

Zone = tuple[str, tuple[float, float, float], tuple[float, float, float]]  # a tag, and two corners

MUZZLE = 1.76 * 0.75
STEADY = {"equipment": {gun: {"firearm": {"spread_deg": 0, "aimed_spread_deg": 0}} for gun in ("pistol", "rifle")}}


@cache
def _built(content: str, boxes: tuple[Box, ...], zones: tuple[Zone, ...], rate: int) -> tuple[wb.Simulation, Snapshot]:
    volumes = [Volume("zone", low, high, tag=tag) for tag, low, high in zones]
    level = wb.Level.from_boxes([FLOOR, *boxes]).with_(volumes=volumes)
    sim = wb.Simulation(level, content=[STEADY, *json.loads(content)], tick_rate=rate)
    return sim, sim.snapshot()


def scene(
    *content: Source, boxes: Iterable[Box] = (), zones: Iterable[Zone] = (), tick_rate: int = 60
) -> tuple[wb.Simulation, wb.Character]:
    """A soldier at the origin, facing +X. Guns shoot dead straight."""
    sim, start = _built(json.dumps(content), tuple(boxes), tuple(zones), tick_rate)
    sim.restore(start)
    return sim, sim.spawn("soldier", at=(0, 0, 0))


def learn_with_prerequisites(sim: wb.Simulation, who: wb.Character, key: str) -> None:
    """Learn a skill, and first all that leads to it."""
    for previous in sim.content[SKILLS][key].previous:
        learn_with_prerequisites(sim, who, previous)
    who.grant_xp(1_000_000 - who.experience)
    assert who.learn(key).reason in ("none", "already_learned")


def press_and_wait(sim: wb.Simulation, who: wb.Character, action: str, seconds: float = 1 / 60) -> list[str]:
    """Press, wait, and give the reasons for any refusals."""
    who.press(action)
    wait(sim, seconds)
    return sim.events("ability_refused").reason.tolist()


def equip(sim: wb.Simulation, who: wb.Character, *equipment: str) -> None:
    for each in equipment:
        who.equip(each)
    sim.step()


def health_lost(who: wb.Character | wb.Crowd) -> float | NDArray[np.float32]:
    return who.attribute("max_health") - who.attribute("health")


def shooting_range(gun, *content, distance=10.0, **options):
    sim, hero = scene(*content, **options)
    foe = sim.spawn("dummy", at=(distance, 0, 0), team=1)
    equip(sim, hero, gun)
    return sim, hero, foe


def shoot(sim, hero, foe, height=MUZZLE):
    """The damage of one shot at this height of a foe who is 10 m away."""
    foe.apply_effect("heal", amount=1000)
    hero.tilt(math.atan2(height - MUZZLE, 9.7))
    sim.step()
    press_and_wait(sim, hero, "fire", 0.4)
    return pytest.approx(health_lost(foe), abs=1e-3)
