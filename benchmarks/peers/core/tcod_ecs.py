"""Dataclasses with slots, in loops over `registry.Q[...]`. Markers are tags."""

from collections.abc import Sequence

from tcod.ecs import Entity, Registry

from benchmarks.peers.core._objects import Fuel, Position, Velocity

NAME = "tcod-ecs"
PACKAGE = "tcod-ecs"
LAPS = 1


class Entry:
    def __init__(self) -> None:
        self.registry = Registry()

    def spawn(self, count: int, velocity: Sequence[float]) -> list[Entity]:
        return [self.spawn_one(velocity) for _ in range(count)]

    def spawn_fuelled(self, count: int, markers: Sequence[int]) -> None:
        for _ in range(count):
            self.registry.new_entity({Fuel: Fuel()}, tags=markers)

    def iterate(self, dt: float) -> None:
        for position, velocity in self.registry.Q[Position, Velocity]:
            position.x += velocity.x * dt
            position.y += velocity.y * dt
            position.z += velocity.z * dt

    def double(self) -> None:
        for (fuel,) in self.registry.Q[(Fuel,)]:
            fuel.litres *= 2.0

    def add(self, ids: list[Entity]) -> None:
        for entity in ids:
            entity.components[Fuel] = Fuel()

    def remove(self, ids: list[Entity]) -> None:
        for entity in ids:
            del entity.components[Fuel]

    def despawn(self, ids: list[Entity]) -> None:
        for entity in ids:
            entity.clear()

    def get(self, ids: list[Entity]) -> list[float]:
        return [entity.components[Velocity].x for entity in ids]

    def spawn_one(self, velocity: Sequence[float]) -> Entity:
        entity = self.registry.new_entity()
        components = entity.components
        components[Position], components[Velocity] = Position(), Velocity(*velocity)
        return entity

    def get_one(self, entity: Entity) -> float:
        return entity.components[Velocity].x

    def positions(self) -> list[tuple[float, float, float]]:
        return [(each.x, each.y, each.z) for (each,) in self.registry.Q[(Position,)]]

    def fuel(self) -> list[float]:
        return [each.litres for (each,) in self.registry.Q[(Fuel,)]]
