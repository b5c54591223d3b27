"""One esper game, with its processor written for esper and moved to Warband, and the floor for copying its values."""

import math
import random
import time
from collections import deque
from dataclasses import dataclass
from operator import attrgetter

import esper
import numpy as np

from warband.adapters import Mirror
from warband.adapters.esper import SimulationProcessor
from warband.ecs import Mut, Schedule, Time, World, component, f64, system

FRAME = 1 / 64  # exact in 32 bits, so that both versions give the same result
REACH = 30.0
TOP_SPEED = 2.0
TOWERS = tuple((10.0 * each, 100 - 7.0 * each) for each in range(8))


@dataclass
class Position:
    x: float
    y: float


@dataclass
class Velocity:
    x: float
    y: float


class Moving(esper.Processor):
    def process(self, dt: float) -> None:
        for _, (position, velocity) in esper.get_components(Position, Velocity):
            position.x += velocity.x * dt
            position.y += velocity.y * dt


class Steering(esper.Processor):
    """Each turns away from the towers within reach, keeps to a top speed, and moves."""

    def process(self, dt: float) -> None:
        for _, (position, velocity) in esper.get_components(Position, Velocity):
            x, y = velocity.x, velocity.y
            for tower_x, tower_y in TOWERS:
                away_x, away_y = position.x - tower_x, position.y - tower_y
                distance = math.sqrt(away_x * away_x + away_y * away_y)
                if 0 < distance < REACH:
                    x += away_x / distance
                    y += away_y / distance
            share = TOP_SPEED / max(math.sqrt(x * x + y * y), TOP_SPEED)
            position.x += x * share * dt
            position.y += y * share * dt


@component
class Place:
    x: f64 = 0
    y: f64 = 0


@component
class Motion:
    x: f64 = 0
    y: f64 = 0


@system
def move(position: Mut[Place], velocity: Motion, time: Time) -> None:
    position.x += velocity.x * time.dt
    position.y += velocity.y * time.dt


@system
def steer(position: Mut[Place], velocity: Motion, time: Time) -> None:
    x, y = velocity.x, velocity.y
    for tower_x, tower_y in TOWERS:
        away_x, away_y = position.x - tower_x, position.y - tower_y
        distance = math.sqrt(away_x * away_x + away_y * away_y)
        if 0 < distance < REACH:
            x += away_x / distance
            y += away_y / distance
    share = TOP_SPEED / max(math.sqrt(x * x + y * y), TOP_SPEED)
    position.x += x * share * time.dt
    position.y += y * share * time.dt


PROCESSORS = {"moving": (Moving, move), "steering": (Steering, steer)}


class Game:
    """An esper world of its own, in which `replaced` entities are deleted and as many created before each frame."""

    def __init__(self, work: str, entities: int, replaced: int, *, is_moved: bool) -> None:
        self.name = f"game {id(self)}"
        self.replaced = replaced
        self.random = random.Random(0)
        esper.switch_world(self.name)
        self.entities = [self.create() for _ in range(entities)]
        own, compiled = PROCESSORS[work]
        mirrors = [
            Mirror(Position, "x y", Place, "x y", direction="both"),
            Mirror(Velocity, "x y", Motion, "x y", direction="in"),
        ]
        if is_moved:
            schedule = Schedule(compiled, threads=1)
            esper.add_processor(SimulationProcessor(World(), schedule, mirrors=mirrors, adopt=[Place(), Motion()]))
        else:
            esper.add_processor(own())

    def create(self) -> int:
        uniform = self.random.uniform
        return esper.create_entity(Position(uniform(0, 100), uniform(0, 100)), Velocity(uniform(-1, 1), uniform(-1, 1)))

    def frame_seconds(self) -> float:
        esper.switch_world(self.name)
        start = time.perf_counter()
        for row in self.random.sample(range(len(self.entities)), self.replaced):
            esper.delete_entity(self.entities[row])
            self.entities[row] = self.create()
        esper.process(FRAME)
        return time.perf_counter() - start

    def floor_seconds(self) -> float:
        """Four attributes read and two written, by `map`. The values are neither converted nor used."""
        esper.switch_world(self.name)
        positions, velocities = (
            [esper.component_for_entity(each, cls) for each in self.entities] for cls in (Position, Velocity)
        )
        names = [[name] * len(positions) for name in "xy"]
        start = time.perf_counter()
        columns = [list(map(attrgetter(name), objects)) for objects in (positions, velocities) for name in "xy"]
        for name, column in zip(names, columns, strict=False):
            deque(map(setattr, positions, name, column), maxlen=0)
        return time.perf_counter() - start

    def finish(self) -> np.ndarray:
        """Delete the world, and give the positions that it ended with."""
        esper.switch_world(self.name)
        positions = [esper.component_for_entity(each, Position) for each in self.entities]
        esper.switch_world("default")
        esper.delete_world(self.name)
        return np.array([(each.x, each.y) for each in positions])


def measure(work: str, entities: int, replaced: int, frames: int) -> dict[str, float]:
    """Nanoseconds an entity and frame, as medians of frames that are run by turns."""
    own, moved = (Game(work, entities, replaced, is_moved=each) for each in (False, True))
    rounds = [(own.frame_seconds(), own.floor_seconds(), moved.frame_seconds()) for _ in range(frames)]
    assert np.allclose(own.finish(), moved.finish(), rtol=0, atol=1e-6), "The positions differ from esper's."
    esper_ns, floor_ns, ns = (np.median(rounds, axis=0) / entities * 1e9).tolist()
    return {"items": entities, "ns": ns, "esper_ns": esper_ns, "floor_ns": floor_ns}
