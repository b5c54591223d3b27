"""A small game. Each fighter runs at its foe, and strikes it when in reach. The dead stand up again at home.

`run_reference` states the rules with arrays, and so gives the right answer without any ECS.
"""

import math
from typing import NamedTuple

import numpy as np

DT, REACH, FULL_HEALTH = 1 / 60, 1.5, 100
COOLDOWN, TIME_DEAD = 20, 45  # ticks
SIDE = 12.0  # metres: small, as fighters do not block each other and should meet soon


class FighterSetup(NamedTuple):
    x: float
    y: float
    speed: float
    damage: int
    foe: int  # its place in the list of recruits


class FighterState(NamedTuple):
    x: float
    y: float
    health: int
    deaths: int


def make_fighters(count: int) -> list[FighterSetup]:
    random = np.random.default_rng(0)
    x, y = random.uniform(0, SIDE, (2, count)).tolist()
    foes = (np.arange(count) + random.integers(1, count, count)) % count
    speeds, damages = random.uniform(4, 7, count).tolist(), random.integers(20, 60, count).tolist()
    return list(map(FighterSetup, x, y, speeds, damages, foes.tolist()))


def run_reference(recruits: list[FighterSetup], ticks: int) -> list[FighterState]:
    home_x, home_y, speed, damage, foe = map(np.array, zip(*recruits, strict=True))
    x, y, health = home_x.copy(), home_y.copy(), np.full(len(foe), FULL_HEALTH)
    cooldown, dead_for, deaths = np.zeros((3, len(foe)), int)
    for _ in range(ticks):
        alive, to_x, to_y = dead_for == 0, x[foe] - x, y[foe] - y
        distance = np.sqrt(to_x * to_x + to_y * to_y)
        cooldown[alive & (cooldown > 0)] -= 1
        running = alive & alive[foe] & (distance > REACH)
        striking = alive & alive[foe] & ~running & (cooldown == 0)
        cooldown[striking] = COOLDOWN
        pace = speed / np.where(running, distance, math.inf)
        x, y = x + to_x * pace * DT, y + to_y * pace * DT
        np.subtract.at(health, foe[striking], damage[striking])
        dead_for[~alive] -= 1
        risen = ~alive & (dead_for == 0)
        x[risen], y[risen], health[risen] = home_x[risen], home_y[risen], FULL_HEALTH
        fallen = alive & (health <= 0)
        dead_for[fallen] = TIME_DEAD
        deaths += fallen
    return list(map(FighterState, x.tolist(), y.tolist(), health.tolist(), deaths.tolist()))
