"""Obstacles seen from above, as polygons for the window, the overview image and the report."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageDraw

from warband.components.obstacles import Breakable, Obstacle, ObstacleName
from warband.drawing.level_map import MapView
from warband.drawing.palette import OBSTACLE, OPEN_OBSTACLE, OUTLINE, Colour
from warband.ecs import World
from warband.simulation.features.obstacles.meshes import read_mesh
from warband.simulation.features.obstacles.names import decode_name

_BOX_CORNERS = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])


class ObstacleOutline(NamedTuple):
    polygons: NDArray[np.float64]  # (n, corners, 2): a box's one rectangle, or a mesh's triangles
    centre: NDArray[np.float64]
    solid: bool
    name: str
    health: float | None  # the fraction that is left of it

    @property
    def edge_colour(self) -> Colour:
        """A solid one is filled with `OBSTACLE`, and an open one has only its edges."""
        return (OUTLINE if len(self.polygons) == 1 else OBSTACLE) if self.solid else OPEN_OBSTACLE


def obstacle_outlines(world: World, low: ArrayLike = -np.inf, high: ArrayLike = np.inf) -> Iterator[ObstacleOutline]:
    """Those that may reach into a box. Its top is the height above which a picture is cut away."""
    for _, obstacles, breakables, names in world.query(Obstacle, Breakable | None, ObstacleName | None):
        centres, half_sizes = obstacles["centre"], obstacles["half_size"]
        radii = np.hypot(half_sizes[:, 0], half_sizes[:, 1])
        reach = np.column_stack([radii, radii, half_sizes[:, 2]])
        cos, sin = np.cos(obstacles["yaw"]), np.sin(obstacles["yaw"])
        turns = np.stack([cos, sin, -sin, cos], axis=1).reshape(-1, 2, 2)
        rectangles = (half_sizes[:, None, :2] * _BOX_CORNERS) @ turns + centres[:, None, :2]
        for row in np.flatnonzero(((centres + reach >= low) & (centres - reach <= high)).all(axis=1)):
            first, count, _ = obstacles["mesh"][row].tolist()
            polygons = rectangles[row : row + 1]
            if count:
                polygons = read_mesh(world, first, count)[..., :2] @ turns[row] + centres[row, :2]
            name = "" if names is None else decode_name(names[row])
            health = None if breakables is None else _health_fraction(breakables[row])
            yield ObstacleOutline(polygons, centres[row].copy(), bool(obstacles["solid"][row]), name, health)


def _health_fraction(breakable: np.void) -> float:
    health, most = float(breakable["health"]), float(breakable["max_health"])
    return max(health, 0.0) / most if most > max(health, 0.0) else 1.0


def draw_outlines(image: Image.Image, outlines: Iterable[ObstacleOutline], view: MapView) -> None:
    draw = ImageDraw.Draw(image)
    for outline in outlines:
        for polygon in outline.polygons:
            corners = view.to_pixels(polygon).ravel().tolist()
            draw.polygon(corners, OBSTACLE if outline.solid else None, outline.edge_colour)
