"""Dataclasses with slots, in loops over its cached queries."""

from collections.abc import Sequence

import esper

from benchmarks.peers.core._objects import Fuel, Position, Velocity

NAME = "esper"
PACKAGE = "esper"
LAPS = 3

MARKERS = [type(f"Marker{bit}", (), {}) for bit in range(8)]


class Entry:
    def __init__(self) -> None:
        esper.clear_database()

    def spawn(self, count: int, velocity: Sequence[float]) -> list[int]:
        return [esper.create_entity(Position(), Velocity(*velocity)) for _ in range(count)]

    def spawn_fuelled(self, count: int, markers: Sequence[int]) -> None:
        for _ in range(count):
            esper.create_entity(Fuel(), *(MARKERS[each]() for each in markers))

    def iterate(self, dt: float) -> None:
        for _, (position, velocity) in esper.get_components(Position, Velocity):
            position.x += velocity.x * dt
            position.y += velocity.y * dt
            position.z += velocity.z * dt

    def double(self) -> None:
        for _, fuel in esper.get_component(Fuel):
            fuel.litres *= 2.0

    def add(self, ids: list[int]) -> None:
        for entity in ids:
            esper.add_component(entity, Fuel())

    def remove(self, ids: list[int]) -> None:
        for entity in ids:
            esper.remove_component(entity, Fuel)

    def despawn(self, ids: list[int]) -> None:
        for entity in ids:
            esper.delete_entity(entity)
        esper.clear_dead_entities()

    def get(self, ids: list[int]) -> list[float]:
        return [esper.component_for_entity(entity, Velocity).x for entity in ids]

    def spawn_one(self, velocity: Sequence[float]) -> int:
        return esper.create_entity(Position(), Velocity(*velocity))

    def get_one(self, entity: int) -> float:
        return esper.component_for_entity(entity, Velocity).x

    def positions(self) -> list[tuple[float, float, float]]:
        return [(each.x, each.y, each.z) for _, each in esper.get_component(Position)]

    def fuel(self) -> list[float]:
        return [each.litres for _, each in esper.get_component(Fuel)]
