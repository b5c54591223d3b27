"""Bodies seen from above: discs that show their team and heading, or dots where those would be too small."""

import math
from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from warband.components.body import Body
from warband.components.movement import Mode
from warband.content import KINDS
from warband.content.mounts.schema import MOUNT as MOUNTABLE
from warband.drawing.level_map import BACKGROUND, MapView
from warband.drawing.palette import DEAD, MOUNT, OUTLINE, TEAMS, TEXT
from warband.simulation.simulation import Simulation

SUPERSAMPLING = 2  # bodies are drawn this many times too large, then shrunk
MIN_DISC_RADIUS = 1.2  # pixels of radius; smaller bodies are dots
MAX_DISCS = 150_000
MAX_DOTS = 40_000


@dataclass(frozen=True)
class BodyArrays:
    """The bodies to draw, in drawing order: the dead first, then by height."""

    position: NDArray[np.float64]
    yaw: NDArray[np.float32]
    radius: NDArray[np.float32]
    team: NDArray[np.int32]
    alive: NDArray[np.bool_]
    is_mount: NDArray[np.bool_]
    airborne: NDArray[np.bool_]

    def within(self, view: MapView) -> "BodyArrays":
        pixels = view.to_pixels(self.position)
        reach = self.radius[:, None] / view.pixel_size
        visible = ((pixels > -reach) & (pixels < reach + np.array([view.width, view.height]))).all(axis=1)
        return BodyArrays(*(getattr(self, field.name)[visible] for field in fields(self)))

    def colours(self) -> NDArray[np.int64]:
        colours = np.array(TEAMS)[self.team % len(TEAMS)]
        colours[self.is_mount] = MOUNT
        colours[~self.alive] = DEAD
        return colours


def read_bodies(sim: Simulation) -> BodyArrays:
    crowd = sim.crowd()
    crowd = crowd[np.lexsort((crowd.position[:, 2], crowd.alive))]
    body = sim.world.read(crowd.id, Body)
    is_mount = np.array([kind.part(MOUNTABLE) is not None for kind in sim.content[KINDS].values()])[body["kind"]]
    airborne = crowd.mode == Mode.FALLING.value
    return BodyArrays(crowd.position, crowd.yaw, body["radius"], crowd.team, crowd.alive, is_mount, airborne)


def with_bodies(image: Image.Image, all_bodies: BodyArrays, view: MapView) -> Image.Image:
    """A copy of a map, with the bodies on it."""
    bodies = all_bodies.within(view)
    if not (0 < len(bodies.radius) <= MAX_DISCS and np.median(bodies.radius) / view.pixel_size >= MIN_DISC_RADIUS):
        return _draw_dots(image, bodies, view)
    supersampled = view.supersampled(SUPERSAMPLING)
    image = image.resize((supersampled.width, supersampled.height), Image.Resampling.BILINEAR)
    _draw_discs(ImageDraw.Draw(image), bodies, supersampled)
    return image.reduce(SUPERSAMPLING)


def _draw_discs(draw: ImageDraw.ImageDraw, bodies: BodyArrays, view: MapView) -> None:
    centres = view.to_pixels(bodies.position).tolist()
    radii = (bodies.radius / view.pixel_size).tolist()
    for row, ((x, y), colour) in enumerate(zip(centres, bodies.colours().tolist(), strict=True)):
        draw_body(draw, x, y, radii[row], bodies.yaw[row], tuple(colour), bodies.airborne[row])


def draw_body(
    draw: ImageDraw.ImageDraw, x: float, y: float, radius: float, yaw: float, colour: tuple[int, ...], airborne: bool
) -> None:
    detailed = radius >= 6
    line = max(round(radius / 7), 1)
    if colour == DEAD:
        for arm in (radius * 0.7, radius * -0.7):
            draw.line([x - arm, y - radius * 0.7, x + arm, y + radius * 0.7], DEAD, 2 * line)
        return
    outline = (TEXT if airborne else OUTLINE) if detailed else None
    draw.ellipse([x - radius, y - radius, x + radius, y + radius], colour, outline, line * (1 + int(airborne)))
    if detailed:
        arrow = [(0.75, yaw), (0.45, yaw + 2.2), (0.45, yaw - 2.2)]
        draw.polygon([(x + radius * out * math.cos(at), y - radius * out * math.sin(at)) for out, at in arrow], TEXT)


def _draw_dots(image: Image.Image, bodies: BodyArrays, view: MapView) -> Image.Image:
    """Draw bodies that are too small for discs. In a large crowd one dot stands for several, so the ground shows."""
    stride = max(math.ceil(len(bodies.position) / MAX_DOTS), 1)
    corners = view.to_pixels(bodies.position[::stride]).astype(np.int64).clip(0, (view.width - 2, view.height - 2))
    pixels = np.array(image)
    colours = bodies.colours()[::stride]
    for down, across in np.ndindex(2, 2):
        pixels[corners[:, 1] + down, corners[:, 0] + across] = colours
    image = Image.fromarray(pixels)
    if stride > 1:
        draw = ImageDraw.Draw(image)
        draw.rounded_rectangle([view.width - 232, view.height - 44, view.width - 12, view.height - 12], 6, BACKGROUND)
        draw_text(draw, view.width - 122, view.height - 38, f"One dot for {stride:,} bodies", 17, anchor="ma")
    return image


def draw_text(
    draw: ImageDraw.ImageDraw,
    x: float,
    y: float,
    text: str,
    size: int,
    fill: tuple[int, ...] = TEXT,
    anchor: str = "la",
) -> None:
    draw.text((x, y), text, fill, ImageFont.load_default(size), anchor)
