"""What the simulation knows, drawn over the picture."""

import re
from collections import Counter
from time import perf_counter

import numpy as np

from warband.components.effects import EffectList
from warband.components.goal import Goal
from warband.components.mounts.rider import Rider, RideSession
from warband.components.movement import Floor
from warband.simulation.explain import explanation_lines
from warband.viewer.body_details import Blade, VisibleBodies
from warband.viewer.draw_context import DrawContext
from warband.viewer.palette import CYAN, GREEN, OUTLINE, RED, YELLOW
from warband.viewer.scene import ViewerScene

MAX_DETAILED = 24  # bodies nearest the middle; each costs a search or a diagnosis
REFRESH_SECONDS = 0.5


def draw_capsules(pen: DrawContext, scene: ViewerScene, figures: VisibleBodies) -> None:
    """Green on walkable floor, yellow on a steep one, red in the air; with the floor's tilt and triangle."""
    has = scene.world.has(figures.ids, Floor)
    floors, level = scene.world.read(figures.ids[has], Floor), scene.sim.level
    for position, radius, floor in zip(figures.positions[has], figures.bodies["radius"][has], floors, strict=True):
        colour = GREEN if floor["walkable"] else YELLOW if floor["hit"] else RED
        pen.circle(colour, position, radius + 0.08, 2)
        pen.lines(colour, [position, position + 2 * floor["normal"]])
        if floor["hit"] and floor["platform"] < 0 <= floor["triangle"]:
            pen.lines(colour, level.vertices[level.faces[floor["triangle"]]], 1, closed=True)


def draw_hit_box(pen: DrawContext, blade: Blade) -> None:
    along = (blade.tip - blade.hilt) * (1, 1, 0)
    along *= blade.half_size / max(float(np.linalg.norm(along)), 1e-9)
    across = np.array([-along[1], along[0], 0])
    corners = [
        blade.hilt - along - across,
        blade.tip + along - across,
        blade.tip + along + across,
        blade.hilt - along + across,
    ]
    pen.lines(RED if blade.is_active else OUTLINE, corners, 2 if blade.is_active else 1, closed=True)


def draw_paths(pen: DrawContext, scene: ViewerScene, figures: VisibleBodies) -> None:
    if "navigation" in scene.sim.features:
        for path in scene.sim.crowd(_nearest(pen, figures, scene.world.has(figures.ids, Goal))).path:
            if path is not None and len(path) > 1:
                pen.lines(CYAN, path)
                pen.circle(CYAN, path[-1], 0.15)


def draw_mounts(pen: DrawContext, scene: ViewerScene, figures: VisibleBodies) -> None:
    """The capsule, the envelope and the turn footprint; and each exit probe, with why it failed."""
    riders = scene.world.has(figures.ids, RideSession) & scene.world.has(figures.ids, Rider)
    for rider in scene.sim.crowd(_nearest(pen, figures, riders)):
        diagnosis = rider.diagnose_mount()
        for shape, colour in (
            (diagnosis.turn_footprint, CYAN),
            (diagnosis.envelope, YELLOW),
            (diagnosis.capsule, GREEN),
        ):
            if shape:
                pen.circle(colour, shape.foot, shape.radius, 3 if colour == YELLOW else 1)
        for probe in diagnosis.exits:
            pen.circle(GREEN if probe.fault == "none" else RED, probe.position, 0.34, 2)
            label = probe.way if probe.fault == "none" else f"{probe.way}: {probe.fault}"
            pen.text(str(label), OUTLINE, 17, midtop=pen.camera.pixel_of(np.array(probe.position) - (0, 0.4, 0)))


def _nearest(pen: DrawContext, figures: VisibleBodies, among: np.ndarray) -> np.ndarray:
    distances = np.linalg.norm(figures.positions[among, :2] - (pen.camera.x, pen.camera.y), axis=1)
    return np.asarray(figures.ids[among][np.argsort(distances)[:MAX_DETAILED]])


class TimingsPanel:
    """The mean time of the slowest systems, over the last half second."""

    def __init__(self) -> None:
        self._since, self._tick, self._before = 0.0, 0, dict[str, float]()
        self.rows = ["Time per system"]

    def draw(self, pen: DrawContext, scene: ViewerScene) -> None:
        ticks = scene.sim.tick - self._tick
        if ticks > 0 and perf_counter() - self._since > REFRESH_SECONDS:
            now = scene.sim.timings()
            spent = Counter({name: (now[name] - self._before.get(name, 0)) / ticks * 1000 for name in now})
            self.rows = [f"{name}\t{ms:.3f} ms" for name, ms in [("A tick", spent.total()), *spent.most_common(14)]]
            self._since, self._tick, self._before = perf_counter(), scene.sim.tick, now
        pen.panel(self.rows, bottomleft=(8, pen.camera.height - 8))


def inspector_lines(scene: ViewerScene, entity: int) -> list[str]:
    character = scene.sim.character(entity)
    if scene.world.has(entity, EffectList):  # a mount has none, nor has anyone whom a server only tells of
        return [re.sub(r"(?<=\S)  +", "\t", line, count=1) for line in explanation_lines(character)]
    return [f"{character.kind} {entity} of team {character.team}"]
