"""Users' own observations: the numbers of a component that their systems write, as further columns."""

import math
from collections.abc import Iterator
from functools import cache

import numpy as np

from warband.adapters.learning.arrays import WorldRows
from warband.adapters.learning.controls import Learner
from warband.ecs import System, clamp, system
from warband.ecs.declarations import require_layout
from warband.ecs.reflection import fixed_lists, value_leaves
from warband.ecs.storage.resources import default_value
from warband.errors import UsageError
from warband.kernel.layout import ArrayLayout
from warband.kernel.primitives import address_of, move_bytes


def column_names(cls: type) -> Iterator[str]:
    """Such as `stamina`, `flag_x` for a vector's axis, and `scent_0` for an array's item."""
    layout = require_layout(cls, "component")
    leaves = value_leaves(layout)
    if not leaves or fixed_lists(layout) or any(leaf.item.dtype != np.float32 for leaf in leaves):
        raise UsageError(f"{layout.name} cannot be observed. Give it only fields of f32, Vec2, Vec3 or Array[f32, n].")
    if default_value(layout) is None:
        raise UsageError(f"Each learner is given a {layout.name}(). Give all its fields defaults.")
    for leaf in leaves:
        name = leaf.path.replace("]", "").replace("[", "_").replace(".", "_")
        is_array = isinstance(leaf.layout, ArrayLayout)
        yield from (f"{name}_{item}" for item in range(leaf.layout.size // 4)) if is_array else [name]


@cache
def copying_system(cls: type, first_column: int) -> System:
    """The system that copies a component into each learner's observation."""
    width = require_layout(cls, "component").size // 4

    def copy_observation(learner: Learner, observed: object, rows: WorldRows) -> None:
        if rows.active()[learner.row]:
            columns = rows.observation(learner.row)[first_column : first_column + width]
            move_bytes(address_of(columns), address_of(observed), 4 * width)
            for at, number in enumerate(columns):
                if math.isnan(number):
                    raise ValueError("one of your `systems` has left NaN in a component that is observed")
                columns[at] = clamp(number, -1, 1)

    copy_observation.__annotations__["observed"] = cls
    copy_observation.__qualname__ = f"copy_{cls.__name__}"
    return system(copy_observation)
