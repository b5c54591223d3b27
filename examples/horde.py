"""Horde: hold a chapel against waves of thousands. It is a whole game on esper and pygame, with Warband's characters.

Run it with `python examples/horde.py`. The rules of the fight are in horde.toml, and docs/horde.md is a guide to both.
"""

import math
from dataclasses import dataclass
from pathlib import Path

import esper
import numpy as np
import pygame
from numpy.typing import ArrayLike, NDArray

import warband as wb
from warband.adapters import Mirror
from warband.adapters.esper import SimulationProcessor
from warband.components.body import Transform
from warband.ecs import Entity, resource

# A wall is #, a barricade =, a grave + and the hero @.
MAP = """
+++++++++++++.......................+++++++++++++
+++++++++++++.......................+++++++++++++
++++++++++.........###.....###.........++++++++++
++++++++++.............................++++++++++
++++.......##.......................##.......++++
++++.......##.......................##.......++++
.................######===######.................
.................#.............#.................
......###........#..#.......#..#........###......
........#........#.............#........#........
.................=.............=.................
.................=......@......=.................
.................=.............=.................
........#........#.............#........#........
......###........#..#.......#..#........###......
.................#.............#.................
.................######===######.................
++++.......##.......................##.......++++
++++.......##.......................##.......++++
++++++++++.............................++++++++++
++++++++++.........###.....###.........++++++++++
+++++++++++++.......................+++++++++++++
+++++++++++++.......................+++++++++++++
"""
TILES = np.array([list(row) for row in MAP.split()])
TILE = 2.0  # metres
SCALE = 13  # pixels a metre
WIDTH, HEIGHT = (round(count * TILE * SCALE) for count in TILES.shape[::-1])
HUD_HEIGHT = 56

LIVING, UNDEAD = 0, 1  # the teams
RISINGS = 5  # in each wave, times its number. A rising is one zombie from each grave
PAUSE = 4  # seconds before each wave
BARRICADE_HEALTH = 120
WOOD_EACH_WAVE = 4  # a barricade takes one

# Scancodes are places on the keyboard, whatever its layout.
MOVES = {pygame.KSCAN_W: (0, 1), pygame.KSCAN_A: (-1, 0), pygame.KSCAN_S: (0, -1), pygame.KSCAN_D: (1, 0)}
ACTIONS = {pygame.KSCAN_J: "strike", pygame.KSCAN_SPACE: "shockwave", pygame.KSCAN_LSHIFT: "dash"}
HELP = "WASD move     J strike     space shockwave     shift dash     E build or take down     F5 save     F9 load"
COLOURS = {".": "#262b25", "@": "#262b25", "=": "#262b25", "+": "#322c38", "#": "#7c7f88"}
BODIES = {"survivor": ("deepskyblue", 7), "zombie": ("yellowgreen", 4)}  # the colour, and the radius in pixels


@resource
class Progress:
    """The game's own state. As a resource of the simulation, it is in every save."""

    hero: Entity = 0
    wave: int = 0
    risings_left: int = 0
    next_rising: int = 0  # a tick
    kills: int = 0
    wood: int = 0


@dataclass
class Sprite:
    colour: str
    radius: int
    x: float = 0.0  # pixels, with Y down
    y: float = 0.0


@dataclass
class Ripple:
    """A ring that grows and is gone. Warband knows nothing of it."""

    centre: pygame.Vector2
    radius: float  # metres, at the end
    age: float = 0.0  # from 0 to 1


def places_of(*symbols: str) -> NDArray[np.float64]:
    """The (x, y) of the middle of each such tile."""
    rows, columns = np.nonzero(np.isin(TILES, symbols))
    return np.column_stack([columns + 0.5, len(TILES) - rows - 0.5]) * TILE


def to_screen(place: ArrayLike) -> pygame.Vector2:
    x, y = np.asarray(place)[:2] * SCALE
    return pygame.Vector2(x, HEIGHT - y)


def add_barricade(sim: wb.Simulation, place: ArrayLike) -> None:
    x, y = np.asarray(place) - TILE / 2
    sim.add_obstacle((x, y, 0), (x + TILE, y + TILE, 1), health=BARRICADE_HEALTH, team=LIVING)


