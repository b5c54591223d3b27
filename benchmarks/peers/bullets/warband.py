"""One system that moves and one that takes a `Nearby`, on one thread."""

import numpy as np
from numpy.typing import NDArray

from benchmarks.scenes.bullets import DT, RADIUS, Swarm
from warband.ecs import Mut, Nearby, Schedule, Time, Vec2, World, component, i32, system

NAME = "Warband"


@component
class Position:
    value: Vec2 = Vec2(0, 0)


@component
class Velocity:
    value: Vec2 = Vec2(0, 0)


@component
class Bullet:
    near: i32 = 0


@component
class Enemy:
    pass


@system
def move(position: Mut[Position], velocity: Velocity, time: Time) -> None:
    position.value += velocity.value * time.dt


@system
def count_enemies(position: Position, bullet: Mut[Bullet], enemies: Nearby[Position, Enemy]) -> None:
    bullet.near = 0
    for _ in enemies.within(position.value, RADIUS):
        bullet.near += 1


class Entry:
    def __init__(self, bullets: Swarm, enemies: Swarm) -> None:
        self.world = World()
        self.bullets = self._spawn(bullets, Bullet())
        self.enemies = self._spawn(enemies, Enemy())
        self.schedule = Schedule(move, count_enemies)
        self.schedule.prepare(self.world)

    def _spawn(self, swarm: Swarm, kind: object) -> NDArray[np.int64]:
        ids = self.world.spawn_many(len(swarm.positions), Position(), Velocity(), kind)
        self.world.write(ids, Position, value=swarm.positions)
        self.world.write(ids, Velocity, value=swarm.velocities)
        return ids

    def step(self) -> None:
        self.schedule.run(self.world, DT)

    def counts(self) -> NDArray[np.integer]:
        return self.world.read(self.bullets, Bullet)["near"]

    def positions(self) -> list[NDArray[np.floating]]:
        return [self.world.read(ids, Position)["value"] for ids in (self.bullets, self.enemies)]
