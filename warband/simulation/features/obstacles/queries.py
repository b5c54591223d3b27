"""The level as it is now, for queries from Python. They see a change at once, and alter no state."""

import numpy as np
from numpy.typing import ArrayLike

from warband.arguments import Floats
from warband.components.obstacles import Obstacle, ObstacleBounds, ObstacleMeshes, ObstacleScratch, PlacedObstacles
from warband.components.terrain import Terrain
from warband.ecs import Entity, Mut, Point, Span, Time, World, dtype_of, f32, f64, native
from warband.simulation.context import Context
from warband.spatial import Capsule
from warband.spatial.collision import batch_queries
from warband.spatial.collision.obstacle_queries import find_overlapping_obstacle
from warband.spatial.collision.obstacle_store import ObstacleShape
from warband.systems.movement.free_place import find_nearest_free_place
from warband.systems.obstacles.placement import present_shape, update_terrain

_OBSTACLE_BYTES = np.dtype((np.void, dtype_of(Obstacle).itemsize))


def current_terrain(world: World) -> Terrain:
    """The world's `Terrain`, with the obstacles as their components have them."""
    terrain = world.resource(Terrain)
    tables = list(world.query(Obstacle))
    if tables or terrain.geometry.obstacles.digest:
        ids = np.concatenate([np.empty(0, np.int64), *(ids for ids, _ in tables)])
        as_bytes = [rows.view(_OBSTACLE_BYTES) for _, rows in tables]  # records are joined far more slowly
        obstacles = np.concatenate([np.empty(0, _OBSTACLE_BYTES), *as_bytes]).view(dtype_of(Obstacle))
        solid = np.flatnonzero(obstacles["solid"])
        classes: tuple[type[object], ...] = ObstacleScratch, PlacedObstacles, ObstacleMeshes, ObstacleBounds
        resources = [world.resource(each) for each in classes]
        shapes = np.empty(len(solid), dtype_of(ObstacleShape))
        update_from_components(
            terrain, *resources, ids, obstacles, solid[np.argsort(ids[solid], kind="stable")], shapes
        )
    return terrain


@native
def update_from_components(
    terrain: Mut[Terrain],
    scratch: Mut[ObstacleScratch],
    placed: PlacedObstacles,
    meshes: ObstacleMeshes,
    bounds: ObstacleBounds,
    ids: Span[Entity],
    obstacles: Span[Obstacle],
    solid_rows: Span[int],
    shapes: Mut[Span[ObstacleShape]],
) -> None:
    for at, row in enumerate(solid_rows):
        shapes[at] = present_shape(ids[row], obstacles[row], placed, meshes, bounds)
    update_terrain(terrain, scratch, shapes, meshes)


@native
def move_out_of_obstacles(terrain: Terrain, seconds: f64, radius: f32, height: f32, feet: Mut[Span[Point]]) -> None:
    """Move each capsule that is in an obstacle to the nearest free place, if there is one."""
    for row in range(len(feet)):
        capsule = Capsule(feet[row], radius, height)
        if find_overlapping_obstacle(terrain.geometry, capsule) != 0:
            place = find_nearest_free_place(terrain, capsule, seconds, needs_floor=True)
            if place.found:
                feet[row] = place.position


def cast_rays(
    context: Context, terrain: Terrain, origins: ArrayLike, directions: ArrayLike, max_distance: float
) -> Floats:
    """The distance along each ray to the level, an obstacle or a platform."""
    fixed = batch_queries.cast_rays(terrain.geometry, context.level.bounds, origins, directions, max_distance)
    if len(terrain.platforms.rows) == 0:
        return fixed
    seconds = context.world.resource(Time).seconds
    moving = batch_queries.cast_rays_at_platforms(terrain.platforms, seconds, origins, directions, max_distance)
    return np.minimum(fixed, moving)
