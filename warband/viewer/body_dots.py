"""Drawing bodies when zoomed out: a compiled loop rasterises a disc for each, straight from the tables."""

import math

import numpy as np
from numpy.typing import NDArray

from warband.components.body import Body, Transform
from warband.drawing.palette import DEAD, MOUNT, TEAMS
from warband.ecs import Mut, Span, World, f64, native, struct, u32
from warband.viewer.draw_context import DrawContext


@struct
class _RasterTarget:
    width: int
    height: int
    pitch: int  # pixels from one row to the next
    left: f64
    top: f64
    scale: f64
    ceiling: f64


@native
def rasterise_discs(
    pixels: Mut[Span[u32]],
    target: _RasterTarget,
    transforms: Span[Transform],
    bodies: Span[Body],
    palette: Span[u32],  # the dead, mounts, then the teams
    is_mount: Span[bool],
) -> None:
    for row, transform in enumerate(transforms):
        body = bodies[row]
        position = transform.position
        x = math.floor((position.x - target.left) * target.scale)
        y = math.floor((target.top - position.y) * target.scale)
        radius = body.radius * target.scale
        extent = int(radius)
        if position.z > target.ceiling or not (
            -extent <= x < target.width + extent and -extent <= y < target.height + extent
        ):
            continue
        colour = palette[0 if not body.alive else 1 if is_mount[body.kind] else 2 + body.team % (len(palette) - 2)]
        for line in range(max(y - extent, 0), min(y + extent + 1, target.height)):
            half_width = int(math.sqrt(radius * radius - (line - y) * (line - y)))
            for column in range(max(x - half_width, 0), min(x + half_width + 1, target.width)):
                pixels[line * target.pitch + column] = colour


def draw_dots(ctx: DrawContext, world: World, is_mount: NDArray[np.bool_], ceiling: float) -> None:
    canvas = ctx.canvas
    camera = ctx.camera
    palette = np.array([canvas.map_rgb(colour) & 0xFFFFFFFF for colour in (DEAD, MOUNT, *TEAMS)], np.uint32)
    target = _RasterTarget(*canvas.get_size(), canvas.get_pitch() // 4, *camera.to_world((0, 0)), camera.scale, ceiling)
    pixels = np.asarray(canvas.get_buffer()).view(np.uint32)
    for _, transforms, bodies in world.query(Transform, Body):
        rasterise_discs(pixels, target, transforms, bodies, palette, is_mount)
