"""Test levels, and helpers that drive a body, for all the movement tests."""

import math
from itertools import pairwise

import numpy as np
import pytest

import warband as wb
from warband.simulation.features.movement import build_terrain

RADIUS, HEIGHT = 0.34, 1.76
GROUND = ((-60, -60, -1), (60, 60, 0))
DASH = {"velocity": (35, 0, 0), "ignores_gravity": True, "end": "clamp"}

at_any_rate = pytest.mark.parametrize("rate", [20, 60, 240])
by_either_path = pytest.mark.parametrize("fast_paths", [True, False], ids=["fast_paths", "sweeps"])


def simulate(level, rate=60, fast_paths=True, *, kind=None, threads=1, **settings):
    """A simulation whose `dummy` has these movement settings."""
    content = {"kinds": {"dummy": {**(kind or {}), "movement": settings}}}
    sim = wb.Simulation(level, tick_rate=rate, content=[content], features=[], threads=threads)
    if not fast_paths:
        sim.world.set_resource(build_terrain(level, max_radius=0))
    return sim


def spawn_runner(level, rate=60, fast_paths=True, *, at=(0, 0, 0), yaw=0.0, kind=None, **settings):
    """A simulation, and one body in it with the stick held forward."""
    sim = simulate(level, rate, fast_paths, kind=kind, **settings)
    body = sim.spawn("dummy", at=at, yaw=yaw)
    body.steer(forward=1)
    return sim, body


def run(sim, seconds):
    sim.step(round(seconds * sim.tick_rate))


def record_track(sim, body, seconds):
    """The position and the mode after each tick."""
    positions, modes = [], []
    for _ in range(round(seconds * sim.tick_rate)):
        sim.step()
        positions.append(body.position)
        modes.append(body.mode)
    return np.array(positions), np.array(modes)


def jump(body, up=(0, 0, 1)):
    body.launch(np.multiply(up, 4.2), set_vertical=True)


def boxes(*more):
    return wb.Level.from_boxes([GROUND, *more])


def quad(a, b, c, d):
    return [(a, b, c), (a, c, d)]


def strip(profile, half_width=20):
    """The triangles of a sheet that runs along X through these (x, z)."""
    pairs = pairwise(profile)
    w = half_width
    return [each for (x, z), (u, v) in pairs for each in quad((x, -w, z), (u, -w, v), (u, w, v), (x, w, z))]


def wall(start, end, height=4):
    return quad((*start, 0), (*end, 0), (*end, height), (*start, height))


def level_of(triangles):
    vertices = np.asarray(triangles, float).reshape(-1, 3)
    return wb.Level.from_triangles(vertices, np.arange(len(vertices)).reshape(-1, 3))


def slope(degrees, length=30):
    """Flat up to x = 2, then rising."""
    return level_of(strip([(-20, 0), (2, 0), (2 + length, length * math.tan(math.radians(degrees)))]))


def stairs(rise, tread, steps=12):
    """Flat up to x = 2, then stairs, then flat."""
    profile = [(2 + (step // 2) * tread, (step + 1) // 2 * rise) for step in range(2 * steps)]
    return level_of(strip([(-20, 0), *profile, (60, steps * rise)]))
