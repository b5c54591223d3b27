"""Its step alone, with no level. Each agent sees 10 neighbours within 3 m, and looks 1.5 s ahead."""

import numpy as np
import pyrvo

from benchmarks.scenes.streams import RADIUS, RATE, SPEED, Floats

NAME = "RVO2"
PACKAGE = "pyrvo"
LAPS = 2


class Entry:
    def __init__(self, starts: Floats, directions: Floats) -> None:
        self.rvo = pyrvo.RVOSimulator(1 / RATE, 3.0, 10, 1.5, 1.5, RADIUS, SPEED)
        self.agents = [self.rvo.add_agent(tuple(start)) for start in starts]
        for agent, direction in zip(self.agents, directions, strict=True):
            self.rvo.set_agent_pref_velocity(agent, tuple(direction * SPEED))

    def step(self, ticks: int) -> None:
        for _ in range(ticks):
            self.rvo.do_step()

    def positions(self) -> Floats:
        return np.array([(point.x, point.y) for point in map(self.rvo.get_agent_position, self.agents)])
