"""The walks of the walkers workload. Z is up, and a position is that of the feet."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

import warband as wb
from benchmarks.settings import size
from warband.components.intent import Intent
from warband.ecs import Mut, Time, component, f32, system

WALKERS = size(10_000, quick=1_100)
TILES = size(3, quick=1)
ACCELERATION_TICKS = 18  # ticks to full speed

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Walks:
    TICKS: ClassVar = 30
    RATE: ClassVar = 60
    SAMPLE: ClassVar = WALKERS // 10  # enough for a peer that makes them one after another
    SPEED: ClassVar = 6.0  # these five are a soldier's
    RADIUS: ClassVar = 0.34
    HEIGHT: ClassVar = 1.76
    STEP_HEIGHT: ClassVar = 0.45
    SLOPE_DEG: ClassVar = 44.765

    level: wb.Level
    starts: Floats
    headings: Floats  # of the velocity at the start
    turn_rates: Floats
    sim: wb.Simulation  # with the crowd at the start
    crowd: wb.Crowd
    start: object  # a snapshot of that

    def velocities(self) -> Floats:
        """The velocity of each walker on each tick, if nothing is in its way."""
        yaws = self.headings[:, None] + self.turn_rates[:, None] * np.arange(1, self.TICKS + 1) / self.RATE
        return self.SPEED * np.stack([np.cos(yaws), np.sin(yaws), 0 * yaws], axis=-1)


@component
class Turning:
    rate: f32 = 0.0  # rad/s


@system
def turn(intent: Mut[Intent], turning: Turning, time: Time) -> None:
    intent.yaw += turning.rate * time.dt


def tiled(tile: wb.Level) -> wb.Level:
    step = np.ptp(tile.bounds, axis=0)
    vertices = np.concatenate([tile.triangles + step * (x, y, 0) for x, y in np.ndindex(TILES, TILES)]).reshape(-1, 3)
    return wb.Level.from_triangles(vertices, np.arange(len(vertices)).reshape(-1, 3))


def lay_out(tile: wb.Level) -> Walks:
    """Scatter soldiers and run them up to full speed."""
    level = tiled(tile)
    random = np.random.default_rng(0)
    sim = wb.Simulation(level, tick_rate=Walks.RATE, features=[])
    sim.add_system(turn, stage="input")
    positions = level.sample(WALKERS, spacing=2 * Walks.RADIUS)
    crowd = sim.spawn_many("soldier", at=positions, yaw=random.random(WALKERS) * math.tau)
    turn_rates = random.uniform(1, 3, WALKERS) * random.choice([-1, 1], WALKERS)
    sim.world.add(crowd.id, Turning())
    sim.world.write(crowd.id, Turning, rate=turn_rates)
    crowd.steer(forward=1)
    sim.step(ACCELERATION_TICKS)
    headings = np.arctan2(crowd.velocity[:, 1], crowd.velocity[:, 0])
    return Walks(level, crowd.position, headings, turn_rates, sim, crowd, sim.snapshot())
