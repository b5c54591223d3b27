"""The skill tree, to read and to learn from."""

import pygame

from warband.content.skills import SKILLS
from warband.simulation.characters import Character
from warband.viewer.draw_context import DrawContext
from warband.viewer.palette import FAINT, GREEN, PANEL, TEXT, YELLOW, Colour
from warband.viewer.scene import ViewerScene
from warband.viewer.skill_tree_layout import CARD_SIZE, lay_out

_LAYOUT_SCALE = (0.62, 0.42)  # of the printed tree's measures
_TOP, _BOTTOM = 56, 56  # pixels for the heading, and for the description


class SkillScreen:
    def __init__(self, scene: ViewerScene, hero: Character) -> None:
        self._scene, self._hero, self._skills = scene, hero, scene.sim.content[SKILLS]
        self._places, self._headings = lay_out(self._skills)
        self._scroll, self._pointer, self._note = pygame.Vector2(), (0, 0), ""
        self._refresh()

    def card(self, key: str) -> pygame.Rect:
        (x, y), (across, down) = self._places[key], _LAYOUT_SCALE
        return pygame.Rect(x * across, y * down + _TOP, CARD_SIZE[0] * across, CARD_SIZE[1] * down).move(self._scroll)

    def handle(self, event: pygame.event.Event) -> None:
        if event.type == pygame.MOUSEWHEEL:
            self._scroll = pygame.Vector2(min(self._scroll.x - 40 * event.x, 0), min(self._scroll.y + 40 * event.y, 0))
        elif event.type == pygame.MOUSEMOTION:
            self._pointer, self._note = event.pos, ""
        elif event.type == pygame.MOUSEBUTTONDOWN and event.button == 1 and (key := self._skill_at(event.pos)):
            outcome = self._hero.learn(key)
            self._note = "" if outcome.ok else f"Not learnt: {outcome.reason}".replace("_", " ")
            self._refresh()

    def draw(self, pen: DrawContext) -> None:
        if not self._scene.is_local:  # the game goes on, and the server's word may come at any time
            self._refresh()
        whole = pen.canvas.get_rect()
        pen.canvas.fill(PANEL[:3])
        for category, top in self._headings.items():
            pen.text(category.value, FAINT, topleft=self._scroll + pygame.Vector2(16, top * _LAYOUT_SCALE[1] + _TOP))
        for key, skill in self._skills.items():
            for earlier in skill.previous:
                pygame.draw.aaline(
                    pen.canvas, self._colour(earlier), self.card(earlier).midright, self.card(key).midleft
                )
        for key, skill in self._skills.items():
            pygame.draw.rect(pen.canvas, (30, 34, 44), self.card(key), border_radius=5)
            pygame.draw.rect(pen.canvas, self._colour(key), self.card(key), 2, border_radius=5)
            pen.text((skill.name or key)[:25], self._colour(key), 17, center=self.card(key).center)
        pen.canvas.fill(PANEL[:3], (0, 0, whole.width, _TOP - 8))
        pen.canvas.fill(PANEL[:3], (0, whole.height - _BOTTOM, whole.width, _BOTTOM))
        pen.text(self._heading, TEXT, 26, topleft=(16, 16))
        if hovered := self._skill_at(self._pointer):
            skill = self._skills[hovered]
            about = f"{skill.name or hovered}: level {skill.level}, {skill.points} points. {skill.description}"
            pen.text(self._note or about, TEXT, 22, midleft=(16, whole.height - _BOTTOM // 2))

    def _refresh(self) -> None:
        hero = self._hero
        self._learned, self._learnable = set(hero.skills), set(hero.learnable())
        self._heading = (
            f"Level {hero.level}, {hero.skill_points} points. Click a yellow skill to learn it; scroll for more."
        )

    def _colour(self, key: str) -> Colour:
        return GREEN if key in self._learned else YELLOW if key in self._learnable else (110, 116, 128)

    def _skill_at(self, pointer: tuple[int, int]) -> str | None:
        return next((key for key in self._places if self.card(key).collidepoint(pointer)), None)
