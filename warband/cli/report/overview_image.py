"""An image of the end of a run: the whole level, and a close-up of where it is busiest."""

import math
from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from warband.cli.running import RunStatistics
from warband.components.body import Body
from warband.components.movement import Mode
from warband.content import KINDS
from warband.content.mounts.schema import MOUNT as MOUNTABLE
from warband.simulation.simulation import Simulation
from warband.viewer.level_map import BACKGROUND, LevelMap, MapView
from warband.viewer.obstacle_outlines import ObstacleOutline, draw_outlines, obstacle_outlines
from warband.viewer.palette import DEAD, FAINT, MOUNT, OUTLINE, TEAMS, TEXT

MAP_SIZE = 1100  # pixels, as are the next four
CLOSE_UP_SIZE = 560
MARGIN = 28
HEADER_HEIGHT = 96
SIDEBAR_X = MAP_SIZE + 2 * MARGIN  # where the right-hand column begins
CLOSE_UP_METRES = 20.0
SUPERSAMPLING = 2  # bodies are drawn this many times too large, then shrunk
MIN_DISC_RADIUS = 1.2  # pixels of radius; smaller bodies are dots
MAX_DISCS = 150_000
MAX_DOTS = 40_000

SWATCH_COLOUR = (190, 199, 160)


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


def render_overview(sim: Simulation, stats: RunStatistics) -> Image.Image:
    bodies = _read_bodies(sim)
    ground = LevelMap(sim.level, bodies.position[~bodies.airborne])
    obstacles = list(obstacle_outlines(sim.world))
    low, high = sim.level.bounds
    extent = float(max(*(high - low)[:2], 1.0))
    x, y, _ = (low + high) / 2
    overview = MapView(x, y, extent * 1.02 / MAP_SIZE, MAP_SIZE, MAP_SIZE)

    page = Image.new("RGB", (MAP_SIZE + CLOSE_UP_SIZE + 3 * MARGIN, HEADER_HEIGHT + MAP_SIZE + MARGIN), BACKGROUND)
    page.paste(_render_map(ground, obstacles, bodies, overview), (MARGIN, HEADER_HEIGHT))
    draw = ImageDraw.Draw(page)
    _draw_text(draw, MARGIN, 18, stats.scenario[:60], 32)
    seconds = stats.ticks / stats.tick_rate
    summary = f"{stats.agents:,} agents on {stats.level_area_m2:,.0f} square metres, after {seconds:,.1f} s"
    _draw_text(draw, MARGIN, 60, summary, 19, FAINT)
    needs_close_up = extent > 3 * CLOSE_UP_METRES
    if needs_close_up:
        _draw_close_up(page, ground, obstacles, bodies, overview)
    _draw_legend(draw, SIDEBAR_X, HEADER_HEIGHT + (CLOSE_UP_SIZE + MARGIN) * needs_close_up, bodies, stats)
    return page


def _draw_close_up(
    page: Image.Image, ground: LevelMap, obstacles: list[ObstacleOutline], bodies: BodyArrays, overview: MapView
) -> None:
    close_up = _find_busiest_view(bodies.within(overview), overview, CLOSE_UP_METRES)
    draw = ImageDraw.Draw(page)
    page.paste(_render_map(ground, obstacles, bodies, close_up), (SIDEBAR_X, HEADER_HEIGHT))
    frame = [SIDEBAR_X - 2, HEADER_HEIGHT - 2, SIDEBAR_X + CLOSE_UP_SIZE + 1, HEADER_HEIGHT + CLOSE_UP_SIZE + 1]
    draw.rectangle(frame, outline=TEXT, width=2)
    _draw_text(draw, SIDEBAR_X, 60, f"Close-up at x = {close_up.x:z,.0f} m, y = {close_up.y:z,.0f} m", 19, FAINT)
    centre = overview.to_pixels(np.array([[close_up.x, close_up.y]]))[0] + (MARGIN, HEADER_HEIGHT)
    half = CLOSE_UP_METRES / 2 / overview.pixel_size
    for colour, padding, width in ((OUTLINE, 4, 6), (TEXT, 2, 2)):
        draw.rectangle([*centre - half - padding, *centre + half + padding], None, colour, width)


def _read_bodies(sim: Simulation) -> BodyArrays:
    crowd = sim.crowd()
    crowd = crowd[np.lexsort((crowd.position[:, 2], crowd.alive))]
    body = sim.world.read(crowd.id, Body)
    is_mount = np.array([kind.part(MOUNTABLE) is not None for kind in sim.content[KINDS].values()])[body["kind"]]
    airborne = crowd.mode == Mode.FALLING.value
    return BodyArrays(crowd.position, crowd.yaw, body["radius"], crowd.team, crowd.alive, is_mount, airborne)


