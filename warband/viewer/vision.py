"""What the player can see: darkness and smoke hide those whom it does not sense, and its vision tints the picture."""

import numpy as np
import pygame
from numpy.typing import NDArray

from warband.content.perception.schema import PERCEPTION
from warband.drawing.palette import YELLOW
from warband.viewer.body_details import VisibleBodies
from warband.viewer.draw_context import DrawContext
from warband.viewer.scene import ViewerScene

_NIGHT_TINT = (120, 255, 130)
_THERMAL_TINT = (70, 80, 170)


class Vision:
    """The player's vision during one frame."""

    def __init__(self, scene: ViewerScene) -> None:
        self._scene = scene
        self._player = scene.live_player
        self._settings = scene.sim.content[PERCEPTION] if "perception" in scene.sim.features else None
        self.is_night_vision = self._player is not None and self._player.has_tag("State.Sense.Night")
        self.is_thermal = self._player is not None and self._player.has_tag("State.Sense.Thermal")
        self.zones = (self._settings.dark_zone, self._settings.smoke_zone) if self._settings else ()

    def tint_ground(self, ctx: DrawContext) -> None:
        if self._settings:
            dark = (0, 0, 12, 60 if self.is_night_vision else 205)
            smoke = (205, 205, 210, 60 if self.is_thermal else 215)
            if self._settings.night:
                ctx.fill_translucent(dark, ctx.canvas.get_rect())
            for volume in self._scene.sim.level.volumes:
                if volume.tag in self.zones:
                    colour = dark if volume.tag == self._settings.dark_zone else smoke
                    ctx.box(colour, tuple(volume.low), tuple(volume.high))
        if self.is_thermal or self.is_night_vision:
            ctx.canvas.fill(_THERMAL_TINT if self.is_thermal else _NIGHT_TINT, special_flags=pygame.BLEND_RGB_MULT)

    def find_hidden(self, ctx: DrawContext, visible: VisibleBodies) -> NDArray[np.bool_]:
        """A mask of the bodies not to draw. It draws a ring for each that is only smelt."""
        hidden = np.full(len(visible.ids), bool(self._settings and self._settings.night))
        if self._player is None or self._settings is None or not self._scene.is_local:
            return np.zeros_like(hidden)
        for volume in self._scene.sim.level.volumes:
            if volume.tag in self.zones:
                inside = (visible.positions >= tuple(volume.low)) & (visible.positions <= tuple(volume.high))
                hidden |= inside.all(axis=1)
        hidden &= visible.ids != self._player.id
        if hidden.any():
            sensed = self._player.sensed()
            hidden &= ~np.isin(visible.ids, sensed.other[sensed.sense != "smell"])
            for position in visible.positions[hidden & np.isin(visible.ids, sensed.other)]:
                ctx.circle(YELLOW, position, 0.5, 2)
        return hidden
