"""The skill tree screen, where the player browses and learns skills."""

import pygame

from warband.content.skills import SKILLS
from warband.drawing.palette import FAINT, GREEN, PANEL, TEXT, YELLOW, Colour
from warband.simulation.characters import Character
from warband.viewer.draw_context import DrawContext
from warband.viewer.scene import ViewerScene
from warband.viewer.skill_tree_layout import CARD_SIZE, lay_out

_LAYOUT_SCALE = (0.62, 0.42)  # of the layout that `warband tree` draws
_TOP, _BOTTOM = 56, 56  # pixels for the heading, and for the description


class SkillScreen:
    def __init__(self, scene: ViewerScene, player: Character) -> None:
        self._scene = scene
        self._player = player
        self._skills = scene.sim.content[SKILLS]
        self._positions, self._headings = lay_out(self._skills)
        self._scroll = pygame.Vector2()
        self._pointer = (0, 0)
        self._message = ""
        self._refresh()

    def card(self, key: str) -> pygame.Rect:
        x, y = self._positions[key]
        scale_x, scale_y = _LAYOUT_SCALE
        return pygame.Rect(x * scale_x, y * scale_y + _TOP, CARD_SIZE[0] * scale_x, CARD_SIZE[1] * scale_y).move(
            self._scroll
        )

    def handle(self, event: pygame.event.Event) -> None:
        if event.type == pygame.MOUSEWHEEL:
            self._scroll = pygame.Vector2(min(self._scroll.x - 40 * event.x, 0), min(self._scroll.y + 40 * event.y, 0))
        elif event.type == pygame.MOUSEMOTION:
            self._pointer = event.pos
            self._message = ""
        elif event.type == pygame.MOUSEBUTTONDOWN and event.button == 1 and (key := self._skill_at(event.pos)):
            outcome = self._player.learn(key)
            self._message = "" if outcome.ok else f"Not learnt: {outcome.reason}".replace("_", " ")
            self._refresh()

    def draw(self, ctx: DrawContext) -> None:
        if not self._scene.is_local:  # the game goes on, and an update from the server may come at any time
            self._refresh()
        screen = ctx.canvas.get_rect()
        ctx.canvas.fill(PANEL[:3])
        for category, top in self._headings.items():
            ctx.text(category.value, FAINT, topleft=self._scroll + pygame.Vector2(16, top * _LAYOUT_SCALE[1] + _TOP))
        for key, skill in self._skills.items():
            for prerequisite in skill.previous:
                pygame.draw.aaline(
                    ctx.canvas, self._colour(prerequisite), self.card(prerequisite).midright, self.card(key).midleft
                )
        for key, skill in self._skills.items():
            pygame.draw.rect(ctx.canvas, (30, 34, 44), self.card(key), border_radius=5)
            pygame.draw.rect(ctx.canvas, self._colour(key), self.card(key), 2, border_radius=5)
            ctx.text((skill.name or key)[:25], self._colour(key), 17, center=self.card(key).center)
        ctx.canvas.fill(PANEL[:3], (0, 0, screen.width, _TOP - 8))
        ctx.canvas.fill(PANEL[:3], (0, screen.height - _BOTTOM, screen.width, _BOTTOM))
        ctx.text(self._heading, TEXT, 26, topleft=(16, 16))
        if hovered := self._skill_at(self._pointer):
            skill = self._skills[hovered]
            description = f"{skill.name or hovered}: level {skill.level}, {skill.points} points. {skill.description}"
            ctx.text(self._message or description, TEXT, 22, midleft=(16, screen.height - _BOTTOM // 2))

    def _refresh(self) -> None:
        player = self._player
        self._learned = set(player.skills)
        self._learnable = set(player.learnable())
        self._heading = (
            f"Level {player.level}, {player.skill_points} points. Click a yellow skill to learn it; scroll for more."
        )

    def _colour(self, key: str) -> Colour:
        return GREEN if key in self._learned else YELLOW if key in self._learnable else (110, 116, 128)

    def _skill_at(self, pointer: tuple[int, int]) -> str | None:
        return next((key for key in self._positions if self.card(key).collidepoint(pointer)), None)
