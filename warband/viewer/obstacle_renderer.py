"""Drawing obstacles: a solid one is filled, and an open one is only outlined."""

import math

import numpy as np
import pygame

from warband.drawing.obstacle_outlines import ObstacleOutline, obstacle_outlines
from warband.drawing.palette import GREEN, OBSTACLE, OUTLINE
from warband.ecs import World
from warband.viewer.draw_context import DrawContext

_MIN_LABELLED_PIXELS = 40  # across an obstacle
_BAR_WIDTH, _BAR_HEIGHT = 36, 5  # pixels


def draw_obstacles(ctx: DrawContext, world: World, ceiling: float) -> None:
    camera = ctx.camera
    low, high = camera.to_world((0, camera.height)), camera.to_world((camera.width, 0))
    for outline in obstacle_outlines(world, (*low, -math.inf), (*high, ceiling)):
        pixels = camera.to_screen(outline.polygons)
        for polygon in pixels.tolist():
            if outline.solid:
                pygame.draw.polygon(ctx.canvas, OBSTACLE, polygon)
            pygame.draw.polygon(ctx.canvas, outline.edge_colour, polygon, 1 if outline.solid or len(pixels) > 1 else 2)
        if pixels.size and np.ptp(pixels, axis=(0, 1)).max() >= _MIN_LABELLED_PIXELS:
            _draw_label(ctx, outline)


def _draw_label(ctx: DrawContext, outline: ObstacleOutline) -> None:
    x, y = ctx.camera.pixel_of(outline.centre)
    if outline.name:
        ctx.text(outline.name, OUTLINE, 18, midbottom=(x, y))
    if outline.health is not None and outline.health < 1:
        bar = pygame.Rect(x - _BAR_WIDTH / 2, y + 2, _BAR_WIDTH, _BAR_HEIGHT)
        pygame.draw.rect(ctx.canvas, OUTLINE, bar.inflate(2, 2))
        pygame.draw.rect(ctx.canvas, GREEN, (*bar.topleft, round(_BAR_WIDTH * outline.health), _BAR_HEIGHT))
