"""Narrow phase: one triangle against a ray or a capsule. Triangles block from both sides.

Everything is in double precision, so that a very large or very distant triangle loses no accuracy. A time is a fraction
of the move, from 0 to 1.
"""

import math

from warband.kernel import Vec3d, f64, jit, struct
from warband.spatial.collision.shapes import SLOP, Segment, clamp01

MISS = 2.0  # a time after the end of any move
CONTACT_EPSILON = 1e-8  # metres: a smaller gap is a contact, and rays find no crack this narrow between triangles

# A sweep takes 1 iteration on a face, up to 5 on an edge, and about 25 when grazing. At this limit it stops short.
MAX_ITERATIONS = 48


@struct
class Triangle:
    a: Vec3d
    b: Vec3d
    c: Vec3d
    normal: Vec3d  # unit length; the corners are counter-clockwise seen from the side that it points to

    @jit
    def edge_distances(self, point: Vec3d) -> Vec3d:
        """A point's signed distances outside the edges ab, bc and ca, each times the edge's length."""
        return Vec3d(
            (self.b - self.a).cross(self.normal).dot(point - self.a),
            (self.c - self.b).cross(self.normal).dot(point - self.b),
            (self.a - self.c).cross(self.normal).dot(point - self.c),
        )

    @jit
    def covers(self, point: Vec3d) -> bool:
        """Whether a point projects onto it along its normal."""
        return self.is_inside(self.edge_distances(point))

    @jit
    def is_inside(self, outside: Vec3d) -> bool:
        """Whether `edge_distances` are those of a point that projects onto it."""
        ab, ac = self.b - self.a, self.c - self.a
        size = abs(ab.x) + abs(ab.y) + abs(ab.z) + abs(ac.x) + abs(ac.y) + abs(ac.z)
        return max(max(outside.x, outside.y), outside.z) <= CONTACT_EPSILON * size


@struct
class TriangleHit:
    """The closest approach of a moving shape and a triangle at some time."""

    time: f64  # as a fraction of the move
    gap: f64  # negative if they overlap
    point: Vec3d  # on the triangle
    normal: Vec3d  # from the triangle to the shape


@jit
def no_hit() -> TriangleHit:
    return TriangleHit(MISS, math.inf, Vec3d(0, 0, 0), Vec3d(0, 0, 0))


@jit
def ray_hit_time(triangle: Triangle, origin: Vec3d, move: Vec3d) -> f64:
    """The time at which a ray crosses a triangle, or MISS. One that starts on it hits, unless it heads upwards."""
    height = triangle.normal.dot(origin - triangle.a)
    rate = triangle.normal.dot(move)
    if rate == 0:
        return MISS
    time = -height / rate
    if abs(height) <= CONTACT_EPSILON:
        time = 0.0 if move.z <= 0 else MISS
    return time if 0 <= time <= 1 and triangle.covers(origin + move * time) else MISS


@jit
def plane_hit_time(triangle: Triangle, segment: Segment, move: Vec3d) -> f64:
    """The time at which a moving capsule reaches a triangle's plane, or MISS: a lower bound on any contact."""
    near = triangle.normal.dot(segment.start - triangle.a)
    far = near + triangle.normal.dot(segment.axis)
    side = 1.0 if near + far >= 0 else -1.0
    gap = min(near * side, far * side) - segment.radius
    closing = max(-side * triangle.normal.dot(move), 0.0)
    if not gap - closing < -SLOP:  # written so that NaN misses
        return MISS
    return gap / closing if gap > 0 else 0.0


@jit
def find_face_hit(triangle: Triangle, segment: Segment, move: Vec3d, time: f64) -> TriangleHit:
    """The contact at `plane_hit_time`, if an end of the capsule meets the plane inside the triangle, as most do."""
    start = segment.start + move * time
    near = triangle.normal.dot(start - triangle.a)
    rise = triangle.normal.dot(segment.axis)
    side = 1.0 if 2 * near + rise >= 0 else -1.0
    end, height = (
        (start, near * side) if rise * side >= -CONTACT_EPSILON else (start + segment.axis, (near + rise) * side)
    )
    if height <= 0 or not triangle.covers(end):
        return no_hit()
    normal = triangle.normal * side
    return TriangleHit(time, height - segment.radius, end - normal * height, normal)


