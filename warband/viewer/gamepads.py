"""The gamepads that are plugged in. SDL sends a pad's events only while it is open."""

from contextlib import suppress

import pygame
from pygame._sdl2 import controller


class Gamepads:
    """Keeps every pad open. They are not kept by device index, as those shift when one is unplugged."""

    def __init__(self) -> None:
        self._was_initialised = controller.get_init()
        controller.init()
        self._open: list[controller.Controller] = []
        self.refresh()

    def refresh(self) -> None:
        """Close those that have been unplugged, and open those that are new."""
        for pad in [pad for pad in self._open if not (pad.get_init() and pad.attached())]:
            self._open.remove(pad)
            pad.quit()
        for index in filter(controller.is_controller, range(controller.get_count())):
            with suppress(pygame.error):  # it is gone again already, or the user may not read it
                if (pad := controller.Controller(index)) not in self._open:
                    self._open.append(pad)

    def close(self) -> None:
        self._open.clear()
        if not self._was_initialised:
            controller.quit()
