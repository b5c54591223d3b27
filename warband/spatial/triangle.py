"""One triangle against a ray or a capsule. Triangles block from both sides.

All is in double precision, so that a triangle kilometres long, or kilometres away, is as exact as any other.
"""

import math

from warband.kernel import Vec3d, f64, jit, struct
from warband.spatial.shapes import TOUCH, Rod, within_unit

MISS = 2.0  # a time after the end of any move
EXACT = 1e-8  # metres: a smaller gap is a contact, and rays find no crack this narrow between triangles

# Closing in takes 1 step on a face, up to 5 on an edge, and about 25 when grazing. At the bound, the sweep stops short.
MOST_STEPS = 48


@struct
class Triangle:
    a: Vec3d
    b: Vec3d
    c: Vec3d
    normal: Vec3d  # of length 1; from where it points, the corners run counter-clockwise

    @jit
    def beyond_edges(self, point: Vec3d) -> Vec3d:
        """How far a point is outside the edges ab, bc and ca, each times the edge's length."""
        return Vec3d(
            (self.b - self.a).cross(self.normal).dot(point - self.a),
            (self.c - self.b).cross(self.normal).dot(point - self.b),
            (self.a - self.c).cross(self.normal).dot(point - self.c),
        )

    @jit
    def covers(self, point: Vec3d) -> bool:
        """Whether a point is straight above or below it, as its normal sees things."""
        return self.is_inside(self.beyond_edges(point))

    @jit
    def is_inside(self, beyond: Vec3d) -> bool:
        ab, ac = self.b - self.a, self.c - self.a
        size = abs(ab.x) + abs(ab.y) + abs(ab.z) + abs(ac.x) + abs(ac.y) + abs(ac.z)
        return max(max(beyond.x, beyond.y), beyond.z) <= EXACT * size


@struct
class Touch:
    """The nearest approach of a moving shape and a triangle at some time."""

    time: f64  # as a fraction of the move
    gap: f64  # negative if they overlap
    point: Vec3d  # on the triangle
    normal: Vec3d  # from the triangle to the shape


@jit
def no_touch() -> Touch:
    return Touch(MISS, math.inf, Vec3d(0, 0, 0), Vec3d(0, 0, 0))


@jit
def ray_time(triangle: Triangle, origin: Vec3d, move: Vec3d) -> f64:
    """When a ray crosses a triangle, or MISS. One that starts on the surface hits it, unless it heads upwards."""
    height, rate = triangle.normal.dot(origin - triangle.a), triangle.normal.dot(move)
    if rate == 0:
        return MISS
    time = -height / rate
    if abs(height) <= EXACT:
        time = 0.0 if move.z <= 0 else MISS
    return time if 0 <= time <= 1 and triangle.covers(origin + move * time) else MISS


@jit
def plane_time(triangle: Triangle, rod: Rod, move: Vec3d) -> f64:
    """When a moving capsule reaches a triangle's plane, or MISS. It cannot touch the triangle any sooner."""
    near = triangle.normal.dot(rod.start - triangle.a)
    far = near + triangle.normal.dot(rod.along)
    side = 1.0 if near + far >= 0 else -1.0
    gap = min(near * side, far * side) - rod.radius
    closing = max(-side * triangle.normal.dot(move), 0.0)
    if not gap - closing < -TOUCH:  # written so that NaN misses
        return MISS
    return gap / closing if gap > 0 else 0.0


@jit
def touch_on_face(triangle: Triangle, rod: Rod, move: Vec3d, time: f64) -> Touch:
    """The contact at a capsule's `plane_time`, if an end of it meets the plane inside the triangle. Most do."""
    start = rod.start + move * time
    near, rise = triangle.normal.dot(start - triangle.a), triangle.normal.dot(rod.along)
    side = 1.0 if 2 * near + rise >= 0 else -1.0
    end, height = (start, near * side) if rise * side >= -EXACT else (start + rod.along, (near + rise) * side)
    if height <= 0 or not triangle.covers(end):
        return no_touch()
    normal = triangle.normal * side
    return Touch(time, height - rod.radius, end - normal * height, normal)


