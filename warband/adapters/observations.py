"""The observations of learning agents, computed for all of them at once. Every number is from -1 to 1.

Directions are in the agent's own frame: ahead, then to its right, as on the stick.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from warband.components.body import Body, Transform
from warband.components.goal import Goal, GoalStatus
from warband.components.movement import Movement
from warband.ecs import code_of
from warband.simulation.characters import Crowd
from warband.simulation.simulation import Simulation
from warband.spatial import neighbour_pairs

SPEED_SCALE = 10.0  # m/s that read as 1
GOAL_DISTANCE_SCALE = 50.0  # m to a goal that read as 1
OWN_COLUMNS = ("velocity_ahead", "velocity_right", "velocity_up", "health", "goal_ahead", "goal_right", "goal_distance")
NEIGHBOUR_COLUMNS = ("side", "ahead", "right", "velocity_ahead", "velocity_right")


@dataclass(frozen=True)
class Observer:
    neighbours: int
    rays: int
    sight: float

    def names(self) -> tuple[str, ...]:
        others = (f"neighbour_{row}_{name}" for row in range(self.neighbours) for name in NEIGHBOUR_COLUMNS)
        return (*OWN_COLUMNS, *(f"ray_{row}" for row in range(self.rays)), *others)

    def observe(self, sim: Simulation, crowd: Crowd) -> NDArray[np.float32]:
        parts = [_own_state(sim, crowd), self._rays(sim, crowd), self._neighbours(sim, crowd)]
        return np.hstack(parts).clip(-1, 1).astype(np.float32)

    def _rays(self, sim: Simulation, crowd: Crowd) -> NDArray[np.float64]:
        """The distances to the level at half the body's height, all round, counter-clockwise from ahead."""
        yaws = (crowd.yaw[:, None] + np.linspace(0, 2 * np.pi, self.rays, endpoint=False)).ravel()
        origins = crowd.position + np.outer(sim.world.read(crowd.id, Body)["height"] / 2, (0, 0, 1))
        directions = np.column_stack([np.cos(yaws), np.sin(yaws), np.zeros(len(yaws))])
        metres = sim.raycast(np.repeat(origins, self.rays, axis=0), directions, max_distance=self.sight)
        return np.reshape(metres / self.sight, (len(crowd), self.rays))

    def _neighbours(self, sim: Simulation, crowd: Crowd) -> NDArray[np.float64]:
        """The nearest living bodies, nearest first. `side` is 1 for an ally, -1 for an enemy and 0 for nobody."""
        columns = np.zeros((len(crowd), self.neighbours, len(NEIGHBOUR_COLUMNS)))
        if self.neighbours:
            everyone = sim.crowd()
            others = everyone[everyone.alive]
            positions = crowd.position
            other_positions = others.position
            me, other = neighbour_pairs(positions, self.sight, others=other_positions).T
            distances = np.linalg.norm(other_positions[other] - positions[me], axis=1)
            order = np.lexsort((other, distances, me))
            order = order[(crowd.id[me] != others.id[other])[order]]
            ranks = np.arange(len(order)) - np.searchsorted(me[order], me[order])
            order, ranks = order[ranks < self.neighbours], ranks[ranks < self.neighbours]
            me, other = me[order], other[order]
            sides = np.where(crowd.team[me] == others.team[other], 1, -1)
            yaws = crowd.yaw[me]
            offsets = _to_local_frame(other_positions[other] - positions[me], yaws) / self.sight
            velocities = _to_local_frame(sim.world.read(others.id, Movement)["velocity"][other], yaws) / SPEED_SCALE
            columns[me, ranks] = np.column_stack([sides, offsets, velocities])
        return columns.reshape(len(crowd), self.neighbours * len(NEIGHBOUR_COLUMNS))


def goal_direction_and_distance(
    sim: Simulation, ids: NDArray[np.int64]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The direction that navigation would take and the metres that are left, or zeros for one with no goal."""
    goals = sim.world.read(ids, Goal)
    going = goals["status"] == code_of(GoalStatus.GOING)
    return goals["direction"] * going[:, None], goals["distance"] * going


def _own_state(sim: Simulation, crowd: Crowd) -> NDArray[np.float64]:
    yaws = sim.world.read(crowd.id, Transform)["yaw"]
    velocities = sim.world.read(crowd.id, Movement)["velocity"] / SPEED_SCALE
    health = crowd.attribute("health") / crowd.attribute("max_health").clip(1e-6)
    direction, distance = goal_direction_and_distance(sim, crowd.id)
    return np.column_stack(
        [
            _to_local_frame(velocities, yaws),
            velocities[:, 2],
            health,
            _to_local_frame(direction, yaws),
            distance / GOAL_DISTANCE_SCALE,
        ]
    )


def _to_local_frame(vectors: NDArray[np.float64], yaws: NDArray[np.float32]) -> NDArray[np.float64]:
    x, y = vectors[:, :2].T
    cos = np.cos(yaws)
    sin = np.sin(yaws)
    return np.column_stack([x * cos + y * sin, x * sin - y * cos])
