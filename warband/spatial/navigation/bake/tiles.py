"""Bake tiles: the squares in which a level is sampled, small where it has detail and large on flat ground."""

import math

import numpy as np
from numpy.typing import NDArray

from warband.errors import LimitError
from warband.kernel import Mut, Point, Span, Vec3d, dtype_of, f64, i32, jit, native, struct
from warband.spatial.collision.geometry import Geometry
from warband.spatial.collision.triangle import Triangle
from warband.spatial.navigation.navmesh import FAR
from warband.spatial.navigation.squares import TILE_CELLS
from warband.spatial.volumes import VolumeTable

MAX_TILES = 1 << 20

_MAX_FLAT_TRIANGLES = 32
_EMPTY = 0
_FLAT = 1
_DETAILED = 2


@struct
class BakeTile:
    """A square of cells. The centre of cell (x, y) is that many cells from the navmesh's origin."""

    x: i32  # its first cell
    y: i32
    scale: i32  # it has `TILE_CELLS * scale` cells each way; above 1, all are alike


@struct
class SampleGrid:
    """A level's geometry, the grid of cells at which it is sampled, and the agent's radius."""

    geometry: Geometry
    origin: Point
    cell: f64
    radius: f64
    water: VolumeTable  # the water that the agent swims in, and no other volumes

    @jit
    def cell_centre(self, x: f64, y: f64) -> Vec3d:
        return Vec3d(self.origin.x + x * self.cell, self.origin.y + y * self.cell, self.origin.z)


def choose_tiles(grid: SampleGrid, bounds: NDArray[np.float64]) -> NDArray[np.void]:
    """The leaves of a quadtree over the level, which is subdivided wherever there is detail."""
    half = float(np.abs(bounds[:, :2] - (grid.origin.x, grid.origin.y)).max()) / grid.cell + 1
    scale = 1 << (math.ceil(half / TILE_CELLS) - 1).bit_length()
    corners = np.full((1, 2), -TILE_CELLS * scale)
    chosen: list[NDArray[np.void]] = []
    while scale >= 1:
        corners = (corners[:, None] + np.array([(0, 0), (1, 0), (0, 1), (1, 1)]) * TILE_CELLS * scale).reshape(-1, 2)
        if len(corners) + sum(map(len, chosen)) > MAX_TILES:
            max_area = MAX_TILES * np.square(TILE_CELLS * grid.cell)
            raise LimitError(
                f"The level has more than {max_area / 1e6:,.1f} square kilometres of "
                f"uneven ground, the most that a body of radius {grid.radius:g} m can navigate. Check its unit."
            )
        tiles = np.zeros(len(corners), dtype_of(BakeTile))
        kinds = np.zeros(len(corners), np.int32)
        tiles["x"] = corners[:, 0]
        tiles["y"] = corners[:, 1]
        tiles["scale"] = scale
        classify_tiles(grid, tiles, kinds)
        chosen.append(tiles[kinds == _FLAT if scale > 1 else kinds != _EMPTY])
        corners = corners[kinds == _DETAILED]
        scale = scale // 2
    return np.concatenate(chosen)


@native
def classify_tiles(grid: SampleGrid, tiles: Span[BakeTile], kinds: Mut[Span[i32]]) -> None:
    for number in range(len(tiles)):
        tile = tiles[number]
        half = 0.5 * TILE_CELLS * tile.scale
        centre = grid.cell_centre(tile.x + half, tile.y + half)
        reach = (half + 2) * grid.cell + grid.radius
        kinds[number] = _classify_square(grid.geometry, centre, reach)
        if len(grid.water.rows) > 0:
            kinds[number] = max(kinds[number], _classify_water(grid.water, centre, reach))


@jit
def _classify_water(water: VolumeTable, centre: Vec3d, half: f64) -> int:
    """Classify a square by its water alone. It is flat if no volume ends inside it."""
    kind = _EMPTY
    low = Point(centre.x - half, centre.y - half, -FAR)
    high = Point(centre.x + half, centre.y + half, FAR)
    for item in water.within(low, high):
        volume = water.rows[item]
        if volume.low.x > low.x or volume.low.y > low.y or volume.high.x < high.x or volume.high.y < high.y:
            return _DETAILED
        kind = _FLAT
    return kind


@jit
def _classify_square(geometry: Geometry, centre: Vec3d, half: f64) -> int:
    """Classify a square. It is flat if it holds only a few horizontal triangles, with no open edge inside it."""
    count = 0
    low = Point(centre.x - half, centre.y - half, -FAR)
    high = Point(centre.x + half, centre.y + half, FAR)
    for item in geometry.within(low, high):
        triangle = geometry.triangles[item]
        if is_separated(triangle, centre, half):
            continue
        count += 1
        if count > _MAX_FLAT_TRIANGLES or not triangle.a.z == triangle.b.z == triangle.c.z:
            return _DETAILED
        a, b, c = triangle.a, triangle.b, triangle.c
        for _ in range(3):
            crosses_square = abs(edge_distance(a, b, centre)) <= _projected_extent(a, b, half)
            if crosses_square and not _is_shared_edge(geometry, a, b, c):
                return _DETAILED
            a, b, c = b, c, a
    return _FLAT if count else _EMPTY


@jit
def is_separated(triangle: Triangle, centre: Vec3d, half: f64) -> bool:
    """Whether the line of one of a triangle's edges separates it from a square, seen from above."""
    a, b, c = triangle.a, triangle.b, triangle.c
    for _ in range(3):
        square = edge_distance(a, b, centre)
        third = edge_distance(a, b, c)
        extent = _projected_extent(a, b, half)
        if square - extent > max(third, 0.0) or square + extent < min(third, 0.0):
            return True
        a, b, c = b, c, a
    return False


@jit
def _is_shared_edge(geometry: Geometry, start: Vec3d, end: Vec3d, third: Vec3d) -> bool:
    """Whether another triangle continues on the far side of an edge."""
    corner = Point(start.x, start.y, start.z)
    for item in geometry.within(corner, corner):
        other = geometry.triangles[item]
        a, b, c = other.a, other.b, other.c
        for _ in range(3):
            is_shared = (a == start and b == end) or (a == end and b == start)
            if is_shared and edge_distance(start, end, c) * edge_distance(start, end, third) < 0:
                return True
            a, b, c = b, c, a
    return False


@jit
def edge_distance(start: Vec3d, end: Vec3d, point: Vec3d) -> f64:
    """How far a point is to the left of an edge, times the edge's length."""
    return (end.x - start.x) * (point.y - start.y) - (end.y - start.y) * (point.x - start.x)


@jit
def _projected_extent(start: Vec3d, end: Vec3d, half: f64) -> f64:
    """A square's half extent along an edge's normal, times the edge's length."""
    return (abs(end.x - start.x) + abs(end.y - start.y)) * half
