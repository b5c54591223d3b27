"""A level seen from above, as a shaded relief map. It is made from a ray for each pixel, whatever the triangles."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from warband.spatial import Level

BACKGROUND = (24, 27, 33)
HEIGHT_RAMP = np.array([(150, 172, 140), (190, 199, 160), (221, 214, 184), (244, 240, 228)])
UP = np.array([0.0, 0.0, 1.0])
SUN_SLOPE = 6.0  # a high sun, so that tall walls leave the ground beside them in view
CLIFF_HEIGHT = 0.5  # m; a step that is higher than this, and steeper than any slope, is outlined


@dataclass(frozen=True)
class MapView:
    """A rectangle of the level, with +X to the right and +Y up."""

    x: float  # of its centre
    y: float
    pixel_size: float  # m
    width: int  # pixels
    height: int

    @classmethod
    def of_whole(cls, level: Level, pixels: int) -> "MapView":
        """A square that holds all of a level."""
        low, high = level.bounds
        x, y, _ = (low + high) / 2
        return cls(x, y, float(max(*(high - low)[:2], 1.0)) * 1.02 / pixels, pixels, pixels)

    def to_pixels(self, points: NDArray[np.float64]) -> NDArray[np.float64]:
        offsets = (points[:, :2] - (self.x, self.y)) / (self.pixel_size, -self.pixel_size)
        return np.asarray(offsets + np.array([self.width, self.height]) / 2)

    def centres(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The X of each column of pixels, and the Y of each row."""
        across, down = ((np.arange(count) + 0.5 - count / 2) * self.pixel_size for count in (self.width, self.height))
        return self.x + across, self.y - down

    def supersampled(self, factor: int) -> "MapView":
        return MapView(self.x, self.y, self.pixel_size / factor, self.width * factor, self.height * factor)


class LevelMap:
    """A top-down renderer of a level. It cuts away the roofs over the bodies that stand at `feet`."""

    def __init__(self, level: Level, feet: NDArray[np.float64]) -> None:
        self._level = level
        self.ceiling = float(level.bounds[1, 2] + 1)
        if not len(feet):
            return
        ray_origins = feet[:: len(feet) // 1000 + 1] + UP / 2
        highest = feet[feet[:, 2].argmax()] + UP / 2
        if np.isfinite(level.raycast(ray_origins, UP)).mean() > 0.1:
            self._level = _upward_faces(level, ray_origins)
        self.ceiling = min(self.ceiling, highest[2] + self._level.raycast([highest], UP)[0] - 0.01)

    def render(self, view: MapView) -> Image.Image:
        heights = self._heights(view)
        solid = np.isfinite(heights)
        lowest, highest = self._level.bounds[:, 2]
        heights = np.where(solid, heights - lowest, 0)
        rise = heights / max(min(highest, self.ceiling) - lowest, 3.0)
        colours = sample_ramp(rise, HEIGHT_RAMP) * _hillshade(heights, view.pixel_size)[..., None]
        colours[~solid] = BACKGROUND
        return Image.fromarray(colours.clip(0, 255).astype(np.uint8))

    def _heights(self, view: MapView) -> NDArray[np.float64]:
        xs, ys = view.centres()
        origins = np.stack(np.broadcast_arrays(xs, ys[:, None], self.ceiling), axis=-1).reshape(-1, 3)
        return (self.ceiling - self._level.raycast(origins, -UP)).reshape(view.height, view.width)


def sample_ramp(fractions: NDArray[np.float64], ramp: NDArray[np.int64]) -> NDArray[np.float64]:
    """The colour for each fraction, from the ramp's first at 0 to its last at 1."""
    return np.stack([np.interp(fractions, np.linspace(0, 1, len(ramp)), channel) for channel in ramp.T], axis=-1)


def _upward_faces(level: Level, ray_origins: NDArray[np.float64]) -> Level:
    """Only the triangles that face up, unless the mesh is wound so that people stand on the others."""
    a, b, c = np.moveaxis(level.triangles, 1, 0)
    faces_up = np.cross(b - a, c - a)[:, 2] > 1e-6
    if not faces_up.any():
        return level
    floors = Level.from_triangles(level.vertices, level.faces[faces_up])
    return floors if (floors.raycast(ray_origins, -UP) < 1).mean() > 0.9 else level


def _hillshade(heights: NDArray[np.float64], pixel_size: float) -> NDArray[np.float64]:
    """Each pixel's brightness, lit from the top left. Cliffs are outlined, and cast shadows."""
    down, across = np.gradient(heights, pixel_size)
    light: NDArray[np.float64] = 1 + 0.3 * np.tanh(down + across)
    light[np.hypot(down, across) * 2 * pixel_size > max(CLIFF_HEIGHT, 3 * pixel_size)] = 0.4
    shade = heights.copy()  # how high the shadow stands over each pixel
    for row in range(1, len(shade)):
        np.maximum(shade[row, 1:], shade[row - 1, :-1] - SUN_SLOPE * pixel_size, out=shade[row, 1:])
    light[shade > heights] *= 0.8
    return light
