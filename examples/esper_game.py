"""A small esper and pygame game whose characters are Warband's. WASD moves, J strikes, left shift dashes.

The lines that are about Warband are marked; the rest is any esper game. Run it with `python examples/esper_game.py`.
"""

from dataclasses import dataclass

import esper
import numpy as np
import pygame

import warband as wb
from warband.adapters import Mirror
from warband.adapters.esper import SimulationProcessor
from warband.components.body import Transform

SIZE = (800, 600)
PIXELS_A_METRE = 32
WALLS = [
    ((-13, -10, 0), (13, -9, 3)),
    ((-13, 9, 0), (13, 10, 3)),
    ((-13, -9, 0), (-12, 9, 3)),
    ((12, -9, 0), (13, 9, 3)),
]
BUTTONS = {pygame.K_j: "strike", pygame.K_LSHIFT: "dash", pygame.K_SPACE: "jump"}


@dataclass
class Sprite:
    colour: str
    x: float = 0.0  # pixels, with Y down
    y: float = 0.0


class Controls(esper.Processor):
    def __init__(self, hero: wb.Character) -> None:
        self.hero = hero
        self.down: set[int] = set()

    def process(self, dt: float) -> None:
        for event in pygame.event.get((pygame.KEYDOWN, pygame.KEYUP)):
            if event.type == pygame.KEYUP:
                self.down.discard(event.key)
                continue
            self.down.add(event.key)
            if event.key in BUTTONS:
                self.hero.press(BUTTONS[event.key])  # Warband
        east = (pygame.K_d in self.down) - (pygame.K_a in self.down)
        south = (pygame.K_s in self.down) - (pygame.K_w in self.down)
        self.hero.steer(forward=east, right=south, yaw=0)  # Warband


class Drawing(esper.Processor):
    def process(self, dt: float) -> None:
        screen = pygame.display.get_surface()
        assert screen
        screen.fill("gray12")
        for _, sprite in esper.get_component(Sprite):
            pygame.draw.circle(screen, sprite.colour, (sprite.x, sprite.y), 11)
        pygame.display.flip()


class Game:
    def __init__(self) -> None:
        pygame.display.set_mode(SIZE)
        level = wb.Level.from_boxes([((-13, -10, -1), (13, 10, 0)), *WALLS])
        sim = wb.Simulation(level, features=["mobility", "melee"])
        mirror = Mirror(Sprite, "x y", Transform, "position", axes="x -y", scale=PIXELS_A_METRE, offset=(400, 300))
        self.warband = SimulationProcessor(sim, mirrors=[mirror])  # Warband
        hero = sim.spawn("soldier", at=(-5, 0, 0))  # Warband
        self.player = esper.create_entity(hero, Sprite("deepskyblue"))
        for dummy in sim.spawn_many("dummy", at=[(4, y, 0) for y in (-4, 0, 4)], team=1):  # Warband
            esper.create_entity(dummy, Sprite("tomato"))
        esper.add_processor(Controls(hero), priority=2)
        esper.add_processor(self.warband, priority=1)  # Warband
        esper.add_processor(Drawing())
        esper.set_handler("warband.kill", self.on_kill)  # Warband
        self.score = 0

    def on_kill(self, kill: np.record) -> None:
        self.score += 1
        pygame.display.set_caption(f"Score: {self.score}")
        esper.delete_entity(self.warband.entity_of(kill.victim))  # its character is despawned with it


def main() -> None:
    game = Game()
    clock = pygame.time.Clock()
    while not pygame.event.get(pygame.QUIT):
        esper.process(clock.tick(120) / 1000)
    print(f"Score: {game.score}")


if __name__ == "__main__":
    main()
