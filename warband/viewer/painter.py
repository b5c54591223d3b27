"""One frame of the field: ground, bodies, marks and overlays."""

from dataclasses import replace

import pygame

from warband.adapters.poses import all_poses
from warband.viewer import overlays
from warband.viewer.backdrop import Backdrop
from warband.viewer.camera import Camera
from warband.viewer.dots import draw_dots, paint
from warband.viewer.figures import FIGURES_FROM, blades_in_view, draw_blade, draw_figures, draw_things, figures_in_view
from warband.viewer.flashes import Flashes
from warband.viewer.palette import TEXT
from warband.viewer.pen import Pen
from warband.viewer.scene import Scene
from warband.viewer.vision import Vision

OVERLAYS = ("capsules and floors", "hit boxes", "paths", "mount shapes", "time per system")


class Painter:
    def __init__(self, scene: Scene) -> None:
        paint.prepare()
        self._scene, self._timings = scene, overlays.Timings()
        self.backdrop, self.flashes = Backdrop(scene.sim.level, all_poses(scene.world).positions), Flashes()
        self.overlays: set[str] = set()

    @property
    def ceiling(self) -> float:
        """Bodies above it are on a floor that is cut away."""
        return self.backdrop.ceiling if self.backdrop.ceiling <= self._scene.sim.level.bounds[1, 2] else float("inf")

    def draw(self, canvas: pygame.Surface, camera: Camera, selected: int | None) -> None:
        scene, vision = self._scene, Vision(self._scene)
        pen = Pen(canvas, replace(camera, scale=camera.scale / self.flashes.widening))
        self.backdrop.draw(pen, scene.sim.tick / scene.sim.tick_rate, vision.zones)
        vision.tint_ground(pen)
        if camera.scale < FIGURES_FROM:
            draw_dots(pen, scene.world, scene.is_mount, self.ceiling)
        else:
            self._draw_close(pen, vision)
        if selected is not None:
            pen.circle(TEXT, scene.driver.poses([selected]).positions[0], max(0.6, 7 / camera.scale), 2)
        if "time per system" in self.overlays:
            self._timings.draw(pen, scene)

    def _draw_close(self, pen: Pen, vision: Vision) -> None:
        scene, shown = self._scene, self.overlays
        figures = figures_in_view(scene, pen, self.ceiling)
        draw_things(pen, scene.world)
        draw_figures(pen, scene, figures, vision.hide(pen, figures), vision.is_thermal)
        for blade in blades_in_view(scene, pen, figures):
            draw_blade(pen, blade)
            if "hit boxes" in shown:
                overlays.draw_hit_box(pen, blade)
        self.flashes.draw(pen)
        if "capsules and floors" in shown:
            overlays.draw_capsules(pen, scene, figures)
        if "paths" in shown:
            overlays.draw_paths(pen, scene, figures)
        if "mount shapes" in shown:
            overlays.draw_mounts(pen, scene, figures)
