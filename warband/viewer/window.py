"""The window: event handling, camera controls and the frame loop."""

import pygame

from warband.adapters import Stepper
from warband.components.attributes import Attributes
from warband.content import action_names
from warband.errors import UsageError
from warband.viewer.bindings import load_bindings
from warband.viewer.body_details import DETAIL_MIN_SCALE, find_visible_bodies
from warband.viewer.camera import Camera
from warband.viewer.draw_context import DrawContext, clear_font_cache
from warband.viewer.gamepads import Gamepads
from warband.viewer.help_panels import describe_inputs, playing_rows, watching_rows
from warband.viewer.hud import Hud
from warband.viewer.keyboard import KeyboardLayout, position_of
from warband.viewer.overlays import inspector_lines
from warband.viewer.player_input import PlayerInput
from warband.viewer.playing import Draw, FilePath
from warband.viewer.renderer import OVERLAYS, Renderer
from warband.viewer.scene import ViewerScene
from warband.viewer.skill_screen import SkillScreen
from warband.viewer.view import View

SIZE = (1280, 800)
FRAME_RATE = 120
PLAYING_SCALE = 30.0  # pixels a metre
PAN_SPEED = 900  # pixels a second
FLOOR_STEP = 2.0  # metres

_OVERLAY_KEYS = dict(zip((pygame.K_F2, pygame.K_F3, pygame.K_F4, pygame.K_F5, pygame.K_F6), OVERLAYS, strict=True))
_PAN_KEYS = {pygame.K_LEFT: (-1, 0), pygame.K_RIGHT: (1, 0), pygame.K_UP: (0, -1), pygame.K_DOWN: (0, 1)}
_ZOOM_KEYS = {pygame.K_EQUALS: 1.5, pygame.K_KP_PLUS: 1.5, pygame.K_MINUS: 1 / 1.5, pygame.K_KP_MINUS: 1 / 1.5}
_ZOOM_LABELS = {pygame.K_PLUS: 1.5, pygame.K_MINUS: 1 / 1.5}  # wherever the keyboard has them


def open_display() -> None:
    try:
        pygame.display.init()
        pygame.font.init()
    except pygame.error as error:
        raise UsageError(f"No window can be opened: {error}. With no screen, set SDL_VIDEODRIVER=dummy.") from None


