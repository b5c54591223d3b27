"""The height of the floor at a horizontal position: a walkable surface with headroom, outside every solid."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from warband.arguments import Floats
from warband.kernel import Mut, Point, Span, Vec3, Vec3d, copy, f32, f64, jit, local, native, struct
from warband.spatial.arrays import as_span
from warband.spatial.collision.geometry import Geometry
from warband.spatial.collision.shapes import from_point, to_vec3d
from warband.spatial.collision.triangle import MISS, ray_hit_time
from warband.spatial.mesh.orientation import Orientation
from warband.spatial.sampling import StandingTest
from warband.spatial.vector_arrays import lengths_of

# Headroom is tested with a thin capsule, as a body's own would rule out stairs and the foot of every wall.
_PROBE_RADIUS = 0.005
_PROBE_OFFSETS = (
    (0.0, 0.0),
    (0.02, 0.01),
    (-0.01, 0.02),
    (-0.02, -0.01),
    (0.01, -0.02),
)  # for a point on a wall's face
MIN_STOREY = 0.01  # metres: floors that are closer are one
_MIN_TOP_AREA = 1e-9  # square metres, seen from above: a triangle with less is a wall


@struct
class FloorTable:
    """What a floor query reads: a level's triangles, their `Orientation`, and which may be floors."""

    test: StandingTest
    top: f64  # above every triangle

    @jit(inline=False)
    def height_at(self, point: Point, headroom: f32, walkable: f32, lowest: f64) -> f64:
        """The height of the floor above or below a point that is nearest to it, and over `lowest`. NaN if none is."""
        start = Point(point.x, point.y, self.top)
        down = Vec3(0, 0, -self.test.ray_length)
        geometry = self.test.geometry
        best = math.nan
        min_distance = math.inf
        for item in geometry.bvh.along(start, Vec3(0, 0, 0), down):
            triangle = geometry.triangles[item]
            normal = triangle.normal
            is_floor = self.test.is_floor[item] and abs(normal.z) >= max(walkable, 1e-6)
            if is_floor and ray_hit_time(triangle, from_point(start), to_vec3d(down)) < MISS:
                z = (
                    triangle.a.z
                    - (normal.x * (point.x - triangle.a.x) + normal.y * (point.y - triangle.a.y)) / normal.z
                )
                distance = abs(z - point.z)
                is_nearer = distance < min_distance or (distance == min_distance and z < best)
                if is_nearer and z > lowest and self._has_room(item, Vec3d(point.x, point.y, z), headroom):
                    best = z
                    min_distance = distance
        return best

    @jit
    def snap(self, point: Point, headroom: f32, walkable: f32) -> Point:
        """The point, moved up or down to the nearest floor if there is one."""
        z = self.height_at(point, headroom, walkable, -math.inf)
        return point if math.isnan(z) else Point(point.x, point.y, z)

    @jit
    def _has_room(self, item: int, contact: Vec3d, headroom: f32) -> bool:
        test = self.test
        probe = StandingTest(
            test.geometry,
            test.facing,
            test.enclosing,
            test.is_floor,
            _PROBE_RADIUS,
            headroom,
            test.ray_length,
            copy(test.bottomless),
        )
        normal = test.geometry.triangles[item].normal
        for x, y in _PROBE_OFFSETS:
            offset = Vec3d(x, y, -(normal.x * x + normal.y * y) / normal.z)
            if not math.isnan(probe.foot_position(item, contact + offset).z):
                return True
        return False


@native
def _find_heights(
    table: FloorTable, points: Span[Point], headroom: Span[f32], walkable: Span[f32], lowest: f64, out: Mut[Span[f64]]
) -> None:
    for row in range(len(points)):
        out[row] = table.height_at(points[row], headroom[row], walkable[row], lowest)


def top_height(triangles: Floats, x: float, y: float) -> float | None:
    """The height of the highest of (m, 3, 3) triangles at a horizontal position, or None if none is there."""
    here = triangles[:, :, :2] - (x, y)
    second, third = np.roll(here, -1, axis=1), np.roll(here, -2, axis=1)
    weights = second[..., 0] * third[..., 1] - second[..., 1] * third[..., 0]
    areas = weights.sum(axis=1)
    is_over = (abs(areas) > _MIN_TOP_AREA) & (weights * np.sign(areas)[:, None] >= -_MIN_TOP_AREA).all(axis=1)
    heights = (weights * triangles[:, :, 2]).sum(axis=1)[is_over] / areas[is_over]
    return float(heights.max()) if len(heights) else None


class FloorFinder:
    """Floor queries on one level, for Python. `walkable` is the least upward part of a floor's normal."""

    def __init__(
        self, geometry: Geometry, orientation: Orientation, may_be_floor: NDArray[np.bool_], bounds: Floats
    ) -> None:
        self._bottom, top = (bounds[:, 2] + (-1, 1)).tolist()
        ray_length = float(lengths_of(bounds[1] - bounds[0])) + 2
        test = StandingTest(
            geometry,
            as_span(orientation.facing),
            as_span(orientation.enclosing),
            as_span(may_be_floor),
            0,
            0,
            ray_length,
            orientation.bottomless,
        )
        self.table = FloorTable(test, top)
        self._native_table = local(self.table)

    def snap(self, points: Floats, headroom: ArrayLike, walkable: ArrayLike) -> Floats:
        """(n, 3) points, each moved up or down to the nearest floor if there is one."""
        heights = self._heights(points, headroom, walkable, -math.inf)
        return np.column_stack([points[:, :2], np.where(np.isnan(heights), points[:, 2], heights)])

    def all_heights(self, x: float, y: float, headroom: float, walkable: float) -> list[float]:
        """The height of every floor at a horizontal position, from the lowest up."""
        below = np.array([[x, y, self._bottom]])
        heights: list[float] = []
        lowest = -math.inf
        while not math.isnan(height := float(self._heights(below, headroom, walkable, lowest)[0])):
            heights.append(height)
            lowest = height + MIN_STOREY
        return heights

    def lowest_heights(self, places: Floats, headroom: float, walkable: float) -> Floats:
        """The height of the lowest floor at each of (n, 2) horizontal positions; NaN where there is none."""
        below = np.column_stack([places, np.full(len(places), self._bottom)])
        return self._heights(below, headroom, walkable, -math.inf)

    def _heights(self, points: Floats, headroom: ArrayLike, walkable: ArrayLike, lowest: float) -> Floats:
        heights = np.empty(len(points))
        limits = (np.full(len(points), each, np.float32) for each in (headroom, walkable))
        _find_heights(self._native_table, np.ascontiguousarray(points), *limits, lowest, heights)
        return heights
