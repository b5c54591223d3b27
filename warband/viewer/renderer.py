"""One frame of the field: ground, bodies, marks and overlays."""

from dataclasses import replace

import pygame

from warband.adapters.poses import all_poses
from warband.viewer import overlays
from warband.viewer.body_details import (
    DETAIL_MIN_SCALE,
    draw_blade,
    draw_bodies,
    draw_objects,
    find_visible_blades,
    find_visible_bodies,
)
from warband.viewer.body_dots import draw_dots, rasterise_discs
from warband.viewer.camera import Camera
from warband.viewer.draw_context import DrawContext
from warband.viewer.event_markers import EventMarkers
from warband.viewer.level_renderer import LevelRenderer
from warband.viewer.palette import TEXT
from warband.viewer.scene import ViewerScene
from warband.viewer.vision import Vision

OVERLAYS = ("capsules and floors", "hit boxes", "paths", "mount shapes", "time per system")


class Renderer:
    def __init__(self, scene: ViewerScene) -> None:
        rasterise_discs.prepare()
        self._scene, self._timings = scene, overlays.TimingsPanel()
        self.level_renderer, self.event_markers = (
            LevelRenderer(scene.sim.level, all_poses(scene.world).positions),
            EventMarkers(),
        )
        self.overlays: set[str] = set()

    @property
    def ceiling(self) -> float:
        """Bodies above it are on a floor that is cut away."""
        return (
            self.level_renderer.ceiling
            if self.level_renderer.ceiling <= self._scene.sim.level.bounds[1, 2]
            else float("inf")
        )

    def draw(self, canvas: pygame.Surface, camera: Camera, selected: int | None) -> None:
        scene, vision = self._scene, Vision(self._scene)
        pen = DrawContext(canvas, replace(camera, scale=camera.scale / self.event_markers.fov_scale))
        self.level_renderer.draw(pen, scene.sim.tick / scene.sim.tick_rate, vision.zones)
        vision.tint_ground(pen)
        if camera.scale < DETAIL_MIN_SCALE:
            draw_dots(pen, scene.world, scene.is_mount, self.ceiling)
        else:
            self._draw_detailed(pen, vision)
        if selected is not None:
            pen.circle(TEXT, scene.driver.poses([selected]).positions[0], max(0.6, 7 / camera.scale), 2)
        if "time per system" in self.overlays:
            self._timings.draw(pen, scene)

    def _draw_detailed(self, pen: DrawContext, vision: Vision) -> None:
        scene, shown = self._scene, self.overlays
        figures = find_visible_bodies(scene, pen, self.ceiling)
        draw_objects(pen, scene.world)
        draw_bodies(pen, scene, figures, vision.find_hidden(pen, figures), vision.is_thermal)
        for blade in find_visible_blades(scene, pen, figures):
            draw_blade(pen, blade)
            if "hit boxes" in shown:
                overlays.draw_hit_box(pen, blade)
        self.event_markers.draw(pen)
        if "capsules and floors" in shown:
            overlays.draw_capsules(pen, scene, figures)
        if "paths" in shown:
            overlays.draw_paths(pen, scene, figures)
        if "mount shapes" in shown:
            overlays.draw_mounts(pen, scene, figures)
