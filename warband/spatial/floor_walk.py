"""The short cut: one short step of an upright capsule, answered from a baked cell with no sweep.

It knows open floor, hills, stairs, flat walls and the corners between them. It gives the place that sweeping would,
or it declines.
"""

import math

from warband.kernel import Point, Span, Vec3, Vec3d, copy, f32, f64, i32, jit, struct
from warband.spatial.floor import NO_FACET, UNKNOWN, Facet, Floors, swept_radius
from warband.spatial.floor_drop import GRAZE, NOWHERE, drop_on, level_gap, no_drop
from warband.spatial.shapes import TOUCH, exact, place, rounded
from warband.spatial.triangle import Triangle, nearest_between

LONGEST_STRIDE = 0.75  # times the radius: short enough that nothing can lie unseen between its two ends
_ROUNDING = 1e-5  # metres, of a facet's heights
_PARALLEL = 1e-6  # the squared sine of the angle below which two fences have no corner


@struct
class Fence:
    """A level move may go at most `room` against `normal`, which is level and of length 1. The default is no fence."""

    normal: Vec3 = Vec3(0, 0, 0)
    room: f32 = 0.0
    what: i32 = -1  # a triangle, or whatever its maker wants to remember

    @jit
    def excess(self, move: Vec3) -> f32:
        return -self.normal.dot(move) - self.room

    @jit
    def after(self, move: Vec3) -> "Fence":
        return Fence(self.normal, max(-self.excess(move), 0.0), self.what)


@jit
def within_fences(move: Vec3, latest: Fence, earlier: Fence) -> Vec3:
    """The nearest move that crosses neither fence: along the latest, or else into the corner of the two."""
    slid = move + latest.normal * max(latest.excess(move), 0.0)
    cosine = latest.normal.dot(earlier.normal)
    sine_squared = 1 - cosine * cosine
    if earlier.excess(slid) <= TOUCH * 0.1 or sine_squared < _PARALLEL:
        return slid
    corner = latest.normal * (cosine * earlier.room - latest.room) + earlier.normal * (
        cosine * latest.room - earlier.room
    )
    return (corner / sine_squared).limited(move.length())


@struct
class Walker:
    foot: Point
    radius: f32
    height: f32
    rise: f32 = 0.0  # how far above the foot the floor touches it now
    step: f32 = 0.0
    walkable: f32 = 1.0
    gap: f32 = 0.0  # kept above the floor


@struct
class Stride:
    """Where a step ends. The defaults decline to say."""

    known: bool = False
    move: Vec3 = Vec3(0, 0, 0)
    normal: Vec3 = Vec3(0, 0, 0)
    rise: f32 = 0.0
    floor: Facet = NO_FACET
    on_face: bool = False  # and not on an edge
    wall: Fence = Fence()  # the last that it slid along


@jit
def stride(floors: Floors, triangles: Span[Triangle], walker: Walker, move: Vec3) -> Stride:
    """A level move of at most LONGEST_STRIDE radii."""
    reach = swept_radius(walker.radius, move.length())
    if reach > floors.reach:
        return Stride()
    cell = floors.cells[floors.cell_at(walker.foot.x + move.x, walker.foot.y + move.y)]
    level = f32(walker.foot.z - floors.origin.z)
    if cell.open < reach:
        return _stride_by_walls(floors, triangles, walker, move, reach)
    return _settle(floors.facets[cell.first : cell.walls], triangles, walker, move, level)


@jit
def is_free_flight(floors: Floors, triangles: Span[Triangle], walker: Walker, move: Vec3) -> bool:
    """Whether a move through the air surely touches nothing."""
    middle, reach = walker.foot + move * 0.5, walker.radius + move.flat().length() * 0.5
    if reach > floors.reach:
        return False
    cell, level = floors.cells[floors.cell_at(middle.x, middle.y)], f32(walker.foot.z - floors.origin.z)
    lowest, highest = level + min(move.z, 0.0), level + max(move.z, 0.0) + walker.height
    for facet in floors.facets[cell.first : cell.end]:
        if (facet.gap < reach) & (facet.high >= lowest) & (facet.low <= highest):
            if facet.triangle == UNKNOWN:
                return False
            normal, gap = facing(triangles[facet.triangle], walker)
            if min(gap, gap + normal.dot(exact(move))) < -TOUCH:
                towards, distance = level_gap(triangles[facet.triangle], place(walker.foot))
                if distance - max(towards.dot(exact(move)), 0.0) < walker.radius - TOUCH:
                    return False
    return True


@jit
def _settle(facets: Span[Facet], triangles: Span[Triangle], walker: Walker, move: Vec3, level: f32) -> Stride:
    """Lower the capsule onto the floors at the end of a move. `level` is the height of its foot, as facets count."""
    line, radius = place(walker.foot) + exact(move), f64(walker.radius)
    best, lowest, floor, ceiling = no_drop(), f64(walker.rise - walker.step - walker.radius), NO_FACET, f32(math.inf)
    for facet in facets:
        if facet.gap >= walker.radius:
            break
        if facet.low - level >= walker.height:
            ceiling = min(ceiling, facet.low - level)
        elif facet.high - level > lowest + _ROUNDING:
            if facet.triangle == UNKNOWN:
                return Stride()
            drop = drop_on(triangles[facet.triangle], line, radius, lowest)
            if drop.height > lowest:
                best, lowest, floor = drop, drop.height, copy(facet)
    climb = f32(best.height) + walker.gap
    if floor.triangle < 0 or abs(best.contact.z - walker.rise) > walker.step or climb + walker.height > ceiling:
        return Stride()
    normal = rounded(Vec3d(0, 0, best.height + radius) - best.contact) * (1 / walker.radius)
    if normal.z < walker.walkable:
        normal = _floor_below_step(facets, triangles, walker, line, best.height)
    return Stride(
        normal.z >= walker.walkable, move.with_z(climb), normal, f32(best.contact.z) - climb, floor, best.on_face
    )


