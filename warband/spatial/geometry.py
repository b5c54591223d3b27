"""A level's fixed triangles and their BVH, with the queries that kernels make: rays, sweeps and overlaps."""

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
_ON_THE_FACE = 2.0  # the opposition to the move of a contact inside a face: more than that of any on an edge


@struct
class Geometry:
    """The fixed triangles of a level, for kernels."""

    triangles: Span[Triangle]
    index: Index

    @jit(inline=False)
    def ray(self, origin: Point, move: Vec3) -> Contact:
        """The first triangle on the way from `origin` to `origin + move`."""
        candidates = local(self.index.along(origin, Vec3(0, 0, 0), move))
        return first_on_ray(self.triangles, candidates, place(origin), exact(move))

    @jit(inline=False)
    def sweep(self, capsule: Capsule, move: Vec3) -> Contact:
        """The first contact of a moving capsule, or its deepest overlap at the start."""
        candidates = local(self.index.along(capsule.centre(), capsule.reach(), move))
        return first_on_sweep(self.triangles, candidates, capsule, move)

    @jit
    def overlap(self, capsule: Capsule) -> Contact:
        """The deepest overlap of a capsule."""
        return self.sweep(capsule, Vec3(0, 0, 0))

    @jit(inline=False)
    def clearance(self, capsule: Capsule, limit: f32) -> f32:
        """The gap from a capsule to the nearest triangle, or `limit` if that is less. Negative if they overlap."""
        segment = rod_of(capsule)
        gap = f64(limit)
        margin = max(limit, 0.0)
        for item in self.index.along(capsule.centre(), capsule.reach() + Vec3(margin, margin, margin), Vec3(0, 0, 0)):
            gap = min(gap, approach(self.triangles[item], segment, Vec3d(0, 0, 0), 0.0).gap)
        return f32(gap)

    @jit(inline=False)
    def sweep_box(self, box: Box, move: Vec3) -> Contact:
        """The first contact of a box that moves without turning, or its deepest overlap at the start."""
        candidates = local(self.index.along(box.centre, box.reach(), move))
        best = local(_First(no_touch(), exact(move)))
        while candidates.advance():
            triangle = self.triangles[candidates.item]
            best.offer(sweep_box_at_triangle(triangle, box, best.move), triangle, candidates.item)
            candidates.limit = best.limit
        return best.contact()

    @jit
    def overlaps_box(self, box: Box) -> bool:
        return self.sweep_box(box, Vec3(0, 0, 0)).found

    @jit
    def within(self, low: Point, high: Point) -> Search:
        """The indices of the triangles whose bounds touch a box."""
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
    bvh = build_index(np.minimum(np.minimum(a, b), c), np.maximum(np.maximum(a, b), c))
    return Geometry(as_span(build_triangles(corners)), bvh)


@jit(inline=False)
def first_on_ray(triangles: Span[Triangle], candidates: Mut[Search], start: Vec3d, move: Vec3d) -> Contact:
    earliest = MISS
    item = -1
    while candidates.advance():
        time = ray_time(triangles[candidates.item], start, move)
        if time < earliest:
            earliest = time
            item = candidates.item
            candidates.limit = time
    if item < 0:
        return Contact()
    normal = rounded(-triangles[item].normal if triangles[item].normal.dot(move) > 0 else triangles[item].normal)
    return Contact(True, f32(earliest), f32(0), point_at(start + move * earliest), normal, normal, item)


@jit(inline=False)
def first_on_sweep(triangles: Span[Triangle], candidates: Mut[Search], capsule: Capsule, move: Vec3) -> Contact:
    segment = rod_of(capsule)
    best = local(_First(no_touch(), exact(move)))
    deferred = local(_Waiting())
    while candidates.advance():
        triangle = triangles[candidates.item]
        time = plane_time(triangle, segment, best.move)
        if time > best.limit:
            continue
        hit = touch_on_face(triangle, segment, best.move, time)
        if hit.time < MISS:
            best.offer(hit, triangle, candidates.item)
        else:
            deferred.items[deferred.count] = candidates.item
            deferred.count += 1
            if deferred.count == len(deferred.items):
                _try_edges(triangles, deferred, segment, best)
        candidates.limit = best.limit
    if deferred.count > 0:
        _try_edges(triangles, deferred, segment, best)
    return best.contact()


@struct
class _Waiting:
    """Triangles that a capsule can only meet on an edge. That test is costly, and a face hit often rules it out."""

    count: int = 0
    items: Annotated[Array[i32], 14] = EMPTY


@jit(inline=False)
def _try_edges(triangles: Span[Triangle], deferred: Mut[_Waiting], segment: Rod, best: Mut["_First"]) -> None:
    for item in deferred.items[0 : deferred.count]:
        triangle = triangles[item]
        time = plane_time(triangle, segment, best.move)
        if time <= best.limit and not stays_beside(triangle, segment, best.move, time, best.limit):
            best.offer(sweep_triangle(triangle, segment, best.move, time, best.limit), triangle, item)
    deferred.count = 0


@struct
class _First:
    """The best hit so far: the deepest overlap, else the earliest hit, else the one that most opposes the move."""

    touch: Touch
    move: Vec3d
    limit: f64 = 1.0  # no later hit can win
    face_normal: Vec3d = Vec3d(0, 0, 0)
    squareness: f64 = 0.0
    item: int = -1

    @jit
    def offer(self: Mut["_First"], hit: Touch, triangle: Triangle, item: int) -> None:
        if hit.time > self.limit:
            return
        length = self.move.length()
        agreement = triangle.normal.dot(hit.normal)
        face_normal = triangle.normal if agreement >= 0 else -triangle.normal
        opposition = _ON_THE_FACE if abs(agreement) > 1 - 1e-9 else -face_normal.dot(self.move) / max(length, _TIE)
        overlaps = min(hit.gap, self.touch.gap) < -TOUCH
        lead = self.touch.gap - hit.gap if overlaps else (self.touch.time - hit.time) * length
        if self.item < 0 or lead > _TIE or (lead >= -_TIE and opposition > self.squareness):
            self.touch = hit
            self.face_normal = face_normal
            self.squareness = opposition
            self.item = item
            tie = _TIE / max(length, _TIE)
            # Nothing can win a tie against a face, so its coplanar neighbours need no test.
            self.limit = min(max(hit.time + (-tie if opposition == _ON_THE_FACE else tie), 0.0), 1.0)

    @jit
    def contact(self) -> Contact:
        if self.item < 0:
            return Contact()
        hit = self.touch
        depth = f32(-hit.gap) if hit.gap < -TOUCH else f32(0)
        face_normal = rounded(self.face_normal)
        return Contact(True, f32(hit.time), depth, point_at(hit.point), rounded(hit.normal), face_normal, self.item)
