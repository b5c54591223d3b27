"""The whole tick: routes, avoidance, and movement against the level and the other bodies."""

import numpy as np

import warband as wb
from benchmarks.scenes.streams import HALF_WIDTH, RATE, SPEED, Floats

NAME = "Warband"

TO_3D = np.eye(2, 3)


class Entry:
    def __init__(self, starts: Floats, directions: Floats) -> None:
        edge = HALF_WIDTH + 40
        level = wb.Level.from_boxes([((-edge, -edge, -1), (edge, edge, 0))])
        sim = wb.Simulation(level, tick_rate=RATE, features=["navigation"])
        self.crowd = sim.spawn_many("soldier", at=starts @ TO_3D, yaw=np.arctan2(directions[:, 1], directions[:, 0]))
        self.crowd.go_to((starts + directions * 30) @ TO_3D, speed=SPEED)
        self.step = sim.step

    def positions(self) -> Floats:
        return self.crowd.position[:, :2]
