"""Dataclasses, four processors and an event."""

import math
from dataclasses import dataclass

import esper

from benchmarks.scenes.skirmish import COOLDOWN, DT, FULL_HEALTH, REACH, TIME_DEAD, FighterSetup, FighterState

NAME = "esper"
PACKAGE = "esper"
LAPS = 2


@dataclass(slots=True)
class Position:
    x: float
    y: float


@dataclass(slots=True)
class Velocity:
    x: float = 0.0
    y: float = 0.0


@dataclass(slots=True)
class Fighter:
    foe: int
    speed: float
    damage: int
    cooldown: int = 0


@dataclass(slots=True)
class Life:
    home_x: float
    home_y: float
    health: int = FULL_HEALTH
    deaths: int = 0


@dataclass(slots=True)
class Dead:
    ticks_left: int = TIME_DEAD


class Fight(esper.Processor):
    def process(self, dt: float) -> None:
        for me, (fighter, position, velocity) in esper.get_components(Fighter, Position, Velocity):
            velocity.x = velocity.y = 0.0
            if esper.has_component(me, Dead):
                continue
            fighter.cooldown = max(fighter.cooldown - 1, 0)
            if esper.has_component(fighter.foe, Dead):
                continue
            target = esper.component_for_entity(fighter.foe, Position)
            to_x, to_y = target.x - position.x, target.y - position.y
            distance = math.sqrt(to_x * to_x + to_y * to_y)
            if distance > REACH:
                scale = fighter.speed / distance
                velocity.x, velocity.y = to_x * scale, to_y * scale
            elif fighter.cooldown == 0:
                fighter.cooldown = COOLDOWN
                esper.dispatch_event("hit", fighter.foe, fighter.damage)


class Move(esper.Processor):
    def process(self, dt: float) -> None:
        for _, (position, velocity) in esper.get_components(Position, Velocity):
            position.x += velocity.x * dt
            position.y += velocity.y * dt


def hurt(victim: int, damage: int) -> None:
    esper.component_for_entity(victim, Life).health -= damage


class Rise(esper.Processor):
    def process(self, dt: float) -> None:
        for me, (dead, life, position) in esper.get_components(Dead, Life, Position):
            dead.ticks_left -= 1
            if dead.ticks_left == 0:
                position.x, position.y = life.home_x, life.home_y
                life.health = FULL_HEALTH
                esper.remove_component(me, Dead)


class Fall(esper.Processor):
    def process(self, dt: float) -> None:
        for me, life in esper.get_component(Life):
            if life.health <= 0 and not esper.has_component(me, Dead):
                life.deaths += 1
                esper.add_component(me, Dead())


class Entry:
    def __init__(self, setups: list[FighterSetup]) -> None:
        esper.clear_database()
        esper.set_handler("hit", hurt)
        for processor in (Fight, Move, Rise, Fall):
            esper.remove_processor(processor)  # of an earlier game
            esper.add_processor(processor())
        self.ids = [esper.create_entity(Position(x, y), Velocity(), Life(x, y)) for x, y, *_ in setups]
        for entity, each in zip(self.ids, setups, strict=True):
            esper.add_component(entity, Fighter(self.ids[each.foe], each.speed, each.damage))

    def step(self) -> None:
        esper.process(DT)

    def fighter_states(self) -> list[FighterState]:
        fighters = (esper.try_components(entity, Position, Life) for entity in self.ids)
        return [FighterState(position.x, position.y, life.health, life.deaths) for position, life in fighters]
