"""The report's views from above: the ground, the density map, and the frames of the animation."""

import base64
import io
import math

import numpy as np
from PIL import Image, ImageDraw

from warband.cli.report.history import FIRST_TEAM, RunHistory
from warband.drawing.level_map import LevelMap, MapView, sample_ramp
from warband.drawing.obstacle_outlines import draw_outlines
from warband.drawing.palette import DEAD, TEAMS
from warband.spatial import Level

LONGER_SIDE, MIN_SHORTER_SIDE = 800, 160  # pixels
SUBPIXELS = 16  # an agent's position is kept to this fraction of a pixel
WATER_COLOUR = (70, 140, 220, 130)
HEAT_RAMP = np.array([(255, 237, 160), (254, 178, 76), (240, 59, 32), (128, 0, 38)])


def fit_view(level: Level) -> MapView:
    low, high = level.bounds[:, :2]
    pixel_size = max(float((high - low).max()), 1.0) * 1.02 / LONGER_SIDE
    width, height = (max(math.ceil(side * 1.02 / pixel_size), MIN_SHORTER_SIDE) for side in high - low)
    x, y = (low + high) / 2
    return MapView(x, y, pixel_size, width, height)


def render_ground(level: Level, history: RunHistory, view: MapView) -> Image.Image:
    image = LevelMap(level, history.first_positions()).render(view)
    draw = ImageDraw.Draw(image, "RGBA")
    for volume in level.volumes:
        if volume.kind == "water":
            (left, bottom), (right, top) = view.to_pixels(np.array([tuple(volume.low), tuple(volume.high)]))
            draw.rectangle([left, top, right, bottom], WATER_COLOUR)
    return image


def render_density_map(level: Level, history: RunHistory, view: MapView, ground: Image.Image) -> Image.Image:
    density = history.density()
    left, bottom = level.bounds[0, :2]
    columns, rows = (
        np.floor((along - low) / history.cell_size).clip(-1, cells).astype(int) + 1
        for along, low, cells in zip(view.centres(), (left, bottom), density.shape, strict=True)
    )
    heat = np.pad(density / (density.max() or 1), 1)[columns, rows[:, None]]
    grey = np.asarray(ground.convert("L"))[..., None]
    opacity = np.where(heat > 0, 0.85, 0)[..., None]
    image = Image.fromarray((sample_ramp(heat, HEAT_RAMP) * opacity + grey * (1 - opacity)).astype(np.uint8))
    draw_outlines(image, history.frames[-1].obstacles, view)
    return image


def encode_animation(history: RunHistory, view: MapView, tick_rate: float) -> dict[str, object]:
    """The data that the page's script draws: for each frame and agent, 16-bit x, y and appearance."""
    pixels = np.stack([view.to_pixels(frame.positions) for frame in history.frames]) * SUBPIXELS
    appearances = np.stack([frame.appearances for frame in history.frames])
    appearances = np.where(appearances < FIRST_TEAM, appearances, FIRST_TEAM + (appearances - FIRST_TEAM) % len(TEAMS))
    rows = np.dstack([pixels.clip(-(2**15), 2**15 - 1), appearances]).astype("<i2")
    return {
        "seconds": [frame.tick / tick_rate for frame in history.frames],
        "radii": (history.radii.astype(float) / view.pixel_size).round(1).tolist(),
        "colours": [None, *(f"rgb{colour}" for colour in (DEAD, *TEAMS))],
        **_encode_obstacles(history, view),
        "steps": SUBPIXELS,
        "rows": base64.b64encode(rows.tobytes()).decode(),
    }


def _encode_obstacles(history: RunHistory, view: MapView) -> dict[str, object]:
    """A transparent picture of the obstacles each time that they change, and the number of each frame's, or -1."""
    layers: list[str] = []
    numbers: list[int] = []
    drawn = None
    for frame in history.frames:
        if frame.obstacles and frame.obstacles is not drawn:
            image = Image.new("RGBA", (view.width, view.height))
            draw_outlines(image, frame.obstacles, view)
            layers.append(data_url(image))
            drawn = frame.obstacles
        numbers.append(len(layers) - 1 if frame.obstacles else -1)
    return {"layers": layers, "layerNumbers": numbers}


def data_url(image: Image.Image) -> str:
    file = io.BytesIO()
    image.save(file, "PNG")
    return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"
