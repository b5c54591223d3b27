"""An image of the end of a run: the whole level, and a close-up of where it is busiest."""

import math

import numpy as np
from PIL import Image, ImageDraw

from warband.cli.running import RunStatistics
from warband.drawing.bodies import BodyArrays, draw_body, draw_text, read_bodies, with_bodies
from warband.drawing.level_map import BACKGROUND, LevelMap, MapView
from warband.drawing.obstacle_outlines import ObstacleOutline, draw_outlines, obstacle_outlines
from warband.drawing.palette import DEAD, FAINT, MOUNT, OUTLINE, TEAMS, TEXT
from warband.simulation.simulation import Simulation

MAP_SIZE = 1100  # pixels, as are the next four
CLOSE_UP_SIZE = 560
MARGIN = 28
HEADER_HEIGHT = 96
SIDEBAR_X = MAP_SIZE + 2 * MARGIN  # where the right-hand column begins
CLOSE_UP_METRES = 20.0

SWATCH_COLOUR = (190, 199, 160)


def render_overview(sim: Simulation, stats: RunStatistics) -> Image.Image:
    bodies = read_bodies(sim)
    ground = LevelMap(sim.level, bodies.position[~bodies.airborne])
    obstacles = list(obstacle_outlines(sim.world))
    overview = MapView.of_whole(sim.level, MAP_SIZE)

    page = Image.new("RGB", (MAP_SIZE + CLOSE_UP_SIZE + 3 * MARGIN, HEADER_HEIGHT + MAP_SIZE + MARGIN), BACKGROUND)
    page.paste(_render_map(ground, obstacles, bodies, overview), (MARGIN, HEADER_HEIGHT))
    draw = ImageDraw.Draw(page)
    draw_text(draw, MARGIN, 18, stats.scenario[:60], 32)
    seconds = stats.ticks / stats.tick_rate
    summary = f"{stats.agents:,} agents on {stats.level_area_m2:,.0f} square metres, after {seconds:,.1f} s"
    draw_text(draw, MARGIN, 60, summary, 19, FAINT)
    needs_close_up = np.ptp(sim.level.bounds[:, :2], axis=0).max() > 3 * CLOSE_UP_METRES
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
    draw_text(draw, SIDEBAR_X, 60, f"Close-up at x = {close_up.x:z,.0f} m, y = {close_up.y:z,.0f} m", 19, FAINT)
    centre = overview.to_pixels(np.array([[close_up.x, close_up.y]]))[0] + (MARGIN, HEADER_HEIGHT)
    half = CLOSE_UP_METRES / 2 / overview.pixel_size
    for colour, padding, width in ((OUTLINE, 4, 6), (TEXT, 2, 2)):
        draw.rectangle([*centre - half - padding, *centre + half + padding], None, colour, width)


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


def _render_map(ground: LevelMap, obstacles: list[ObstacleOutline], bodies: BodyArrays, view: MapView) -> Image.Image:
    image = ground.render(view)
    draw_outlines(image, obstacles, view)
    image = with_bodies(image, bodies, view)
    _draw_scale_bar(ImageDraw.Draw(image), view)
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
    draw_text(draw, end + 10, y - 10, label, 17)


def _draw_legend(draw: ImageDraw.ImageDraw, x: int, y: int, bodies: BodyArrays, stats: RunStatistics) -> None:
    fighting = bodies.alive & ~bodies.is_mount
    teams, counts = np.unique(bodies.team[fighting], return_counts=True)
    rows = [(f"team {team}", count, TEAMS[team % len(TEAMS)]) for team, count in zip(teams, counts, strict=True)][:8]
    rows += [("other teams", counts[8:].sum(), FAINT), ("dead", (~bodies.alive).sum(), DEAD)]
    rows += [("mounts", (bodies.is_mount & bodies.alive).sum(), MOUNT)]
    rows += [("in the air", (bodies.airborne & bodies.alive).sum(), BACKGROUND)]
    draw_text(draw, x, y, "On the field", 19, FAINT)
    for line, (name, count, colour) in enumerate((row for row in rows if row[1]), start=1):
        draw.rounded_rectangle([x, y + 36 * line - 2, x + 27, y + 36 * line + 25], 5, SWATCH_COLOUR)
        draw_body(draw, x + 13.5, y + 36 * line + 11.5, 10, 0, colour, name == "in the air")
        _draw_legend_row(draw, x + 38, x + 260, y + 36 * line, name, f"{count:,}")

    x += 310
    draw_text(draw, x, y, "Events", 19, FAINT)
    shown = [name for name in ("strike", "hit", "kill", "dash", "jump", "mounted") if name in stats.events]
    for line, name in enumerate(shown, start=1):
        _draw_legend_row(draw, x, x + 250, y + 36 * line, name, f"{stats.events[name]:,}")


def _draw_legend_row(draw: ImageDraw.ImageDraw, left: int, right: int, y: int, name: str, value: str) -> None:
    draw_text(draw, left, y, name, 20)
    draw_text(draw, right, y, value, 20, anchor="ra")
