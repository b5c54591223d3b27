"""The player's health, charges, double jump, flow and counter prompt. Read once, then kept by change events."""

import math
from typing import Any

import pygame

from warband.content.attributes import ATTRIBUTES
from warband.simulation.characters import Character
from warband.viewer.draw_context import DrawContext
from warband.viewer.palette import CYAN, FAINT, GREEN, OUTLINE, PANEL, RED, TEXT, YELLOW
from warband.viewer.scene import ViewerScene

_ATTRIBUTES = ("health", "max_health", "dash_charges", "max_dash_charges", "flow")
_DOUBLE_JUMPED, _COUNTER_WINDOW = "State.HasDoubleJumped", "State.Melee.CounterWindow"
_WIDTH = 300  # pixels
_MESSAGE_SECONDS = 2.0


class Hud:
    def __init__(self, scene: ViewerScene, hero: Character) -> None:
        self._id, defined = hero.id, scene.sim.content[ATTRIBUTES]
        self.values = {name: hero.attribute(name) if name in defined else 0.0 for name in _ATTRIBUTES}
        self.tags = {name: hero.has_tag(name) for name in (_DOUBLE_JUMPED, _COUNTER_WINDOW)}
        self._tier, self._seconds = 1, 0.0
        self._message, self._message_until = "", 0.0

    def update(self, scene: ViewerScene, seconds: float) -> None:
        self._seconds += seconds
        for change in self._player_events(scene, "attribute_changed"):
            self.values[change.attribute] = float(change.new)
        for change in self._player_events(scene, "tag_changed"):
            self.tags[change.tag] = bool(change.held)
        for change in self._player_events(scene, "flow"):
            self.values["flow"], self._tier = float(change.flow), int(change.tier)
        for refusal in self._player_events(scene, "ability_refused"):
            self.show_message(f"{refusal.ability}: {refusal.reason}")
        for outcome in self._player_events(scene, "mount_outcome"):
            if outcome.status != "accepted":
                self.show_message(f"{outcome.ask}: {outcome.reason}")

    def show_message(self, message: str) -> None:
        self._message, self._message_until = message.replace("_", " "), self._seconds + _MESSAGE_SECONDS

    def dash_segments(self) -> list[str]:
        """A state for each charge: only the next to come back is "recharging"."""
        ready, most = int(self.values["dash_charges"]), min(int(self.values["max_dash_charges"]), 12)
        return ["ready" if at < ready else "recharging" if at == ready else "empty" for at in range(most)]

    def draw(self, pen: DrawContext, counter_key: str) -> None:
        canvas, values = pen.canvas, self.values
        area = pygame.Rect(0, 0, _WIDTH + 130, 66)
        area.midbottom = canvas.get_width() // 2, canvas.get_height() - 12
        pen.fill_translucent(PANEL, area)
        bar = pygame.Rect(area.left + 12, area.top + 10, _WIDTH, 20)
        canvas.fill(OUTLINE, bar)
        share = values["health"] / max(values["max_health"], 1e-6)
        canvas.fill(GREEN if share > 0.35 else RED, (bar.topleft, (bar.width * share, bar.height)))
        pen.text(f"{values['health']:.0f} / {values['max_health']:.0f}", center=bar.center)
        self._draw_mobility(canvas, bar.move(0, 30).inflate(0, -6))
        pen.text(f"Flow {values['flow']:.0f}", YELLOW, 26, topleft=(bar.right + 16, bar.top + 2))
        pen.text(f"tier {self._tier}", FAINT, topleft=(bar.right + 16, bar.top + 28))
        if self.tags[_COUNTER_WINDOW]:
            pen.panel([f"COUNTER: {counter_key}"], 34, midbottom=(area.centerx, canvas.get_height() // 2 - 60))
        if self._seconds < self._message_until:
            pen.panel([self._message], midbottom=(area.centerx, area.top - 6))

    def _draw_mobility(self, canvas: pygame.Surface, row: pygame.Rect) -> None:
        segments = self.dash_segments()
        pulse = 0.3 + 0.15 * math.sin(self._seconds * 8)
        for at, state in enumerate(segments):
            width = (row.width - 34) / len(segments)
            segment = pygame.Rect(row.left + at * width, row.top, width - 5, row.height)
            colour = CYAN if state == "ready" else RED if state == "empty" else [round(each * pulse) for each in CYAN]
            pygame.draw.rect(canvas, colour, segment, 2 if state == "empty" else 0)
        if segments:
            chevron = [(row.right - 26, row.bottom), (row.right - 14, row.top), (row.right - 2, row.bottom)]
            pygame.draw.lines(canvas, (70, 76, 88) if self.tags[_DOUBLE_JUMPED] else TEXT, False, chevron, 5)

    def _player_events(self, scene: ViewerScene, name: str) -> list[Any]:
        events = scene.events(name)
        return list(events[events.who == self._id]) if len(events) else []
