"""Drawing the level: relief in cached tiles, rendered as they come into view, then water, zones and platforms."""

import math
from collections import OrderedDict
from time import perf_counter

import numpy as np
import pygame
from numpy.typing import NDArray

from warband.drawing.level_map import BACKGROUND, LevelMap, MapView
from warband.drawing.palette import OUTLINE, PLATFORM, Colour
from warband.drawing.platform_outlines import platform_triangles
from warband.ecs import local
from warband.spatial import Level
from warband.viewer.draw_context import DrawContext

TILE_SIZE, TILE_BORDER = 96, 12  # pixels; the border is drawn and cut off, so that shadows cross the seams
MAX_CACHED_TILES = 400  # of 36 kB each; or two views' worth, in a large window
TILE_BUDGET_SECONDS = 0.006  # of a frame; until its tiles are made, a place shows the coarse map
COARSE_MAP_SIZE = 384  # pixels across the whole level
MIN_PIXEL_SIZE = 1 / 32  # metres a pixel

_VOLUME_COLOURS: dict[str, Colour] = {
    "water": (40, 120, 220, 130),
    "zone": (255, 200, 60, 45),
    "trigger": (220, 80, 220, 45),
}


class LevelRenderer:
    def __init__(self, level: Level, feet: NDArray[np.float64]) -> None:
        self._level = level
        self._map = LevelMap(level, feet)
        self._platforms = local(level.platform_table)
        self._tiles: OrderedDict[tuple[float, int, int], pygame.Surface] = OrderedDict()
        self._mosaic: pygame.Surface | None = None  # the tiles round the view, at its scale
        self._mosaic_key: object = None
        self.has_all_tiles = False
        self.waits_for_tiles = False  # however long the frame then takes
        self.set_ceiling(self._map.ceiling)

    @property
    def ceiling(self) -> float:
        return self._map.ceiling

    def set_ceiling(self, ceiling: float) -> None:
        """Show only what is below this height, to look at a lower floor."""
        low, high = self._level.bounds
        self._map.ceiling = float(np.clip(ceiling, low[2] + 1, high[2] + 1))
        x, y, _ = (low + high) / 2
        pixel_size = max(*(high - low)[:2], 1.0) / COARSE_MAP_SIZE
        self._coarse_view = MapView(x, y, pixel_size, COARSE_MAP_SIZE, COARSE_MAP_SIZE)
        self._coarse = self._render_view(self._coarse_view)
        self._tiles.clear()
        self._mosaic_key = None

    def draw(self, ctx: DrawContext, seconds: float, hidden_zones: tuple[str, ...]) -> None:
        self._draw_map(ctx)
        for volume in self._level.volumes:
            if volume.tag not in hidden_zones:
                area = ctx.box(_VOLUME_COLOURS[volume.kind], tuple(volume.low), tuple(volume.high))
                if area.width > 90 and (label := volume.name or volume.tag):
                    ctx.text(label, OUTLINE, 18, center=area.center)
        for corners in platform_triangles(self._platforms, seconds):
            for triangle in ctx.camera.to_screen(corners).tolist():
                pygame.draw.polygon(ctx.canvas, PLATFORM, triangle)

    def _draw_map(self, ctx: DrawContext) -> None:
        camera = ctx.camera
        pixel_size = max(2.0 ** round(math.log2(1.3 / camera.scale)), MIN_PIXEL_SIZE)
        side = TILE_SIZE * pixel_size
        left, top = camera.to_world((0, 0))
        right, bottom = camera.to_world((camera.width, camera.height))
        columns = range(math.floor(left / side), math.floor(right / side) + 1)
        rows = range(math.floor(bottom / side), math.floor(top / side) + 1)
        if self._mosaic_key != (columns, rows, camera.scale) or not self.has_all_tiles:
            size = [round(len(each) * side * camera.scale) for each in (columns, rows)]
            self._mosaic = pygame.transform.scale(self._build_mosaic(pixel_size, columns, rows), size)
            self._mosaic_key = columns, rows, camera.scale
        assert self._mosaic
        ctx.canvas.blit(self._mosaic, camera.pixel_of((columns.start * side, rows.stop * side)))

    def _build_mosaic(self, pixel_size: float, columns: range, rows: range) -> pygame.Surface:
        mosaic = pygame.Surface((len(columns) * TILE_SIZE, len(rows) * TILE_SIZE))
        deadline = math.inf if self.waits_for_tiles else perf_counter() + TILE_BUDGET_SECONDS
        middle = (columns.start + columns.stop - 1) / 2, (rows.start + rows.stop - 1) / 2
        self.has_all_tiles = True
        for column, row in sorted(((c, r) for c in columns for r in rows), key=lambda tile: math.dist(tile, middle)):
            x, y = (column + 0.5) * TILE_SIZE * pixel_size, (row + 0.5) * TILE_SIZE * pixel_size
            view = MapView(x, y, pixel_size, TILE_SIZE + 2 * TILE_BORDER, TILE_SIZE + 2 * TILE_BORDER)
            key = pixel_size, column, row
            if key not in self._tiles and perf_counter() < deadline:
                bordered = self._render_view(view)
                self._tiles[key] = bordered.subsurface(TILE_BORDER, TILE_BORDER, TILE_SIZE, TILE_SIZE).copy()
            if key in self._tiles:
                self._tiles.move_to_end(key)
            self.has_all_tiles &= key in self._tiles
            tile = self._tiles.get(key) or self._placeholder_tile(view)
            mosaic.blit(tile, ((column - columns.start) * TILE_SIZE, (rows.stop - 1 - row) * TILE_SIZE))
        while len(self._tiles) > max(MAX_CACHED_TILES, 2 * len(columns) * len(rows)):
            self._tiles.popitem(last=False)
        return mosaic

    def _placeholder_tile(self, view: MapView) -> pygame.Surface:
        x, y = self._coarse_view.to_pixels(np.array([[view.x, view.y]]))[0]
        side = max(round(TILE_SIZE * view.pixel_size / self._coarse_view.pixel_size), 1)
        part = pygame.Surface((side, side))
        part.fill(BACKGROUND)
        part.blit(self._coarse, (side / 2 - x, side / 2 - y))
        return pygame.transform.scale(part, (TILE_SIZE, TILE_SIZE))

    def _render_view(self, view: MapView) -> pygame.Surface:
        image = self._map.render(view)
        return pygame.image.frombytes(image.tobytes(), image.size, "RGB").convert()
