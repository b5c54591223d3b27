"""One `battle_v4` on a map 20 cells across, which has 24 agents, through its PettingZoo interface."""

from itertools import cycle

import numpy as np
from magent2.environments import battle_v4

NAME = "MAgent2"
PACKAGE = "magent2"
LAPS = 3


class Entry:
    steps = 10_000

    def __init__(self) -> None:
        self.env = battle_v4.parallel_env(map_size=20)
        self.env.reset(seed=1)
        choices = self.env.action_space(self.env.agents[0]).n
        self.actions = cycle(np.random.default_rng(0).integers(choices, size=(997, len(self.env.agents))).tolist())
        self.agents = len(self.env.agents)
        self.deaths = self.episodes = 0

    def step(self) -> int:
        if not self.env.agents:
            self.env.reset()
            self.episodes += 1
        actions = dict(zip(self.env.agents, next(self.actions), strict=False))
        self.deaths += sum(self.env.step(actions)[2].values())
        return len(actions)
