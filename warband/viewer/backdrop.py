"""The level beneath the bodies: relief in tiles, made as they come into view, then water, zones and platforms."""

import math
from collections import OrderedDict
from time import perf_counter

import numpy as np
import pygame

from warband.ecs import local
from warband.spatial import Level
from warband.viewer.palette import OUTLINE, Colour
from warband.viewer.pen import Pen
from warband.viewer.relief import BACKGROUND, Ground, View

TILE, RIM = 96, 12  # pixels; the rim is drawn and cut off, so that shadows cross the seams
TILES_KEPT = 400  # of 36 kB each; or two views' worth, in a large window
TILING_SECONDS = 0.006  # of a frame; until its tiles are made, a place shows the coarse map
COARSE = 384  # pixels across the whole level
FINEST = 1 / 32  # metres a pixel

_VOLUMES: dict[str, Colour] = {"water": (40, 120, 220, 130), "zone": (255, 200, 60, 45), "trigger": (220, 80, 220, 45)}
_PLATFORM = (176, 132, 88)


class Backdrop:
    def __init__(self, level: Level, feet: np.ndarray) -> None:
        self._level, self._ground = level, Ground(level, feet)
        self._platforms = local(level.platform_table)
        self._tiles: OrderedDict[tuple[float, int, int], pygame.Surface] = OrderedDict()
        self._sheet: pygame.Surface | None = None  # the tiles round the view, at its scale
        self._sheet_of: object = None
        self.is_finished = False
        self.cut_at(self._ground.ceiling)

    @property
    def ceiling(self) -> float:
        return self._ground.ceiling

    def cut_at(self, ceiling: float) -> None:
        """Show only what is below this height, to look at a lower floor."""
        low, high = self._level.bounds
        self._ground.ceiling = float(np.clip(ceiling, low[2] + 1, high[2] + 1))
        x, y, _ = (low + high) / 2
        self._whole = View(x, y, max(*(high - low)[:2], 1.0) / COARSE, COARSE, COARSE)
        self._coarse = self._relief(self._whole)
        self._tiles.clear()
        self._sheet_of = None

    def draw(self, pen: Pen, seconds: float, hidden_zones: tuple[str, ...]) -> None:
        self._draw_relief(pen)
        for volume in self._level.volumes:
            if volume.tag not in hidden_zones:
                area = pen.box(_VOLUMES[volume.kind], tuple(volume.low), tuple(volume.high))
                if area.width > 90 and (label := volume.name or volume.tag):
                    pen.text(label, OUTLINE, 18, center=area.center)
        for number, row in enumerate(self._platforms.rows):
            pose = self._platforms.pose(number, seconds)
            own = np.asarray(self._platforms.triangles[row.first_triangle : row.end_triangle])
            corners = np.stack([own[corner][:, :2] for corner in "abc"], axis=1)
            corners = corners @ [[pose.cos, pose.sin], [-pose.sin, pose.cos]] + (pose.middle.x, pose.middle.y)
            for triangle in pen.camera.to_screen(corners).tolist():
                pygame.draw.polygon(pen.canvas, _PLATFORM, triangle)

    def _draw_relief(self, pen: Pen) -> None:
        camera = pen.camera
        pixel = max(2.0 ** round(math.log2(1.3 / camera.scale)), FINEST)
        side = TILE * pixel
        (left, top), (right, bottom) = camera.to_world((0, 0)), camera.to_world((camera.width, camera.height))
        columns, rows = (
            range(math.floor(a / side), math.floor(b / side) + 1) for a, b in ((left, right), (bottom, top))
        )
        if self._sheet_of != (columns, rows, camera.scale) or not self.is_finished:
            size = [round(len(each) * side * camera.scale) for each in (columns, rows)]
            self._sheet = pygame.transform.scale(self._joined(pixel, columns, rows), size)
            self._sheet_of = columns, rows, camera.scale
        assert self._sheet
        pen.canvas.blit(self._sheet, camera.at((columns.start * side, rows.stop * side)))

    def _joined(self, pixel: float, columns: range, rows: range) -> pygame.Surface:
        joined, deadline = pygame.Surface((len(columns) * TILE, len(rows) * TILE)), perf_counter() + TILING_SECONDS
        middle = (columns.start + columns.stop - 1) / 2, (rows.start + rows.stop - 1) / 2
        self.is_finished = True
        for column, row in sorted(((c, r) for c in columns for r in rows), key=lambda tile: math.dist(tile, middle)):
            view = View(
                (column + 0.5) * TILE * pixel, (row + 0.5) * TILE * pixel, pixel, TILE + 2 * RIM, TILE + 2 * RIM
            )
            key = pixel, column, row
            if key not in self._tiles and perf_counter() < deadline:
                self._tiles[key] = self._relief(view).subsurface(RIM, RIM, TILE, TILE).copy()
            if key in self._tiles:
                self._tiles.move_to_end(key)
            self.is_finished &= key in self._tiles
            tile = self._tiles.get(key) or self._stand_in(view)
            joined.blit(tile, ((column - columns.start) * TILE, (rows.stop - 1 - row) * TILE))
        while len(self._tiles) > max(TILES_KEPT, 2 * len(columns) * len(rows)):
            self._tiles.popitem(last=False)
        return joined

    def _stand_in(self, view: View) -> pygame.Surface:
        x, y = self._whole.to_pixels(np.array([[view.x, view.y]]))[0]
        side = max(round(TILE * view.pixel / self._whole.pixel), 1)
        part = pygame.Surface((side, side))
        part.fill(BACKGROUND)
        part.blit(self._coarse, (side / 2 - x, side / 2 - y))
        return pygame.transform.scale(part, (TILE, TILE))

    def _relief(self, view: View) -> pygame.Surface:
        image = self._ground.relief(view)
        return pygame.image.frombytes(image.tobytes(), image.size, "RGB").convert()