class Window:
    def __init__(
        self,
        scene: ViewerScene,
        keys: FilePath | None = None,
        size: tuple[int, int] = SIZE,
        user_draw: Draw | None = None,
    ) -> None:
        self._had_display = pygame.display.get_init()
        open_display()
        self.scene = scene
        self.layout = KeyboardLayout()
        self.player_input = PlayerInput(load_bindings(action_names(scene.sim.content), self.layout, keys))
        self.canvas = pygame.display.set_mode(size, pygame.RESIZABLE, 32)
        pygame.display.set_caption(f"Warband: {scene.title}")
        low, high = scene.sim.level.bounds
        fit_scale = 0.96 * min(size[0] / max(high[0] - low[0], 1), size[1] / max(high[1] - low[1], 1))
        player = scene.live_player
        x, y, _ = (low + high) / 2
        self.camera = Camera(x, y, PLAYING_SCALE if player else fit_scale, *size, min(fit_scale / 2, 1.0))
        self.renderer = Renderer(scene)
        self.hud = Hud(scene, player) if player and scene.world.has(player.id, Attributes) else None
        self.skill_screen: SkillScreen | None = None
        self.selected: int | None = None
        self.followed = player.id if player else None
        self.is_open = True
        self.is_paused = False
        self.shows_help = False
        self._user_draw = user_draw
        self._has_advanced = False  # on this frame
        self._gamepads = Gamepads()
        self._panning: set[int] = set()
        self._dragged = 0.0  # pixels since the button went down

    def run(self, frames: int | None = None) -> None:
        clock = pygame.time.Clock()
        while self.is_open and frames != 0:
            self.renderer.level_renderer.waits_for_tiles = frames == 1  # the last frame may be a screenshot
            self.run_frame(clock.tick(FRAME_RATE) / 1000)
            frames = frames and frames - 1

    def save_screenshot(self, path: FilePath) -> None:
        try:
            pygame.image.save(self.canvas, path)
        except (pygame.error, OSError) as error:
            raise UsageError(f"The screenshot {path} cannot be written: {error}. Give another name.") from None

    def close(self) -> None:
        """The rest of pygame is left on, as the program may have fonts and sounds of its own."""
        clear_font_cache()
        self._gamepads.close()
        pygame.display.quit()
        if self._had_display:
            pygame.display.init()
        if self.scene.is_local and (player := self.scene.live_player):
            self.player_input.release_all(player)
            player.steer()

    def run_frame(self, seconds: float) -> None:
        self._has_advanced = False
        for event in pygame.event.get():
            self._handle(event)
        for key in self._panning:
            self._pan(*(each * PAN_SPEED * seconds for each in _PAN_KEYS[key]))
        if player := self.scene.live_player:
            self.player_input.steer(player, self.camera, seconds)
        if not (self.scene.is_local and (self.is_paused or self.skill_screen)):
            self._advance(seconds)
        self.draw()
        pygame.display.flip()

    def draw(self) -> None:
        scene = self.scene
        camera = self.camera
        bindings = self.player_input.bindings
        ctx = DrawContext(self.canvas, self.camera)
        self.selected = self._if_alive(self.selected)
        self.followed = self._if_alive(self.followed)
        if self.followed:
            camera.x, camera.y, _ = scene.driver.poses([self.followed]).positions[0].tolist()
        self.renderer.draw(self.canvas, camera, self.selected)
        status = ctx.panel([self._status()], topleft=(8, 8))
        if self.hud:
            self.hud.draw(ctx, describe_inputs(bindings["counter"], self.layout))
        if self._user_draw:
            self._user_draw(self.canvas, View(scene, self.renderer.widened(camera), self._has_advanced))
            self.selected = self._if_alive(self.selected)
        if self.shows_help:
            area = ctx.panel(watching_rows(scene, bindings, self.layout), topleft=(8, status.bottom + 6))
            if scene.live_player:
                ctx.panel(playing_rows(scene, bindings, self.layout), topleft=(area.right + 6, area.top))
        elif self.selected:  # there is no room for both
            above_hud = (camera.height - 110) // 15  # lines
            ctx.panel(inspector_lines(scene, self.selected)[:above_hud], 17, topright=(camera.width - 8, 8))
        if self.skill_screen:
            self.skill_screen.draw(ctx)

    def _if_alive(self, entity: int | None) -> int | None:
        return entity if entity and self.scene.world.is_alive(entity) else None

    def _advance(self, seconds: float) -> None:
        simulated = self.scene.driver.advance(seconds) / self.scene.sim.tick_rate
        self._has_advanced = True
        if self.hud:
            self.hud.update(self.scene, simulated)
        if self.camera.scale >= DETAIL_MIN_SCALE:
            self.renderer.event_markers.update(self.scene, self.camera, simulated)

    def _status(self) -> str:
        scene = self.scene
        ceiling = self.renderer.ceiling
        parts = [scene.title, f"tick {scene.sim.tick:,}"]
        if self.is_paused:
            parts.append("paused")
        if ceiling < float("inf"):
            parts.append(f"floors below {ceiling:.0f} m")
        if not isinstance(scene.driver, Stepper):
            parts.append(str(scene.driver.statistics))
        return "   |   ".join([*parts, "F1: keys"])

    def _handle(self, event: pygame.event.Event) -> None:
        player = self.scene.live_player
        if event.type == pygame.QUIT:
            self.is_open = False
        elif event.type == pygame.WINDOWSIZECHANGED:
            self.canvas = pygame.display.get_surface() or self.canvas
            self.camera.width, self.camera.height = self.canvas.get_size()
        elif event.type in (pygame.CONTROLLERDEVICEADDED, pygame.CONTROLLERDEVICEREMOVED):
            self._gamepads.refresh()
        elif event.type == pygame.KEYMAPCHANGED:
            self.layout = KeyboardLayout()
        elif event.type == pygame.KEYUP:
            self._panning.discard(position_of(event))
        elif event.type == pygame.KEYDOWN and not (player and self.player_input.takes(event)):
            self._handle_key(event)
        elif self.skill_screen and event.type not in (pygame.MOUSEBUTTONUP, pygame.CONTROLLERBUTTONUP):
            self.skill_screen.handle(event)
            return
        else:
            self._handle_mouse(event, pick_button=2 if player else 1)
        if player:
            self.player_input.handle(event, player)

    def _handle_key(self, event: pygame.event.Event) -> None:
        key = position_of(event)
        scene = self.scene
        middle = (self.camera.width / 2, self.camera.height / 2)
        if key in _OVERLAY_KEYS:
            self.renderer.overlays ^= {_OVERLAY_KEYS[key]}
        elif key in _PAN_KEYS:
            self._panning.add(key)
        elif key == pygame.K_ESCAPE:
            self.is_open = self.skill_screen is not None  # it closes the skill screen first
            self.skill_screen = None
        elif key == pygame.K_F1:
            self.shows_help = not self.shows_help
        elif key == pygame.K_p and scene.is_local:
            self.is_paused = not self.is_paused
        elif key == pygame.K_PERIOD and scene.is_local:
            self.is_paused = True
            self._advance(1 / scene.sim.tick_rate)
        elif key == pygame.K_f:
            wanted = self.selected or (scene.live_player.id if scene.live_player else None)
            self.followed = None if self.followed == wanted else wanted
        elif factor := _ZOOM_KEYS.get(key) or _ZOOM_LABELS.get(getattr(event, "key", 0)):
            self.camera.zoom(factor, middle)
        elif key in (pygame.K_PAGEUP, pygame.K_PAGEDOWN):
            level_renderer = self.renderer.level_renderer
            level_renderer.set_ceiling(level_renderer.ceiling + (FLOOR_STEP if key == pygame.K_PAGEUP else -FLOOR_STEP))
        elif key == pygame.K_k and scene.live_player and "skills" in scene.sim.features:
            self.skill_screen = None if self.skill_screen else SkillScreen(scene, scene.live_player)

    def _handle_mouse(self, event: pygame.event.Event, pick_button: int) -> None:
        if event.type == pygame.MOUSEWHEEL:
            self.camera.zoom(1.2**event.y, pygame.mouse.get_pos())
        elif event.type == pygame.MOUSEBUTTONDOWN:
            self._dragged = 0.0
        elif event.type == pygame.MOUSEMOTION and event.buttons[pick_button - 1]:
            self._dragged += abs(event.rel[0]) + abs(event.rel[1])
            self._pan(-event.rel[0], -event.rel[1])
        elif event.type == pygame.MOUSEBUTTONUP and event.button == pick_button and self._dragged < 5:
            visible = find_visible_bodies(self.scene, DrawContext(self.canvas, self.camera), self.renderer.ceiling)
            self.selected = visible.nearest(self.camera.to_world(event.pos), 8 / self.camera.scale)

    def _pan(self, right: float, down: float) -> None:
        self.followed = None
        self.camera.pan(right, down)
