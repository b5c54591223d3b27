"""The sphere drop: a vertical sweep of a sphere onto a triangle, in closed form."""

import math

from warband.kernel import Vec3d, f64, jit, struct
from warband.spatial.collision.shapes import SLOP, clamp01
from warband.spatial.collision.triangle import Triangle

NO_REST = -1e30  # the height of a sphere that misses
_VERTICAL_NORMAL_Z = 1e-9  # a sphere slips past a face with a smaller |normal.z|


@struct
class SphereRest:
    """A sphere's resting place, relative to a point on the vertical line that it descends."""

    height: f64  # of the sphere's lowest point, or NO_REST
    contact: Vec3d
    on_face: bool


@jit
def no_rest() -> SphereRest:
    return SphereRest(NO_REST, Vec3d(0, 0, 0), False)


@jit
def drop_sphere(triangle: Triangle, line: Vec3d, radius: f64, lowest: f64) -> SphereRest:
    """Lower a sphere along the vertical through `line`. A rest no higher than `lowest` may be given as NO_REST."""
    a = triangle.a - line
    normal = triangle.normal
    side = math.copysign(1.0, normal.z)
    upward = normal.z * side
    is_vertical = abs(normal.z) < _VERTICAL_NORMAL_Z
    centre = normal.dot(a) * side + radius  # its height on the triangle's plane, times `upward`
    if not is_vertical and centre <= (lowest + radius) * upward:
        return no_rest()
    b, c = triangle.b - line, triangle.c - line
    x, y = -radius * side * normal.x, -radius * side * normal.y  # where it touches the plane
    past_ab = _is_outside_edge(a, b, x, y, side)
    past_bc = _is_outside_edge(b, c, x, y, side)
    past_ca = _is_outside_edge(c, a, x, y, side)
    if not (past_ab | past_bc | past_ca | is_vertical):
        height = centre / upward
        return SphereRest(height - radius, Vec3d(x, y, height - radius * upward), True)
    best = no_rest()
    for _ in range(3):  # it can only rest on an edge that its contact with the plane lies past
        if (past_ab | is_vertical) and _is_near_line(a, b, radius):
            rest = _drop_on_edge(a, b - a, radius)
            if rest.height > best.height:
                best = rest
        a, b, c = b, c, a
        past_ab, past_bc, past_ca = past_bc, past_ca, past_ab
    return best


@jit
def _is_outside_edge(start: Vec3d, end: Vec3d, x: f64, y: f64, side: f64) -> bool:
    return ((end.y - start.y) * (x - start.x) - (end.x - start.x) * (y - start.y)) * side > 0


@jit
def _is_near_line(start: Vec3d, end: Vec3d, radius: f64) -> bool:
    x, y = end.x - start.x, end.y - start.y
    across = start.x * y - start.y * x
    return across * across < radius * radius * (x * x + y * y)  # never, for a vertical edge


@jit(inline=False)
def _drop_on_edge(start: Vec3d, along: Vec3d, radius: f64) -> SphereRest:
    run = along.x * along.x + along.y * along.y  # above 0, by `_is_near_line`
    across = start.x * along.y - start.y * along.x
    abreast = -(start.x * along.x + start.y * along.y)
    nearest = start + along * clamp01(abreast / run)
    if nearest.x * nearest.x + nearest.y * nearest.y >= (radius - SLOP) * (radius - SLOP):
        return no_rest()  # a body that touches a wall does not rest on its top edge
    # The edge's vertical plane cuts the sphere in a circle, which rests on the edge uphill of its centre.
    uphill = along.z * math.sqrt(max(radius * radius * run - across * across, 0.0) / (run + along.z * along.z))
    contact = start + along * clamp01((abreast + uphill) / run)
    above = math.sqrt(max(radius * radius - contact.x * contact.x - contact.y * contact.y, 0.0))
    return SphereRest(contact.z + above - radius, contact, False)


@jit(inline=False)
def horizontal_separation(triangle: Triangle, line: Vec3d) -> tuple[Vec3d, f64]:
    """A horizontal direction that separates a triangle from a vertical line, and the distance: 0 if they meet."""
    a, b, c = triangle.a - line, triangle.b - line, triangle.c - line
    best = Vec3d(0, 0, 0)
    separation = 0.0
    nearest = _nearer(_nearer(a, b), c)
    for side in range(4):  # across each edge, and then towards its nearest corner
        x, y = (b.y - a.y, a.x - b.x) if side < 3 else (nearest.x, nearest.y)
        scale = math.copysign(1.0, x * a.x + y * a.y) / max(math.sqrt(x * x + y * y), 1e-12)
        x, y = x * scale, y * scale
        distance = min(x * a.x + y * a.y, x * b.x + y * b.y, x * c.x + y * c.y)
        if distance > separation:
            best = Vec3d(x, y, 0)
            separation = distance
        a, b, c = b, c, a
    return best, separation


@jit
def _nearer(a: Vec3d, b: Vec3d) -> Vec3d:
    return a if a.x * a.x + a.y * a.y <= b.x * b.x + b.y * b.y else b
