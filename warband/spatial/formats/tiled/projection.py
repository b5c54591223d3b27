"""Conversions between the pixels of a Tiled map and its cells. Both have y down."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from warband.arguments import Floats


@dataclass(frozen=True)
class Projection:
    """An orthogonal or isometric projection. Its methods take (..., 2) offsets, and not positions."""

    width: float  # of a cell on the screen, in pixels
    height: float
    is_isometric: bool

    def from_objects(self, pixels: ArrayLike) -> Floats:
        """Objects are measured along the grid. On an isometric map a cell's side is its height on the screen."""
        return np.asarray(pixels, np.float64) / (self.height if self.is_isometric else self.width, self.height)

    def from_screen(self, pixels: ArrayLike) -> Floats:
        scaled = np.asarray(pixels, np.float64) / (self.width, self.height)
        right, down = scaled[..., 0], scaled[..., 1]
        return np.stack([down + right, down - right], axis=-1) if self.is_isometric else scaled

    def to_screen(self, cells: Floats) -> Floats:
        column, row = cells[..., 0], cells[..., 1]
        scaled = np.stack([column - row, column + row], axis=-1) / 2 if self.is_isometric else cells
        return scaled * (self.width, self.height)
