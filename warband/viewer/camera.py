"""The camera looks straight down, with +X to the right and +Y up."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

MAX_SCALE = 160.0  # pixels a metre


@dataclass
class Camera:
    x: float  # of the middle of the window
    y: float
    scale: float  # pixels a metre
    width: int
    height: int
    min_scale: float = 0.05

    def to_screen(self, points: ArrayLike) -> NDArray[np.float64]:
        offsets = (np.asarray(points, np.float64)[..., :2] - (self.x, self.y)) * (self.scale, -self.scale)
        return np.asarray(offsets + np.array([self.width, self.height]) / 2)

    def pixel_of(self, point: ArrayLike) -> tuple[float, float]:
        x, y = self.to_screen(point).tolist()
        return x, y

    def to_world(self, pixel: tuple[float, float]) -> tuple[float, float]:
        return self.x + (pixel[0] - self.width / 2) / self.scale, self.y - (pixel[1] - self.height / 2) / self.scale

    def is_visible(self, points: NDArray[np.float64], margin: float) -> NDArray[np.bool_]:
        across = np.abs(points[:, 0] - self.x) < self.width / 2 / self.scale + margin
        return np.asarray(across & (np.abs(points[:, 1] - self.y) < self.height / 2 / self.scale + margin))

    def pan(self, right: float, down: float) -> None:
        """Move the view by this many pixels."""
        self.x, self.y = self.x + right / self.scale, self.y - down / self.scale

    def zoom(self, factor: float, about: tuple[float, float]) -> None:
        """Multiply the scale, keeping the point under the pixel `about` fixed."""
        x, y = self.to_world(about)
        self.scale = min(max(self.scale * factor, self.min_scale), MAX_SCALE)
        moved_x, moved_y = self.to_world(about)
        self.x, self.y = self.x + x - moved_x, self.y + y - moved_y
