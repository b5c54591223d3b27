"""Geometry is a level's fixed triangles in the form that kernels query: rays, sweeps and overlaps."""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from warband.kernel import EMPTY, Array, Mut, Point, Span, Vec3, Vec3d, dtype_of, f32, f64, i32, jit, local, struct
from warband.spatial.arguments import as_span
from warband.spatial.boxes import sweep_box_at_triangle
from warband.spatial.index import Index, Search
from warband.spatial.indexing import build_index
from warband.spatial.shapes import TOUCH, Box, Capsule, Contact, Rod, exact, place, point_at, rod_of, rounded
from warband.spatial.triangle import (
    MISS,
    Touch,
    Triangle,
    approach,
    no_touch,
    plane_time,
    ray_time,
    stays_beside,
    sweep_triangle,
    touch_on_face,
)

_TIE = 1e-5  # metres: contacts this close along a move are one contact, on an edge that triangles share
_ON_THE_FACE = 2.0  # how squarely a contact inside a face opposes the move: more than any on an edge


@struct
class Geometry:
    triangles: Span[Triangle]
    index: Index

    @jit(inline=False)
    def ray(self, origin: Point, move: Vec3) -> Contact:
        """The first triangle on the way from `origin` to `origin + move`."""
        search = local(self.index.along(origin, Vec3(0, 0, 0), move))
        return first_on_ray(self.triangles, search, place(origin), exact(move))

    @jit(inline=False)
    def sweep(self, capsule: Capsule, move: Vec3) -> Contact:
        """The first contact of a moving capsule, or its deepest overlap at the start."""
        search = local(self.index.along(capsule.centre(), capsule.reach(), move))
        return first_on_sweep(self.triangles, search, capsule, move)

    @jit
    def overlap(self, capsule: Capsule) -> Contact:
        """The deepest overlap of a capsule."""
        return self.sweep(capsule, Vec3(0, 0, 0))

    @jit(inline=False)
    def clearance(self, capsule: Capsule, limit: f32) -> f32:
        """The gap from a capsule to the nearest triangle, or `limit` if that is less. Negative if they overlap."""
        rod, least, margin = rod_of(capsule), f64(limit), max(limit, 0.0)
        for item in self.index.along(capsule.centre(), capsule.reach() + Vec3(margin, margin, margin), Vec3(0, 0, 0)):
            least = min(least, approach(self.triangles[item], rod, Vec3d(0, 0, 0), 0.0).gap)
        return f32(least)

    @jit(inline=False)
    def sweep_box(self, box: Box, move: Vec3) -> Contact:
        """The first contact of a box that moves without turning, or its deepest overlap at the start."""
        search = local(self.index.along(box.centre, box.reach(), move))
        first = local(_First(no_touch(), exact(move)))
        while search.advance():
            triangle = self.triangles[search.item]
            first.offer(sweep_box_at_triangle(triangle, box, first.move), triangle, search.item)
            search.limit = first.limit
        return first.contact()

    @jit
    def overlaps_box(self, box: Box) -> bool:
        return self.sweep_box(box, Vec3(0, 0, 0)).found

    @jit
    def within(self, low: Point, high: Point) -> Search:
        """The numbers of the triangles whose bounds touch a box."""
        return self.index.within(low, high)


def build_triangles(corners: NDArray[np.float64]) -> NDArray[np.void]:
    """`Triangle` records for (n, 3, 3) corners, of which none may be degenerate."""
    triangles = np.empty(len(corners), dtype_of(Triangle))
    triangles["a"], triangles["b"], triangles["c"] = corners[:, 0], corners[:, 1], corners[:, 2]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    triangles["normal"] = normals / np.linalg.norm(normals, axis=1, keepdims=True)
    return triangles


def build_geometry(corners: NDArray[np.float64]) -> Geometry:
    a, b, c = corners[:, 0], corners[:, 1], corners[:, 2]
    index = build_index(np.minimum(np.minimum(a, b), c), np.maximum(np.maximum(a, b), c))
    return Geometry(as_span(build_triangles(corners)), index)


