"""A `cKDTree` of the enemies on each tick, unbalanced as that is quicker to build. One call counts for all bullets, and
makes no lists.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import cKDTree

from benchmarks.scenes.bullets import DT, RADIUS, Swarm

NAME = "cKDTree"
PACKAGE = "scipy"


class Entry:
    def __init__(self, bullets: Swarm, enemies: Swarm) -> None:
        self.bullets, self.enemies = (swarm.positions.astype(float) for swarm in (bullets, enemies))
        self.bullet_steps, self.enemy_steps = (swarm.velocities.astype(float) * DT for swarm in (bullets, enemies))

    def step(self) -> None:
        self.bullets += self.bullet_steps
        self.enemies += self.enemy_steps
        tree = cKDTree(self.enemies, balanced_tree=False, compact_nodes=False)
        self.near = tree.query_ball_point(self.bullets, RADIUS, return_length=True)

    def counts(self) -> NDArray[np.integer]:
        return self.near

    def positions(self) -> list[NDArray[np.floating]]:
        return [self.bullets, self.enemies]
