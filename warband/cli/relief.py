"""A level seen from above, as a shaded relief map. It is made from a ray for each pixel, whatever the triangles."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from warband.spatial import Level

BACKGROUND = (24, 27, 33)
LOW_TO_HIGH = np.array([(150, 172, 140), (190, 199, 160), (221, 214, 184), (244, 240, 228)])
CLIFF = 0.5  # m; a step that is higher than this, and steeper than any slope, is outlined


@dataclass(frozen=True)
class View:
    """A rectangle of the level, with +X to the right and +Y up."""

    x: float  # of its centre
    y: float
    pixel: float  # m
    width: int  # pixels
    height: int

    def to_pixels(self, points: NDArray[np.float64]) -> NDArray[np.float64]:
        offsets = (points[:, :2] - (self.x, self.y)) / (self.pixel, -self.pixel)
        return np.asarray(offsets + np.array([self.width, self.height]) / 2)

    def finer(self, times: int) -> "View":
        return View(self.x, self.y, self.pixel / times, self.width * times, self.height * times)


def relief(level: Level, view: View, ceiling: float) -> Image.Image:
    """The highest surface under `ceiling`, so that a roof over everyone's heads hides nobody."""
    heights = _heights(level, view, ceiling)
    solid = np.isfinite(heights)
    if not solid.any():
        return Image.new("RGB", (view.width, view.height), BACKGROUND)
    lowest = heights[solid].min()
    heights = np.where(solid, heights - lowest, 0)
    rise = heights / max(heights.max(), 3.0)
    stops = np.linspace(0, 1, len(LOW_TO_HIGH))
    colours: NDArray[np.float64] = np.stack([np.interp(rise, stops, channel) for channel in LOW_TO_HIGH.T], axis=-1)
    colours *= _light(heights, view.pixel)[..., None]
    colours[~solid] = BACKGROUND
    return Image.fromarray(colours.clip(0, 255).astype(np.uint8))


def _heights(level: Level, view: View, ceiling: float) -> NDArray[np.float64]:
    xs = view.x + (np.arange(view.width) + 0.5 - view.width / 2) * view.pixel
    ys = view.y - (np.arange(view.height) + 0.5 - view.height / 2) * view.pixel
    origins = np.stack(np.broadcast_arrays(xs, ys[:, None], ceiling), axis=-1).reshape(-1, 3)
    distances = level.raycast(origins, np.broadcast_to((0.0, 0.0, -1.0), origins.shape))
    return (ceiling - distances.astype(np.float64)).reshape(view.height, view.width)


def _light(heights: NDArray[np.float64], pixel: float) -> NDArray[np.float64]:
    """Lit from the top left: slopes that face it are brighter, cliffs are outlined and cast shadows."""
    down, across = np.gradient(heights, pixel)
    light: NDArray[np.float64] = 1 + 0.3 * np.tanh(down + across)
    light[np.hypot(down, across) * 2 * pixel > max(CLIFF, 3 * pixel)] = 0.4
    shadowed = np.zeros(heights.shape, dtype=bool)
    for step in np.unique(np.geomspace(1, max(1.5 / pixel, 1), 24).astype(int)):
        shadowed[step:, step:] |= heights[:-step, :-step] - heights[step:, step:] > 2.5 * step * pixel
    light[shadowed] *= 0.78
    return light
