"""A standing place is one where an upright capsule rests on a walkable face, overlaps nothing, and is outside."""

import math

from warband.kernel import Mut, Point, Span, Vec3, Vec3d, f32, f64, i32, i64, jit, local, native, struct
from warband.spatial.geometry import Geometry
from warband.spatial.neighbours import Neighbour, NeighbourGrid
from warband.spatial.shapes import Capsule, exact, place, point_at, rounded
from warband.spatial.triangle import MISS, Triangle, ray_time

# Rays lean by this much, so that one from a round position does not meet an edge and count it twice.
_LEAN = Vec3(0.0137, 0.0071, 0)


@struct
class Footing:
    """A level with the `Sides` of its triangles, and a body that wants to stand in it."""

    geometry: Geometry
    facing: Span[i32]
    enclosing: Span[i32]
    is_floor: Span[bool]
    radius: f32
    height: f32
    span: f32  # a ray this long leaves the level from anywhere in it

    @jit(inline=False)
    def stand(self, item: int, contact: Vec3d) -> Point:
        """Where the body's foot is as it rests on this point of a floor triangle. NaN if it cannot."""
        triangle = self.geometry.triangles[item]
        lean = _upper_normal(triangle) - Vec3d(0, 0, 1)
        capsule = Capsule(point_at(contact + lean * f64(self.radius)), self.radius, self.height)
        is_underside = self.facing[item] * triangle.normal.z < 0
        if self.geometry.overlap(capsule).found or not self._is_outside(
            capsule.centre(), point_at(contact), is_underside
        ):
            return Point(math.nan, math.nan, math.nan)
        return capsule.foot

    @jit
    def _is_outside(self, centre: Point, contact: Point, is_underside: bool) -> bool:
        upwards = _LEAN.with_z(self.span)
        solids, soonest, is_under_a_top = 0, MISS, False
        for item in self.geometry.index.along(centre, Vec3(0, 0, 0), upwards):
            triangle = self.geometry.triangles[item]
            time = ray_time(triangle, place(centre), exact(upwards))
            if time < MISS:
                sign = 1 if triangle.normal.dot(exact(upwards)) > 0 else -1
                solids += sign * self.enclosing[item]
                if time < soonest:
                    soonest, is_under_a_top = time, sign * self.facing[item] > 0
        if solids > 0:
            return False
        if is_underside:  # a ceiling or the bottom of a slab; but with nothing above or below, a floor inside out
            return not (is_under_a_top or self.geometry.ray(contact - Vec3(0, 0, 0.01), -upwards).found)
        return not (is_under_a_top and self._is_walled_in(centre))

    @jit
    def _is_walled_in(self, centre: Point) -> bool:
        """Whether only the backs of faces are in sight, as inside a rock that was modelled without a bottom."""
        for x, y in ((0.96, 0.28), (-0.28, 0.96), (-0.96, -0.28), (0.28, -0.96)):
            move = Vec3(x, y, 0) * self.span
            wall = self.geometry.ray(centre, move)
            if not wall.found:
                return False
            if self.facing[wall.triangle] * rounded(self.geometry.triangles[wall.triangle].normal).dot(move) <= 0:
                return False
        return True


@jit
def _upper_normal(triangle: Triangle) -> Vec3d:
    return triangle.normal if triangle.normal.z > 0 else -triangle.normal


@native
def stand_on_triangles(footing: Footing, items: Span[i64], shares: Span[f64], feet: Mut[Span[Point]]) -> None:
    """Try a point of each triangle, chosen by two `shares` from 0 to 1."""
    for at in range(len(items)):
        triangle = footing.geometry.triangles[items[at]]
        u, v = shares[2 * at], shares[2 * at + 1]
        if u + v > 1:
            u, v = 1 - u, 1 - v
        feet[at] = footing.stand(items[at], triangle.a + (triangle.b - triangle.a) * u + (triangle.c - triangle.a) * v)


@native
def stand_below(footing: Footing, tops: Span[Point], feet: Mut[Span[Point]]) -> None:
    """Find the lowest standing place beneath each point. `feet` starts as NaN, and stays so where there is none."""
    down = Vec3(0, 0, -footing.span)
    for at in range(len(tops)):
        for item in footing.geometry.index.along(tops[at], Vec3(0, 0, 0), down):
            time = ray_time(footing.geometry.triangles[item], place(tops[at]), exact(down))
            if time < MISS and footing.is_floor[item]:
                foot = footing.stand(item, place(tops[at]) + exact(down) * time)
                if foot.z < feet[at].z or math.isnan(feet[at].z):
                    feet[at] = foot


@native
def keep_apart(grid: Mut[NeighbourGrid], feet: Span[Point], spacing: f32, height: f32, kept: Mut[Span[bool]]) -> None:
    """Keep, in order, each place that has none kept within `spacing` on its storey."""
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
