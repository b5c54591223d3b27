"""Obstacles: parts of the level that are entities, and so can be added, moved, opened, shut and removed."""

from typing import Annotated

from warband.ecs import (
    EMPTY,
    Array,
    Buffer,
    Entity,
    Lookup,
    Mut,
    Point,
    Vec3d,
    component,
    event,
    f32,
    f64,
    i32,
    jit,
    resource,
    u8,
)
from warband.ecs.storage.directory import INDEX_MASK
from warband.spatial.collision.obstacle_store import MeshTriangle, ObstacleMesh, ObstacleShape, ObstacleStore

__all__ = [
    "NO_TEAM",
    "BarrierFound",
    "Breakable",
    "DamageObstacle",
    "FindBarrier",
    "LevelChanged",
    "Obstacle",
    "ObstacleDamaged",
    "ObstacleDestroyed",
]

MIN_OBSTACLE_SIZE = 0.001  # metres along each side of a box
MAX_OBSTACLE_SIZE = 1000.0  # metres
MAX_OBSTACLE_DISTANCE = 1000.0  # metres along each axis, from the level's bounds to an obstacle's centre
MAX_OBSTACLES = 65_536
MAX_OBSTACLE_TRIANGLES = 4096  # in each; a query near an obstacle tests the bounds of all its triangles
MAX_MESH_TRIANGLES = 524_288  # of all the obstacles that are no boxes
MAX_NAME_BYTES = 64
MIN_HEALTH = 1e-6  # that one is added with
NO_TEAM = -(2**31)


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
        has_rows = self.mesh.first == shape.mesh.first and self.mesh.count == shape.mesh.count
        return is_in_place and has_rows and self.mesh.is_closed == shape.mesh.is_closed


@component
class Breakable:
    """The health of an obstacle. At 0 it is despawned, as that tick ends."""

    health: f32
    team: i32 = NO_TEAM  # whose weapons do not hurt it
    max_health: f32 = 0.0  # the most that it had before any damage
    last_source: Entity = 0  # who last hurt it


@jit
def can_hurt(breakables: Lookup[Breakable], obstacle: Entity, team: int) -> bool:
    """Whether an obstacle has health, and is not this team's."""
    return obstacle in breakables and (team == NO_TEAM or breakables[obstacle].team != team)


@component
class ObstacleName:
    text: Annotated[Array[u8], MAX_NAME_BYTES] = EMPTY  # in UTF-8, and then zeros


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


@resource(scratch=True)
class UnchangedObstacles:
    """The obstacles that are still as they are placed, found anew on each tick."""

    stamps: Buffer[int] = EMPTY  # by the slot of each entity: `stamp` if it is one of them
    stamp: int = 0
    count: int = 0

    @jit
    def clear(self: Mut["UnchangedObstacles"]) -> None:
        self.stamp += 1
        self.count = 0

    @jit
    def add(self: Mut["UnchangedObstacles"], who: Entity) -> None:
        if who & INDEX_MASK >= len(self.stamps):
            self.stamps.resize((who & INDEX_MASK) + 1)
        self.stamps[who & INDEX_MASK] = self.stamp
        self.count += 1

    @jit
    def has_living(self, who: Entity) -> bool:
        """Whether it has an entity that is alive, and so has its slot to itself."""
        return who & INDEX_MASK < len(self.stamps) and self.stamps[who & INDEX_MASK] == self.stamp


@resource(scratch=True)
class ObstacleBounds:
    """The box in which the centres of obstacles must lie."""

    low: Point
    high: Point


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
class DamageObstacle:
    """Take health from an obstacle in the effects stage, whatever its team. One that is not `Breakable` ignores it."""

    obstacle: Entity
    amount: f32
    source: Entity = 0


@event
class ObstacleDamaged:
    obstacle: Entity
    source: Entity  # 0 if nobody dealt it
    amount: f32  # the health lost
    health: f32  # that is left
    position: Point  # its centre


@event
class ObstacleDestroyed:
    """An obstacle's health has run out, and it is gone."""

    obstacle: Entity
    source: Entity  # who last hurt it, or 0
    position: Point  # its centre


@event
class FindBarrier:
    """Ask navigation which obstacle keeps a character from its `Goal`."""

    who: Entity


@event
class BarrierFound:
    """The answer to `FindBarrier`."""

    who: Entity
    obstacle: Entity  # 0 if there is none
    point: Point  # on its near side