@jit
def stays_beside(triangle: Triangle, rod: Rod, move: Vec3d, time: f64, limit: f64) -> bool:
    """Whether a capsule is wholly outside one edge from `time` to `limit`."""
    start, travel = rod.start + move * time, move * (limit - time)
    for corner, following in ((triangle.a, triangle.b), (triangle.b, triangle.c), (triangle.c, triangle.a)):
        out = (following - corner).cross(triangle.normal)
        least = out.dot(start - corner) + min(out.dot(rod.along), 0.0) + min(out.dot(travel), 0.0)
        if least * abs(least) > rod.radius * rod.radius * out.dot(out):
            return True
    return False


@jit(inline=False)
def sweep_triangle(triangle: Triangle, rod: Rod, move: Vec3d, time: f64, limit: f64) -> Touch:
    """The first contact of a moving capsule between `time`, which is its `plane_time`, and `limit`.

    The gap is a convex function of time, so Newton's method closes in from the free side and never steps past a
    contact, and each tangent is a lower bound that can prove a miss. A contact that only grazes counts once the
    search has gone on to find the capsule sunk by TOUCH.
    """
    first = no_touch()
    for _ in range(MOST_STEPS):
        touch = approach(triangle, rod, move, time)
        closing = max(-touch.normal.dot(move), 0.0)
        if touch.gap - closing * (1 - time) >= -TOUCH:
            return no_touch()
        if first.time == MISS and touch.gap <= EXACT:
            first = touch
        if first.time == MISS:
            time += touch.gap / closing
            if time > limit:
                return no_touch()
        elif touch.gap <= EXACT - TOUCH or closing * closing * rod.radius > 4 * TOUCH * move.dot(move):
            return first  # it has sunk, or comes in too steeply not to
        else:
            time += (touch.gap + TOUCH) / closing
    return touch if first.time == MISS else first


@jit(inline=False)
def approach(triangle: Triangle, rod: Rod, move: Vec3d, time: f64) -> Touch:
    """The nearest approach at one time. If the axis pierces the face, the way out is along its normal."""
    start = rod.start + move * time
    end = start + rod.along
    near, far = triangle.normal.dot(start - triangle.a), triangle.normal.dot(end - triangle.a)
    normal = triangle.normal
    if near + far < 0:
        normal, near, far = -normal, -near, -far
    lowest = min(near, far)
    # The part of the axis that is nearest the plane is an end, or the place where it crosses.
    share = near / (near - far) if lowest < 0 else (0.0 if near <= far else 1.0)
    beyond_start, beyond_end = triangle.beyond_edges(start), triangle.beyond_edges(end)
    if triangle.is_inside(beyond_start + (beyond_end - beyond_start) * share):
        return Touch(time, lowest - rod.radius, start + rod.along * share - normal * max(lowest, 0.0), normal)

    point, offset, squared = start, normal, math.inf
    a, b, c = triangle.a, triangle.b, triangle.c
    beyond = Vec3d(
        max(beyond_start.x, beyond_end.x), max(beyond_start.y, beyond_end.y), max(beyond_start.z, beyond_end.z)
    )
    for _ in range(3):
        if beyond.x > 0:  # an edge that the whole axis is inside of cannot be the nearest
            on_edge, to_axis = nearest_between(a, b - a, start, rod.along)
            if to_axis.dot(to_axis) < squared:
                point, offset, squared = on_edge, to_axis, to_axis.dot(to_axis)
        a, b, c, beyond = b, c, a, Vec3d(beyond.y, beyond.z, beyond.x)
    distance = math.sqrt(squared)
    return Touch(time, distance - rod.radius, point, offset * (1 / distance) if distance > EXACT else normal)


@jit
def nearest_between(start: Vec3d, along: Vec3d, other: Vec3d, other_along: Vec3d) -> tuple[Vec3d, Vec3d]:
    """The point of one segment that is nearest another, and the way from it to that other. Either may be a point."""
    apart = other - start
    squared, other_squared, shared = along.dot(along), other_along.dot(other_along), along.dot(other_along)
    ahead, other_ahead = along.dot(apart), other_along.dot(apart)
    skew = squared * other_squared - shared * shared
    other_share = 0.5  # for parallel segments, any start leads to a nearest pair
    if skew > 1e-14 * squared * other_squared:
        other_share = within_unit((shared * ahead - squared * other_ahead) / skew)
    share = within_unit((ahead + shared * other_share) / squared) if squared > 0 else 0.0
    other_share = within_unit((shared * share - other_ahead) / other_squared) if other_squared > 0 else 0.0
    point = start + along * share
    return point, other + other_along * other_share - point
