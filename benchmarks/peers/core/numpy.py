"""No ECS: one array for each component, whatever the archetypes. An id is a row, and nothing is ever removed."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

NAME = "NumPy"
PACKAGE = "numpy"


class Entry:
    def __init__(self) -> None:
        self.position, self.velocity = np.zeros((2, 0, 3), np.float32)
        self.litres = np.zeros(0, np.float32)

    def spawn(self, count: int, velocity: Sequence[float]) -> NDArray[np.int64]:
        self.position = np.concatenate([self.position, np.zeros((count, 3), np.float32)])
        self.velocity = np.concatenate([self.velocity, np.full((count, 3), velocity, np.float32)])
        return np.arange(len(self.position) - count, len(self.position))

    def spawn_fuelled(self, count: int, markers: Sequence[int]) -> None:
        self.litres = np.concatenate([self.litres, np.ones(count, np.float32)])

    def iterate(self, dt: float) -> None:
        self.position += self.velocity * dt

    def double(self) -> None:
        self.litres *= 2

    def get(self, ids: NDArray[np.int64]) -> NDArray[np.float32]:
        return self.velocity[:, 0][ids]

    def positions(self) -> NDArray[np.float32]:
        return self.position

    def fuel(self) -> NDArray[np.float32]:
        return self.litres
