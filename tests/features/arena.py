"""Small scenes for the tests of abilities, effects and melee."""

import math
from collections.abc import Callable, Iterable
from functools import cache

import numpy as np

import warband as wb
from warband.content.loading.layers import Source

Box = tuple[tuple[float, float, float], tuple[float, float, float]]
FLOOR: Box = ((-50, -50, -1), (50, 50, 0))


@cache
def _level(boxes: tuple[Box, ...]) -> wb.Level:
    return wb.Level.from_boxes([FLOOR, *boxes])


def arena(*content: Source, boxes: Iterable[Box] = (), **options: object) -> wb.Simulation:
    return wb.Simulation(_level(tuple(boxes)), content=content, **{"features": ["mobility", "melee"], **options})


def alone(*content: Source, kind: str = "soldier", **options: object) -> tuple[wb.Simulation, wb.Character]:
    sim = arena(*content, **options)
    return sim, sim.spawn(kind, at=(0, 0, 0))


def duel(
    *content: Source, distance: float = 3.0, foe: str = "dummy", **options: object
) -> tuple[wb.Simulation, wb.Character, wb.Character]:
    """A soldier at the origin, and a foe straight ahead who faces it."""
    sim, hero = alone(*content, **options)
    return sim, hero, sim.spawn(foe, at=(distance, 0, 0), yaw=math.pi, team=1)


def polar(distance: float, degrees: float) -> tuple[float, float, float]:
    return distance * math.cos(math.radians(degrees)), distance * math.sin(math.radians(degrees)), 0.0


def wait(sim: wb.Simulation, seconds: float) -> None:
    sim.step(round(seconds * sim.tick_rate))


def press(sim: wb.Simulation, who: wb.Character, action: str) -> list[str]:
    """Press, run one tick, and give the reasons for any refusals."""
    who.press(action)
    sim.step()
    return sim.events("ability_refused").reason.tolist()


def apply(sim: wb.Simulation, who: wb.Character, *effects: str, **keywords: object) -> None:
    for effect in effects:
        who.apply_effect(effect, **keywords)
    sim.step()


def record_changes(sim: wb.Simulation, read: Callable[[], object], seconds: float) -> list[tuple[float, object]]:
    """Each change of a value over this long: the simulation's time at the end of that tick, and the new value."""
    seen = []
    last = read()
    for _ in range(round(seconds * sim.tick_rate)):
        sim.step()
        if (now := read()) != last:
            seen.append((round(sim.tick / sim.tick_rate, 6), now))
            last = now
    return seen


def horizontal_speed(who: wb.Character) -> float:
    return float(np.hypot(*who.velocity[:2]))


def content_granting(**abilities: dict[str, object]) -> dict[str, object]:
    """Content that gives a soldier these abilities, each on the input of its own name."""
    return {
        "abilities": {name: {"input": name, **ability} for name, ability in abilities.items()},
        "kinds": {"soldier": {"character": {"abilities": ["jump", *abilities]}}},
    }
