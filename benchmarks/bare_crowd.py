"""The baseline: a minimal crowd tick, as hand-written numba loops on one thread.

Agents, one to two square metres, are sorted into cells, pushed apart by their neighbours, steered to a goal and stood
on a table of floor planes. There is no ECS, wall, ability or combat. Times on a shared machine vary twofold; their
ratio to the baseline, measured in the same run, varies far less.

    python benchmarks/bare_crowd.py [AGENTS]
"""

import sys
import time
from statistics import median
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy import float32 as f32
from numpy.typing import NDArray

CELL = f32(1.4)  # metres: a cell's side, and how far agents push each other
DT = f32(1 / 60)
TOP_SPEED = f32(6)
ACCELERATION = f32(20.48)
FRICTION = f32(8)

Floats = NDArray[np.float32]
Indices = NDArray[np.int32]


class Vec2Arrays(NamedTuple):
    x: Floats
    y: Floats


class Grid(NamedTuple):
    columns: int  # with a margin of empty cells, so that every agent's cell has eight neighbours
    cell_of: Indices  # by agent
    ends: Indices  # by cell: where its members end
    members: Indices  # agents, in the order of their cells
    positions: Vec2Arrays  # in that order too


@njit(error_model="numpy")
def fill_grid(grid: Grid, positions: Vec2Arrays) -> None:
    columns, cell_of, ends, members, (member_x, member_y) = grid
    x, y = positions
    ends[:] = 0
    for agent in range(len(x)):
        cell = np.int32(x[agent] * (f32(1) / CELL) + f32(1)) + columns * np.int32(y[agent] * (f32(1) / CELL) + f32(1))
        cell_of[agent] = cell
        ends[cell + 1] += 1
    for cell in range(1, len(ends)):  # each now holds its start, and is counted up to its end below
        ends[cell] += ends[cell - 1]
    for agent in range(len(x)):
        slot = ends[cell_of[agent]]
        ends[cell_of[agent]] = slot + 1
        members[slot], member_x[slot], member_y[slot] = agent, x[agent], y[agent]


@njit(error_model="numpy")
def push_apart(grid: Grid, pushes: Vec2Arrays) -> None:
    columns, cell_of, ends, members, (x, y) = grid
    for slot in range(len(members)):
        agent = members[slot]
        push_x, push_y = f32(0), f32(0)
        for middle in range(cell_of[agent] - columns, cell_of[agent] + columns + 1, columns):
            for other in range(np.uint32(ends[middle - 2]), np.uint32(ends[middle + 1])):
                away_x, away_y = x[slot] - x[other], y[slot] - y[other]
                strength = max(f32(0), CELL * CELL - away_x * away_x - away_y * away_y)
                push_x, push_y = push_x + away_x * strength, push_y + away_y * strength
        pushes.x[agent], pushes.y[agent] = push_x, push_y


@njit(error_model="numpy")
def direction(x: f32, y: f32) -> tuple[f32, f32]:
    inverse = f32(1) / np.sqrt(x * x + y * y + f32(1e-6))
    return x * inverse, y * inverse


@njit(error_model="numpy")
def move(
    positions: Vec2Arrays,
    heights: Floats,
    velocities: Vec2Arrays,
    goals: Vec2Arrays,
    pushes: Vec2Arrays,
    floors: Floats,
    side: f32,
) -> None:
    x, y = positions
    for agent in range(len(x)):
        wish_x, wish_y = direction(goals.x[agent] - x[agent], goals.y[agent] - y[agent])
        wish_x, wish_y = direction(wish_x + pushes.x[agent], wish_y + pushes.y[agent])
        vx, vy = velocities.x[agent], velocities.y[agent]
        speed = np.sqrt(vx * vx + vy * vy)
        vx += (wish_x * speed - vx) * FRICTION * DT + wish_x * ACCELERATION * DT
        vy += (wish_y * speed - vy) * FRICTION * DT + wish_y * ACCELERATION * DT
        speed = np.sqrt(vx * vx + vy * vy)
        if speed > TOP_SPEED:
            vx, vy = vx * TOP_SPEED / speed, vy * TOP_SPEED / speed
        velocities.x[agent], velocities.y[agent] = vx, vy
        x[agent], y[agent] = min(max(x[agent] + vx * DT, f32(0)), side), min(max(y[agent] + vy * DT, f32(0)), side)
        square = np.int32(x[agent]) + (np.int32(side) + 1) * np.int32(y[agent])
        heights[agent] = floors[square, 0] * x[agent] + floors[square, 1] * y[agent] + floors[square, 2]


class BareCrowd:
    """The crowd's arrays. Its rows start in spatial order, as the engine's do."""

    def __init__(self, agents: int) -> None:
        self.side = f32(np.sqrt(2 * agents))
        columns = int(self.side / CELL) + 4
        x, y, goal_x, goal_y = np.random.default_rng(0).random((4, agents), f32) * self.side
        order = np.lexsort((x // CELL, y // CELL))
        self.positions = Vec2Arrays(x[order], y[order])
        self.goals = Vec2Arrays(goal_x, goal_y)
        self.velocities, self.pushes, members = (Vec2Arrays(*each) for each in np.zeros((3, 2, agents), f32))
        self.heights = np.zeros(agents, f32)
        self.floors = np.ones(((int(self.side) + 2) ** 2, 4), f32)
        ends = np.zeros(columns * columns + 1, np.int32)
        self.grid = Grid(columns, np.zeros(agents, np.int32), ends, np.zeros(agents, np.int32), members)

    def tick(self) -> None:
        fill_grid(self.grid, self.positions)
        push_apart(self.grid, self.pushes)
        move(self.positions, self.heights, self.velocities, self.goals, self.pushes, self.floors, self.side)


def measure_baseline(agents: int = 100_000, ticks: int = 21) -> float:
    """Seconds for one agent's tick: the median over some ticks."""
    crowd = BareCrowd(agents)
    times = []
    crowd.tick()
    for _ in range(ticks):
        start = time.perf_counter()
        crowd.tick()
        times.append(time.perf_counter() - start)
    return median(times) / agents


if __name__ == "__main__":
    print(f"{measure_baseline(*map(int, sys.argv[1:2])) * 1e9:.1f} ns")
