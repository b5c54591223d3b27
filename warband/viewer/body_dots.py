"""Bodies from afar: a compiled loop paints each as a disc, straight from the tables into the window's pixels."""

import math

import numpy as np

from warband.components.body import Body, Transform
from warband.ecs import Mut, Span, World, f64, native, struct, u32
from warband.viewer.draw_context import DrawContext
from warband.viewer.palette import DEAD, MOUNT, TEAMS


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
    sheet: _RasterTarget,
    transforms: Span[Transform],
    bodies: Span[Body],
    palette: Span[u32],  # the dead, mounts, then the teams
    is_mount: Span[bool],
) -> None:
    for row, transform in enumerate(transforms):
        body, place = bodies[row], transform.position
        x, y = math.floor((place.x - sheet.left) * sheet.scale), math.floor((sheet.top - place.y) * sheet.scale)
        radius = body.radius * sheet.scale
        reach = int(radius)
        if place.z > sheet.ceiling or not (-reach <= x < sheet.width + reach and -reach <= y < sheet.height + reach):
            continue
        colour = palette[0 if not body.alive else 1 if is_mount[body.kind] else 2 + body.team % (len(palette) - 2)]
        for line in range(max(y - reach, 0), min(y + reach + 1, sheet.height)):
            half = int(math.sqrt(radius * radius - (line - y) * (line - y)))
            for column in range(max(x - half, 0), min(x + half + 1, sheet.width)):
                pixels[line * sheet.pitch + column] = colour


def draw_dots(pen: DrawContext, world: World, is_mount: np.ndarray, ceiling: float) -> None:
    canvas, camera = pen.canvas, pen.camera
    palette = np.array([canvas.map_rgb(colour) & 0xFFFFFFFF for colour in (DEAD, MOUNT, *TEAMS)], np.uint32)
    sheet = _RasterTarget(*canvas.get_size(), canvas.get_pitch() // 4, *camera.to_world((0, 0)), camera.scale, ceiling)
    pixels = np.asarray(canvas.get_buffer()).view(np.uint32)
    for _, transforms, bodies in world.query(Transform, Body):
        rasterise_discs(pixels, sheet, transforms, bodies, palette, is_mount)
