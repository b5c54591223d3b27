"""The neighbour grid of all bodies."""

from warband.ecs import EMPTY, Buffer, f32, resource
from warband.spatial import NeighbourGrid

__all__ = ["Neighbours"]


@resource(scratch=True)
class Neighbours:
    """Every body, in a spatial hash: `for other in neighbours.grid.near(point, distance)`.

    It is filled as the input stage begins, and again as the movement stage ends.
    """

    grid: NeighbourGrid = NeighbourGrid()
    body_count: int = 0  # bodies that the build in progress will insert
    radii: Buffer[f32] = EMPTY  # of those, in the order of their tables