@jit
def stays_outside_edge(triangle: Triangle, segment: Segment, move: Vec3d, time: f64, limit: f64) -> bool:
    """Whether a capsule is wholly outside one edge from `time` to `limit`."""
    start = segment.start + move * time
    travel = move * (limit - time)
    for corner, next_corner in ((triangle.a, triangle.b), (triangle.b, triangle.c), (triangle.c, triangle.a)):
        out = (next_corner - corner).cross(triangle.normal)
        min_distance = out.dot(start - corner) + min(out.dot(segment.axis), 0.0) + min(out.dot(travel), 0.0)
        if min_distance * abs(min_distance) > segment.radius * segment.radius * out.dot(out):
            return True
    return False


@jit(inline=False)
def sweep_capsule_at_triangle(triangle: Triangle, segment: Segment, move: Vec3d, time: f64, limit: f64) -> TriangleHit:
    """The first contact of a moving capsule between `time`, which is its `plane_hit_time`, and `limit`.

    The gap is a convex function of time, so Newton's method converges from the free side and never steps past a
    contact, and each tangent is a lower bound that can prove a miss. A contact that only grazes counts once the
    search has gone on to find a penetration of SLOP.
    """
    first = no_hit()
    for _ in range(MAX_ITERATIONS):
        hit = closest_approach(triangle, segment, move, time)
        closing = max(-hit.normal.dot(move), 0.0)
        if hit.gap - closing * (1 - time) >= -SLOP:
            return no_hit()
        if first.time == MISS and hit.gap <= CONTACT_EPSILON:
            first = hit
        if first.time == MISS:
            time += hit.gap / closing
            if time > limit:
                return no_hit()
        elif hit.gap <= CONTACT_EPSILON - SLOP or closing * closing * segment.radius > 4 * SLOP * move.dot(move):
            return first  # it has penetrated, or approaches too steeply not to
        else:
            time += (hit.gap + SLOP) / closing
    return hit if first.time == MISS else first


@jit(inline=False)
def closest_approach(triangle: Triangle, segment: Segment, move: Vec3d, time: f64) -> TriangleHit:
    """The closest approach at one time. If the segment pierces the face, the hit's normal is the face's."""
    start = segment.start + move * time
    end = start + segment.axis
    near, far = triangle.normal.dot(start - triangle.a), triangle.normal.dot(end - triangle.a)
    normal = triangle.normal
    if near + far < 0:
        normal = -normal
        near, far = -near, -far
    lowest = min(near, far)
    # The part of the axis that is nearest the plane is an end, or the place where it crosses.
    fraction = near / (near - far) if lowest < 0 else (0.0 if near <= far else 1.0)
    outside_start, outside_end = triangle.edge_distances(start), triangle.edge_distances(end)
    if triangle.is_inside(outside_start + (outside_end - outside_start) * fraction):
        on_face = start + segment.axis * fraction - normal * max(lowest, 0.0)
        return TriangleHit(time, lowest - segment.radius, on_face, normal)

    point = start
    offset = normal
    squared = math.inf
    a, b, c = triangle.a, triangle.b, triangle.c
    outside = Vec3d(
        max(outside_start.x, outside_end.x), max(outside_start.y, outside_end.y), max(outside_start.z, outside_end.z)
    )
    for _ in range(3):
        if outside.x > 0:  # an edge that the whole axis is inside of cannot be the nearest
            on_edge, to_axis = closest_between_segments(a, b - a, start, segment.axis)
            if to_axis.dot(to_axis) < squared:
                point = on_edge
                offset = to_axis
                squared = to_axis.dot(to_axis)
        a, b, c = b, c, a
        outside = Vec3d(outside.y, outside.z, outside.x)
    distance = math.sqrt(squared)
    return TriangleHit(
        time, distance - segment.radius, point, offset * (1 / distance) if distance > CONTACT_EPSILON else normal
    )


@jit
def closest_between_segments(start: Vec3d, along: Vec3d, other: Vec3d, other_along: Vec3d) -> tuple[Vec3d, Vec3d]:
    """The point of one segment that is closest to another, and the offset from it to that other.

    Either segment may have no length.
    """
    offset = other - start
    squared = along.dot(along)
    other_squared = other_along.dot(other_along)
    alignment = along.dot(other_along)
    ahead, other_ahead = along.dot(offset), other_along.dot(offset)
    determinant = squared * other_squared - alignment * alignment
    other_fraction = 0.5  # for parallel segments, any start leads to a nearest pair
    if determinant > 1e-14 * squared * other_squared:
        other_fraction = clamp01((alignment * ahead - squared * other_ahead) / determinant)
    fraction = clamp01((ahead + alignment * other_fraction) / squared) if squared > 0 else 0.0
    other_fraction = clamp01((alignment * fraction - other_ahead) / other_squared) if other_squared > 0 else 0.0
    point = start + along * fraction
    return point, other + other_along * other_fraction - point
