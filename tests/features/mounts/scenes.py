"""Small scenes for the tests of mounts."""

from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import ArrayLike

import warband as wb
from tests.features.arena import Box
from warband.components.mounts.mount import Mount
from warband.content.loading.layers import Source
from warband.spatial import Volume

FLOOR = ((-200, -200, -1), (200, 200, 0))


def riding_scene(
    *content: Source, boxes: Iterable[Box] = (), floor: Box = FLOOR, volumes: Iterable[Volume] = (), **options: object
):
    level = wb.Level.from_boxes([floor, *boxes]).with_(volumes=list(volumes), recovery_anchor=(-20, -20, floor[1][2]))
    return wb.Simulation(level, content=content, **{"features": ["mounts"], **options})


def spawn_owner(sim: wb.Simulation, kind: str = "horse", at: ArrayLike = (0, 0, 0), **options: object) -> wb.Character:
    hero = sim.spawn("soldier", at=at, **options)
    if kind != "horse":
        hero.grant_mount(kind)
        hero.select_mount(kind)
    return hero


def spawn_seated(sim: wb.Simulation, kind: str = "horse", at: ArrayLike = (0, 0, 0), **options: object) -> wb.Character:
    hero = spawn_owner(sim, kind, at, **options)
    sim.step()
    hero.press("mount")
    wait(sim, 0.5)
    assert hero.session.state == "mounted", hero.session
    return hero


def wait(sim: wb.Simulation, seconds: float) -> None:
    sim.step(round(seconds * sim.tick_rate))
    sim.validate()


def step_until(sim: wb.Simulation, done: Callable[[], object], seconds: float = 10) -> float:
    """Step until something holds, checking the invariants on each tick, and give how long that took."""
    for tick in range(1, round(seconds * sim.tick_rate) + 1):
        sim.step()
        sim.validate()
        if done():
            return tick / sim.tick_rate
    raise AssertionError(f"It did not happen within {seconds} s.")


def track(sim: wb.Simulation, read: Callable[[], object], seconds: float) -> np.ndarray:
    """A value after each tick."""
    return np.array([(sim.step(), read())[1] for _ in range(round(seconds * sim.tick_rate))])


def outcome(hero: wb.Character) -> tuple[str, str]:
    return hero.session.outcome.status, hero.session.outcome.reason


def press_and_wait(sim: wb.Simulation, hero: wb.Character, action: str, seconds: float = 0.5) -> tuple[str, str]:
    hero.press(action)
    wait(sim, seconds)
    return outcome(hero)


def mounts_in(sim: wb.Simulation) -> set[int]:
    return {int(each) for ids, _ in sim.world.query(Mount) for each in ids}


def speed(who: wb.Character) -> float:
    return float(np.hypot(*who.velocity[:2]))


def zone(tag: str, low: ArrayLike, high: ArrayLike) -> Volume:
    return Volume("zone", low, high, tag=f"Zone.{tag}")


def slope(start: float, end: float, rise: float, **options: object) -> wb.Level:
    """Flat floor at z = 0 up to x = `start`, and at z = `rise` from x = `end` on."""
    profile = [(-100, 0), (start, 0), (end, rise), (200, rise)]
    vertices = [(x, y, z) for x, z in profile for y in (-100, 100)]
    faces = [face for n in (0, 2, 4) for face in ((n, n + 2, n + 3), (n, n + 3, n + 1))]
    return wb.Level.from_triangles(vertices, faces).with_(**options)
