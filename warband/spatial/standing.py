"""The compiled tests for standing places."""

import math

from warband.kernel import Mut, Point, Span, Vec3, Vec3d, f32, f64, i32, i64, jit, local, native, struct
from warband.spatial.geometry import Geometry
from warband.spatial.neighbours import Neighbour, NeighbourGrid
from warband.spatial.shapes import Capsule, from_point, to_point, to_vec3, to_vec3d
from warband.spatial.triangle import MISS, Triangle, ray_hit_time

# Rays are tilted by this much, so that one from round coordinates does not hit a shared edge and count it twice.
_RAY_TILT = Vec3(0.0137, 0.0071, 0)


@struct
class StandingTest:
    """The test for a standing place: a level, the `Orientation` of its triangles, and a body's size."""

    geometry: Geometry
    facing: Span[i32]
    enclosing: Span[i32]
    is_floor: Span[bool]
    radius: f32
    height: f32
    ray_length: f32  # a ray this long leaves the level from anywhere in it

    @jit(inline=False)
    def foot_position(self, item: int, contact: Vec3d) -> Point:
        """The body's foot position as it rests on this point of a floor triangle. NaN if it cannot stand there."""
        triangle = self.geometry.triangles[item]
        lean = _upward_normal(triangle) - Vec3d(0, 0, 1)
        capsule = Capsule(to_point(contact + lean * f64(self.radius)), self.radius, self.height)
        is_underside = self.facing[item] * triangle.normal.z < 0
        overlaps = self.geometry.overlap(capsule).found
        if overlaps or not self._is_outside_solids(capsule.centre(), to_point(contact), is_underside):
            return Point(math.nan, math.nan, math.nan)
        return capsule.foot

    @jit
    def _is_outside_solids(self, centre: Point, contact: Point, is_underside: bool) -> bool:
        upwards = _RAY_TILT.with_z(self.ray_length)
        solids = 0
        earliest = MISS
        is_under_a_top = False
        for item in self.geometry.bvh.along(centre, Vec3(0, 0, 0), upwards):
            triangle = self.geometry.triangles[item]
            time = ray_hit_time(triangle, from_point(centre), to_vec3d(upwards))
            if time < MISS:
                sign = 1 if triangle.normal.dot(to_vec3d(upwards)) > 0 else -1
                solids += sign * self.enclosing[item]
                if time < earliest:
                    earliest = time
                    is_under_a_top = sign * self.facing[item] > 0
        if solids > 0:
            return False
        if is_underside:  # a ceiling or the bottom of a slab; but with nothing above or below, a floor inside out
            return not (is_under_a_top or self.geometry.ray(contact - Vec3(0, 0, 0.01), -upwards).found)
        return not (is_under_a_top and self._sees_only_back_faces(centre))

    @jit
    def _sees_only_back_faces(self, centre: Point) -> bool:
        """Whether horizontal rays hit only back faces, as inside a rock that was modelled without a bottom."""
        for x, y in ((0.96, 0.28), (-0.28, 0.96), (-0.96, -0.28), (0.28, -0.96)):
            move = Vec3(x, y, 0) * self.ray_length
            wall = self.geometry.ray(centre, move)
            if not wall.found:
                return False
            if self.facing[wall.triangle] * to_vec3(self.geometry.triangles[wall.triangle].normal).dot(move) <= 0:
                return False
        return True


@jit
def _upward_normal(triangle: Triangle) -> Vec3d:
    return triangle.normal if triangle.normal.z > 0 else -triangle.normal


@native
def place_on_triangles(test: StandingTest, items: Span[i64], barycentrics: Span[f64], feet: Mut[Span[Point]]) -> None:
    """Test one point of each triangle, chosen by two `barycentrics` from 0 to 1."""
    for at in range(len(items)):
        triangle = test.geometry.triangles[items[at]]
        u, v = barycentrics[2 * at], barycentrics[2 * at + 1]
        if u + v > 1:
            u, v = 1 - u, 1 - v
        feet[at] = test.foot_position(
            items[at], triangle.a + (triangle.b - triangle.a) * u + (triangle.c - triangle.a) * v
        )


@native
def place_below(test: StandingTest, tops: Span[Point], feet: Mut[Span[Point]]) -> None:
    """Find the lowest standing place beneath each point. `feet` starts as NaN, and stays so where there is none."""
    down = Vec3(0, 0, -test.ray_length)
    for at in range(len(tops)):
        for item in test.geometry.bvh.along(tops[at], Vec3(0, 0, 0), down):
            time = ray_hit_time(test.geometry.triangles[item], from_point(tops[at]), to_vec3d(down))
            if time < MISS and test.is_floor[item]:
                foot = test.foot_position(item, from_point(tops[at]) + to_vec3d(down) * time)
                if foot.z < feet[at].z or math.isnan(feet[at].z):
                    feet[at] = foot


@native
def filter_by_spacing(
    grid: Mut[NeighbourGrid], feet: Span[Point], spacing: f32, height: f32, kept: Mut[Span[bool]]
) -> None:
    """Keep, in order, each place that has no kept place within `spacing` on its storey."""
    grid.added.resize(len(feet))
    for at in range(len(feet)):
        grid.added[at] = Neighbour(at, feet[at])
    grid.build()
    for at in range(len(feet)):
        if not kept[at]:
            others = local(grid.near(feet[at], spacing))
            is_free = True
            while is_free and others.advance():
                other = others.current()
                is_free = not (kept[other.entity] and abs(other.position.z - feet[at].z) < height)
            kept[at] = is_free
