"""Systems on one thread, and the calls that take an array of ids."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from warband.ecs import Mut, Schedule, Time, Vec3, World, component, f32, system

NAME = "Warband"


@component
class Position:
    value: Vec3 = Vec3(0, 0, 0)


@component
class Velocity:
    x: f32
    y: f32
    z: f32


@component
class Fuel:
    litres: f32 = 1.0


MARKERS = [component(type(f"Marker{bit}", (), {})) for bit in range(8)]


@system
def drift(position: Mut[Position], velocity: Velocity, time: Time) -> None:
    position.value += Vec3(velocity.x, velocity.y, velocity.z) * time.dt


@system
def double(fuel: Mut[Fuel]) -> None:
    fuel.litres *= 2


class Entry:
    def __init__(self) -> None:
        self.world = World()
        self.drifting = Schedule(drift)
        self.doubling = Schedule(double)

    def spawn(self, count: int, velocity: Sequence[float]) -> NDArray[np.int64]:
        return self.world.spawn_many(count, Position(), Velocity(*velocity))

    def spawn_fuelled(self, count: int, markers: Sequence[int]) -> None:
        self.world.spawn_many(count, Fuel(), *(MARKERS[each]() for each in markers))

    def iterate(self, dt: float) -> None:
        self.drifting.run(self.world, dt)

    def double(self) -> None:
        self.doubling.run(self.world)

    def add(self, ids: NDArray[np.int64]) -> None:
        self.world.add(ids, Fuel())

    def remove(self, ids: NDArray[np.int64]) -> None:
        self.world.remove(ids, Fuel)

    def despawn(self, ids: NDArray[np.int64]) -> None:
        self.world.despawn(ids)

    def get(self, ids: NDArray[np.int64]) -> NDArray[np.float32]:
        return self.world.read(ids, Velocity)["x"]

    def spawn_one(self, velocity: Sequence[float]) -> int:
        return self.world.spawn(Position(), Velocity(*velocity))

    def get_one(self, entity: int) -> float:
        return self.world.get(entity, Velocity).x

    def positions(self) -> NDArray[np.float64]:
        return np.concatenate([np.empty((0, 3)), *(each["value"] for _, each in self.world.query(Position))])

    def fuel(self) -> NDArray[np.float64]:
        return np.concatenate([[], *(each["litres"] for _, each in self.world.query(Fuel))])
