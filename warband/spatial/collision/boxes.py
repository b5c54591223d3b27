"""Narrow phase: a swept box against a capsule or a triangle, and the distance between two capsules."""

import math

from warband.kernel import Mut, Vec3, Vec3d, f32, f64, jit, local, struct
from warband.spatial.collision.shapes import SLOP, Box, Capsule, clamp01, from_point, to_segment, to_vec3d
from warband.spatial.collision.triangle import (
    CONTACT_EPSILON,
    MAX_ITERATIONS,
    Triangle,
    TriangleHit,
    closest_between_segments,
    no_hit,
)


@jit(inline=False)
def capsule_gap(first: Capsule, second: Capsule) -> f32:
    """The distance between two capsules: negative if they overlap."""
    one, other = to_segment(first), to_segment(second)
    _, offset = closest_between_segments(one.start, one.axis, other.start, other.axis)
    return f32(offset.length() - one.radius - other.radius)


@jit(inline=False)
def sweep_box_at_capsule(box: Box, move: Vec3, capsule: Capsule) -> f32:
    """The first fraction of its move at which a box touches a capsule: 0 if it starts so, infinity if it never does."""
    segment = to_segment(capsule)
    start = box.to_local_axes(segment.start - from_point(box.centre))
    along = box.to_local_axes(segment.axis)
    half = to_vec3d(box.half)
    local_move = box.to_local_axes(to_vec3d(move))
    time = 0.0
    for _ in range(MAX_ITERATIONS):  # Newton's method on a convex gap, as for triangles
        offset = _offset_from_box(half, _closest_to_box(half, start - local_move * time, along))
        distance = offset.length()
        gap = distance - segment.radius
        if gap <= CONTACT_EPSILON:
            break
        closing = offset.dot(local_move) / distance
        if not gap <= closing * (1 - time):
            return f32(math.inf)
        time += gap / closing
    return f32(time)


@jit(inline=False)
def _closest_to_box(half: Vec3d, start: Vec3d, along: Vec3d) -> Vec3d:
    """The point of a segment that is closest to a box centred on the origin.

    Along the segment, the slope of the squared distance only rises, and is linear between the six points where
    the segment crosses the plane of a face. Its zero lies on the piece between the two points that bracket it.
    """
    low, high = 0.0, 1.0
    low_slope = _offset_from_box(half, start).dot(along)
    high_slope = _offset_from_box(half, start + along).dot(along)
    if low_slope >= 0 or high_slope <= 0:
        return start if low_slope >= 0 else start + along
    for size, offset, rate in ((half.x, start.x, along.x), (half.y, start.y, along.y), (half.z, start.z, along.z)):
        for face in (-size, size):
            fraction = (face - offset) / rate if rate != 0 else 0.0
            if low < fraction < high:
                slope = _offset_from_box(half, start + along * fraction).dot(along)
                if slope < 0:
                    low, low_slope = fraction, slope
                else:
                    high, high_slope = fraction, slope
    return start + along * (low + (high - low) * low_slope / (low_slope - high_slope))


@jit
def _offset_from_box(half: Vec3d, point: Vec3d) -> Vec3d:
    return point - Vec3d(
        min(max(point.x, -half.x), half.x), min(max(point.y, -half.y), half.y), min(max(point.z, -half.z), half.z)
    )


@struct
class _SeparatingAxisTest:
    """The state of a swept separating-axis test between a triangle and a box that starts centred on the origin."""

    half: Vec3d
    move: Vec3d
    a: Vec3d
    b: Vec3d
    c: Vec3d
    enter: f64 = 0.0  # from `enter` to `leave`, their projections overlap by more than SLOP on every axis
    leave: f64 = 1.0
    contact_time: f64 = -math.inf  # the time at which the projections first meet on every axis,
    normal: Vec3d = Vec3d(0, 0, 0)  # and the last axis on which they do
    depth: f64 = math.inf  # the minimum overlap at the start,
    depth_axis: Vec3d = Vec3d(0, 0, 0)  # and its axis

    @jit(inline=False)
    def test_axis(self: Mut["_SeparatingAxisTest"], axis: Vec3d) -> None:
        if axis.dot(axis) < 1e-20:  # the cross product of parallel edges
            return
        axis = axis.normalized()
        if axis.dot(self.move) > 0:
            axis = -axis
        extent = abs(axis.x) * self.half.x + abs(axis.y) * self.half.y + abs(axis.z) * self.half.z
        a, b, c = axis.dot(self.a), axis.dot(self.b), axis.dot(self.c)
        entry_distance = -extent - max(max(a, b), c)
        exit_distance = extent - min(min(a, b), c)
        if min(-entry_distance, exit_distance) < self.depth:
            self.depth = min(-entry_distance, exit_distance)
            self.depth_axis = axis if -entry_distance <= exit_distance else -axis
        closing = -axis.dot(self.move)
        if closing > 0:
            self.enter = max(self.enter, (entry_distance + SLOP) / closing)
            self.leave = min(self.leave, (exit_distance - SLOP) / closing)
            if entry_distance / closing > self.contact_time:
                self.contact_time = entry_distance / closing
                self.normal = axis
        elif not min(-entry_distance, exit_distance) > SLOP:
            self.leave = -1.0


@jit
def sweep_box_at_triangle(triangle: Triangle, box: Box, move: Vec3d) -> TriangleHit:
    """The first contact of a moving box with a triangle, by the separating-axis test on 13 axes."""
    centre = from_point(box.centre)
    half = to_vec3d(box.half)
    move = box.to_local_axes(move)
    half = Vec3d(max(half.x, 2 * SLOP), max(half.y, 2 * SLOP), max(half.z, 2 * SLOP))  # to be able to exceed SLOP
    a, b, c = (
        box.to_local_axes(triangle.a - centre),
        box.to_local_axes(triangle.b - centre),
        box.to_local_axes(triangle.c - centre),
    )
    axes = local(_SeparatingAxisTest(half, move, a, b, c))
    axes.test_axis(box.to_local_axes(triangle.normal))
    for axis in (Vec3d(1, 0, 0), Vec3d(0, 1, 0), Vec3d(0, 0, 1)):
        if axes.enter >= axes.leave:
            break
        axes.test_axis(axis)
        for edge in (b - a, c - b, a - c):
            axes.test_axis(axis.cross(edge))
    if not axes.enter < axes.leave:
        return no_hit()
    time = clamp01(axes.contact_time)
    gap = 0.0
    normal = axes.normal
    if axes.depth > SLOP:
        time = 0.0
        gap = -axes.depth
        normal = axes.depth_axis
    point = move * time + _contact_point(half, a - move * time, b - move * time, c - move * time)
    return TriangleHit(time, gap, centre + box.to_world_axes(point), box.to_world_axes(normal))


@jit
def _contact_point(half: Vec3d, a: Vec3d, b: Vec3d, c: Vec3d) -> Vec3d:
    """A point common to a triangle and a box centred on the origin, which are known to touch."""
    for start, along in ((a, b - a), (b, c - b), (c, a - c)):
        point = _closest_to_box(half, start, along)
        if _offset_from_box(half, point).length() <= SLOP:
            return point
    # No edge reaches the box, so the plane's whole intersection with the box belongs to the triangle.
    normal = (b - a).cross(c - a).normalized()
    corner = Vec3d(half.x * _sign(normal.x), half.y * _sign(normal.y), half.z * _sign(normal.z))
    return corner * (normal.dot(a) / normal.dot(corner))


@jit
def _sign(value: f64) -> f64:
    return 0.0 if abs(value) < CONTACT_EPSILON else math.copysign(1.0, value)
