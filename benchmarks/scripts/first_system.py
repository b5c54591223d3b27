"""A user's first system, in a process of its own. It prints what it found as JSON."""

import json
import sys

from warband.ecs import Mut, Schedule, Time, Vec3, World, component, system


@component
class Position:
    value: Vec3 = Vec3(0, 0, 0)


@component
class Velocity:
    value: Vec3 = Vec3(1, 2, 3)


@system
def drift(position: Mut[Position], velocity: Velocity, time: Time) -> None:
    position.value += velocity.value * time.dt


world = World()
ship = world.spawn(Position(), Velocity())
Schedule(drift).run(world, dt=0.5)
print(json.dumps({"result": list(world.get(ship, Position).value), "compiled": "numba" in sys.modules}))
