"""Time slicing: spreading work that is not done on every tick, such as thinking and avoidance, over the ticks.

The level is cut into blocks, and all characters in one block update on the same tick. Their rows and their neighbours
lie together in memory, so a tick reads a few parts of it right through, and not a little of every part.
"""

import math

from warband.ecs import Point, jit

_BLOCK_X, _BLOCK_Y = 64.0, 16.0  # metres. Rows are sorted into strips along X
_STAGGER = 5  # ticks from one block to the next along X
_COLUMN_MASK = 0xFFFF  # these two keep the numbers small, however far from the origin
_BLOCK_MASK = 0xFFFFF


@jit
def ticks_to_next_slice(position: Point, tick: int, every: int) -> int:
    """Ticks until the next update: `every` within one block, and that on average after crossing into another."""
    column = math.floor(position.x / _BLOCK_X) & _COLUMN_MASK
    block = (math.floor(position.y / _BLOCK_Y) + _STAGGER * column) & _BLOCK_MASK
    soonest = every - every // 2
    return soonest + (block - tick - soonest) % every
