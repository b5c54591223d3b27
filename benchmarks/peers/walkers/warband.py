"""The whole tick for the whole crowd, with every body blocking the others."""

from benchmarks.scenes.walks import Floats, Walks

NAME = "Warband"


class Entry:
    def __init__(self, walks: Walks) -> None:
        self.walks = walks
        self.count = len(walks.crowd)

    def reset(self) -> None:
        self.walks.sim.restore(self.walks.start)

    def run(self) -> None:
        self.walks.sim.step(self.walks.TICKS)

    def ends(self) -> Floats:
        return self.walks.crowd.position
