"""Drawing one frame of the world: level, obstacles, bodies, event markers and overlays."""

from dataclasses import replace

import pygame

from warband.adapters.poses import all_poses
from warband.drawing.palette import TEXT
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
from warband.viewer.obstacle_renderer import draw_obstacles
from warband.viewer.scene import ViewerScene
from warband.viewer.vision import Vision

OVERLAYS = ("capsules and floors", "hit boxes", "paths", "mount shapes", "time per system")


class Renderer:
    def __init__(self, scene: ViewerScene) -> None:
        rasterise_discs.prepare()
        self._scene = scene
        self._timings = overlays.TimingsPanel()
        self.level_renderer = LevelRenderer(scene.sim.level, all_poses(scene.world).positions)
        self.event_markers = EventMarkers()
        self.overlays: set[str] = set()

    @property
    def ceiling(self) -> float:
        """The height above which floors are cut away and bodies are hidden, or infinity."""
        ceiling = self.level_renderer.ceiling
        return ceiling if ceiling <= self._scene.sim.level.bounds[1, 2] else float("inf")

    def widened(self, camera: Camera) -> Camera:
        """The camera that the world is drawn through, whose view a dash widens."""
        return replace(camera, scale=camera.scale / self.event_markers.fov_scale)

    def draw(self, canvas: pygame.Surface, camera: Camera, selected: int | None) -> None:
        scene = self._scene
        vision = Vision(self._scene)
        ctx = DrawContext(canvas, self.widened(camera))
        self.level_renderer.draw(ctx, scene.sim.tick / scene.sim.tick_rate, vision.zones)
        draw_obstacles(ctx, scene.world, self.ceiling)
        vision.tint_ground(ctx)
        if camera.scale < DETAIL_MIN_SCALE:
            draw_dots(ctx, scene.world, scene.is_mount, self.ceiling)
        else:
            self._draw_detailed(ctx, vision)
        if selected is not None:
            ctx.circle(TEXT, scene.driver.poses([selected]).positions[0], max(0.6, 7 / camera.scale), 2)
        if "time per system" in self.overlays:
            self._timings.draw(ctx, scene)

    def _draw_detailed(self, ctx: DrawContext, vision: Vision) -> None:
        scene = self._scene
        shown = self.overlays
        visible = find_visible_bodies(scene, ctx, self.ceiling)
        draw_objects(ctx, scene.world)
        draw_bodies(ctx, scene, visible, vision.find_hidden(ctx, visible), vision.is_thermal)
        for blade in find_visible_blades(scene, ctx, visible):
            draw_blade(ctx, blade)
            if "hit boxes" in shown:
                overlays.draw_hit_box(ctx, blade)
        self.event_markers.draw(ctx)
        if "capsules and floors" in shown:
            overlays.draw_capsules(ctx, scene, visible)
        if "paths" in shown:
            overlays.draw_paths(ctx, scene, visible)
        if "mount shapes" in shown:
            overlays.draw_mounts(ctx, scene, visible)
