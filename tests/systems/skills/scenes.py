"""Scenes for the tests of skills and of what they stand on. Each setup is built once, and rewound for each use."""

import json
from collections.abc import Iterable
from functools import cache
from typing import Any

import warband as wb
from tests.systems.arena import FLOOR, Box, wait
from warband.content.skills import SKILLS
from warband.spatial import Volume

STEADY = {"equipment": {gun: {"firearm": {"spread_deg": 0, "aimed_spread_deg": 0}} for gun in ("pistol", "rifle")}}


@cache
def _built(content: str, boxes: tuple[Box, ...], zones: tuple[Any, ...], rate: int) -> tuple[wb.Simulation, Any]:
    volumes = [Volume("zone", low, high, tag=tag) for tag, low, high in zones]
    level = wb.Level.from_boxes([FLOOR, *boxes]).with_(volumes=volumes)
    sim = wb.Simulation(level, content=[STEADY, *json.loads(content)], tick_rate=rate)
    return sim, sim.snapshot()


def scene(
    *content: Any, boxes: Iterable[Box] = (), zones: Iterable[Any] = (), tick_rate: int = 60
) -> tuple[wb.Simulation, wb.Character]:
    """A soldier at the origin, facing +X. Guns shoot dead straight."""
    sim, start = _built(json.dumps(content), tuple(boxes), tuple(zones), tick_rate)
    sim.restore(start)
    return sim, sim.spawn("soldier", at=(0, 0, 0))


def study(sim: wb.Simulation, who: wb.Character, key: str) -> None:
    """Learn a skill, and first all that leads to it."""
    for previous in sim.content[SKILLS][key].previous:
        study(sim, who, previous)
    who.grant_xp(1_000_000 - who.experience)
    assert who.learn(key).reason in ("none", "already_learned")


def act(sim: wb.Simulation, who: wb.Character, action: str, seconds: float = 1 / 60) -> list[str]:
    """Press, wait, and give the reasons for any refusals."""
    who.press(action)
    wait(sim, seconds)
    return sim.events("ability_refused").reason.tolist()


def arm(sim: wb.Simulation, who: wb.Character, *equipment: str) -> None:
    for each in equipment:
        who.equip(each)
    sim.step()


def lost(who: Any) -> Any:
    return who.attribute("max_health") - who.attribute("health")
