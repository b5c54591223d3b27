"""A `VectorEnvironment` on one thread."""

from benchmarks.scenes.duel import RandomDuels

NAME = "Warband"
LAPS = 3


class Entry:
    steps = 320  # the longest episode, and the start of the next

    def __init__(self) -> None:
        self.duels = RandomDuels(threads=1)
        self.agents = self.duels.envs.active.size
        self.deaths = self.episodes = 0

    def step(self) -> int:
        acted = self.duels.envs.active
        terminated = self.duels.step().terminated
        self.deaths += int((acted & terminated).sum())
        self.episodes += int((~acted.any(axis=1)).sum())
        return int(acted.sum())
