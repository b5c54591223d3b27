"""Boids on the engine alone. Each turns towards the mean velocity and place of those in its cell of a coarse grid."""

from typing import Annotated

import numpy as np

from warband.ecs import EMPTY, Array, Mut, Schedule, Time, Vec3, World, component, jit, resource, struct, system

CELLS = 32  # along each side of a world that wraps round
CELL = 4.0  # metres
SIDE = CELLS * CELL
SPEED = 5.0
ALIGNMENT = 3.0
COHESION = 0.4
CROWDED = 60


@component
class Boid:
    place: Vec3 = Vec3(0, 0, 0)
    velocity: Vec3 = Vec3(SPEED, 0, 0)


@struct
class Flock:
    places: Vec3 = Vec3(0, 0, 0)  # sums
    velocities: Vec3 = Vec3(0, 0, 0)
    count: int = 0


@resource(scratch=True)
class Flocks:
    cells: Annotated[Array[Flock], CELLS * CELLS] = EMPTY


@jit
def cell_of(place: Vec3) -> int:
    return int(place.y / CELL) % CELLS * CELLS + int(place.x / CELL) % CELLS


@system
def clear(flocks: Mut[Flocks]) -> None:
    for cell in range(len(flocks.cells)):
        flocks.cells[cell] = Flock()


@system
def gather(boid: Boid, flocks: Mut[Flocks]) -> None:
    flock = flocks.cells[cell_of(boid.place)]
    flock.places += boid.place
    flock.velocities += boid.velocity
    flock.count += 1


@system
def fly(boid: Mut[Boid], flocks: Flocks, time: Time) -> None:
    flock = flocks.cells[cell_of(boid.place)]
    inwards = flock.places / flock.count - boid.place
    pull = (flock.velocities / flock.count - boid.velocity) * ALIGNMENT
    pull += inwards * (COHESION if flock.count < CROWDED else -4 * COHESION)
    boid.velocity = (boid.velocity + pull * time.dt).normalized() * SPEED
    ahead = boid.place + boid.velocity * time.dt
    boid.place = Vec3(ahead.x % SIDE, ahead.y % SIDE, 0)


def polarisation(boids: np.ndarray) -> float:
    """How aligned the flocks are: 0 if those that share a cell fly every way, and 1 if they fly as one."""
    cells = (boids["place"][:, :2] // CELL % CELLS @ (1, CELLS)).astype(int)
    sums = [np.bincount(cells, boids["velocity"][:, axis]) for axis in (0, 1)]
    return float(np.hypot(*sums).sum() / (SPEED * len(boids)))


def main(count: int = 30_000, ticks: int = 600) -> tuple[float, float]:
    world = World()
    random = np.random.default_rng(0)
    ids = world.spawn_many(count, Boid())
    angles = random.uniform(0, 2 * np.pi, count)
    velocities = SPEED * np.stack([np.cos(angles), np.sin(angles), 0 * angles], axis=1)
    world.write(ids, Boid, place=random.uniform(0, SIDE, (count, 3)) * (1, 1, 0), velocity=velocities)
    schedule = Schedule(clear, gather, fly, threads=2)
    before = polarisation(world.read(ids, Boid))
    schedule.run(world, dt=1 / 60, ticks=ticks)
    after = polarisation(world.read(ids, Boid))
    seconds_per_boid = sum(schedule.timings().values()) / ticks / count
    print(f"Polarisation went from {before:.2f} to {after:.2f}, at {seconds_per_boid * 1e9:.0f} ns a boid a tick.")
    return before, after


if __name__ == "__main__":
    main()
