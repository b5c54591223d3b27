"""Drawing primitives: shapes in world coordinates, and text in pixels."""

from collections.abc import Iterable
from functools import cache, lru_cache

import numpy as np
import pygame
from numpy.typing import ArrayLike

from warband.drawing.palette import FAINT, PANEL, TEXT, Colour
from warband.viewer.camera import Camera

Anchor = tuple[float, float] | pygame.Vector2  # a pixel


class DrawContext:
    """A surface, and the camera that maps the world onto it."""

    def __init__(self, canvas: pygame.Surface, camera: Camera) -> None:
        self.canvas = canvas
        self.camera = camera

    def circle(self, colour: Colour, centre: ArrayLike, radius: float, width: int = 0) -> None:
        pygame.draw.circle(
            self.canvas, colour, self.camera.pixel_of(centre), max(float(radius * self.camera.scale), 2), width
        )

    def lines(self, colour: Colour, points: ArrayLike, width: int = 2, closed: bool = False) -> None:
        pygame.draw.lines(self.canvas, colour, closed, self.camera.to_screen(points).tolist(), width)

    def box(self, colour: Colour, low: ArrayLike, high: ArrayLike) -> pygame.Rect:
        """Fill a world rectangle, blended by the colour's alpha. Returns its area on the screen."""
        (left, bottom), (right, top) = np.clip(self.camera.to_screen(np.array([low, high])), -1, 2**15).tolist()
        area = pygame.Rect(left, top, right - left, bottom - top).clip(self.canvas.get_rect())
        self.fill_translucent(colour, area)
        return area

    def fill_translucent(self, colour: Colour, area: pygame.Rect) -> None:
        overlay = pygame.Surface(area.size)
        overlay.fill(colour[:3])
        overlay.set_alpha(colour[-1] if len(colour) == 4 else 255)
        self.canvas.blit(overlay, area)

    def text(self, text: str, colour: Colour = TEXT, size: int = 20, **anchor: Anchor) -> pygame.Rect:
        """Draw one line of text. `anchor` places it as pygame's rectangles do: `topleft=(8, 8)`."""
        image = _render_text(text, colour, size)
        return self.canvas.blit(image, image.get_rect(**anchor))

    def panel(self, rows: Iterable[str], size: int = 19, **anchor: Anchor) -> pygame.Rect:
        """Draw lines of text on a dark panel. A tab starts a second column."""
        cells = [
            [_render_text(cell, TEXT if column == 0 else FAINT, size) for column, cell in enumerate(row.split("\t"))]
            for row in rows
        ]
        indent = max((row[0].get_width() for row in cells if len(row) > 1), default=0) + 14
        width = max(row[-1].get_width() + indent * (len(row) > 1) for row in cells)
        area = pygame.Surface((width + 20, len(cells) * (size - 2) + 16)).get_rect(**anchor)
        self.fill_translucent(PANEL, area)
        for line, row in enumerate(cells):
            for column, image in enumerate(row):
                self.canvas.blit(image, (area.left + 10 + indent * column, area.top + 9 + line * (size - 2)))
        return area


def clear_font_cache() -> None:
    """Drop the cached fonts and texts, which are not valid after `pygame.quit`."""
    _font.cache_clear()
    _render_text.cache_clear()


@cache
def _font(size: int) -> pygame.font.Font:
    return pygame.font.Font(None, size)


@lru_cache(512)  # more than a frame shows; the status line alone adds one on every tick
def _render_text(text: str, colour: Colour, size: int) -> pygame.Surface:
    return _font(size).render(text.replace("\0", " ")[:160], True, colour)