def _find_busiest_view(bodies: BodyArrays, overview: MapView, metres: float) -> MapView:
    """A view `metres` wide, centred on the square of that size that holds the most bodies."""
    x, y = overview.x, overview.y
    if len(bodies.position):
        cells = ((bodies.position[:, :2] - bodies.position[:, :2].min(axis=0)) // metres).astype(np.int64)
        keys = cells[:, 0] << 32 | cells[:, 1]
        found, counts = np.unique(keys, return_counts=True)
        middle = np.array([x, y])
        slack = (overview.pixel_size * overview.width - metres) / 2
        x, y = bodies.position[keys == found[counts.argmax()], :2].mean(axis=0).clip(middle - slack, middle + slack)
    return MapView(x, y, metres / CLOSE_UP_SIZE, CLOSE_UP_SIZE, CLOSE_UP_SIZE)


def _render_map(
    ground: LevelMap, obstacles: list[ObstacleOutline], all_bodies: BodyArrays, view: MapView
) -> Image.Image:
    bodies = all_bodies.within(view)
    image = ground.render(view)
    draw_outlines(image, obstacles, view)
    if 0 < len(bodies.radius) <= MAX_DISCS and np.median(bodies.radius) / view.pixel_size >= MIN_DISC_RADIUS:
        supersampled = view.supersampled(SUPERSAMPLING)
        image = image.resize((supersampled.width, supersampled.height), Image.Resampling.BILINEAR)
        _draw_discs(ImageDraw.Draw(image), bodies, supersampled)
        image = image.reduce(SUPERSAMPLING)
    else:
        image = _draw_dots(image, bodies, view)
    _draw_scale_bar(ImageDraw.Draw(image), view)
    return image


def _draw_discs(draw: ImageDraw.ImageDraw, bodies: BodyArrays, view: MapView) -> None:
    centres = view.to_pixels(bodies.position).tolist()
    radii = (bodies.radius / view.pixel_size).tolist()
    for row, ((x, y), colour) in enumerate(zip(centres, bodies.colours().tolist(), strict=True)):
        _draw_body(draw, x, y, radii[row], bodies.yaw[row], tuple(colour), bodies.airborne[row])


def _draw_body(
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
        _draw_text(draw, view.width - 122, view.height - 38, f"One dot for {stride:,} bodies", 17, anchor="ma")
    return image


def _draw_scale_bar(draw: ImageDraw.ImageDraw, view: MapView) -> None:
    max_metres = view.pixel_size * view.width / 5
    power = 10 ** math.floor(math.log10(max_metres))
    metres = max(step * power for step in (1, 2, 5) if step * power <= max_metres)
    label = f"{metres:,g} m"
    end = 24 + metres / view.pixel_size
    y = view.height - 28
    draw.rounded_rectangle([12, y - 16, end + 22 + 10 * len(label), y + 16], 6, BACKGROUND)
    draw.line([24, y, end, y], TEXT, 3)
    _draw_text(draw, end + 10, y - 10, label, 17)


def _draw_legend(draw: ImageDraw.ImageDraw, x: int, y: int, bodies: BodyArrays, stats: RunStatistics) -> None:
    fighting = bodies.alive & ~bodies.is_mount
    teams, counts = np.unique(bodies.team[fighting], return_counts=True)
    rows = [(f"team {team}", count, TEAMS[team % len(TEAMS)]) for team, count in zip(teams, counts, strict=True)][:8]
    rows += [("other teams", counts[8:].sum(), FAINT), ("dead", (~bodies.alive).sum(), DEAD)]
    rows += [("mounts", (bodies.is_mount & bodies.alive).sum(), MOUNT)]
    rows += [("in the air", (bodies.airborne & bodies.alive).sum(), BACKGROUND)]
    _draw_text(draw, x, y, "On the field", 19, FAINT)
    for line, (name, count, colour) in enumerate((row for row in rows if row[1]), start=1):
        draw.rounded_rectangle([x, y + 36 * line - 2, x + 27, y + 36 * line + 25], 5, SWATCH_COLOUR)
        _draw_body(draw, x + 13.5, y + 36 * line + 11.5, 10, 0, colour, name == "in the air")
        _draw_legend_row(draw, x + 38, x + 260, y + 36 * line, name, f"{count:,}")

    x += 310
    _draw_text(draw, x, y, "Events", 19, FAINT)
    shown = [name for name in ("strike", "hit", "kill", "dash", "jump", "mounted") if name in stats.events]
    for line, name in enumerate(shown, start=1):
        _draw_legend_row(draw, x, x + 250, y + 36 * line, name, f"{stats.events[name]:,}")


def _draw_legend_row(draw: ImageDraw.ImageDraw, left: int, right: int, y: int, name: str, value: str) -> None:
    _draw_text(draw, left, y, name, 20)
    _draw_text(draw, right, y, value, 20, anchor="ra")


def _draw_text(
    draw: ImageDraw.ImageDraw,
    x: float,
    y: float,
    text: str,
    size: int,
    fill: tuple[int, ...] = TEXT,
    anchor: str = "la",
) -> None:
    draw.text((x, y), text, fill, ImageFont.load_default(size), anchor)
