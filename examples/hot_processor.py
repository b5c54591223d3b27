"""Moving one hot esper processor to Warband, and nothing else. It prints the time of a frame before and after."""

import math
import random
import time
from dataclasses import dataclass

import esper

from warband.adapters import Mirror
from warband.adapters.esper import SimulationProcessor
from warband.ecs import Buffer, Mut, Schedule, Time, Vec3, World, component, resource, system

REACH = 3.0
PUSH = 2.0


@dataclass
class Position:  # the game's own component, which does not change
    x: float
    y: float


# Before: everyone is pushed away from those near them.
class Separation(esper.Processor):
    def process(self, dt: float) -> None:
        positions = [position for _, position in esper.get_component(Position)]
        others = [(position.x, position.y) for position in positions]
        for position, (x, y) in zip(positions, others, strict=True):
            for other_x, other_y in others:
                distance = math.hypot(x - other_x, y - other_y)
                if 0 < distance < REACH:
                    push = (REACH - distance) / distance * PUSH * dt
                    position.x += (x - other_x) * push
                    position.y += (y - other_y) * push


# After: the same loops, as systems.
@component
class Place:
    value: Vec3 = Vec3(0, 0, 0)


@resource(scratch=True)
class Others:
    places: Buffer[Vec3]


@system
def forget_places(others: Mut[Others]) -> None:
    others.places.clear()


@system
def note_places(place: Place, others: Mut[Others]) -> None:
    others.places.append(place.value)


@system
def separate(place: Mut[Place], others: Others, time: Time) -> None:
    here = place.value
    for other in others.places:
        distance = (here - other).length()
        if 0 < distance < REACH:
            place.value += (here - other) * ((REACH - distance) / distance * PUSH * time.dt)


def compiled_separation() -> esper.Processor:
    mirror = Mirror(Position, "x y", Place, "value", direction="both")
    schedule = Schedule(forget_places, note_places, separate)
    return SimulationProcessor(World(), schedule, mirrors=[mirror], adopt=[Place()])


def play(processor: esper.Processor, entities: int, frames: int) -> tuple[list[Position], float]:
    """The positions afterwards, and the seconds of the quickest frame."""
    rng = random.Random(0)
    side = math.sqrt(4 * entities)
    positions = [Position(rng.uniform(0, side), rng.uniform(0, side)) for _ in range(entities)]
    esper.clear_database()
    for position in positions:
        esper.create_entity(position)
    esper.add_processor(processor)
    seconds = []
    for _ in range(frames):
        start = time.perf_counter()
        esper.process(1 / 60)
        seconds.append(time.perf_counter() - start)
    esper.remove_processor(type(processor))
    return positions, min(seconds)


def main(entities: int = 1000, frames: int = 10) -> None:
    _, before = play(Separation(), entities, frames)
    _, after = play(compiled_separation(), entities, frames)
    print(
        f"{entities:,} entities: {before * 1000:.1f} ms a frame before, {after * 1000:.1f} ms after, copying included."
    )
    print(f"That is {before / after:.0f} times as fast.")


if __name__ == "__main__":
    main()
