"""The neighbour grid of all bodies."""

from warband.components.frames import FrameTable
from warband.ecs import EMPTY, Buffer, Vec3, f32, jit, resource
from warband.spatial import NeighbourGrid

__all__ = ["Neighbours"]


@resource(scratch=True)
class Neighbours:
    """Every body, in a spatial hash: `for other in neighbours.grid.near(point, distance)`.

    It is filled as the input stage begins, and again as the movement stage ends.
    """

    __unfilled__ = "Only a Simulation fills it, so in this world it would find nobody. Take a Nearby[Position] instead."

    grid: NeighbourGrid = NeighbourGrid()
    frames: FrameTable = FrameTable()
    body_count: int = 0  # bodies that the build in progress will insert
    radii: Buffer[f32] = EMPTY  # of those, in the order of their tables


@jit
def is_seated_on(offset: Vec3, radius: f32, height: f32) -> bool:
    """Whether feet that are `offset` from a body's own are where that body would carry them."""
    return offset.flat().length() < radius and 0 <= offset.z <= 2 * height
