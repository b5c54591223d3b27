"""Debug overlays: capsules, hit boxes, paths, mount shapes, system timings and the inspector."""

import re
from collections import Counter
from time import perf_counter

import numpy as np
from numpy.typing import NDArray

from warband.components.effects import EffectList
from warband.components.goal import Goal
from warband.components.mounts.rider import Rider, RideSession
from warband.components.movement import Floor
from warband.components.network import Authority
from warband.drawing.palette import CYAN, GREEN, OUTLINE, RED, YELLOW
from warband.simulation.explain import explanation_lines
from warband.viewer.body_details import Blade, VisibleBodies
from warband.viewer.draw_context import DrawContext
from warband.viewer.scene import ViewerScene

MAX_DETAILED = 24  # bodies nearest the middle; each costs a search or a diagnosis
REFRESH_SECONDS = 0.5


def draw_capsules(ctx: DrawContext, scene: ViewerScene, visible: VisibleBodies) -> None:
    """Draw each capsule, floor normal and triangle: green if walkable, yellow if steep, red in the air."""
    has = scene.world.has(visible.ids, Floor)
    floors = scene.world.read(visible.ids[has], Floor)
    level = scene.sim.level
    for position, radius, floor in zip(visible.positions[has], visible.bodies["radius"][has], floors, strict=True):
        colour = GREEN if floor["walkable"] else YELLOW if floor["hit"] else RED
        ctx.circle(colour, position, radius + 0.08, 2)
        ctx.lines(colour, [position, position + 2 * floor["normal"]])
        if floor["hit"] and floor["platform"] < 0 <= floor["triangle"]:
            ctx.lines(colour, level.vertices[level.faces[floor["triangle"]]], 1, closed=True)


def draw_hit_box(ctx: DrawContext, blade: Blade) -> None:
    along = (blade.tip - blade.hilt) * (1, 1, 0)
    along *= blade.half_size / max(float(np.linalg.norm(along)), 1e-9)
    across = np.array([-along[1], along[0], 0])
    corners = [
        blade.hilt - along - across,
        blade.tip + along - across,
        blade.tip + along + across,
        blade.hilt - along + across,
    ]
    ctx.lines(RED if blade.is_active else OUTLINE, corners, 2 if blade.is_active else 1, closed=True)


def draw_paths(ctx: DrawContext, scene: ViewerScene, visible: VisibleBodies) -> None:
    if "navigation" in scene.sim.features and not scene.world.resource(Authority).predicting:
        for path in scene.sim.crowd(_nearest(ctx, visible, scene.world.has(visible.ids, Goal))).path:
            if path is not None and len(path) > 1:
                ctx.lines(CYAN, path)
                ctx.circle(CYAN, path[-1], 0.15)


def draw_mounts(ctx: DrawContext, scene: ViewerScene, visible: VisibleBodies) -> None:
    """Draw each mount's capsule, envelope and turn footprint, and each exit probe with why it failed."""
    riders = scene.world.has(visible.ids, RideSession) & scene.world.has(visible.ids, Rider)
    for rider in scene.sim.crowd(_nearest(ctx, visible, riders)):
        diagnosis = rider.diagnose_mount()
        for shape, colour in (
            (diagnosis.turn_footprint, CYAN),
            (diagnosis.envelope, YELLOW),
            (diagnosis.capsule, GREEN),
        ):
            if shape:
                ctx.circle(colour, shape.foot, shape.radius, 3 if colour == YELLOW else 1)
        for probe in diagnosis.exits:
            ctx.circle(GREEN if probe.fault == "none" else RED, probe.position, 0.34, 2)
            label = probe.way if probe.fault == "none" else f"{probe.way}: {probe.fault}"
            ctx.text(str(label), OUTLINE, 17, midtop=ctx.camera.pixel_of(np.array(probe.position) - (0, 0.4, 0)))


def _nearest(ctx: DrawContext, visible: VisibleBodies, among: NDArray[np.bool_]) -> NDArray[np.int64]:
    distances = np.linalg.norm(visible.positions[among, :2] - (ctx.camera.x, ctx.camera.y), axis=1)
    return np.asarray(visible.ids[among][np.argsort(distances)[:MAX_DETAILED]])


class TimingsPanel:
    """The mean time of the slowest systems, over the last half second."""

    def __init__(self) -> None:
        self._refreshed_at = 0.0
        self._refreshed_tick = 0
        self._previous_timings: dict[str, float] = {}
        self.rows = ["Time per system"]

    def draw(self, ctx: DrawContext, scene: ViewerScene) -> None:
        ticks = scene.sim.tick - self._refreshed_tick
        if ticks > 0 and perf_counter() - self._refreshed_at > REFRESH_SECONDS:
            now = scene.sim.timings()
            spent = Counter({name: (now[name] - self._previous_timings.get(name, 0)) / ticks * 1000 for name in now})
            self.rows = [f"{name}\t{ms:.3f} ms" for name, ms in [("A tick", spent.total()), *spent.most_common(14)]]
            self._refreshed_at = perf_counter()
            self._refreshed_tick = scene.sim.tick
            self._previous_timings = now
        ctx.panel(self.rows, bottomleft=(8, ctx.camera.height - 8))


def inspector_lines(scene: ViewerScene, entity: int) -> list[str]:
    character = scene.sim.character(entity)
    if scene.world.has(entity, EffectList):  # a mount has none, nor has a remote character on a client
        return [re.sub(r"(?<=\S)  +", "\t", line, count=1) for line in explanation_lines(character)]
    return [f"{character.kind} {entity} of team {character.team}"]
