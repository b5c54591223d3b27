"""Walkers: 10,000 soldiers at full speed, each turning, on a real level, beside Jolt's character controller.

Jolt comes from the package culverin, which needs Python 3.12. One character of its replays the walks, because its
binding tests many characters against each other pair by pair.
"""

import math
import time
from pathlib import Path

import numpy as np
import pytest

import warband as wb
from warband.components.intent import Intent
from warband.ecs import Mut, Time, component, f32, system

LEVEL = Path(__file__).parents[2] / "shared" / "data" / "recast" / "nav_test.obj"
WALKERS, TICKS, RATE = 10_000, 30, 60
RUN_UP = 18  # ticks to full speed
REPLAYED = 1_000
RADIUS, HEIGHT = 0.34, 1.76


@component
class Turning:
    rate: f32 = 0.0  # rad/s


@system
def turn(intent: Mut[Intent], turning: Turning, time: Time) -> None:
    intent.yaw += turning.rate * time.dt


@pytest.fixture(scope="module")
def level():
    """The level, laid out 3 by 3."""
    if not LEVEL.exists():
        pytest.skip("the third-party file nav_test.obj is not here")
    one = wb.Level.load(LEVEL)
    size = np.ptp(one.bounds, axis=0)
    vertices = np.concatenate([one.triangles + size * (x, y, 0) for x in range(3) for y in range(3)]).reshape(-1, 3)
    return wb.Level.from_triangles(vertices, np.arange(len(vertices)).reshape(-1, 3))


@pytest.fixture(scope="module")
def walkers(level):
    """A simulation, its crowd, and the moment when they reach full speed."""
    sim, random = wb.Simulation(level, tick_rate=RATE, features=[]), np.random.default_rng(0)
    sim.add_system(turn, stage="input")
    crowd = sim.spawn_many(
        "soldier", at=level.sample(WALKERS, spacing=2 * RADIUS), yaw=random.random(WALKERS) * math.tau
    )
    sim.world.add(crowd.id, Turning())
    sim.world.write(crowd.id, Turning, rate=random.uniform(1, 3, WALKERS) * random.choice([-1, 1], WALKERS))
    crowd.steer(forward=1)
    sim.step(RUN_UP)
    return sim, crowd, sim.snapshot()


def measure(benchmark, work, setup, moves):
    """Report processor time for each move of one walker, which other work on the machine disturbs least."""
    seconds = []

    def timed():
        began = time.process_time()
        work()
        seconds.append(time.process_time() - began)

    benchmark.pedantic(timed, setup=setup, rounds=7)
    benchmark.extra_info["ns_per_walker"] = nanoseconds = float(np.median(seconds)) / moves * 1e9
    print(f"\n{benchmark.name}: {nanoseconds:,.0f} ns for each walker and tick")


@pytest.mark.benchmark(group="walkers")
def test_warband(benchmark, walkers):
    """The whole tick, with every body blocking the others."""
    sim, crowd, at_full_speed = walkers
    measure(benchmark, lambda: sim.step(TICKS), lambda: sim.restore(at_full_speed), WALKERS * TICKS)
    assert (crowd.mode == "walking").mean() > 0.7  # the rest have run off an edge
    assert np.linalg.norm(crowd.velocity[:, :2], axis=1).mean() > 4.5


def y_up(vectors):
    return np.stack([vectors[..., 0], vectors[..., 2], -vectors[..., 1]], axis=-1)


@pytest.mark.benchmark(group="walkers")
def test_jolt(benchmark, level, walkers):
    """A tenth of the walks, with the collision alone."""
    culverin = pytest.importorskip("culverin")
    sim, crowd, at_full_speed = walkers
    sim.restore(at_full_speed)
    some = crowd[:REPLAYED]
    centres = y_up(some.position + np.array([0, 0, HEIGHT / 2]))
    yaws = some.yaw[:, None] + sim.world.read(some.id, Turning)["rate"][:, None] * np.arange(TICKS) / RATE
    velocities = y_up(np.stack([6 * np.cos(yaws), 6 * np.sin(yaws), np.full_like(yaws, -9.8 / RATE)], axis=-1))
    walks = [
        (tuple(start), list(map(tuple, each)))
        for start, each in zip(centres.tolist(), velocities.tolist(), strict=True)
    ]

    world = culverin.PhysicsWorld()
    world.create_mesh_body(
        (0, 0, 0), (0, 0, 0, 1), y_up(level.vertices).astype(np.float32).ravel(), level.faces.astype(np.uint32).ravel()
    )
    world.step(1 / RATE)
    character = world.create_character(walks[0][0], HEIGHT, RADIUS, step_height=0.45, max_slope=44.765)
    grounded = []

    def replay():
        grounded.clear()
        for start, walk in walks:
            character.set_position(start)
            for velocity in walk:
                character.move(velocity, 1 / RATE)
            grounded.append(character.is_grounded())

    measure(benchmark, replay, None, REPLAYED * TICKS)
    assert np.mean(grounded) > 0.7
