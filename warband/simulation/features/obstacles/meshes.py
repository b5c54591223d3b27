"""The rows of `ObstacleMeshes`. Which are free follows from what refers to them, so no list of them can go stale."""

import numpy as np
from numpy.typing import NDArray

from warband.arguments import Floats
from warband.components.obstacles import MAX_MESH_TRIANGLES, Obstacle, ObstacleMeshes, PlacedObstacles
from warband.ecs import Mut, Span, World, dtype_of, native
from warband.errors import LimitError
from warband.spatial.collision.obstacle_store import MeshTriangle


def read_mesh(world: World, first: int, count: int) -> Floats:
    """The (count, 3, 3) corners in these rows, or in those of them that exist."""
    triangles = world.resource(ObstacleMeshes).triangles
    start, end = (min(max(each, 0), len(triangles)) for each in (first, first + max(count, 0)))
    return np.asarray(triangles[start:end]).view(np.float64).reshape(-1, 3, 3)


def write_mesh(world: World, first: int, corners: Floats) -> None:
    """Fill rows, and add any that are lacking."""
    triangles = np.ascontiguousarray(corners).reshape(-1).view(dtype_of(MeshTriangle))
    write_triangles(world.resource(ObstacleMeshes), first, triangles)


@native
def write_triangles(meshes: Mut[ObstacleMeshes], first: int, triangles: Span[MeshTriangle]) -> None:
    meshes.triangles.resize(max(len(meshes.triangles), first + len(triangles)))
    for row in range(len(triangles)):
        meshes.triangles[first + row] = triangles[row]


def store_mesh(world: World, corners: Floats) -> int:
    """Put triangles in the first free rows that hold them all, and give the first of those."""
    firsts, ends = _used_ranges(world)
    gap_starts = np.concatenate([[0], ends])
    first = int(gap_starts[np.argmax(np.append(firsts, np.inf) - gap_starts >= len(corners))])
    if first + len(corners) > MAX_MESH_TRIANGLES:
        raise LimitError(
            f"There is no room for {len(corners):,} more triangles: the limit is {MAX_MESH_TRIANGLES:,} in all "
            "obstacles. Remove some and step, or use boxes, which count for none."
        )
    world.resource(ObstacleMeshes).triangles.resize(int(gap_starts[-1]))
    write_mesh(world, first, corners)
    return first


def trim_meshes(world: World) -> None:
    """Drop the free rows at the end."""
    world.resource(ObstacleMeshes).triangles.resize(int(_used_ranges(world)[1].max(initial=0)))


def _used_ranges(world: World) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The first row of each mesh that is in use, in order, and the furthest end of any up to it."""
    placed = np.asarray(world.resource(PlacedObstacles).shapes)["mesh"]
    meshes = np.concatenate([placed, *(rows["mesh"] for _, rows in world.query(Obstacle))], dtype=placed.dtype)
    meshes = meshes[meshes["count"] > 0]
    order = np.argsort(meshes["first"])
    firsts = meshes["first"][order].astype(np.int64)
    return firsts, np.maximum.accumulate(firsts + meshes["count"][order])
