"""The short cut: one short step of an upright capsule, answered from a baked cell with no sweep.

It knows open floor, hills, stairs, flat walls and the corners between them. It gives the place that sweeping would,
or it declines.
"""

import math

from warband.kernel import Span, Vec3, Vec3d, f32, f64, i32, jit, struct
from warband.spatial.floor import ROUNDING, UNKNOWN, Facet, Floors, swept_radius
from warband.spatial.floor_drop import drop_on, level_gap, no_drop
from warband.spatial.floor_fence import Fence, within_fences
from warband.spatial.floor_walls import Walker, facing, passes_walls, wall_in_the_way
from warband.spatial.shapes import TOUCH, exact, place, rounded
from warband.spatial.triangle import Triangle

LONGEST_STRIDE = 0.75  # times the radius: short enough that nothing can lie unseen between its two ends


@struct
class Stride:
    """Where a step ends. The defaults decline to say."""

    known: bool = False
    move: Vec3 = Vec3(0, 0, 0)
    normal: Vec3 = Vec3(0, 0, 0)
    rise: f32 = 0.0
    triangle: i32 = UNKNOWN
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
    best, lowest, floor, ceiling = no_drop(), f64(walker.rise - walker.step - walker.radius), UNKNOWN, f32(math.inf)
    for facet in facets:
        if facet.gap >= walker.radius:
            break
        if facet.low - level >= walker.height:
            ceiling = min(ceiling, facet.low - level)
        elif facet.high - level > lowest + ROUNDING:
            if facet.triangle == UNKNOWN:
                return Stride()
            drop = drop_on(triangles[facet.triangle], line, radius, lowest)
            if drop.height > lowest:
                best, lowest, floor = drop, drop.height, facet.triangle
    climb = f32(best.height) + walker.gap
    if floor < 0 or abs(best.contact.z - walker.rise) > walker.step or climb + walker.height > ceiling:
        return Stride()
    normal = rounded(Vec3d(0, 0, best.height + radius) - best.contact) * (1 / walker.radius)
    if normal.z < walker.walkable and not best.on_face:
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
            on_tread |= abs(triangle.normal.z) >= walker.walkable and abs(drop.height - rest) < ROUNDING
            if drop.on_face and below < drop.height < rest + ROUNDING:
                below, normal = drop.height, rounded(triangle.normal * math.copysign(1.0, triangle.normal.z))
    return normal if on_tread else Vec3(0, 0, 0)


@jit(inline=False)
def _stride_by_walls(floors: Floors, triangles: Span[Triangle], walker: Walker, wanted: Vec3, reach: f32) -> Stride:
    level, move, wall = f32(walker.foot.z - floors.origin.z), wanted, Fence()
    for _ in range(3):
        cell = floors.cells[floors.cell_at(walker.foot.x + move.x, walker.foot.y + move.y)]
        walls = floors.facets[cell.walls : cell.end]
        met = wall_in_the_way(walls, triangles, walker, move, level)
        if met.what >= 0:
            move, wall = within_fences(wanted, met, wall), met
            continue
        end = _settle(floors.facets[cell.first : cell.walls], triangles, walker, move, level)
        leaning = wall.what >= 0 and abs(triangles[wall.what].normal.z * end.move.z) > TOUCH
        if not end.known or leaning or not passes_walls(walls, triangles, walker, end.move, level, reach):
            break
        return Stride(True, end.move, end.normal, end.rise, end.triangle, end.on_face, wall)
    return Stride()
