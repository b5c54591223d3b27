"""The level as it is now, for queries from Python. They see a change at once, and alter no state."""

import numpy as np

from warband.components.obstacles import Obstacle, ObstacleBounds, ObstacleMeshes, ObstacleScratch, PlacedObstacles
from warband.components.terrain import Terrain
from warband.ecs import Entity, Mut, Point, Span, World, copy, dtype_of, f32, f64, native
from warband.spatial import Capsule
from warband.spatial.buffers import find_key
from warband.spatial.collision.obstacle_queries import find_overlapping_obstacle
from warband.spatial.collision.obstacle_store import ObstacleShape
from warband.systems.movement.free_place import find_nearest_free_place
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
        classes: tuple[type[object], ...] = ObstacleScratch, PlacedObstacles, ObstacleMeshes, ObstacleBounds
        resources = [world.resource(each) for each in classes]
        shapes = np.empty(len(solid), dtype_of(ObstacleShape))
        update_from_components(terrain, *resources, ids, obstacles, solid[np.argsort(ids[solid])], shapes)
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
        known = find_key(placed.shapes.items, ids[row])
        if known >= 0 and obstacles[row].has_shape(placed.shapes[known]):
            shapes[at] = copy(placed.shapes[known])
        else:
            check_obstacle(obstacles[row], meshes, bounds)
            shapes[at] = shape_of(ids[row], obstacles[row], meshes)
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
