"""Clearing characters' goals, for the members of several features."""

import numpy as np
from numpy.typing import NDArray

from warband.components.goal import Chase, DeferredGoal, Goal
from warband.ecs import internals
from warband.simulation.batch_arguments import distinct
from warband.simulation.context import Context

_WHOLE_GOAL = internals.field_range(Goal)
_NO_GOAL = internals.as_record(Goal())


def clear_goals(context: Context, ids: NDArray[np.int64]) -> None:
    """Clear these characters' goals, including any that a brain has deferred."""
    world = context.world
    ids = ids[world.has(ids, Goal)]
    if len(ids):
        internals.require_idle(world)
        if len(ordered := ids[world.has(ids, DeferredGoal) | world.has(ids, Chase)]):
            world.remove(distinct(ordered), DeferredGoal, Chase)
        internals.write_fields(world, ids, _WHOLE_GOAL, _NO_GOAL)
