"""The default scene of `warband play`: a small level with something for each feature."""

from collections.abc import Iterable

import numpy as np

from warband.adapters import Stepper
from warband.simulation.feature import Feature
from warband.simulation.feature_selection import FEATURES
from warband.simulation.simulation import Simulation
from warband.spatial import Level, Platform, Volume
from warband.viewer.scene import ViewerScene

_Corner = tuple[float, float, float]

_CONTENT = {
    "respawn": {"enabled": True, "delay": 3.0},
    "kinds": {"recruit": {"extends": "soldier", "character": {"equipment": {"firearm": "pistol"}}}},
}


def build_training_level() -> Level:
    # The floor goes round a pool, whose near side is steps.
    floor = [((-36, -8, -4), (36, 24, 0)), ((-36, -24, -4), (-30, -8, 0)), ((-10, -24, -4), (36, -8, 0))]
    floor += [((-30, -24, -4), (-10, -22, 0)), ((-30, -22, -4), (-10, -8, -3))]
    pool_steps = [((-10.7 - 0.7 * n, -22, -3), (-10 - 0.7 * n, -8, -0.35 * (n + 1))) for n in range(8)]
    walls: list[tuple[_Corner, _Corner]] = [
        ((-37, -25, 0), (37, -24, 4)),
        ((-37, 24, 0), (37, 25, 4)),
        ((-37, -24, 0), (-36, 24, 4)),
        ((36, -24, 0), (37, 24, 4)),
        ((18, -24, 0), (18.6, -2, 2.5)),
        ((18, 2, 0), (18.6, 24, 2.5)),
    ]
    stairs = [((-6 - 0.6 * (n + 1), 5, 0), (-6 - 0.6 * n, 9, 0.3 * (n + 1))) for n in range(10)]
    terraces = [((-18, 5, 0), (-12, 13, 3)), ((-34, 5, 0), (-28, 13, 3))]
    ferry = Platform((-21, 7.5, 2.7), (-18, 10.5, 3), path=[(-7, 0, 0)], speed=2, pause=1, name="ferry")
    volumes = [
        Volume("water", (-30, -22, -3), (-10, -8, -0.3), name="pool"),
        Volume("zone", (0, 14, 0), (8, 22, 4), tag="Zone.Dark"),
        Volume("zone", (9, 14, 0), (16, 22, 4), tag="Zone.Smoke"),
    ]
    level = Level.from_boxes([*floor, *pool_steps, *walls, *stairs, *terraces])
    return level.with_(volumes=volumes, platforms=[ferry], recovery_anchor=(0, 0, 0))


def build_training_scene(threads: int = 1, features: Iterable[Feature] = ()) -> ViewerScene:
    sim = Simulation(build_training_level(), threads=threads, content=[_CONTENT], features=[*FEATURES, *features])
    player = sim.spawn("recruit", at=(0, 0, 0))
    player.grant_xp(20_000)
    for kind in ("griffin", "dolphin"):
        player.grant_mount(kind)
    sim.spawn_many("dummy", at=[(7, -3, 0), (8, 0, 0), (7, 3, 0), (4, 18, 0), (12, 18, 0)], team=1, yaw=np.pi)
    arena = [(x, y, 0) for x in (27, 32) for y in (-18, -14, 14, 18)]
    sim.spawn_many("soldier", at=arena, team=[1, 2] * 4, brain="fighter")
    sim.spawn("pony", at=(-2, -7, 0))
    sim.spawn("destrier", at=(2, -7, 0))
    sim.spawn_pickup("mma4", (-31, 9, 3), on_touch=True)
    return ViewerScene("Training ground", sim, Stepper(sim), player)