def new_simulation() -> wb.Simulation:
    level = wb.Level.from_grid(TILES == "#", cell=TILE)
    features = ["mobility", "melee", "powers", "navigation", "brains"]
    sim = wb.Simulation(level, features=features, content=[Path(__file__).with_name("horde.toml")])
    hero = sim.spawn("survivor", at=places_of("@")[0], team=LIVING)
    sim.world.set_resource(Progress(hero.id))
    for place in places_of("="):
        add_barricade(sim, place)
    return sim


class Game:
    def __init__(self, save_file: Path = Path("horde.warband")) -> None:
        self.save_file = save_file
        self.message = ""  # shown until the next key
        esper.add_processor(Controls(self), priority=3)
        esper.add_processor(Waves(self), priority=2)
        esper.add_processor(Drawing(self))
        esper.set_handler("warband.kill", self.on_kill)
        esper.set_handler("warband.ability_started", self.on_ability)
        esper.set_handler("warband.obstacle_destroyed", self.on_breach)
        self.start(new_simulation())

    def start(self, sim: wb.Simulation) -> None:
        """Play a new simulation or a loaded one. All that esper has is made from it."""
        self.hero = sim.character(sim.world.resource(Progress).hero)
        self.progress = sim.world.resource(Progress)
        self.sim = sim
        place = Mirror(Sprite, "x y", Transform, "position", axes="x -y", scale=SCALE, offset=(0, HEIGHT))
        esper.clear_database()
        esper.remove_processor(SimulationProcessor)
        esper.add_processor(SimulationProcessor(sim, mirrors=[place], max_catch_up=0.05), priority=1)
        self.show(sim.crowd())

    def show(self, crowd: wb.Crowd) -> None:
        for character, kind in zip(crowd, crowd.kind, strict=True):
            esper.create_entity(character, Sprite(*BODIES[kind]))

    def save(self) -> None:
        self.sim.save(self.save_file)
        self.message = f"Saved as {self.save_file}."

    def load(self) -> None:
        self.start(wb.Simulation.load(self.save_file))

    def toggle_barricade(self) -> None:
        """Put a barricade on the tile ahead of the hero, or take down the one that is there."""
        ahead = self.hero.position[:2] + TILE * np.round([math.cos(self.hero.yaw), math.sin(self.hero.yaw)])
        place = (ahead // TILE + 0.5) * TILE
        if standing := [each for each in self.sim.obstacles() if np.allclose(each.centre[:2], place)]:
            self.progress.wood += standing[0].health == BARRICADE_HEALTH
            standing[0].remove()
        elif self.progress.wood and place.tolist() in places_of(".", "=", "@").tolist():
            self.progress.wood -= 1
            add_barricade(self.sim, place)

    def on_kill(self, kill: np.record) -> None:
        if kill.victim != self.hero.id:
            self.progress.kills += 1
            self.sim.character(kill.victim).despawn()  # its esper entity is deleted with it

    def on_ability(self, started: np.record) -> None:
        if started.who == self.hero.id:
            esper.create_entity(Ripple(to_screen(self.hero.position), 8 if started.ability == "shockwave" else 2))

    def on_breach(self, destroyed: np.record) -> None:
        esper.create_entity(Ripple(to_screen(destroyed.position), 3))


@dataclass
class Controls(esper.Processor):
    game: Game
    held: frozenset[int] = frozenset()

    def process(self, dt: float) -> None:
        for event in pygame.event.get((pygame.KEYDOWN, pygame.KEYUP)):
            if event.type == pygame.KEYUP:
                self.held -= {event.scancode}
                continue
            self.held |= {event.scancode}
            self.game.message = ""
            try:
                self.on_key(event.scancode)
            except wb.WarbandError as error:  # there is no save yet, say
                self.game.message = str(error)
        way = sum((MOVES[key] for key in self.held & MOVES.keys()), pygame.Vector2())
        self.game.hero.steer(forward=way.length(), yaw=math.atan2(way.y, way.x) if way else None)

    def on_key(self, key: int) -> None:
        game = self.game
        if key == pygame.KSCAN_F9:
            game.load()
        elif not game.hero.alive:
            if key == pygame.KSCAN_RETURN:
                game.start(new_simulation())
        elif key == pygame.KSCAN_F5:
            game.save()
        elif key == pygame.KSCAN_E:
            game.toggle_barricade()
        elif key in ACTIONS:
            game.hero.press(ACTIONS[key])


@dataclass
class Waves(esper.Processor):
    game: Game

    def process(self, dt: float) -> None:
        sim, hero, progress = self.game.sim, self.game.hero, self.game.progress
        if not hero.alive or sim.tick < progress.next_rising:
            return
        if progress.risings_left:
            zombies = sim.spawn_many("zombie", at=places_of("+"), team=UNDEAD, brain="zombie")
            zombies.chase(hero, within=1.2)
            self.game.show(zombies)
            progress.risings_left -= 1
            progress.next_rising = sim.tick + 2 * sim.tick_rate
        elif len(sim.crowd()) == 1:  # only the hero is left
            hero.set_attribute("health", hero.attribute("max_health"))
            progress.wave += 1
            progress.wood += WOOD_EACH_WAVE
            progress.risings_left = RISINGS * progress.wave
            progress.next_rising = sim.tick + PAUSE * sim.tick_rate


class Drawing(esper.Processor):
    def __init__(self, game: Game) -> None:
        self.game = game
        self.screen = pygame.display.set_mode((WIDTH, HEIGHT + HUD_HEIGHT))
        self.font = pygame.font.Font(None, 24)
        tiles = pygame.Surface(TILES.shape[::-1])
        for (row, column), symbol in np.ndenumerate(TILES):
            tiles.set_at((column, row), COLOURS[symbol])
        self.ground = pygame.transform.scale(tiles, (WIDTH, HEIGHT))

    def process(self, dt: float) -> None:
        self.screen.blit(self.ground)
        for barricade in self.game.sim.obstacles():
            area = pygame.Rect(0, 0, TILE * SCALE - 2, TILE * SCALE - 2).move_to(center=to_screen(barricade.centre))
            self.screen.fill(pygame.Color("darkred").lerp("burlywood", barricade.health / BARRICADE_HEALTH), area)
        for _, sprite in esper.get_component(Sprite):
            pygame.draw.circle(self.screen, sprite.colour, (sprite.x, sprite.y), sprite.radius)
        for entity, ripple in esper.get_component(Ripple):
            ripple.age += 4 * dt
            pygame.draw.circle(self.screen, "white", ripple.centre, min(ripple.age, 1) * ripple.radius * SCALE, 2)
            if ripple.age >= 1:
                esper.delete_entity(entity)
        self.draw_hud()
        pygame.display.flip()

    def draw_hud(self) -> None:
        hero, progress = self.game.hero, self.game.progress
        wait = hero.cooldown("shockwave")
        figures = {
            "Wave": progress.wave,
            "Zombies": f"{len(self.game.sim.crowd()) - 1:,}",
            "Kills": f"{progress.kills:,}",
            "Wood": progress.wood,
            "Dashes": round(hero.attribute("dash_charges")),
            "Shockwave": f"in {wait:.1f} s" if wait else "ready",
        }
        self.screen.fill("black", (0, HEIGHT, WIDTH, HUD_HEIGHT))
        self.screen.fill("gray20", (12, HEIGHT + 8, 200, 16))
        self.screen.fill("tomato", (12, HEIGHT + 8, 200 * hero.attribute("health") / hero.attribute("max_health"), 16))
        for column, (name, value) in enumerate(figures.items()):
            self.screen.blit(self.font.render(f"{name} {value}", True, "white"), (240 + 160 * column, HEIGHT + 8))
        message = self.game.message or (HELP if hero.alive else "You are dead. Enter starts again, and F9 loads.")
        self.screen.blit(self.font.render(message, True, "gray65"), (12, HEIGHT + 33))


def main() -> None:
    pygame.init()
    pygame.display.set_caption("Horde")
    game = Game()
    clock = pygame.time.Clock()
    while pygame.QUIT not in [event.type for event in pygame.event.get(exclude=(pygame.KEYDOWN, pygame.KEYUP))]:
        esper.process(clock.tick(60) / 1000)
    print(f"Wave {game.progress.wave}, with {game.progress.kills:,} kills.")


if __name__ == "__main__":
    main()
