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
    UnchangedObstacles,
)
from warband.components.terrain import Terrain
from warband.ecs import (
    EMPTY,
    Buffer,
    Entity,
    Lookup,
    Mut,
    Query,
    Reader,
    Span,
    Writer,
    bundle,
    copy,
    jit,
    local,
    resource,
    system,
)
from warband.spatial.buffers import find_key, insert_sorted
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


@resource(scratch=True)
class ShownObstacles:
    shapes: Buffer[ObstacleShape] = EMPTY  # in order of id


@system
def show_obstacles(
    obstacles: Query[Obstacle], bounds: ObstacleBounds, shown: Mut[ShownObstacles], params: PlacementParams
) -> None:
    """Let queries between two ticks see the obstacles as their components have them. It alters no state."""
    shapes = shown.shapes
    shapes.clear()
    for who, obstacle in obstacles:
        if obstacle.solid:
            insert_sorted(shapes, present_shape(who, obstacle, params.placed, params.meshes, bounds))
    if len(shapes) or params.terrain.geometry.obstacles.digest:
        update_terrain(params.terrain, params.scratch, shapes.items, params.meshes)


@jit
def present_shape(
    who: Entity, obstacle: Obstacle, placed: PlacedObstacles, meshes: ObstacleMeshes, bounds: ObstacleBounds
) -> ObstacleShape:
    """That of a solid obstacle, which may have been edited since it was placed."""
    known = find_key(placed.shapes.items, who)
    if known >= 0 and obstacle.has_shape(placed.shapes[known]):
        return copy(placed.shapes[known])
    check_obstacle(obstacle, meshes, bounds)
    return shape_of(who, obstacle, meshes)


@jit(inline=False)
def update_terrain(
    terrain: Mut[Terrain], scratch: Mut[ObstacleScratch], shapes: Span[ObstacleShape], meshes: ObstacleMeshes
) -> None:
    scratch.store.update(shapes, meshes.triangles.items, terrain.geometry.bvh.origin)
    terrain.geometry.obstacles = scratch.store.view()


@system
def find_unchanged_obstacles(
    placed: PlacedObstacles, obstacles: Lookup[Obstacle], unchanged: Mut[UnchangedObstacles]
) -> None:
    unchanged.clear()
    for shape in placed.shapes:
        if shape.key in obstacles:
            obstacle = obstacles[shape.key]
            if obstacle.solid and obstacle.has_shape(shape):
                unchanged.add(shape.key)


@system
def find_edited_obstacles(
    me: Entity,
    obstacle: Obstacle,
    unchanged: UnchangedObstacles,
    meshes: ObstacleMeshes,
    bounds: ObstacleBounds,
    edits: Writer[ObstacleEdited],
) -> None:
    if obstacle.solid and not unchanged.has_living(me):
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
    edits: Reader[ObstacleEdited],
    unchanged: UnchangedObstacles,
    obstacles: Lookup[Obstacle],
    params: PlacementParams,
    changes: Writer[LevelChanged],
) -> None:
    placed = params.placed
    if unchanged.count == len(placed.shapes) and len(edits) == 0:
        return
    if unchanged.count + len(edits) > MAX_OBSTACLES:
        raise ValueError("there are over 65,536 solid Obstacles, which is the limit. Despawn some")
    kept = 0
    for row in range(len(placed.shapes)):
        who = placed.shapes[row].key
        if who in obstacles and unchanged.has_living(who):
            if kept < row:
                placed.shapes[kept] = copy(placed.shapes[row])
            kept += 1
        else:
            _announce(who, False, params.terrain, changes)
    placed.shapes.resize(kept)
    for edit in edits:
        if edit.obstacle in obstacles and find_key(placed.shapes.items, edit.obstacle) < 0:
            insert_sorted(placed.shapes, shape_of(edit.obstacle, obstacles[edit.obstacle], params.meshes))
    update_terrain(params.terrain, params.scratch, placed.shapes.items, params.meshes)
    placed.digest = params.terrain.geometry.obstacles.digest
    for edit in edits:
        _announce(edit.obstacle, True, params.terrain, changes)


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
