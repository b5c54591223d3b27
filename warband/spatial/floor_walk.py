"""One short move of an upright capsule, resolved from a cell of the floor grid with no sweep.

It handles open floor, hills, stairs, flat walls and the corners between them. It gives the position that sweeping
would, or it leaves the move unresolved.
"""

import math

from warband.kernel import Span, Vec3, Vec3d, f32, f64, i32, jit, struct
from warband.spatial.floor import ROUNDING, UNKNOWN, Facet, Floors, swept_radius
from warband.spatial.floor_drop import drop_on, level_gap, no_drop
from warband.spatial.floor_fence import Fence, within_fences
from warband.spatial.floor_walls import Walker, facing, passes_walls, wall_in_the_way
from warband.spatial.shapes import TOUCH, exact, place, rounded
from warband.spatial.triangle import Triangle

LONGEST_STRIDE = 0.75  # the longest move, in radii: short enough that no obstacle can be missed between its two ends


@struct
class Stride:
    """Where a move ends. The default is unresolved."""

    known: bool = False
    move: Vec3 = Vec3(0, 0, 0)
    normal: Vec3 = Vec3(0, 0, 0)
    rise: f32 = 0.0
    triangle: i32 = UNKNOWN
    on_face: bool = False  # and not on an edge
    wall: Fence = Fence()  # the last that it slid along


@jit
def stride(grid: Floors, triangles: Span[Triangle], capsule: Walker, move: Vec3) -> Stride:
    """Resolve a horizontal move of at most MAX_MOVE_RADII radii."""
    reach = swept_radius(capsule.radius, move.length())
    if reach > grid.reach:
        return Stride()
    cell = grid.cells[grid.cell_at(capsule.foot.x + move.x, capsule.foot.y + move.y)]
    foot_z = f32(capsule.foot.z - grid.origin.z)
    if cell.open < reach:
        return _stride_by_walls(grid, triangles, capsule, move, reach)
    return _settle(grid.facets[cell.first : cell.walls], triangles, capsule, move, foot_z)


@jit
def is_free_flight(grid: Floors, triangles: Span[Triangle], capsule: Walker, move: Vec3) -> bool:
    """True only if a move through the air touches nothing."""
    middle = capsule.foot + move * 0.5
    reach = capsule.radius + move.flat().length() * 0.5
    if reach > grid.reach:
        return False
    cell = grid.cells[grid.cell_at(middle.x, middle.y)]
    foot_z = f32(capsule.foot.z - grid.origin.z)
    lowest, highest = foot_z + min(move.z, 0.0), foot_z + max(move.z, 0.0) + capsule.height
    for entry in grid.facets[cell.first : cell.end]:
        if (entry.gap < reach) & (entry.high >= lowest) & (entry.low <= highest):
            if entry.triangle == UNKNOWN:
                return False
            normal, gap = facing(triangles[entry.triangle], capsule)
            if min(gap, gap + normal.dot(exact(move))) < -TOUCH:
                towards, distance = level_gap(triangles[entry.triangle], place(capsule.foot))
                if distance - max(towards.dot(exact(move)), 0.0) < capsule.radius - TOUCH:
                    return False
    return True


@jit
def _settle(entries: Span[Facet], triangles: Span[Triangle], capsule: Walker, move: Vec3, foot_z: f32) -> Stride:
    """Lower the capsule onto the floor at the end of a move. `foot_z` is relative to the grid's origin."""
    line = place(capsule.foot) + exact(move)
    radius = f64(capsule.radius)
    best = no_drop()
    lowest = f64(capsule.rise - capsule.step - capsule.radius)
    floor = UNKNOWN
    ceiling = f32(math.inf)
    for entry in entries:
        if entry.gap >= capsule.radius:
            break
        if entry.low - foot_z >= capsule.height:
            ceiling = min(ceiling, entry.low - foot_z)
        elif entry.high - foot_z > lowest + ROUNDING:
            if entry.triangle == UNKNOWN:
                return Stride()
            drop = drop_on(triangles[entry.triangle], line, radius, lowest)
            if drop.height > lowest:
                best = drop
                lowest = drop.height
                floor = entry.triangle
    climb = f32(best.height) + capsule.gap
    if floor < 0 or abs(best.contact.z - capsule.rise) > capsule.step or climb + capsule.height > ceiling:
        return Stride()
    normal = rounded(Vec3d(0, 0, best.height + radius) - best.contact) * (1 / capsule.radius)
    if normal.z < capsule.walkable and not best.on_face:
        normal = _floor_below_step(entries, triangles, capsule, line, best.height)
    return Stride(
        normal.z >= capsule.walkable, move.with_z(climb), normal, f32(best.contact.z) - climb, floor, best.on_face
    )


@jit(inline=False)
def _floor_below_step(entries: Span[Facet], triangles: Span[Triangle], capsule: Walker, line: Vec3d, rest: f64) -> Vec3:
    """The normal of the floor that a capsule hanging on the edge of a walkable tread stands over, or zero."""
    on_tread = False
    below = rest - capsule.step
    normal = Vec3(0, 0, 0)
    for entry in entries:
        if entry.triangle != UNKNOWN and entry.gap < capsule.radius:
            triangle = triangles[entry.triangle]
            drop = drop_on(triangle, line, capsule.radius, below)
            on_tread |= abs(triangle.normal.z) >= capsule.walkable and abs(drop.height - rest) < ROUNDING
            if drop.on_face and below < drop.height < rest + ROUNDING:
                below = drop.height
                normal = rounded(triangle.normal * math.copysign(1.0, triangle.normal.z))
    return normal if on_tread else Vec3(0, 0, 0)


@jit(inline=False)
def _stride_by_walls(grid: Floors, triangles: Span[Triangle], capsule: Walker, wanted: Vec3, reach: f32) -> Stride:
    """Slide along the walls that block a move, and then snap to the floor."""
    foot_z = f32(capsule.foot.z - grid.origin.z)
    move = wanted
    wall = Fence()
    for _ in range(3):
        cell = grid.cells[grid.cell_at(capsule.foot.x + move.x, capsule.foot.y + move.y)]
        walls = grid.facets[cell.walls : cell.end]
        blocking = wall_in_the_way(walls, triangles, capsule, move, foot_z)
        if blocking.what >= 0:
            move = within_fences(wanted, blocking, wall)
            wall = blocking
            continue
        end = _settle(grid.facets[cell.first : cell.walls], triangles, capsule, move, foot_z)
        slides_on_slant = wall.what >= 0 and abs(triangles[wall.what].normal.z * end.move.z) > TOUCH
        if not end.known or slides_on_slant or not passes_walls(walls, triangles, capsule, end.move, foot_z, reach):
            break
        return Stride(True, end.move, end.normal, end.rise, end.triangle, end.on_face, wall)
    return Stride()