@jit(inline=False)
def _floor_below_step(facets: Span[Facet], triangles: Span[Triangle], walker: Walker, line: Vec3d, rest: f64) -> Vec3:
    """The normal of the floor that a capsule hanging on the edge of a walkable tread stands over, or zero."""
    on_tread, below, normal = False, rest - walker.step, Vec3(0, 0, 0)
    for facet in facets:
        if facet.triangle != UNKNOWN and facet.gap < walker.radius:
            triangle = triangles[facet.triangle]
            drop = drop_on(triangle, line, walker.radius, below)
            on_tread |= abs(triangle.normal.z) >= walker.walkable and abs(drop.height - rest) < _ROUNDING
            if drop.on_face and below < drop.height < rest + _ROUNDING:
                below, normal = drop.height, rounded(triangle.normal * math.copysign(1.0, triangle.normal.z))
    return normal if on_tread else Vec3(0, 0, 0)


@jit(inline=False)
def _stride_by_walls(floors: Floors, triangles: Span[Triangle], walker: Walker, wanted: Vec3, reach: f32) -> Stride:
    level, move, wall = f32(walker.foot.z - floors.origin.z), wanted, Fence()
    for _ in range(3):
        cell = floors.cells[floors.cell_at(walker.foot.x + move.x, walker.foot.y + move.y)]
        walls = floors.facets[cell.walls : cell.end]
        met = _wall_in_the_way(walls, triangles, walker, move, level)
        if met.what >= 0:
            move, wall = within_fences(wanted, met, wall), met
            continue
        end = _settle(floors.facets[cell.first : cell.walls], triangles, walker, move, level)
        leaning = wall.what >= 0 and abs(triangles[wall.what].normal.z * end.move.z) > TOUCH
        if not end.known or leaning or not _passes_walls(walls, triangles, walker, end.move, level, reach):
            break
        return Stride(True, end.move, end.normal, end.rise, end.floor, end.on_face, wall)
    return Stride()


@jit
def facing(triangle: Triangle, walker: Walker) -> tuple[Vec3d, f64]:
    """A triangle's normal on the capsule's side, and the gap from its plane to the capsule."""
    half = 0.5 * walker.height
    middle = triangle.normal.dot(place(walker.foot) + Vec3d(0, 0, half) - triangle.a)
    gap = abs(middle) - abs(triangle.normal.z) * (half - walker.radius) - walker.radius
    return triangle.normal * math.copysign(1.0, middle), gap


@jit
def _wall_in_the_way(walls: Span[Facet], triangles: Span[Triangle], walker: Walker, move: Vec3, level: f32) -> Fence:
    """A face that the capsule would sink into and cannot step onto, met squarely enough to need no sweep."""
    too_high = max(walker.rise + walker.step + 0.01, walker.radius)
    fence, met_at_first, met_at_last = Fence(), False, False
    for facet in walls:
        if facet.gap >= walker.radius:
            break
        if facet.high - level < too_high or facet.low - level >= walker.height:
            continue
        triangle = triangles[facet.triangle]
        normal, gap = facing(triangle, walker)
        closing = -normal.dot(exact(move))
        if gap < -GRAZE or gap - closing >= -TOUCH or closing <= TOUCH * 0.1:
            continue
        # Were the first touch off the face, it would be on an edge, and turn the move another way.
        height = walker.height - walker.radius if normal.z < -TOUCH else min(too_high, walker.height - walker.radius)
        probe = place(walker.foot) + Vec3d(0, 0, height)
        met_at_first |= triangle.covers(probe + exact(move) * (max(gap, 0.0) / closing))
        met_at_last |= triangle.covers(probe + exact(move))
        if fence.what < 0 and met_at_first:
            across = rounded(normal).flat()
            fence = Fence(across.normalized(), f32(max(gap, 0.0)) / across.length(), facet.triangle)
        if met_at_first and met_at_last:
            return fence
    return Fence()


@jit
def _passes_walls(
    walls: Span[Facet], triangles: Span[Triangle], walker: Walker, move: Vec3, level: f32, reach: f32
) -> bool:
    """Whether the capsule ends a move clear of every wall, and brushes no tall one on the way."""
    line, rest = place(walker.foot) + exact(move.flat()), move.z - walker.gap
    for facet in walls:
        if facet.gap >= reach:
            break
        if facet.high - level <= rest + _ROUNDING or facet.low - level >= max(move.z, 0.0) + walker.height:
            continue
        triangle = triangles[facet.triangle]
        normal, gap = facing(triangle, walker)
        if min(gap, gap + normal.dot(exact(move))) >= -1.5 * TOUCH:
            continue
        if not _passes_end_of_wall(triangle, walker, line, move):
            return False
    return True


@jit(inline=False)
def _passes_end_of_wall(triangle: Triangle, walker: Walker, line: Vec3d, move: Vec3) -> bool:
    rest = move.z - walker.gap
    if drop_on(triangle, line, walker.radius, NOWHERE).height > rest + _ROUNDING:
        return False
    a, b, c = triangle.a - line, triangle.b - line, triangle.c - line
    for _ in range(3):
        if max(a.z, b.z) > walker.rise + walker.step:
            start, along = Vec3d(a.x, a.y, 0), Vec3d(b.x - a.x, b.y - a.y, 0)
            aside = nearest_between(start, along, Vec3d(0, 0, 0), -exact(move.flat()))[1]
            if aside.length() < walker.radius - GRAZE:
                return False
        a, b, c = b, c, a
    return True
