"""Stairs: the horizontal speed of a lone pedestrian on a flight of steps, or on a ramp of the same slope."""

import numpy as np

import warband as wb

_STEPS = 20
_LANDING = 4.0  # metres


def flight(rise: float, tread: float, is_ramp: bool) -> wb.Level:
    """A flight 2 m wide that climbs along +x from the origin, between two landings."""
    end = (_STEPS * tread, _STEPS * rise)
    steps = [(step * tread, (step + top) * rise) for step in range(_STEPS) for top in (0, 1)]
    profile = [(-_LANDING, 0), *([(0, 0)] if is_ramp else steps), end, (end[0] + _LANDING, end[1])]
    vertices = [(x, y, z) for x, z in profile for y in (1, -1)]
    faces = np.arange(len(profile) - 1)[:, None, None] * 2 + [[0, 1, 3], [0, 3, 2]]
    return wb.Level.from_triangles(vertices, faces.reshape(-1, 3))


def speeds_on_stairs(
    rise: float = 0.17, tread: float = 0.29, is_ramp: bool = False, kind: str = "civilian"
) -> tuple[float, float]:
    """Its speeds up and down, away from the ends of the flight, when it is sent at 1.34 m/s."""
    sim = wb.Simulation(flight(rise, tread, is_ramp), features=["brains", "navigation"], threads=1)
    length = _STEPS * tread
    walker = sim.spawn(kind, at=(-2, 0, 0), brain="pedestrian")
    speeds = []
    for goal in ((length + 2, 0, _STEPS * rise), (-2, 0, 0)):
        walker.go_to(goal, speed=1.34)
        ticks = 0
        while walker.goal_status == "going":
            sim.step(2)
            ticks += 2 * (0.5 < walker.position[0] < length - 0.5)
        speeds.append((length - 1) * sim.tick_rate / ticks)
    return speeds[0], speeds[1]
