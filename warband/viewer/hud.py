"""The HUD: health, dash charges, double jump, flow and counter prompt. It is read once, then updated by events."""

import math

import numpy as np
import pygame

from warband.content.attributes import ATTRIBUTES
from warband.drawing.palette import CYAN, FAINT, GREEN, OUTLINE, PANEL, RED, TEXT, YELLOW
from warband.simulation.characters import Character
from warband.viewer.draw_context import DrawContext
from warband.viewer.scene import ViewerScene

_ATTRIBUTES = ("health", "max_health", "dash_charges", "max_dash_charges", "flow")
_DOUBLE_JUMPED = "State.HasDoubleJumped"
_COUNTER_WINDOW = "State.Melee.CounterWindow"
_WIDTH = 300  # pixels
_MESSAGE_SECONDS = 2.0


class Hud:
    def __init__(self, scene: ViewerScene, player: Character) -> None:
        self._id = player.id
        defined = scene.sim.content[ATTRIBUTES]
        self.values = {name: player.attribute(name) if name in defined else 0.0 for name in _ATTRIBUTES}
        self.tags = {name: player.has_tag(name) for name in (_DOUBLE_JUMPED, _COUNTER_WINDOW)}
        self._has_flow = "melee" in scene.sim.features
        self._tier = 1
        self._seconds = 0.0
        self._message = ""
        self._message_until = 0.0

    def update(self, scene: ViewerScene, seconds: float) -> None:
        self._seconds += seconds
        for change in self._player_events(scene, "attribute_changed"):
            self.values[change.attribute] = float(change.new)
        for change in self._player_events(scene, "tag_changed"):
            self.tags[change.tag] = bool(change.held)
        for change in self._player_events(scene, "flow"):
            self.values["flow"] = float(change.flow)
            self._tier = int(change.tier)
        for refusal in self._player_events(scene, "ability_refused"):
            self.show_message(f"{refusal.ability}: {refusal.reason}")
        for outcome in self._player_events(scene, "mount_outcome"):
            if outcome.status != "accepted":
                self.show_message(f"{outcome.ask}: {outcome.reason}")

    def show_message(self, message: str) -> None:
        self._message = message.replace("_", " ")
        self._message_until = self._seconds + _MESSAGE_SECONDS

    def dash_segments(self) -> list[str]:
        """A state for each charge: only the next to come back is "recharging"."""
        ready = int(self.values["dash_charges"])
        max_charges = min(int(self.values["max_dash_charges"]), 12)
        return [
            "ready" if index < ready else "recharging" if index == ready else "empty" for index in range(max_charges)
        ]

    def draw(self, ctx: DrawContext, counter_key: str) -> None:
        canvas = ctx.canvas
        values = self.values
        area = pygame.Rect(
            0, 0, _WIDTH + (130 if self._has_flow else 24), 66 if self._has_flow or self.dash_segments() else 40
        )
        area.midbottom = canvas.get_width() // 2, canvas.get_height() - 12
        ctx.fill_translucent(PANEL, area)
        bar = pygame.Rect(area.left + 12, area.top + 10, _WIDTH, 20)
        canvas.fill(OUTLINE, bar)
        fraction = values["health"] / max(values["max_health"], 1e-6)
        canvas.fill(GREEN if fraction > 0.35 else RED, (bar.topleft, (bar.width * fraction, bar.height)))
        ctx.text(f"{values['health']:.0f} / {values['max_health']:.0f}", center=bar.center)
        self._draw_mobility(canvas, bar.move(0, 30).inflate(0, -6))
        if self._has_flow:
            ctx.text(f"Flow {values['flow']:.0f}", YELLOW, 26, topleft=(bar.right + 16, bar.top + 2))
            ctx.text(f"tier {self._tier}", FAINT, topleft=(bar.right + 16, bar.top + 28))
        if self.tags[_COUNTER_WINDOW]:
            ctx.panel([f"COUNTER: {counter_key}"], 34, midbottom=(area.centerx, canvas.get_height() // 2 - 60))
        if self._seconds < self._message_until:
            ctx.panel([self._message], midbottom=(area.centerx, area.top - 6))

    def _draw_mobility(self, canvas: pygame.Surface, row: pygame.Rect) -> None:
        segments = self.dash_segments()
        pulse = 0.3 + 0.15 * math.sin(self._seconds * 8)
        for index, state in enumerate(segments):
            width = (row.width - 34) / len(segments)
            segment = pygame.Rect(row.left + index * width, row.top, width - 5, row.height)
            colour = CYAN if state == "ready" else RED if state == "empty" else [round(each * pulse) for each in CYAN]
            pygame.draw.rect(canvas, colour, segment, 2 if state == "empty" else 0)
        if segments:
            chevron = [(row.right - 26, row.bottom), (row.right - 14, row.top), (row.right - 2, row.bottom)]
            pygame.draw.lines(canvas, (70, 76, 88) if self.tags[_DOUBLE_JUMPED] else TEXT, False, chevron, 5)

    def _player_events(self, scene: ViewerScene, name: str) -> list[np.record]:
        events = scene.events(name)
        return list(events[events.who == self._id]) if len(events) else []
