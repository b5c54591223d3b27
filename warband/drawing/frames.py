"""Frames of a whole level from above, as arrays of pixels."""

import numpy as np
from numpy.typing import NDArray
from PIL import ImageDraw

from warband.drawing.bodies import read_bodies, with_bodies
from warband.drawing.level_map import LevelMap, MapView
from warband.drawing.obstacle_outlines import draw_outlines, obstacle_outlines
from warband.drawing.palette import PLATFORM
from warband.drawing.platform_outlines import platform_triangles
from warband.ecs import local
from warband.simulation.simulation import Simulation

FRAME_SIZE = 512  # pixels


class FrameRenderer:
    """It draws the level once, and the platforms, obstacles and bodies for each frame."""

    def __init__(self, sim: Simulation) -> None:
        bodies = read_bodies(sim)
        self._sim = sim
        self._platforms = local(sim.level.platform_table)
        self._view = MapView.of_whole(sim.level, FRAME_SIZE)
        self._ground = LevelMap(sim.level, bodies.position[~bodies.airborne]).render(self._view)

    def render(self) -> NDArray[np.uint8]:
        image = self._ground.copy()
        draw = ImageDraw.Draw(image)
        for corners in platform_triangles(self._platforms, self._sim.tick / self._sim.tick_rate):
            for triangle in corners:
                draw.polygon(self._view.to_pixels(triangle).ravel().tolist(), PLATFORM)
        draw_outlines(image, obstacle_outlines(self._sim.world), self._view)
        return np.array(with_bodies(image, read_bodies(self._sim), self._view))