@jit(inline=False)
def first_on_ray(triangles: Span[Triangle], search: Mut[Search], start: Vec3d, way: Vec3d) -> Contact:
    soonest, item = MISS, -1
    while search.advance():
        time = ray_time(triangles[search.item], start, way)
        if time < soonest:
            soonest, item, search.limit = time, search.item, time
    if item < 0:
        return Contact()
    normal = rounded(-triangles[item].normal if triangles[item].normal.dot(way) > 0 else triangles[item].normal)
    return Contact(True, f32(soonest), f32(0), point_at(start + way * soonest), normal, normal, item)


@jit(inline=False)
def first_on_sweep(triangles: Span[Triangle], search: Mut[Search], capsule: Capsule, move: Vec3) -> Contact:
    rod = rod_of(capsule)
    first, waiting = local(_First(no_touch(), exact(move))), local(_Waiting())
    while search.advance():
        triangle = triangles[search.item]
        time = plane_time(triangle, rod, first.move)
        if time > first.limit:
            continue
        touch = touch_on_face(triangle, rod, first.move, time)
        if touch.time < MISS:
            first.offer(touch, triangle, search.item)
        else:
            waiting.items[waiting.count] = search.item
            waiting.count += 1
            if waiting.count == len(waiting.items):
                _try_edges(triangles, waiting, rod, first)
        search.limit = first.limit
    if waiting.count > 0:
        _try_edges(triangles, waiting, rod, first)
    return first.contact()


@struct
class _Waiting:
    """Triangles that a capsule can only meet on an edge. That is dear to work out, and a face often comes sooner."""

    count: int = 0
    items: Annotated[Array[i32], 14] = EMPTY


@jit(inline=False)
def _try_edges(triangles: Span[Triangle], waiting: Mut[_Waiting], rod: Rod, first: Mut["_First"]) -> None:
    for item in waiting.items[0 : waiting.count]:
        triangle = triangles[item]
        time = plane_time(triangle, rod, first.move)
        if time <= first.limit and not stays_beside(triangle, rod, first.move, time, first.limit):
            first.offer(sweep_triangle(triangle, rod, first.move, time, first.limit), triangle, item)
    waiting.count = 0


@struct
class _First:
    """The best contact so far: the deepest overlap, else the soonest touch, else the squarest to the move."""

    touch: Touch
    move: Vec3d
    limit: f64 = 1.0  # no later touch can win
    face_normal: Vec3d = Vec3d(0, 0, 0)
    squareness: f64 = 0.0
    item: int = -1

    @jit
    def offer(self: Mut["_First"], touch: Touch, triangle: Triangle, item: int) -> None:
        if touch.time > self.limit:
            return
        length = self.move.length()
        agreement = triangle.normal.dot(touch.normal)
        face_normal = triangle.normal if agreement >= 0 else -triangle.normal
        squareness = _ON_THE_FACE if abs(agreement) > 1 - 1e-9 else -face_normal.dot(self.move) / max(length, _TIE)
        if min(touch.gap, self.touch.gap) < -TOUCH:
            lead = self.touch.gap - touch.gap
        else:
            lead = (self.touch.time - touch.time) * length
        if self.item < 0 or lead > _TIE or (lead >= -_TIE and squareness > self.squareness):
            self.touch, self.face_normal, self.squareness, self.item = touch, face_normal, squareness, item
            tie = _TIE / max(length, _TIE)
            # Nothing can win a tie against a face, so its neighbours in the same plane need no second look.
            self.limit = min(max(touch.time + (-tie if squareness == _ON_THE_FACE else tie), 0.0), 1.0)

    @jit
    def contact(self) -> Contact:
        if self.item < 0:
            return Contact()
        touch = self.touch
        depth = f32(-touch.gap) if touch.gap < -TOUCH else f32(0)
        face_normal = rounded(self.face_normal)
        return Contact(
            True, f32(touch.time), depth, point_at(touch.point), rounded(touch.normal), face_normal, self.item
        )
