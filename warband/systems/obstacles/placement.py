"""Placement: finding the obstacles that have changed, and bringing the level's collision data up to date.

That data is a cache. A restore or a query from Python may leave it different from `PlacedObstacles`, so each tick first
puts it back, with no event. Only then are the real changes made and announced.
"""

from warband.components.obstacles import (
    MAX_OBSTACLE_SIZE,
    MAX_OBSTACLES,
    MIN_OBSTACLE_SIZE,
    LevelChanged,
    Obstacle,
    ObstacleBounds,
    ObstacleEdited,
    ObstacleMeshes,
    ObstacleScratch,
    PlacedObstacles,
)
from warband.components.terrain import Terrain
from warband.ecs import Entity, Lookup, Mut, Reader, Span, Writer, bundle, copy, jit, local, system
from warband.spatial.buffers import find_key, insert_sorted, remove_row
from warband.spatial.collision.obstacle_store import ObstacleShape, digest_of


@bundle
class PlacementParams:
    placed: Mut[PlacedObstacles]
    meshes: ObstacleMeshes
    scratch: Mut[ObstacleScratch]
    terrain: Mut[Terrain]


@system
def restore_obstacles(params: PlacementParams) -> None:
    if params.terrain.geometry.obstacles.digest != params.placed.digest:
        update_terrain(params.terrain, params.scratch, params.placed.shapes.items, params.meshes)


@jit(inline=False)
def update_terrain(
    terrain: Mut[Terrain], scratch: Mut[ObstacleScratch], shapes: Span[ObstacleShape], meshes: ObstacleMeshes
) -> None:
    scratch.store.update(shapes, meshes.triangles.items, terrain.geometry.bvh.origin)
    terrain.geometry.obstacles = scratch.store.view()


@system
def find_edited_obstacles(
    me: Entity,
    obstacle: Obstacle,
    placed: PlacedObstacles,
    meshes: ObstacleMeshes,
    bounds: ObstacleBounds,
    edits: Writer[ObstacleEdited],
) -> None:
    row = find_key(placed.shapes.items, me)
    if obstacle.solid and not (row >= 0 and obstacle.has_shape(placed.shapes[row])):
        check_obstacle(obstacle, meshes, bounds)
        edits.send(ObstacleEdited(me))


@jit
def check_obstacle(obstacle: Obstacle, meshes: ObstacleMeshes, bounds: ObstacleBounds) -> None:
    size = obstacle.half_size * 2
    mesh = obstacle.mesh
    if mesh.count == 0 and not min(size.x, size.y, size.z) >= MIN_OBSTACLE_SIZE:
        raise ValueError("this Obstacle is flat or inside out. Give it a half_size of at least 0.0005 m each way")
    if not max(size.x, size.y, size.z) <= MAX_OBSTACLE_SIZE:
        raise ValueError("this Obstacle is over 1,000 m across, which is the limit. Use several")
    above, below = obstacle.centre - bounds.low, bounds.high - obstacle.centre
    if not min(above.x, above.y, above.z, below.x, below.y, below.z) >= 0:
        raise ValueError("this Obstacle's centre is over 1,000 m outside the level, which is the limit. Put it nearer")
    if not 0 <= mesh.first <= mesh.first + mesh.count <= len(meshes.triangles):
        raise ValueError("this Obstacle's mesh does not exist. Copy that of an obstacle that has triangles")


@system
def place_obstacles(
    edits: Reader[ObstacleEdited], obstacles: Lookup[Obstacle], params: PlacementParams, changes: Writer[LevelChanged]
) -> None:
    placed = params.placed
    kept = 0
    first_stale, last_stale = len(placed.shapes), -1
    for row, shape in enumerate(placed.shapes):
        if _is_current(shape, obstacles):
            kept += 1
        else:
            first_stale, last_stale = min(first_stale, row), row
    if kept == len(placed.shapes) and len(edits) == 0:
        return
    if kept + len(edits) > MAX_OBSTACLES:
        raise ValueError("there are over 65,536 solid Obstacles, which is the limit. Despawn some")
    for row in range(last_stale, first_stale - 1, -1):
        if not _is_current(placed.shapes[row], obstacles):
            _announce(placed.shapes[row].key, False, params.terrain, changes)
            remove_row(placed.shapes, row)
    for edit in edits:
        if edit.obstacle in obstacles and find_key(placed.shapes.items, edit.obstacle) < 0:
            insert_sorted(placed.shapes, shape_of(edit.obstacle, obstacles[edit.obstacle], params.meshes))
    update_terrain(params.terrain, params.scratch, placed.shapes.items, params.meshes)
    placed.digest = params.terrain.geometry.obstacles.digest
    for edit in edits:
        _announce(edit.obstacle, True, params.terrain, changes)


@jit
def _is_current(shape: ObstacleShape, obstacles: Lookup[Obstacle]) -> bool:
    return shape.key in obstacles and obstacles[shape.key].solid and obstacles[shape.key].has_shape(shape)


@jit
def shape_of(who: Entity, obstacle: Obstacle, meshes: ObstacleMeshes) -> ObstacleShape:
    shape = local(ObstacleShape(who, obstacle.centre, obstacle.half_size, obstacle.yaw, copy(obstacle.mesh)))
    shape.digest = digest_of(shape, meshes.triangles.items)
    return copy(shape)


@jit
def _announce(who: Entity, is_filled: bool, terrain: Terrain, changes: Writer[LevelChanged]) -> None:
    obstacles = terrain.geometry.obstacles
    row = obstacles.row_of(who)
    if row >= 0:
        changes.send(LevelChanged(who, obstacles.rows[row].low, obstacles.rows[row].high, is_filled))
