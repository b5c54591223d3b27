"""Bodies from close by, with their facing, height above the floor, wounds, blades and mounts."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pygame
from numpy.typing import NDArray

from warband.components.attributes import Attribute, Attributes
from warband.components.body import Body, Transform
from warband.components.firearms import Bullet
from warband.components.items import Loot, Prop
from warband.components.melee import Swing
from warband.components.mobility import Pickup
from warband.content.melee.table import MeleeTable
from warband.ecs import Point, Time, World
from warband.systems.melee.blade_sweep import SwingPose, socket_offsets
from warband.viewer.draw_context import DrawContext
from warband.viewer.palette import CYAN, DEAD, GREEN, MOUNT, OUTLINE, RED, TEAMS, TEXT, YELLOW, Colour
from warband.viewer.scene import ViewerScene

DETAIL_MIN_SCALE = 20.0  # pixels a metre
HEIGHT_OFFSET_SCALE = 0.35  # a body is drawn this share of its height above the floor up the window, over its shadow
MAX_BLADES = 150  # those nearest the middle
THERMAL_COLOUR = (255, 150, 40)


@dataclass(frozen=True)
class VisibleBodies:
    """The bodies in view, in the order to draw them."""

    ids: NDArray[np.int64]
    positions: NDArray[np.float64]
    yaws: NDArray[np.float32]
    bodies: NDArray[Any]

    def nearest(self, point: tuple[float, float], reach: float) -> int | None:
        gaps = np.linalg.norm(self.positions[:, :2] - point, axis=1) - self.bodies["radius"]
        gaps[gaps < 0] = -np.flatnonzero(gaps < 0) - 1.0  # of those under the point, the one drawn last
        return int(self.ids[gaps.argmin()]) if len(gaps) and gaps.min() <= reach else None


def find_visible_bodies(scene: ViewerScene, pen: DrawContext, ceiling: float) -> VisibleBodies:
    seen = [np.empty(0, np.int64)]
    for ids, transforms in scene.world.query(Transform, having=[Body]):
        seen.append(ids[pen.camera.is_visible(transforms["position"], 2.0) & (transforms["position"][:, 2] <= ceiling)])
    ids, positions, yaws = scene.driver.poses(np.concatenate(seen))
    bodies = scene.world.read(ids, Body)
    order = np.lexsort((positions[:, 2], bodies["alive"]))
    return VisibleBodies(ids[order], positions[order], yaws[order], bodies[order])


def draw_bodies(
    pen: DrawContext, scene: ViewerScene, figures: VisibleBodies, hidden: NDArray[np.bool_], is_thermal: bool
) -> None:
    canvas, scale, bodies = pen.canvas, pen.camera.scale, figures.bodies
    heights = scene.sim.level.raycast(figures.positions + np.array([0, 0, 0.05]), (0, 0, -1), 20.0)
    lifts = np.where(np.isfinite(heights), np.maximum(heights - 0.05, 0), 0) * HEIGHT_OFFSET_SCALE * scale
    columns = (pen.camera.to_screen(figures.positions), lifts, figures.yaws, bodies["radius"] * scale, bodies["team"])
    columns += (bodies["alive"], scene.is_mount[bodies["kind"]], _health_fractions(scene.world, figures.ids))  # type: ignore[assignment]
    rows = zip(*(column[~hidden].tolist() for column in columns), strict=True)
    for (x, y), lift, yaw, radius, team, alive, is_mount, health in rows:
        if not alive:
            pygame.draw.line(canvas, DEAD, (x - radius, y - radius), (x + radius, y + radius), 4)
            pygame.draw.line(canvas, DEAD, (x - radius, y + radius), (x + radius, y - radius), 4)
            continue
        if lift > 2:
            pygame.draw.circle(canvas, (70, 76, 66), (x, y), radius * 0.8)
        centre, facing = pygame.Vector2(x, y - lift), pygame.Vector2(math.cos(yaw), -math.sin(yaw)) * radius
        colour = THERMAL_COLOUR if is_thermal else MOUNT if is_mount else TEAMS[team % len(TEAMS)]
        (_draw_mount if is_mount else _draw_person)(canvas, colour, centre, facing, radius)
        if health < 1:
            bar = pygame.Rect(x - radius, centre.y - radius - 6, 2 * radius, 3)
            canvas.fill(RED, bar.clip(canvas.get_rect()))
            canvas.fill(GREEN, pygame.Rect(bar.topleft, (bar.width * health, 3)).clip(canvas.get_rect()))


def _draw_person(
    canvas: pygame.Surface, colour: Colour, centre: pygame.Vector2, facing: pygame.Vector2, radius: float
) -> None:
    pygame.draw.circle(canvas, OUTLINE, centre, radius + 1)
    pygame.draw.circle(canvas, colour, centre, radius - 0.5)
    side = facing.rotate(90) * 0.45
    pygame.draw.polygon(canvas, TEXT, [centre + facing, centre + side, centre - side])


def _draw_mount(
    canvas: pygame.Surface, colour: Colour, centre: pygame.Vector2, facing: pygame.Vector2, radius: float
) -> None:
    for paint, grown in ((OUTLINE, 1.5), (colour, 0.0)):
        for along, size in ((-0.7, 0.65), (0.0, 0.7), (0.7, 0.62), (1.35, 0.36), (1.7, 0.28)):
            pygame.draw.circle(canvas, paint, centre + facing * along, radius * size + grown)


def _health_fractions(world: World, ids: NDArray[np.int64]) -> NDArray[np.float64]:
    shares, has = np.ones(len(ids)), world.has(ids, Attributes)
    current = world.read(ids[has], Attributes)["current"]
    shares[has] = current[:, Attribute.HEALTH] / np.maximum(current[:, Attribute.MAX_HEALTH], 1e-6)
    return shares


def draw_objects(pen: DrawContext, world: World) -> None:
    """What lies about or flies, and has no body."""
    for cls, colour, radius in ((Pickup, CYAN, 0.3), (Loot, YELLOW, 0.15), (Prop, MOUNT, 0.3), (Bullet, YELLOW, 0.06)):
        for _, things in world.query(cls):
            for position in things["position"][pen.camera.is_visible(things["position"], 1.0)]:
                pen.circle(OUTLINE, position, radius + 0.05)
                pen.circle(colour, position, radius)


@dataclass(frozen=True)
class Blade:
    hilt: NDArray[np.float64]
    tip: NDArray[np.float64]
    half_size: float
    is_active: bool  # its hit window is open


def find_visible_blades(scene: ViewerScene, pen: DrawContext, figures: VisibleBodies) -> Iterator[Blade]:
    if "melee" not in scene.sim.features:
        return
    table, seconds = scene.world.resource(MeleeTable), scene.world.resource(Time).seconds
    rows = {entity: row for row, entity in enumerate(figures.ids.tolist())}
    for _, swings in scene.world.query(Swing):
        swings = swings[np.isin(swings["attacker"], figures.ids)]
        distances = np.linalg.norm(swings["last_position"][:, :2] - (pen.camera.x, pen.camera.y), axis=1)
        for swing in swings[np.argsort(distances)[:MAX_BLADES]]:
            weapon, keys, row = (
                table.weapons[swing["weapon"]],
                table.slashes[swing["slash"]].keyframes,
                rows[swing["attacker"]],
            )
            progress = (seconds - swing["started_at"] - weapon.window_opens) / (
                weapon.window_closes - weapon.window_opens
            )
            moment = SwingPose(Point(), float(figures.yaws[row]), float(np.clip(progress, 0, 1)))
            hilt, tip = figures.positions[row] + np.array(
                socket_offsets(table.keyframes[keys.first : keys.end], moment)
            )
            yield Blade(hilt, tip, weapon.box_half_size, progress >= 0)


def draw_blade(pen: DrawContext, blade: Blade) -> None:
    pen.lines(OUTLINE, [blade.hilt, blade.tip], 5 if blade.is_active else 3)
    pen.lines(YELLOW if blade.is_active else TEXT, [blade.hilt, blade.tip], 3 if blade.is_active else 1)
