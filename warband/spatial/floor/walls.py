"""An upright capsule against the walls of a floor grid cell: which one it slides along, and whether it clears all.

`foot_z` is always the height of the capsule's foot, relative to the grid's origin.
"""

import math

from warband.kernel import Point, Span, Vec3, Vec3d, f32, f64, jit, struct
from warband.spatial.collision.shapes import SLOP, from_point, to_vec3, to_vec3d
from warband.spatial.collision.triangle import Triangle, closest_between_segments
from warband.spatial.floor.grid import HEIGHT_TOLERANCE, CellEntry
from warband.spatial.floor.half_plane import HalfPlane
from warband.spatial.floor.sphere_drop import NO_REST, drop_sphere


@struct
class WalkingCapsule:
    """An upright capsule, with its limits for walking."""

    foot: Point
    radius: f32
    height: f32
    contact_height: f32 = 0.0  # how far above the foot the floor touches it now
    step_height: f32 = 0.0
    min_normal_z: f32 = 1.0  # of a floor that it can stand on
    floor_gap: f32 = 0.0  # kept above the floor


@jit
def plane_separation(triangle: Triangle, capsule: WalkingCapsule) -> tuple[Vec3d, f64]:
    """A triangle's normal on the capsule's side, and the gap from its plane to the capsule."""
    half = 0.5 * capsule.height
    middle = triangle.normal.dot(from_point(capsule.foot) + Vec3d(0, 0, half) - triangle.a)
    gap = abs(middle) - abs(triangle.normal.z) * (half - capsule.radius) - capsule.radius
    return triangle.normal * math.copysign(1.0, middle), gap


@jit
def min_wall_height(capsule: WalkingCapsule) -> f32:
    """The height above a capsule's foot from which a face is a wall, and not a step."""
    return max(capsule.contact_height + capsule.step_height + 0.01, capsule.radius)


@jit
def find_blocking_wall(
    walls: Span[CellEntry], triangles: Span[Triangle], capsule: WalkingCapsule, move: Vec3, foot_z: f32
) -> tuple[HalfPlane, bool]:
    """The half-plane of a face that blocks a move, is too high to step onto, and is hit away from its edges.

    The flag is whether any such face is met, though the move may then lead off it.
    """
    too_high = min_wall_height(capsule)
    half_plane = HalfPlane()
    on_face_at_contact, on_face_at_end = False, False
    for entry in walls:
        if entry.distance >= capsule.radius:
            break
        if entry.high - foot_z < too_high or entry.low - foot_z >= capsule.height:
            continue
        triangle = triangles[entry.triangle]
        normal, gap = plane_separation(triangle, capsule)
        closing = -normal.dot(to_vec3d(move))
        if gap < -SLOP or gap - closing >= -SLOP or closing <= SLOP * 0.1:
            continue
        # A first contact off the face would be on an edge, which deflects the move differently.
        top = capsule.height - capsule.radius
        low = top if normal.z < -SLOP else min(too_high, top)
        axis = from_point(capsule.foot) + Vec3d(0, 0, low)
        length = f32(0) if normal.z > SLOP else top - low
        on_face_at_contact |= _projects_onto(triangle, axis + to_vec3d(move) * (max(gap, 0.0) / closing), length)
        on_face_at_end |= _projects_onto(triangle, axis + to_vec3d(move), length)
        if half_plane.source < 0 and on_face_at_contact:
            across = to_vec3(normal).flat()
            half_plane = HalfPlane(across.normalized(), f32(max(gap, 0.0)) / across.length(), entry.triangle)
        if on_face_at_contact and on_face_at_end:
            return half_plane, True
    return HalfPlane(), on_face_at_contact


