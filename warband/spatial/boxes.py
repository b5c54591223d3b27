"""Narrow phase: a swept box against a capsule or a triangle, and the distance between two capsules."""

import math

from warband.kernel import Mut, Vec3, Vec3d, f32, f64, jit, local, struct
from warband.spatial.shapes import TOUCH, Box, Capsule, exact, place, rod_of, within_unit
from warband.spatial.triangle import EXACT, MOST_STEPS, Touch, Triangle, nearest_between, no_touch


@jit(inline=False)
def capsule_gap(first: Capsule, second: Capsule) -> f32:
    """The distance between two capsules: negative if they overlap."""
    one, other = rod_of(first), rod_of(second)
    _, offset = nearest_between(one.start, one.along, other.start, other.along)
    return f32(offset.length() - one.radius - other.radius)


@jit(inline=False)
def sweep_box_at_capsule(box: Box, move: Vec3, capsule: Capsule) -> f32:
    """The first fraction of its move at which a box touches a capsule: 0 if it starts so, infinity if it never does."""
    segment = rod_of(capsule)
    start, along = box.own_axes(segment.start - place(box.centre)), box.own_axes(segment.along)
    half = exact(box.half)
    local_move = box.own_axes(exact(move))
    time = 0.0
    for _ in range(MOST_STEPS):  # Newton's method on a convex gap, as for triangles
        offset = _outside(half, _nearest_to_box(half, start - local_move * time, along))
        distance = offset.length()
        gap = distance - segment.radius
        if gap <= EXACT:
            break
        closing = offset.dot(local_move) / distance
        if not gap <= closing * (1 - time):
            return f32(math.inf)
        time += gap / closing
    return f32(time)


@jit(inline=False)
def _nearest_to_box(half: Vec3d, start: Vec3d, along: Vec3d) -> Vec3d:
    """The point of a segment that is closest to a box centred on the origin.

    Along the segment, the slope of the squared distance only rises, and is linear between the six points where
    the segment crosses the plane of a face. Its zero lies on the piece between the two points that bracket it.
    """
    low, high = 0.0, 1.0
    low_slope, high_slope = _outside(half, start).dot(along), _outside(half, start + along).dot(along)
    if low_slope >= 0 or high_slope <= 0:
        return start if low_slope >= 0 else start + along
    for size, offset, rate in ((half.x, start.x, along.x), (half.y, start.y, along.y), (half.z, start.z, along.z)):
        for face in (-size, size):
            fraction = (face - offset) / rate if rate != 0 else 0.0
            if low < fraction < high:
                slope = _outside(half, start + along * fraction).dot(along)
                if slope < 0:
                    low, low_slope = fraction, slope
                else:
                    high, high_slope = fraction, slope
    return start + along * (low + (high - low) * low_slope / (low_slope - high_slope))


@jit
def _outside(half: Vec3d, point: Vec3d) -> Vec3d:
    return point - Vec3d(
        min(max(point.x, -half.x), half.x), min(max(point.y, -half.y), half.y), min(max(point.z, -half.z), half.z)
    )


@struct
class _Shadows:
    """The state of a swept separating-axis test between a triangle and a box that starts centred on the origin."""

    half: Vec3d
    move: Vec3d
    a: Vec3d
    b: Vec3d
    c: Vec3d
    sinks: f64 = 0.0  # from `enter` to `leave`, their projections overlap by more than SLOP on every axis
    rises: f64 = 1.0
    touches: f64 = -math.inf  # the time at which the projections first meet on every axis,
    normal: Vec3d = Vec3d(0, 0, 0)  # and the last axis on which they do
    depth: f64 = math.inf  # the minimum overlap at the start,
    way_out: Vec3d = Vec3d(0, 0, 0)  # and its axis

    @jit(inline=False)
    def cast(self: Mut["_Shadows"], axis: Vec3d) -> None:
        if axis.dot(axis) < 1e-20:  # the cross product of parallel edges
            return
        axis = axis.normalized()
        if axis.dot(self.move) > 0:
            axis = -axis
        extent = abs(axis.x) * self.half.x + abs(axis.y) * self.half.y + abs(axis.z) * self.half.z
        a, b, c = axis.dot(self.a), axis.dot(self.b), axis.dot(self.c)
        entry_distance, exit_distance = -extent - max(max(a, b), c), extent - min(min(a, b), c)
        if min(-entry_distance, exit_distance) < self.depth:
            self.depth = min(-entry_distance, exit_distance)
            self.way_out = axis if -entry_distance <= exit_distance else -axis
        closing = -axis.dot(self.move)
        if closing > 0:
            self.sinks = max(self.sinks, (entry_distance + TOUCH) / closing)
            self.rises = min(self.rises, (exit_distance - TOUCH) / closing)
            if entry_distance / closing > self.touches:
                self.touches = entry_distance / closing
                self.normal = axis
        elif not min(-entry_distance, exit_distance) > TOUCH:
            self.rises = -1.0


@jit
def sweep_box_at_triangle(triangle: Triangle, box: Box, move: Vec3d) -> Touch:
    """The first contact of a moving box with a triangle, by the separating-axis test on 13 axes."""
    centre = place(box.centre)
    half = exact(box.half)
    move = box.own_axes(move)
    half = Vec3d(max(half.x, 2 * TOUCH), max(half.y, 2 * TOUCH), max(half.z, 2 * TOUCH))  # to be able to exceed SLOP
    a, b, c = box.own_axes(triangle.a - centre), box.own_axes(triangle.b - centre), box.own_axes(triangle.c - centre)
    axes = local(_Shadows(half, move, a, b, c))
    axes.cast(box.own_axes(triangle.normal))
    for axis in (Vec3d(1, 0, 0), Vec3d(0, 1, 0), Vec3d(0, 0, 1)):
        if axes.sinks >= axes.rises:
            break
        axes.cast(axis)
        for edge in (b - a, c - b, a - c):
            axes.cast(axis.cross(edge))
    if not axes.sinks < axes.rises:
        return no_touch()
    time = within_unit(axes.touches)
    gap = 0.0
    normal = axes.normal
    if axes.depth > TOUCH:
        time = 0.0
        gap = -axes.depth
        normal = axes.way_out
    point = move * time + _shared_point(half, a - move * time, b - move * time, c - move * time)
    return Touch(time, gap, centre + box.world_axes(point), box.world_axes(normal))


@jit
def _shared_point(half: Vec3d, a: Vec3d, b: Vec3d, c: Vec3d) -> Vec3d:
    """A point common to a triangle and a box centred on the origin, which are known to touch."""
    for start, along in ((a, b - a), (b, c - b), (c, a - c)):
        point = _nearest_to_box(half, start, along)
        if _outside(half, point).length() <= TOUCH:
            return point
    # No edge reaches the box, so the plane's whole intersection with the box belongs to the triangle.
    normal = (b - a).cross(c - a).normalized()
    corner = Vec3d(half.x * _sign(normal.x), half.y * _sign(normal.y), half.z * _sign(normal.z))
    return corner * (normal.dot(a) / normal.dot(corner))


@jit
def _sign(value: f64) -> f64:
    return 0.0 if abs(value) < EXACT else math.copysign(1.0, value)
