"""Scenarios as environments for learning agents: one world, or a thousand in one call.

All that happens in a step is systems, which `runner.py` puts into schedules. An `Environment` runs them on one
`Simulation`, and a `VectorEnvironment` on the worlds of a batch.
"""

from warband.adapters.learning.arrays import Step
from warband.adapters.learning.environment import Environment
from warband.adapters.learning.rewards import Reward
from warband.adapters.learning.vector import VectorEnvironment, WorldError

__all__ = ["Environment", "Reward", "Step", "VectorEnvironment", "WorldError"]