@jit(inline=False)
def find_blocking_corner(
    walls: Span[CellEntry], triangles: Span[Triangle], capsule: WalkingCapsule, move: Vec3, foot_z: f32, reach: f32
) -> HalfPlane:
    """The half-plane at which a move first meets a vertical edge that is too high to step onto."""
    too_high = min_wall_height(capsule)
    foot = from_point(capsule.foot)
    step = to_vec3d(move.flat())
    half_plane = HalfPlane()
    earliest = 1.0
    for entry in walls:
        if entry.distance >= reach:
            break
        if entry.high - foot_z < too_high or entry.low - foot_z >= capsule.radius:
            continue
        triangle = triangles[entry.triangle]
        a, b, c = triangle.a - foot, triangle.b - foot, triangle.c - foot
        for _ in range(3):
            if a.x == b.x and a.y == b.y and min(a.z, b.z) < capsule.radius and max(a.z, b.z) > too_high:
                corner = Vec3d(a.x, a.y, 0)
                time = _corner_hit_time(corner, step, capsule.radius)
                if time < earliest:
                    earliest = time
                    normal = (step * time - corner).normalized()
                    half_plane = HalfPlane(to_vec3(normal), f32(-normal.dot(step) * time), entry.triangle)
            a, b, c = b, c, a
    return half_plane


@jit
def _corner_hit_time(corner: Vec3d, move: Vec3d, radius: f64) -> f64:
    """When a circle that moves from the origin meets a point, if it would go on to overlap it; else 1 or more."""
    closing = corner.dot(move)
    outside = corner.length_squared() - radius * radius
    nearest = corner - move * min(closing / move.length_squared(), 1.0) if closing > 0 else corner
    if closing <= 0 or outside < -2 * radius * SLOP or nearest.length() >= radius - SLOP:
        return 1.0
    return max(outside, 0.0) / (closing + math.sqrt(closing * closing - move.length_squared() * outside))


@jit(inline=False)
def _projects_onto(triangle: Triangle, start: Vec3d, length: f64) -> bool:
    """Whether any part of a vertical segment projects onto a triangle."""
    below, above = triangle.edge_distances(start), triangle.edge_distances(start + Vec3d(0, 0, length))
    first, last = 0.0, 1.0
    for _ in range(3):
        if min(below.x, above.x) > 0:
            return False
        if below.x > 0:
            first = max(first, below.x / (below.x - above.x))
        elif above.x > 0:
            last = min(last, below.x / (below.x - above.x))
        below, above = Vec3d(below.y, below.z, below.x), Vec3d(above.y, above.z, above.x)
    return first <= last


@jit
def clears_walls(
    walls: Span[CellEntry], triangles: Span[Triangle], capsule: WalkingCapsule, move: Vec3, foot_z: f32, reach: f32
) -> bool:
    """Whether the capsule ends a move clear of every wall, and grazes no tall one on the way."""
    line = from_point(capsule.foot) + to_vec3d(move.flat())
    rest = move.z - capsule.floor_gap
    for entry in walls:
        if entry.distance >= reach:
            break
        if entry.high - foot_z <= rest + HEIGHT_TOLERANCE or entry.low - foot_z >= max(move.z, 0.0) + capsule.height:
            continue
        triangle = triangles[entry.triangle]
        normal, gap = plane_separation(triangle, capsule)
        if min(gap, gap + normal.dot(to_vec3d(move))) >= -SLOP:
            continue
        if not _clears_wall_edges(triangle, capsule, line, move):
            return False
    return True


@jit(inline=False)
def _clears_wall_edges(triangle: Triangle, capsule: WalkingCapsule, line: Vec3d, move: Vec3) -> bool:
    rest = move.z - capsule.floor_gap
    if drop_sphere(triangle, line, capsule.radius, NO_REST).height > rest + HEIGHT_TOLERANCE:
        return False
    a, b, c = triangle.a - line, triangle.b - line, triangle.c - line
    for _ in range(3):
        if max(a.z, b.z) > capsule.contact_height + capsule.step_height and _grazes_edge(a, b, capsule, move):
            return False
        a, b, c = b, c, a
    return True


@jit
def _grazes_edge(a: Vec3d, b: Vec3d, capsule: WalkingCapsule, move: Vec3) -> bool:
    """Whether a move that ends at the origin comes near a part of an edge that is too high to step onto."""
    start, along = Vec3d(a.x, a.y, 0), Vec3d(b.x - a.x, b.y - a.y, 0)
    nearest, aside = closest_between_segments(start, along, Vec3d(0, 0, 0), -to_vec3d(move.flat()))
    if aside.length() >= capsule.radius - SLOP:
        return False
    uphill = math.copysign(capsule.radius, b.z - a.z)
    fraction = ((nearest - start).length() + uphill) / max(along.length(), 1e-9)
    return a.z + (b.z - a.z) * min(max(fraction, 0.0), 1.0) > capsule.contact_height + capsule.step_height
