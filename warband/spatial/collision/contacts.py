"""Finding the first contact of a ray or a shape among the triangles that a broad phase gives."""

from typing import Annotated

from warband.kernel import (
    EMPTY,
    Array,
    Mut,
    Span,
    Vec3,
    Vec3d,
    f32,
    f64,
    i32,
    jit,
    local,
    struct,
)
from warband.spatial.collision.boxes import sweep_box_at_triangle
from warband.spatial.collision.bvh import BvhQuery
from warband.spatial.collision.shapes import (
    SLOP,
    Box,
    Capsule,
    Contact,
    Segment,
    to_point,
    to_segment,
    to_vec3,
    to_vec3d,
)
from warband.spatial.collision.triangle import (
    MISS,
    Triangle,
    TriangleHit,
    closest_approach,
    find_face_hit,
    no_hit,
    plane_hit_time,
    ray_hit_time,
    stays_outside_edge,
    sweep_capsule_at_triangle,
)

_TIE_DISTANCE = 1e-5  # metres: contacts this close along a move are one contact, on an edge that triangles share
_FACE_OPPOSITION = 2.0  # the opposition to the move of a contact inside a face: more than that of any on an edge


@jit(inline=False)
def find_first_ray_contact(triangles: Span[Triangle], candidates: Mut[BvhQuery], start: Vec3d, move: Vec3d) -> Contact:
    earliest = MISS
    item = -1
    while candidates.advance():
        time = ray_hit_time(triangles[candidates.item], start, move)
        if time < earliest:
            earliest = time
            item = candidates.item
            candidates.limit = time
    if item < 0:
        return Contact()
    normal = to_vec3(-triangles[item].normal if triangles[item].normal.dot(move) > 0 else triangles[item].normal)
    return Contact(True, f32(earliest), f32(0), to_point(start + move * earliest), normal, normal, item)


@jit(inline=False)
def find_first_sweep_contact(
    triangles: Span[Triangle], candidates: Mut[BvhQuery], capsule: Capsule, move: Vec3
) -> Contact:
    best = local(BestHit(no_hit(), to_vec3d(move)))
    sweep_candidates(triangles, candidates, to_segment(capsule), best)
    return best.contact()


@jit(inline=False)
def sweep_candidates(
    triangles: Span[Triangle], candidates: Mut[BvhQuery], segment: Segment, best: Mut["BestHit"]
) -> None:
    deferred = local(_DeferredTriangles())
    while candidates.advance():
        triangle = triangles[candidates.item]
        time = plane_hit_time(triangle, segment, best.move)
        if time > best.limit:
            continue
        hit = find_face_hit(triangle, segment, best.move, time)
        if hit.time < MISS:
            best.consider(hit, triangle, candidates.item)
        else:
            deferred.items[deferred.count] = candidates.item
            deferred.count += 1
            if deferred.count == len(deferred.items):
                _test_edges(triangles, deferred, segment, best)
        candidates.limit = best.limit
    if deferred.count > 0:
        _test_edges(triangles, deferred, segment, best)


@jit(inline=False)
def sweep_box_at_candidates(
    triangles: Span[Triangle], candidates: Mut[BvhQuery], box: Box, best: Mut["BestHit"]
) -> None:
    while candidates.advance():
        triangle = triangles[candidates.item]
        best.consider(sweep_box_at_triangle(triangle, box, best.move), triangle, candidates.item)
        candidates.limit = best.limit


@jit(inline=False)
def min_gap(triangles: Span[Triangle], candidates: BvhQuery, segment: Segment, limit: f64) -> f64:
    for item in candidates:
        limit = min(limit, closest_approach(triangles[item], segment, Vec3d(0, 0, 0), 0.0).gap)
    return limit


@struct
class _DeferredTriangles:
    """Triangles that a capsule can only meet on an edge. That test is costly, and a face hit often rules it out."""

    count: int = 0
    items: Annotated[Array[i32], 14] = EMPTY


@jit(inline=False)
def _test_edges(
    triangles: Span[Triangle], deferred: Mut[_DeferredTriangles], segment: Segment, best: Mut["BestHit"]
) -> None:
    for item in deferred.items[0 : deferred.count]:
        triangle = triangles[item]
        time = plane_hit_time(triangle, segment, best.move)
        if time <= best.limit and not stays_outside_edge(triangle, segment, best.move, time, best.limit):
            best.consider(sweep_capsule_at_triangle(triangle, segment, best.move, time, best.limit), triangle, item)
    deferred.count = 0


@struct
class BestHit:
    """The best hit so far: the deepest overlap, else the earliest hit, else the one that most opposes the move."""

    hit: TriangleHit
    move: Vec3d
    limit: f64 = 1.0  # no later hit can win
    face_normal: Vec3d = Vec3d(0, 0, 0)
    opposition: f64 = 0.0
    item: int = -1
    is_new: bool = False  # set whenever a hit wins

    @jit
    def consider(self: Mut["BestHit"], hit: TriangleHit, triangle: Triangle, item: int) -> None:
        if hit.time > self.limit:
            return
        length = self.move.length()
        agreement = triangle.normal.dot(hit.normal)
        face_normal = triangle.normal if agreement >= 0 else -triangle.normal
        opposition = (
            _FACE_OPPOSITION if abs(agreement) > 1 - 1e-9 else -face_normal.dot(self.move) / max(length, _TIE_DISTANCE)
        )
        overlaps = min(hit.gap, self.hit.gap) < -SLOP
        lead = self.hit.gap - hit.gap if overlaps else (self.hit.time - hit.time) * length
        if self.item < 0 or lead > _TIE_DISTANCE or (lead >= -_TIE_DISTANCE and opposition > self.opposition):
            self.hit = hit
            self.face_normal = face_normal
            self.opposition = opposition
            self.item = item
            self.is_new = True
            tie = _TIE_DISTANCE / max(length, _TIE_DISTANCE)
            # Nothing can win a tie against a face, so its coplanar neighbours need no test.
            self.limit = min(max(hit.time + (-tie if opposition == _FACE_OPPOSITION else tie), 0.0), 1.0)

    @jit
    def contact(self) -> Contact:
        if self.item < 0:
            return Contact()
        hit = self.hit
        depth = f32(-hit.gap) if hit.gap < -SLOP else f32(0)
        face_normal = to_vec3(self.face_normal)
        return Contact(True, f32(hit.time), depth, to_point(hit.point), to_vec3(hit.normal), face_normal, self.item)
