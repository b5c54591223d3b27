"""Drawing in metres, and text."""

from collections.abc import Iterable
from functools import cache, lru_cache
from typing import Any

import numpy as np
import pygame
from numpy.typing import ArrayLike

from warband.viewer.camera import Camera
from warband.viewer.palette import FAINT, PANEL, TEXT, Colour


class DrawContext:
    def __init__(self, canvas: pygame.Surface, camera: Camera) -> None:
        self.canvas, self.camera = canvas, camera

    def circle(self, colour: Colour, centre: ArrayLike, radius: float, width: int = 0) -> None:
        pygame.draw.circle(
            self.canvas, colour, self.camera.pixel_of(centre), max(float(radius * self.camera.scale), 2), width
        )

    def lines(self, colour: Colour, points: ArrayLike, width: int = 2, closed: bool = False) -> None:
        pygame.draw.lines(self.canvas, colour, closed, self.camera.to_screen(points).tolist(), width)

    def box(self, colour: Colour, low: ArrayLike, high: ArrayLike) -> pygame.Rect:
        """Filled, and see-through by the colour's alpha."""
        (left, bottom), (right, top) = np.clip(self.camera.to_screen(np.array([low, high])), -1, 2**15).tolist()
        area = pygame.Rect(left, top, right - left, bottom - top).clip(self.canvas.get_rect())
        self.fill_translucent(colour, area)
        return area

    def fill_translucent(self, colour: Colour, area: pygame.Rect) -> None:
        sheet = pygame.Surface(area.size)
        sheet.fill(colour[:3])
        sheet.set_alpha(colour[-1] if len(colour) == 4 else 255)
        self.canvas.blit(sheet, area)

    def text(self, words: str, colour: Colour = TEXT, size: int = 20, **anchor: Any) -> pygame.Rect:
        """`anchor` places it as pygame's rectangles do: `topleft=(8, 8)`."""
        image = _render_text(words, colour, size)
        return self.canvas.blit(image, image.get_rect(**anchor))

    def panel(self, rows: Iterable[str], size: int = 19, **anchor: Any) -> pygame.Rect:
        """Lines on a dark ground. A tab starts a second column."""
        cells = [
            [_render_text(cell, TEXT if at == 0 else FAINT, size) for at, cell in enumerate(row.split("\t"))]
            for row in rows
        ]
        first = max((row[0].get_width() for row in cells if len(row) > 1), default=0) + 14
        width = max(row[-1].get_width() + first * (len(row) > 1) for row in cells)
        area = pygame.Surface((width + 20, len(cells) * (size - 2) + 16)).get_rect(**anchor)
        self.fill_translucent(PANEL, area)
        for line, row in enumerate(cells):
            for column, image in enumerate(row):
                self.canvas.blit(image, (area.left + 10 + first * column, area.top + 9 + line * (size - 2)))
        return area


def clear_font_cache() -> None:
    """They do not outlive pygame."""
    _font.cache_clear()
    _render_text.cache_clear()


@cache
def _font(size: int) -> pygame.font.Font:
    return pygame.font.Font(None, size)


@lru_cache(512)  # more than a frame shows; the status line alone adds one on every tick
def _render_text(words: str, colour: Colour, size: int) -> pygame.Surface:
    return _font(size).render(words.replace("\0", " ")[:160], True, colour)
