"""A moving box against a capsule or a triangle, and two capsules against each other."""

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
    rod = rod_of(capsule)
    start, along = box.own_axes(rod.start - place(box.centre)), box.own_axes(rod.along)
    half, towards = exact(box.half), box.own_axes(exact(move))
    time = 0.0
    for _ in range(MOST_STEPS):  # Newton's method on a convex gap, as for triangles
        offset = _outside(half, _nearest_to_box(half, start - towards * time, along))
        distance = offset.length()
        gap = distance - rod.radius
        if gap <= EXACT:
            break
        closing = offset.dot(towards) / distance
        if not gap <= closing * (1 - time):
            return f32(math.inf)
        time += gap / closing
    return f32(time)


@jit(inline=False)
def _nearest_to_box(half: Vec3d, start: Vec3d, along: Vec3d) -> Vec3d:
    """The point of a segment that is nearest a box about the origin.

    Along the segment, the slope of the squared distance only rises, and is straight between the six places where
    the segment crosses the plane of a face. Its zero lies on the piece between the two places that bracket it.
    """
    low, high = 0.0, 1.0
    low_slope, high_slope = _outside(half, start).dot(along), _outside(half, start + along).dot(along)
    if low_slope >= 0 or high_slope <= 0:
        return start if low_slope >= 0 else start + along
    for size, offset, rate in ((half.x, start.x, along.x), (half.y, start.y, along.y), (half.z, start.z, along.z)):
        for face in (-size, size):
            share = (face - offset) / rate if rate != 0 else 0.0
            if low < share < high:
                slope = _outside(half, start + along * share).dot(along)
                if slope < 0:
                    low, low_slope = share, slope
                else:
                    high, high_slope = share, slope
    return start + along * (low + (high - low) * low_slope / (low_slope - high_slope))


@jit
def _outside(half: Vec3d, point: Vec3d) -> Vec3d:
    return point - Vec3d(
        min(max(point.x, -half.x), half.x), min(max(point.y, -half.y), half.y), min(max(point.z, -half.z), half.z)
    )


@struct
class _Shadows:
    """What the axes tried so far say of a box about the origin, moving past a triangle."""

    half: Vec3d
    move: Vec3d
    a: Vec3d
    b: Vec3d
    c: Vec3d
    sinks: f64 = 0.0  # from `sinks` to `rises`, their shadows overlap by more than TOUCH on every axis
    rises: f64 = 1.0
    touches: f64 = -math.inf  # when the last of the shadows meet,
    normal: Vec3d = Vec3d(0, 0, 0)  # and on which axis
    depth: f64 = math.inf  # the least overlap at the start,
    way_out: Vec3d = Vec3d(0, 0, 0)  # and on which axis

    @jit(inline=False)
    def cast(self: Mut["_Shadows"], axis: Vec3d) -> None:
        if axis.dot(axis) < 1e-20:  # the cross product of parallel edges
            return
        axis = axis.normalized()
        if axis.dot(self.move) > 0:
            axis = -axis
        reach = abs(axis.x) * self.half.x + abs(axis.y) * self.half.y + abs(axis.z) * self.half.z
        a, b, c = axis.dot(self.a), axis.dot(self.b), axis.dot(self.c)
        to_meet, to_pass = -reach - max(max(a, b), c), reach - min(min(a, b), c)
        if min(-to_meet, to_pass) < self.depth:
            self.depth, self.way_out = min(-to_meet, to_pass), axis if -to_meet <= to_pass else -axis
        closing = -axis.dot(self.move)
        if closing > 0:
            self.sinks = max(self.sinks, (to_meet + TOUCH) / closing)
            self.rises = min(self.rises, (to_pass - TOUCH) / closing)
            if to_meet / closing > self.touches:
                self.touches, self.normal = to_meet / closing, axis
        elif not min(-to_meet, to_pass) > TOUCH:
            self.rises = -1.0


@jit
def sweep_box_at_triangle(triangle: Triangle, box: Box, move: Vec3d) -> Touch:
    """The first contact of a moving box, from their shadows on the 13 axes that could part them."""
    centre, half, move = place(box.centre), exact(box.half), box.own_axes(move)
    half = Vec3d(max(half.x, 2 * TOUCH), max(half.y, 2 * TOUCH), max(half.z, 2 * TOUCH))  # or it could never sink
    a, b, c = box.own_axes(triangle.a - centre), box.own_axes(triangle.b - centre), box.own_axes(triangle.c - centre)
    shadows = local(_Shadows(half, move, a, b, c))
    shadows.cast(box.own_axes(triangle.normal))
    for axis in (Vec3d(1, 0, 0), Vec3d(0, 1, 0), Vec3d(0, 0, 1)):
        if shadows.sinks >= shadows.rises:
            break
        shadows.cast(axis)
        for edge in (b - a, c - b, a - c):
            shadows.cast(axis.cross(edge))
    if not shadows.sinks < shadows.rises:
        return no_touch()
    time, gap, normal = within_unit(shadows.touches), 0.0, shadows.normal
    if shadows.depth > TOUCH:
        time, gap, normal = 0.0, -shadows.depth, shadows.way_out
    point = move * time + _shared_point(half, a - move * time, b - move * time, c - move * time)
    return Touch(time, gap, centre + box.world_axes(point), box.world_axes(normal))


@jit
def _shared_point(half: Vec3d, a: Vec3d, b: Vec3d, c: Vec3d) -> Vec3d:
    """A point of both a triangle and a box about the origin that are known to touch."""
    for start, along in ((a, b - a), (b, c - b), (c, a - c)):
        point = _nearest_to_box(half, start, along)
        if _outside(half, point).length() <= TOUCH:
            return point
    # No edge reaches the box, so all that the plane has inside the box belongs to the triangle.
    normal = (b - a).cross(c - a).normalized()
    corner = Vec3d(half.x * _sign(normal.x), half.y * _sign(normal.y), half.z * _sign(normal.z))
    return corner * (normal.dot(a) / normal.dot(corner))


@jit
def _sign(value: f64) -> f64:
    return 0.0 if abs(value) < EXACT else math.copysign(1.0, value)
