"""A survivors-like of 40,000 entities, on the engine alone. Walk with the arrow keys; the hero shoots by itself.

Gems make it shoot faster. It needs pygame: `pip install ".[play]"`.
"""

import math
from typing import Annotated

import numpy as np
import pygame

from warband.ecs import (
    EMPTY,
    Commands,
    Entity,
    FixedList,
    Lookup,
    Mut,
    Nearby,
    Query,
    Schedule,
    Time,
    Vec2,
    World,
    Writer,
    component,
    event,
    f32,
    random,
    system,
)

ENEMIES, GEMS = 36_000, 4_000
FIELD = 170.0  # metres from the hero to the furthest enemies
PIERCES = 4
FULL_HEALTH = 100.0
SIZE = (960, 640)
PIXELS_A_METRE = 6


@component
class Position:
    value: Vec2 = Vec2(0, 0)


@component
class Velocity:
    value: Vec2 = Vec2(0, 0)


@component
class Hero:
    health: f32 = FULL_HEALTH
    gems: int = 0
    kills: int = 0


@component
class Enemy:
    health: int = 2


@component
class Bullet:
    shooter: Entity
    seconds_left: f32 = 1.5
    struck: Annotated[FixedList[Entity], PIERCES] = EMPTY


@component
class Gem:
    pass


@event
class Hit:
    who: Entity
    by: Entity


@system(having=[Enemy], every=6, spread=True)
def chase(
    me: Entity,
    position: Position,
    velocity: Mut[Velocity],
    heroes: Query[Position, Hero],
    crowd: Nearby[Position, Enemy],
    positions: Lookup[Position],
) -> None:
    for _, target, _hero in heroes:
        velocity.value = (target.value - position.value).normalized() * (1.5 + 1.5 * random(0, me, 0))
    if other := crowd.nearest(position.value, 1.0, ignore=me):
        velocity.value += (position.value - positions[other].value).normalized() * 3


@system
def move(position: Mut[Position], velocity: Velocity, time: Time) -> None:
    position.value += velocity.value * time.dt


@system(every=4)
def shoot(
    me: Entity,
    position: Position,
    hero: Hero,
    enemies: Nearby[Position, Enemy],
    positions: Lookup[Position],
    time: Time,
    commands: Commands,
) -> None:
    if target := positions.get(enemies.nearest(position.value, 40.0)):
        aim = (target.value - position.value).angle() + 0.1 * (random(1, me, time.tick) - 0.5)
        count = min(5 + hero.gems // 4, 60)
        for index in range(count):
            course = Vec2(30, 0).rotated(aim + math.tau * index / count)
            commands.spawn(Position(position.value), Velocity(course), Bullet(me))


@system
def strike(
    me: Entity,
    position: Position,
    bullet: Mut[Bullet],
    enemies: Nearby[Position, Enemy],
    hits: Writer[Hit],
    time: Time,
    commands: Commands,
) -> None:
    for who in enemies.within(position.value, 0.7):
        if who not in bullet.struck and len(bullet.struck) < PIERCES:
            bullet.struck.append(who)
            hits.send(Hit(who, bullet.shooter))
    bullet.seconds_left -= time.dt
    if bullet.seconds_left <= 0 or len(bullet.struck) == PIERCES:
        commands.despawn(me)


@system
def wound(
    hit: Hit, enemies: Lookup[Mut[Enemy]], heroes: Lookup[Mut[Hero]], positions: Lookup[Position], commands: Commands
) -> None:
    """One that dies may leave a gem, and another takes its place at the edge of the field."""
    enemy = enemies[hit.who]
    enemy.health -= 1
    if enemy.health == 0:
        heroes[hit.by].kills += 1
        commands.despawn(hit.who)
        edge = positions[hit.by].value + Vec2(FIELD, 0).rotated(math.tau * random(2, hit.who, 0))
        commands.spawn(Position(edge), Velocity(), Enemy())
        if random(3, hit.who, 0) < 0.05:
            commands.spawn(Position(positions[hit.who].value), Gem())


@system
def touch(
    position: Position,
    hero: Mut[Hero],
    enemies: Nearby[Position, Enemy],
    gems: Nearby[Position, Gem],
    time: Time,
    commands: Commands,
) -> None:
    for _ in enemies.within(position.value, 1.0):
        hero.health -= 10 * time.dt
    for gem in gems.within(position.value, 4.0):
        hero.gems += 1
        commands.despawn(gem)


class Game:
    def __init__(self, threads: int = 2) -> None:
        self.world = World()
        self.hero = self.world.spawn(Position(), Velocity(), Hero())
        generator = np.random.default_rng(0)
        for count, clearing, components in [(ENEMIES, 25, (Velocity(), Enemy())), (GEMS, 2, (Gem(),))]:
            angles = generator.uniform(0, math.tau, count)
            distances = np.sqrt(generator.uniform(clearing**2, FIELD**2, count))
            ids = self.world.spawn_many(count, Position(), *components)
            self.world.write(
                ids, Position, value=np.column_stack([np.cos(angles), np.sin(angles)]) * distances[:, None]
            )
        self.schedule = Schedule(chase, move, shoot, strike, wound, touch, threads=threads)
        self.schedule.prepare(self.world)
        self.start = self.world.snapshot()
        pygame.font.init()
        self.screen = pygame.display.set_mode(SIZE)
        self.font = pygame.font.Font(None, 26)

    def update(self, stick: Vec2) -> None:
        self.world.get(self.hero, Velocity).value = stick.normalized() * 8
        self.schedule.run(self.world, dt=1 / 60)
        if self.world.get(self.hero, Hero).health <= 0:
            self.world.restore(self.start)

    def draw(self) -> None:
        self.screen.fill((16, 18, 28))
        middle = np.array(SIZE) // 2
        camera = np.array(self.world.get(self.hero, Position).value)
        pixels = pygame.surfarray.pixels2d(self.screen)
        for kind, colour, side in [(Gem, "springgreen", 3), (Enemy, "indianred", 4), (Bullet, "gold", 3)]:
            _, positions = self.world.gather(Position, having=[kind])
            corners = ((positions["value"] - camera) * PIXELS_A_METRE + middle - side / 2).astype(int)
            x, y = corners[((corners >= 0) & (corners <= np.array(SIZE) - side)).all(axis=1)].T
            for right, down in np.ndindex(side, side):
                pixels[x + right, y + down] = self.screen.map_rgb(pygame.Color(colour))
        del pixels  # which unlocks the screen
        pygame.draw.circle(self.screen, "deepskyblue", middle.tolist(), 6)
        hero = self.world.get(self.hero, Hero)
        text = f" Health {hero.health:.0f}   Kills {hero.kills:,}   Gems {hero.gems}   Entities {len(self.world):,} "
        self.screen.blit(self.font.render(text, True, "white", "black"), (8, 8))
        pygame.display.flip()


def main() -> None:
    game, clock = Game(), pygame.time.Clock()
    while not any(each.type == pygame.QUIT for each in pygame.event.get()):
        keys = pygame.key.get_pressed()
        game.update(Vec2(keys[pygame.K_RIGHT] - keys[pygame.K_LEFT], keys[pygame.K_DOWN] - keys[pygame.K_UP]))
        game.draw()
        clock.tick(60)


if __name__ == "__main__":
    main()
