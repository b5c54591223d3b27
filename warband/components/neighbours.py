"""Who is near whom."""

from warband.ecs import f32, resource
from warband.spatial import NeighbourGrid

__all__ = ["Neighbours"]


@resource(scratch=True)
class Neighbours:
    """Every body, filed by position: `for other in neighbours.grid.near(point, distance)`.

    It is filled as the input stage begins, and again as the movement stage ends.
    """

    grid: NeighbourGrid = NeighbourGrid()
    widest: f32 = 0.0  # of the bodies that wait to be filed
