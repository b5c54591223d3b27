"""Obstacles: parts of the level that are entities, and so can be added, moved, opened, shut and removed."""

from warband.ecs import EMPTY, Buffer, Entity, Point, Vec3d, component, event, f64, jit, resource
from warband.spatial.collision.obstacle_store import MeshTriangle, ObstacleMesh, ObstacleShape, ObstacleStore

__all__ = ["Obstacle"]

MIN_OBSTACLE_SIZE = 0.001  # metres along each side of a box
MAX_OBSTACLE_SIZE = 1000.0  # metres


@component
class Obstacle:
    """A box, or triangles. Systems may write, spawn and despawn it. Bodies meet a change on the next tick."""

    centre: Point
    half_size: Vec3d  # before it is turned. That of triangles only describes them
    yaw: f64 = 0.0
    solid: bool = True  # one that is not is open, and nothing meets it
    mesh: ObstacleMesh = ObstacleMesh()  # its rows of `ObstacleMeshes`

    @jit
    def has_shape(self, shape: ObstacleShape) -> bool:
        is_in_place = self.centre == shape.centre and self.yaw == shape.yaw and self.half_size == shape.half_size
        return is_in_place and self.mesh.first == shape.mesh.first and self.mesh.count == shape.mesh.count


@resource
class ObstacleMeshes:
    """The triangles of obstacles that are no boxes. A row is fixed while an `Obstacle` or a placed shape has it."""

    triangles: Buffer[MeshTriangle] = EMPTY


@resource
class PlacedObstacles:
    """The solid obstacles as they were when the last tick began. What differs from these is a change."""

    shapes: Buffer[ObstacleShape] = EMPTY  # in order of id
    digest: int = 0  # that an `ObstacleStore` of them has


@resource(scratch=True)
class ObstacleScratch:
    """The memory of `Terrain.geometry.obstacles`."""

    store: ObstacleStore = ObstacleStore()


@event
class ObstacleEdited:
    """An obstacle differs from how it is placed."""

    obstacle: Entity


@event
class LevelChanged:
    """An obstacle has come to fill these bounds, or has left them. One that moves sends both."""

    obstacle: Entity
    low: Point
    high: Point
    is_filled: bool


@event
class FindBarrier:
    """Asks which obstacle keeps a character from its `Goal`."""

    who: Entity


@event
class BarrierFound:
    who: Entity
    obstacle: Entity  # or 0
    point: Point  # on the near side of it
