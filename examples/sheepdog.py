"""Two brains from outside Warband: sheep that are only content, and a dog that is a system of its own.

Run it with `python examples/sheepdog.py`. The kinds and the sheep are in sheepdog.toml.
"""

from pathlib import Path

import numpy as np

import warband as wb
from warband.components.body import Body, Transform
from warband.components.goal import Goal
from warband.components.neighbours import Neighbours
from warband.ecs import Mut, Point, component, f32, heading, system, wrap_angle, yaw_of

PEN = Point(0, 0, 0)
PEN_RADIUS = 4.0
SIGHT = 40.0
DRIVE_DISTANCE = 1.8  # metres from a stray, where the dog drives it from
FLANK_DISTANCE = 4.0  # and how wide it goes round to get there, so as not to startle it
DOG_SPEED = 7.0


@component
class Herding:
    pen: Point = PEN


@system(every=6)
def herd(transform: Transform, body: Body, herding: Herding, neighbours: Neighbours, goal: Mut[Goal]) -> None:
    """Get behind the sheep that is furthest from the pen. The engine finds the way, and writes the stick."""
    stray, furthest = transform.position, f32(PEN_RADIUS)
    for other in neighbours.grid.near(herding.pen, SIGHT):
        distance = (other.position - herding.pen).length()
        if other.team != body.team and distance > furthest:
            stray, furthest = other.position, distance
    if furthest == PEN_RADIUS:
        goal.stop()
        return
    bearing = yaw_of(transform.position - stray)
    to_go = wrap_angle(yaw_of(stray - herding.pen) - bearing)
    step = min(max(to_go, -0.7), 0.7)
    goal.go_to(
        stray + heading(bearing + step) * f32(DRIVE_DISTANCE if step == to_go else FLANK_DISTANCE), DOG_SPEED, 0.2
    )


SHEEPDOG = wb.Feature(
    "sheepdog",
    requires=["brains"],
    systems={"input": [herd]},
    files=[Path(__file__).with_suffix(".toml")],
    components=lambda _, spawn: [Herding()] if spawn.brain == "sheepdog" else [],
)


def farm() -> tuple[wb.Simulation, wb.Crowd]:
    sim = wb.Simulation(wb.Level.from_boxes([((-60, -60, -1), (60, 60, 0))]), features=["brains", SHEEPDOG])
    positions = [(12 + x, 5 + y, 0) for x in range(3) for y in range(3)]
    return sim, sim.spawn_many("sheep", at=positions, brain="sheep")


def main() -> None:
    sim, flock = farm()
    sim.spawn("dog", at=(0, -8, 0), team=1, brain="sheepdog")
    for seconds in range(0, 91, 30):
        print(f"After {seconds} s the furthest sheep is {np.linalg.norm(flock.position, axis=1).max():.1f} m out.")
        sim.step(30 * 60)


if __name__ == "__main__":
    main()
