"""An upright capsule among the walls of a baked cell: which one it slides along, and whether it is clear of all.

`level` is always the height of the capsule's foot as facets count it.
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
    foot: Point
    radius: f32
    height: f32
    rise: f32 = 0.0  # how far above the foot the floor touches it now
    step: f32 = 0.0
    walkable: f32 = 1.0
    gap: f32 = 0.0  # kept above the floor


@jit
def facing(triangle: Triangle, walker: Walker) -> tuple[Vec3d, f64]:
    """A triangle's normal on the capsule's side, and the gap from its plane to the capsule."""
    half = 0.5 * walker.height
    middle = triangle.normal.dot(place(walker.foot) + Vec3d(0, 0, half) - triangle.a)
    gap = abs(middle) - abs(triangle.normal.z) * (half - walker.radius) - walker.radius
    return triangle.normal * math.copysign(1.0, middle), gap


@jit
def above_any_step(walker: Walker) -> f32:
    """The height over its foot from which a face is a wall to it."""
    return max(walker.rise + walker.step + 0.01, walker.radius)


@jit
def wall_in_the_way(walls: Span[Facet], triangles: Span[Triangle], walker: Walker, move: Vec3, level: f32) -> Fence:
    """A face that the capsule would sink into and cannot step onto, met squarely enough to need no sweep."""
    too_high = above_any_step(walker)
    fence, met_at_first, met_at_last = Fence(), False, False
    for facet in walls:
        if facet.gap >= walker.radius:
            break
        if facet.high - level < too_high or facet.low - level >= walker.height:
            continue
        triangle = triangles[facet.triangle]
        normal, gap = facing(triangle, walker)
        closing = -normal.dot(exact(move))
        if gap < -TOUCH or gap - closing >= -TOUCH or closing <= TOUCH * 0.1:
            continue
        # Were the first touch off the face, it would be on an edge, and turn the move another way.
        top = walker.height - walker.radius
        low = top if normal.z < -TOUCH else min(too_high, top)
        axis, span = place(walker.foot) + Vec3d(0, 0, low), f32(0) if normal.z > TOUCH else top - low
        met_at_first |= _lies_across(triangle, axis + exact(move) * (max(gap, 0.0) / closing), span)
        met_at_last |= _lies_across(triangle, axis + exact(move), span)
        if fence.what < 0 and met_at_first:
            across = rounded(normal).flat()
            fence = Fence(across.normalized(), f32(max(gap, 0.0)) / across.length(), facet.triangle)
        if met_at_first and met_at_last:
            return fence
    return Fence()


@jit(inline=False)
def _lies_across(triangle: Triangle, start: Vec3d, span: f64) -> bool:
    """Whether any of an upright segment is straight in front of a triangle."""
    below, above = triangle.beyond_edges(start), triangle.beyond_edges(start + Vec3d(0, 0, span))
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
    walls: Span[Facet], triangles: Span[Triangle], walker: Walker, move: Vec3, level: f32, reach: f32
) -> bool:
    """Whether the capsule ends a move clear of every wall, and brushes no tall one on the way."""
    line, rest = place(walker.foot) + exact(move.flat()), move.z - walker.gap
    for facet in walls:
        if facet.gap >= reach:
            break
        if facet.high - level <= rest + ROUNDING or facet.low - level >= max(move.z, 0.0) + walker.height:
            continue
        triangle = triangles[facet.triangle]
        normal, gap = facing(triangle, walker)
        if min(gap, gap + normal.dot(exact(move))) >= -TOUCH:
            continue
        if not _passes_end_of_wall(triangle, walker, line, move):
            return False
    return True


@jit(inline=False)
def _passes_end_of_wall(triangle: Triangle, walker: Walker, line: Vec3d, move: Vec3) -> bool:
    rest = move.z - walker.gap
    if drop_on(triangle, line, walker.radius, NOWHERE).height > rest + ROUNDING:
        return False
    a, b, c = triangle.a - line, triangle.b - line, triangle.c - line
    for _ in range(3):
        if max(a.z, b.z) > walker.rise + walker.step and _brushes(a, b, walker, move):
            return False
        a, b, c = b, c, a
    return True


@jit
def _brushes(a: Vec3d, b: Vec3d, walker: Walker, move: Vec3) -> bool:
    """Whether a move that ends at the origin comes near a part of an edge that is too high to step onto."""
    start, along = Vec3d(a.x, a.y, 0), Vec3d(b.x - a.x, b.y - a.y, 0)
    nearest, aside = nearest_between(start, along, Vec3d(0, 0, 0), -exact(move.flat()))
    if aside.length() >= walker.radius - TOUCH:
        return False
    uphill = math.copysign(walker.radius, b.z - a.z)
    share = ((nearest - start).length() + uphill) / max(along.length(), 1e-9)
    return a.z + (b.z - a.z) * min(max(share, 0.0), 1.0) > walker.rise + walker.step
