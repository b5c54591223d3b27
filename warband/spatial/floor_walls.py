"""An upright capsule against the walls of a floor grid cell: which one it slides along, and whether it clears all.

`foot_z` is always the height of the capsule's foot, relative to the grid's origin.
"""

import math

from warband.kernel import Point, Span, Vec3, Vec3d, f32, f64, jit, struct
from warband.spatial.floor import ROUNDING, Facet
from warband.spatial.floor_drop import NOWHERE, drop_on
from warband.spatial.floor_fence import Fence
from warband.spatial.shapes import TOUCH, exact, place, rounded
from warband.spatial.triangle import Triangle, nearest_between


@struct
class Walker:
    """An upright capsule, with its limits for walking."""

    foot: Point
    radius: f32
    height: f32
    rise: f32 = 0.0  # how far above the foot the floor touches it now
    step: f32 = 0.0
    walkable: f32 = 1.0  # of a floor that it can stand on
    gap: f32 = 0.0  # kept above the floor


@jit
def facing(triangle: Triangle, capsule: Walker) -> tuple[Vec3d, f64]:
    """A triangle's normal on the capsule's side, and the gap from its plane to the capsule."""
    half = 0.5 * capsule.height
    middle = triangle.normal.dot(place(capsule.foot) + Vec3d(0, 0, half) - triangle.a)
    gap = abs(middle) - abs(triangle.normal.z) * (half - capsule.radius) - capsule.radius
    return triangle.normal * math.copysign(1.0, middle), gap


@jit
def above_any_step(capsule: Walker) -> f32:
    """The height above a capsule's foot from which a face is a wall, and not a step."""
    return max(capsule.rise + capsule.step + 0.01, capsule.radius)


@jit
def wall_in_the_way(walls: Span[Facet], triangles: Span[Triangle], capsule: Walker, move: Vec3, foot_z: f32) -> Fence:
    """The half-plane of a face that blocks a move, is too high to step onto, and is hit away from its edges."""
    too_high = above_any_step(capsule)
    half_plane = Fence()
    on_face_at_contact, on_face_at_end = False, False
    for entry in walls:
        if entry.gap >= capsule.radius:
            break
        if entry.high - foot_z < too_high or entry.low - foot_z >= capsule.height:
            continue
        triangle = triangles[entry.triangle]
        normal, gap = facing(triangle, capsule)
        closing = -normal.dot(exact(move))
        if gap < -TOUCH or gap - closing >= -TOUCH or closing <= TOUCH * 0.1:
            continue
        # A first contact off the face would be on an edge, which deflects the move differently.
        top = capsule.height - capsule.radius
        low = top if normal.z < -TOUCH else min(too_high, top)
        axis = place(capsule.foot) + Vec3d(0, 0, low)
        length = f32(0) if normal.z > TOUCH else top - low
        on_face_at_contact |= _lies_across(triangle, axis + exact(move) * (max(gap, 0.0) / closing), length)
        on_face_at_end |= _lies_across(triangle, axis + exact(move), length)
        if half_plane.what < 0 and on_face_at_contact:
            across = rounded(normal).flat()
            half_plane = Fence(across.normalized(), f32(max(gap, 0.0)) / across.length(), entry.triangle)
        if on_face_at_contact and on_face_at_end:
            return half_plane
    return Fence()


@jit(inline=False)
def _lies_across(triangle: Triangle, start: Vec3d, length: f64) -> bool:
    """Whether any part of a vertical segment projects onto a triangle."""
    below, above = triangle.beyond_edges(start), triangle.beyond_edges(start + Vec3d(0, 0, length))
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
def passes_walls(
    walls: Span[Facet], triangles: Span[Triangle], capsule: Walker, move: Vec3, foot_z: f32, reach: f32
) -> bool:
    """Whether the capsule ends a move clear of every wall, and grazes no tall one on the way."""
    line = place(capsule.foot) + exact(move.flat())
    rest = move.z - capsule.gap
    for entry in walls:
        if entry.gap >= reach:
            break
        if entry.high - foot_z <= rest + ROUNDING or entry.low - foot_z >= max(move.z, 0.0) + capsule.height:
            continue
        triangle = triangles[entry.triangle]
        normal, gap = facing(triangle, capsule)
        if min(gap, gap + normal.dot(exact(move))) >= -TOUCH:
            continue
        if not _passes_end_of_wall(triangle, capsule, line, move):
            return False
    return True


@jit(inline=False)
def _passes_end_of_wall(triangle: Triangle, capsule: Walker, line: Vec3d, move: Vec3) -> bool:
    rest = move.z - capsule.gap
    if drop_on(triangle, line, capsule.radius, NOWHERE).height > rest + ROUNDING:
        return False
    a, b, c = triangle.a - line, triangle.b - line, triangle.c - line
    for _ in range(3):
        if max(a.z, b.z) > capsule.rise + capsule.step and _brushes(a, b, capsule, move):
            return False
        a, b, c = b, c, a
    return True


@jit
def _brushes(a: Vec3d, b: Vec3d, capsule: Walker, move: Vec3) -> bool:
    """Whether a move that ends at the origin comes near a part of an edge that is too high to step onto."""
    start, along = Vec3d(a.x, a.y, 0), Vec3d(b.x - a.x, b.y - a.y, 0)
    nearest, aside = nearest_between(start, along, Vec3d(0, 0, 0), -exact(move.flat()))
    if aside.length() >= capsule.radius - TOUCH:
        return False
    uphill = math.copysign(capsule.radius, b.z - a.z)
    fraction = ((nearest - start).length() + uphill) / max(along.length(), 1e-9)
    return a.z + (b.z - a.z) * min(max(fraction, 0.0), 1.0) > capsule.rise + capsule.step
