"""A small game. Each fighter runs at its foe, and strikes it when in reach. The dead respawn at home.

`run_reference` states the rules with arrays, and so gives the right answer without any ECS.
"""

import math
from typing import NamedTuple

import numpy as np

DT = 1 / 60
REACH = 1.5
FULL_HEALTH = 100
COOLDOWN, TIME_DEAD = 20, 45  # ticks
SIDE = 12.0  # metres: small, as fighters do not block each other and should meet soon


class FighterSetup(NamedTuple):
    x: float
    y: float
    speed: float
    damage: int
    foe: int  # its index in the list of setups


class FighterState(NamedTuple):
    x: float
    y: float
    health: int
    deaths: int


def make_fighters(count: int) -> list[FighterSetup]:
    random = np.random.default_rng(0)
    x, y = random.uniform(0, SIDE, (2, count)).tolist()
    foes = (np.arange(count) + random.integers(1, count, count)) % count
    speeds = random.uniform(4, 7, count).tolist()
    damages = random.integers(20, 60, count).tolist()
    return list(map(FighterSetup, x, y, speeds, damages, foes.tolist()))


def run_reference(setups: list[FighterSetup], ticks: int) -> list[FighterState]:
    home_x, home_y, speed, damage, foe = map(np.array, zip(*setups, strict=True))
    x = home_x.copy()
    y = home_y.copy()
    health = np.full(len(foe), FULL_HEALTH)
    cooldown, dead_for, deaths = np.zeros((3, len(foe)), int)
    for _ in range(ticks):
        alive = dead_for == 0
        to_x = x[foe] - x
        to_y = y[foe] - y
        distance = np.sqrt(to_x * to_x + to_y * to_y)
        cooldown[alive & (cooldown > 0)] -= 1
        running = alive & alive[foe] & (distance > REACH)
        striking = alive & alive[foe] & ~running & (cooldown == 0)
        cooldown[striking] = COOLDOWN
        scale = speed / np.where(running, distance, math.inf)
        x, y = x + to_x * scale * DT, y + to_y * scale * DT
        np.subtract.at(health, foe[striking], damage[striking])
        dead_for[~alive] -= 1
        respawned = ~alive & (dead_for == 0)
        x[respawned] = home_x[respawned]
        y[respawned] = home_y[respawned]
        health[respawned] = FULL_HEALTH
        killed = alive & (health <= 0)
        dead_for[killed] = TIME_DEAD
        deaths += killed
    return list(map(FighterState, x.tolist(), y.tolist(), health.tolist(), deaths.tolist()))
