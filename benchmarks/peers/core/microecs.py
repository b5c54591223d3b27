"""NumPy operations on whole queries. Each add or remove searches its queue of changes, so that is kept short."""

from collections.abc import Sequence

import numpy as np
from microecs import Component, World, f32
from numpy.typing import NDArray

NAME = "microecs"
PACKAGE = "microecs"
INSTALL = "Run `pip install microecs`, with Python 3.12 or later."
LAPS = 1

MAX_QUEUED = 16


class Position(Component):
    position: np.ndarray = f32(shape=(3,), default=[0, 0, 0])


class Velocity(Component):
    velocity: np.ndarray = f32(shape=(3,))


class Fuel(Component):
    litres: np.ndarray = f32(shape=(1,), default=[1])


MARKERS = [type(f"Marker{bit}", (Component,), {}) for bit in range(8)]


class Entry:
    def __init__(self) -> None:
        self.world = World([Position, Velocity, Fuel, *MARKERS])

    def spawn(self, count: int, velocity: Sequence[float]) -> list[int]:
        value = np.float32(velocity)
        ids = [self.world.add_entity([Position, Velocity], velocity=value) for _ in range(count)]
        self.world.update()
        return ids

    def spawn_fuelled(self, count: int, markers: Sequence[int]) -> None:
        for _ in range(count):
            self.world.add_entity([Fuel, *(MARKERS[each] for each in markers)])
        self.world.update()

    def iterate(self, dt: float) -> None:
        moving = self.world.query(Position, Velocity)
        moving.position += moving.velocity * dt

    def double(self) -> None:
        self.world.query(Fuel).litres *= 2

    def add(self, ids: list[int]) -> None:
        for start in range(0, len(ids), MAX_QUEUED):
            for entity in ids[start : start + MAX_QUEUED]:
                self.world.get_entity(entity).add_component(Fuel)
            self.world.update()

    def remove(self, ids: list[int]) -> None:
        for start in range(0, len(ids), MAX_QUEUED):
            for entity in ids[start : start + MAX_QUEUED]:
                self.world.get_entity(entity).remove_component(Fuel)
            self.world.update()

    def despawn(self, ids: list[int]) -> None:
        for entity in ids:
            self.world.remove_entity(entity)
        self.world.update()

    def get(self, ids: list[int]) -> list[float]:
        return [self.world.get_entity(entity).velocity[0] for entity in ids]

    def spawn_one(self, velocity: Sequence[float]) -> int:
        return self.spawn(1, velocity)[0]

    def get_one(self, entity: int) -> float:
        return self.world.get_entity(entity).velocity[0]

    def positions(self) -> NDArray[np.float32]:
        return self.world.query(Position).position.numpy()

    def fuel(self) -> NDArray[np.float32]:
        return self.world.query(Fuel).litres.numpy().ravel()
