"""Clearing characters' goals, for the members of several features."""

import numpy as np
from numpy.typing import NDArray

from warband.components.goal import Chase, DeferredGoal, Goal
from warband.simulation.context import Context


def clear_goals(context: Context, ids: NDArray[np.int64]) -> None:
    """Clear these characters' goals, including any that a brain has deferred."""
    if (has_goal := context.world.has(ids, Goal)).any():
        ids = np.unique(ids[has_goal])
        context.world.remove(ids, DeferredGoal, Chase)
        context.world.add(ids, Goal())
