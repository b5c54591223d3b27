"""The level as it is now, for queries from Python. They see a change at once, and alter no state."""

import numpy as np

from warband.components.obstacles import Obstacle, ObstacleMeshes, ObstacleScratch, PlacedObstacles
from warband.components.terrain import Terrain
from warband.ecs import Entity, Mut, Span, World, copy, dtype_of, native
from warband.spatial.buffers import find_key
from warband.spatial.collision.obstacle_store import ObstacleShape
from warband.systems.obstacles.placement import check_obstacle, shape_of, update_terrain


def current_terrain(world: World) -> Terrain:
    """The world's `Terrain`, with the obstacles as their components have them."""
    terrain = world.resource(Terrain)
    tables = list(world.query(Obstacle))
    if tables or terrain.geometry.obstacles.digest:
        ids = np.concatenate([np.empty(0, np.int64), *(ids for ids, _ in tables)])
        obstacles = np.concatenate(
            [rows for _, rows in tables] or [np.empty(0, dtype_of(Obstacle))], dtype=dtype_of(Obstacle)
        )
        solid = np.flatnonzero(obstacles["solid"])
        resources = map(world.resource, (ObstacleScratch, PlacedObstacles, ObstacleMeshes))
        shapes = np.empty(len(solid), dtype_of(ObstacleShape))
        _update_from_components(terrain, *resources, ids, obstacles, solid[np.argsort(ids[solid])], shapes)
    return terrain


@native
def _update_from_components(
    terrain: Mut[Terrain],
    scratch: Mut[ObstacleScratch],
    placed: PlacedObstacles,
    meshes: ObstacleMeshes,
    ids: Span[Entity],
    obstacles: Span[Obstacle],
    solid_rows: Span[int],
    shapes: Mut[Span[ObstacleShape]],
) -> None:
    for at, row in enumerate(solid_rows):
        known = find_key(placed.shapes.items, ids[row])
        if known >= 0 and obstacles[row].has_shape(placed.shapes[known]):
            shapes[at] = copy(placed.shapes[known])
        else:
            check_obstacle(obstacles[row], meshes)
            shapes[at] = shape_of(ids[row], obstacles[row], meshes)
    update_terrain(terrain, scratch, shapes, meshes)
