"""One call of `level.paths`, which also makes an array for each path."""

import warband as wb
from benchmarks.scenes.maps import Floats

NAME = "Warband"


class Entry:
    def __init__(self, level: wb.Level) -> None:
        self.level = level
        self.find(level.vertices[:1], level.vertices[:1])  # the first call bakes

    def find(self, starts: Floats, goals: Floats) -> None:
        self.found = self.level.paths(starts, goals)

    def paths(self) -> list[Floats | None]:
        return self.found
