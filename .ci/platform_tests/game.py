"""The game that is frozen. Only when it is given an argument does it go on from the engine to the gameplay."""

import math
import sys
import tempfile
from pathlib import Path

import warband as wb
from warband.ecs import Mut, Schedule, World, component, f32, system


@component
class Spin:
    angle: float = 0.1


@system
def turn(spin: Mut[Spin]) -> None:
    narrow: f32 = math.sin(spin.angle + 1)
    spin.angle = narrow


def play() -> None:
    sim = wb.Scenario.load("heroes", agents=200).start(threads=2)
    sim.add_obstacle((0, 0, 0), (1, 1, 9))
    sim.step(60)
    with tempfile.TemporaryDirectory() as folder:
        sim.save(Path(folder, "game.warband"))
        print(wb.Simulation.load(Path(folder, "game.warband")).checksum())


world = World()
world.spawn(Spin())
Schedule(turn).run(world, ticks=5)
print(world.checksum())
if sys.argv[1:]:
    play()
