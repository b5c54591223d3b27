"""What the player can see: darkness and smoke hide those whom it does not sense, and its vision tints the picture."""

import numpy as np
import pygame
from numpy.typing import NDArray

from warband.content.perception.schema import PERCEPTION
from warband.viewer.body_details import VisibleBodies
from warband.viewer.draw_context import DrawContext
from warband.viewer.palette import YELLOW
from warband.viewer.scene import ViewerScene

_NIGHT_TINT, _THERMAL_TINT = (120, 255, 130), (70, 80, 170)


class Vision:
    """As of one frame."""

    def __init__(self, scene: ViewerScene) -> None:
        self._scene, self._hero = scene, scene.hero
        self._rules = scene.sim.content[PERCEPTION] if "perception" in scene.sim.features else None
        self.is_night_vision = self._hero is not None and self._hero.has_tag("State.Sense.Night")
        self.is_thermal = self._hero is not None and self._hero.has_tag("State.Sense.Thermal")
        self.zones = (self._rules.dark_zone, self._rules.smoke_zone) if self._rules else ()

    def tint_ground(self, pen: DrawContext) -> None:
        if self._rules:
            dark, smoke = (
                (0, 0, 12, 60 if self.is_night_vision else 205),
                (205, 205, 210, 60 if self.is_thermal else 215),
            )
            if self._rules.night:
                pen.fill_translucent(dark, pen.canvas.get_rect())
            for volume in self._scene.sim.level.volumes:
                if volume.tag in self.zones:
                    pen.box(
                        dark if volume.tag == self._rules.dark_zone else smoke, tuple(volume.low), tuple(volume.high)
                    )
        if self.is_thermal or self.is_night_vision:
            pen.canvas.fill(_THERMAL_TINT if self.is_thermal else _NIGHT_TINT, special_flags=pygame.BLEND_RGB_MULT)

    def find_hidden(self, pen: DrawContext, figures: VisibleBodies) -> NDArray[np.bool_]:
        """Which figures not to draw. One that is only smelt gets a ring."""
        hidden = np.full(len(figures.ids), bool(self._rules and self._rules.night))
        if self._hero is None or self._rules is None or not self._scene.is_local:
            return np.zeros_like(hidden)
        for volume in self._scene.sim.level.volumes:
            if volume.tag in self.zones:
                hidden |= ((figures.positions >= tuple(volume.low)) & (figures.positions <= tuple(volume.high))).all(
                    axis=1
                )
        hidden &= figures.ids != self._hero.id
        if hidden.any():
            sensed = self._hero.sensed()
            hidden &= ~np.isin(figures.ids, sensed.other[sensed.sense != "smell"])
            for position in figures.positions[hidden & np.isin(figures.ids, sensed.other)]:
                pen.circle(YELLOW, position, 0.5, 2)
        return hidden
