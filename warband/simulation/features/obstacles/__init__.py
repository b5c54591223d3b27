"""The obstacles feature: parts of the level that are added, moved, opened, shut and removed while it runs."""

import numpy as np
from numpy.typing import NDArray

from warband.components.body import Transform
from warband.components.obstacles import (
    MAX_MESH_TRIANGLES,
    MAX_OBSTACLE_SIZE,
    MIN_OBSTACLE_SIZE,
    Obstacle,
    ObstacleBounds,
    ObstacleDamaged,
    ObstacleDestroyed,
    ObstacleMeshes,
    PlacedObstacles,
)
from warband.ecs import Point, Time
from warband.errors import InvariantError
from warband.simulation.context import Context, Spawn
from warband.simulation.feature import Feature
from warband.simulation.features.obstacles.meshes import read_mesh, write_triangles
from warband.simulation.features.obstacles.names import all_names
from warband.simulation.features.obstacles.queries import current_terrain, move_out_of_obstacles, update_from_components
from warband.simulation.features.obstacles.shapes import centre_bounds
from warband.simulation.sharing import Sharing
from warband.systems.order import systems_of


def _resources(context: Context) -> list[object]:
    low, high = centre_bounds(context.level)
    return [ObstacleBounds(Point(*low), Point(*high))]


def _spawned(context: Context, spawn: Spawn, ids: NDArray[np.int64]) -> None:
    world = context.world
    terrain = current_terrain(world)
    if terrain.geometry.obstacles.digest:
        positions = spawn.positions.copy()
        move_out_of_obstacles(terrain, world.resource(Time).seconds, spawn.kind.radius, spawn.kind.height, positions)
        world.write(ids, Transform, position=positions)


def _check_shapes(context: Context, ids: NDArray[np.int64], shapes: NDArray[np.void]) -> None:
    low, high = centre_bounds(context.level)
    first, count = shapes["mesh"]["first"].astype(np.int64), shapes["mesh"]["count"]
    size = 2 * shapes["half_size"]
    checks = {
        "is flat or inside out": (count > 0) | (size >= MIN_OBSTACLE_SIZE).all(axis=1),
        "is too large": (size <= MAX_OBSTACLE_SIZE).all(axis=1),
        "is too far outside the level": ((shapes["centre"] >= low) & (shapes["centre"] <= high)).all(axis=1),
        "has a yaw that is not finite": np.isfinite(shapes["yaw"]),
        "has a mesh that does not exist": (np.minimum(first, count) >= 0)
        & (first + count <= len(context.world.resource(ObstacleMeshes).triangles)),
    }
    for problem, is_sound in checks.items():
        if not is_sound.all():
            raise InvariantError(f"Obstacle {ids[~is_sound][0]} {problem}.")


def _validate(context: Context) -> None:
    world = context.world
    for ids, obstacles in world.query(Obstacle):
        _check_shapes(context, ids[obstacles["solid"]], obstacles[obstacles["solid"]])
    placed = world.resource(PlacedObstacles)
    shapes = np.asarray(placed.shapes)
    _check_shapes(context, shapes["key"], shapes)
    if (np.diff(shapes["key"]) <= 0).any() or np.bitwise_xor.reduce(shapes["digest"]) != placed.digest:
        raise InvariantError("The placed obstacles are out of order, or are not those of their digest.")
    if not np.isfinite(read_mesh(world, 0, MAX_MESH_TRIANGLES)).all():
        raise InvariantError("A corner of an obstacle's triangle is not finite.")
    names = all_names(world)
    if len(set(names)) < len(names):
        raise InvariantError("Two obstacles have the same name.")


OBSTACLES_FEATURE = Feature(
    "obstacles",
    systems=systems_of("obstacles"),
    resources=_resources,
    spawned=_spawned,
    events={"obstacle_damaged": ObstacleDamaged, "obstacle_destroyed": ObstacleDestroyed},
    prepare=[update_from_components.prepare, move_out_of_obstacles.prepare, write_triangles.prepare],
    validate=_validate,
    sharing=Sharing(server_only=systems_of("obstacles")["effects"]),
)
