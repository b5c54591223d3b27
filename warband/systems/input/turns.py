"""Those who do not think or look on every tick take turns, by where they stand.

The level is cut into plots, and all in one plot take the same turn. Their rows and their neighbours lie together in
memory, so a tick reads a few parts of it through, and not a little of every part.
"""

import math

from warband.ecs import Point, jit

_PLOT_X, _PLOT_Y = 64.0, 16.0  # metres. Rows are sorted into strips along X
_STAGGER = 5  # turns from one plot to the next along X


@jit
def ticks_to_turn(position: Point, tick: int, every: int) -> int:
    """It is `every` for one who stays in a plot, and that on average for one who has just crossed into another."""
    plot = math.floor(position.y / _PLOT_Y) + _STAGGER * (math.floor(position.x / _PLOT_X) & 0xFFFF)
    soonest = every - every // 2
    return soonest + ((plot & 0xFFFFF) - tick - soonest) % every
