"""Drawing bodies in detail, when zoomed in: facing, height above the floor, health, blades and mounts."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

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
from warband.drawing.palette import CYAN, DEAD, GREEN, MOUNT, OUTLINE, RED, TEAMS, TEXT, YELLOW, Colour
from warband.ecs import Point, Time, World
from warband.systems.melee.blade_sweep import SwingPose, socket_offsets
from warband.viewer.draw_context import DrawContext
from warband.viewer.scene import ViewerScene

DETAIL_MIN_SCALE = 20.0  # pixels a metre
HEIGHT_OFFSET_SCALE = 0.35  # an airborne body is drawn above its shadow, by this fraction of its altitude
MAX_BLADES = 150  # those nearest the middle
THERMAL_COLOUR = (255, 150, 40)


@dataclass(frozen=True)
class VisibleBodies:
    """The bodies in view, in the order to draw them."""

    ids: NDArray[np.int64]
    positions: NDArray[np.float64]
    yaws: NDArray[np.float32]
    bodies: NDArray[np.void]  # `Body` records

    def nearest(self, point: tuple[float, float], max_distance: float) -> int | None:
        """The id of the body nearest to a point, if one is within `max_distance` metres."""
        gaps = np.linalg.norm(self.positions[:, :2] - point, axis=1) - self.bodies["radius"]
        gaps[gaps < 0] = -np.flatnonzero(gaps < 0) - 1.0  # of those under the point, the one drawn last
        return int(self.ids[gaps.argmin()]) if len(gaps) and gaps.min() <= max_distance else None


def find_visible_bodies(scene: ViewerScene, ctx: DrawContext, ceiling: float) -> VisibleBodies:
    ids_by_table = [np.empty(0, np.int64)]
    for ids, transforms in scene.world.query(Transform, having=[Body]):
        ids_by_table.append(
            ids[ctx.camera.is_visible(transforms["position"], 2.0) & (transforms["position"][:, 2] <= ceiling)]
        )
    ids, positions, yaws = scene.driver.poses(np.concatenate(ids_by_table))
    bodies = scene.world.read(ids, Body)
    order = np.lexsort((positions[:, 2], bodies["alive"]))
    return VisibleBodies(ids[order], positions[order], yaws[order], bodies[order])


def draw_bodies(
    ctx: DrawContext, scene: ViewerScene, visible: VisibleBodies, hidden: NDArray[np.bool_], is_thermal: bool
) -> None:
    canvas = ctx.canvas
    scale = ctx.camera.scale
    bodies = visible.bodies
    heights = scene.sim.raycast(visible.positions + np.array([0, 0, 0.05]), (0, 0, -1), 20.0)
    lifts = np.where(np.isfinite(heights), np.maximum(heights - 0.05, 0), 0) * HEIGHT_OFFSET_SCALE * scale
    columns: list[NDArray[np.generic]] = [
        ctx.camera.to_screen(visible.positions),
        lifts,
        visible.yaws,
        bodies["radius"] * scale,
        bodies["team"],
        bodies["alive"],
        scene.is_mount[bodies["kind"]],
        _health_fractions(scene.world, visible.ids),
    ]
    rows = zip(*(column[~hidden].tolist() for column in columns), strict=True)
    for (x, y), lift, yaw, radius, team, alive, is_mount, health in rows:
        if not alive:
            pygame.draw.line(canvas, DEAD, (x - radius, y - radius), (x + radius, y + radius), 4)
            pygame.draw.line(canvas, DEAD, (x - radius, y + radius), (x + radius, y - radius), 4)
            continue
        if lift > 2:
            pygame.draw.circle(canvas, (70, 76, 66), (x, y), radius * 0.8)
        centre = pygame.Vector2(x, y - lift)
        facing = pygame.Vector2(math.cos(yaw), -math.sin(yaw)) * radius
        colour = THERMAL_COLOUR if is_thermal else MOUNT if is_mount else TEAMS[team % len(TEAMS)]
        draw = _draw_mount if is_mount else _draw_person
        draw(canvas, colour, centre, facing, radius)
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
    for fill, padding in ((OUTLINE, 1.5), (colour, 0.0)):
        for along, size in ((-0.7, 0.65), (0.0, 0.7), (0.7, 0.62), (1.35, 0.36), (1.7, 0.28)):
            pygame.draw.circle(canvas, fill, centre + facing * along, radius * size + padding)


def _health_fractions(world: World, ids: NDArray[np.int64]) -> NDArray[np.float64]:
    fractions = np.ones(len(ids))
    has = world.has(ids, Attributes)
    current = world.read(ids[has], Attributes)["current"]
    fractions[has] = current[:, Attribute.HEALTH] / np.maximum(current[:, Attribute.MAX_HEALTH], 1e-6)
    return fractions


def draw_objects(ctx: DrawContext, world: World) -> None:
    """Draw what has no body: pickups, loot, props and bullets."""
    for cls, colour, radius in ((Pickup, CYAN, 0.3), (Loot, YELLOW, 0.15), (Prop, MOUNT, 0.3), (Bullet, YELLOW, 0.06)):
        for _, records in world.query(cls):
            for position in records["position"][ctx.camera.is_visible(records["position"], 1.0)]:
                ctx.circle(OUTLINE, position, radius + 0.05)
                ctx.circle(colour, position, radius)


@dataclass(frozen=True)
class Blade:
    hilt: NDArray[np.float64]
    tip: NDArray[np.float64]
    half_size: float
    is_active: bool  # its hit window is open


def find_visible_blades(scene: ViewerScene, ctx: DrawContext, visible: VisibleBodies) -> Iterator[Blade]:
    if "melee" not in scene.sim.features:
        return
    table = scene.world.resource(MeleeTable)
    seconds = scene.world.resource(Time).seconds
    rows = {entity: row for row, entity in enumerate(visible.ids.tolist())}
    for _, swings in scene.world.query(Swing):
        swings = swings[np.isin(swings["attacker"], visible.ids)]
        distances = np.linalg.norm(swings["last_position"][:, :2] - (ctx.camera.x, ctx.camera.y), axis=1)
        for swing in swings[np.argsort(distances)[:MAX_BLADES]]:
            weapon = table.weapons[swing["weapon"]]
            keys = table.slashes[swing["slash"]].keyframes
            row = rows[swing["attacker"]]
            window_seconds = weapon.window_closes - weapon.window_opens
            progress = (seconds - swing["started_at"] - weapon.window_opens) / window_seconds
            pose = SwingPose(Point(), float(visible.yaws[row]), float(np.clip(progress, 0, 1)))
            offsets = socket_offsets(table.keyframes[keys.first : keys.end], pose)
            hilt, tip = visible.positions[row] + np.array(offsets)
            yield Blade(hilt, tip, weapon.box_half_size, progress >= 0)


def draw_blade(ctx: DrawContext, blade: Blade) -> None:
    ctx.lines(OUTLINE, [blade.hilt, blade.tip], 5 if blade.is_active else 3)
    ctx.lines(YELLOW if blade.is_active else TEXT, [blade.hilt, blade.tip], 3 if blade.is_active else 1)
