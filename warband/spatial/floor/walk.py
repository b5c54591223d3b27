"""One short move of an upright capsule, resolved from a cell of the floor grid with no sweep.

It handles open floor, hills, stairs, flat walls and their corners. It gives the position that sweeping
would, or it leaves the move unresolved.
"""

import math

from warband.kernel import Span, Vec3, Vec3d, f32, f64, i32, jit, struct
from warband.spatial.collision.shapes import SLOP, from_point, to_vec3, to_vec3d
from warband.spatial.collision.triangle import Triangle
from warband.spatial.floor.grid import HEIGHT_TOLERANCE, UNKNOWN, CellEntry, FloorGrid, swept_radius
from warband.spatial.floor.half_plane import HalfPlane, clip_to_half_planes
from warband.spatial.floor.sphere_drop import drop_sphere, horizontal_separation, no_rest
from warband.spatial.floor.walls import (
    WalkingCapsule,
    clears_walls,
    find_blocking_corner,
    find_blocking_wall,
    plane_separation,
)

MAX_MOVE_RADII = 0.75  # the longest move, in radii: short enough that no obstacle can be missed between its two ends


@struct
class WalkResult:
    """Where a move ends. The default is unresolved."""

    is_resolved: bool = False
    move: Vec3 = Vec3(0, 0, 0)
    normal: Vec3 = Vec3(0, 0, 0)
    contact_height: f32 = 0.0
    triangle: i32 = UNKNOWN
    on_face: bool = False  # and not on an edge
    wall: HalfPlane = HalfPlane()  # the last that it slid along


@jit
def resolve_walk(grid: FloorGrid, triangles: Span[Triangle], capsule: WalkingCapsule, move: Vec3) -> WalkResult:
    """Resolve a horizontal move of at most MAX_MOVE_RADII radii."""
    reach = swept_radius(capsule.radius, move.length())
    if reach > grid.query_radius:
        return WalkResult()
    cell = grid.cells[grid.cell_at(capsule.foot.x + move.x, capsule.foot.y + move.y)]
    foot_z = f32(capsule.foot.z - grid.origin.z)
    if cell.wall_distance < reach:
        return _slide_along_walls(grid, triangles, capsule, move, reach)
    return _snap_to_floor(grid.entries[cell.first : cell.first_wall], triangles, capsule, move, foot_z)


@jit
def is_air_move_clear(grid: FloorGrid, triangles: Span[Triangle], capsule: WalkingCapsule, move: Vec3) -> bool:
    """True only if a move through the air touches nothing."""
    middle = capsule.foot + move * 0.5
    reach = capsule.radius + move.flat().length() * 0.5
    if reach > grid.query_radius:
        return False
    cell = grid.cells[grid.cell_at(middle.x, middle.y)]
    foot_z = f32(capsule.foot.z - grid.origin.z)
    lowest, highest = foot_z + min(move.z, 0.0), foot_z + max(move.z, 0.0) + capsule.height
    for entry in grid.entries[cell.first : cell.end]:
        if (entry.distance < reach) & (entry.high >= lowest) & (entry.low <= highest):
            if entry.triangle == UNKNOWN:
                return False
            normal, gap = plane_separation(triangles[entry.triangle], capsule)
            if min(gap, gap + normal.dot(to_vec3d(move))) < -SLOP:
                towards, distance = horizontal_separation(triangles[entry.triangle], from_point(capsule.foot))
                if distance - max(towards.dot(to_vec3d(move)), 0.0) < capsule.radius - SLOP:
                    return False
    return True


@jit
def _snap_to_floor(
    entries: Span[CellEntry], triangles: Span[Triangle], capsule: WalkingCapsule, move: Vec3, foot_z: f32
) -> WalkResult:
    """Lower the capsule onto the floor at the end of a move. `foot_z` is relative to the grid's origin."""
    line = from_point(capsule.foot) + to_vec3d(move)
    radius = f64(capsule.radius)
    best = no_rest()
    lowest = f64(capsule.contact_height - capsule.step_height - capsule.radius)
    floor = UNKNOWN
    ceiling = f32(math.inf)
    for entry in entries:
        if entry.distance >= capsule.radius:
            break
        if entry.low - foot_z >= capsule.height:
            ceiling = min(ceiling, entry.low - foot_z)
        elif entry.high - foot_z > lowest + HEIGHT_TOLERANCE:
            if entry.triangle == UNKNOWN:
                return WalkResult()
            drop = drop_sphere(triangles[entry.triangle], line, radius, lowest)
            if drop.height > lowest:
                best = drop
                lowest = drop.height
                floor = entry.triangle
    climb = f32(best.height) + capsule.floor_gap
    if (
        floor < 0
        or abs(best.contact.z - capsule.contact_height) > capsule.step_height
        or climb + capsule.height > ceiling
    ):
        return WalkResult()
    normal = to_vec3(Vec3d(0, 0, best.height + radius) - best.contact) * (1 / capsule.radius)
    if normal.z < capsule.min_normal_z and not best.on_face:
        normal = _normal_below_step(entries, triangles, capsule, line, best.height)
    return WalkResult(
        normal.z >= capsule.min_normal_z, move.with_z(climb), normal, f32(best.contact.z) - climb, floor, best.on_face
    )


@jit(inline=False)
def _normal_below_step(
    entries: Span[CellEntry], triangles: Span[Triangle], capsule: WalkingCapsule, line: Vec3d, rest: f64
) -> Vec3:
    """The normal of the floor that a capsule hanging on the edge of a walkable tread stands over, or zero."""
    on_tread = False
    below = rest - capsule.step_height
    normal = Vec3(0, 0, 0)
    for entry in entries:
        if entry.triangle != UNKNOWN and entry.distance < capsule.radius:
            triangle = triangles[entry.triangle]
            drop = drop_sphere(triangle, line, capsule.radius, below)
            on_tread |= abs(triangle.normal.z) >= capsule.min_normal_z and abs(drop.height - rest) < HEIGHT_TOLERANCE
            if drop.on_face and below < drop.height < rest + HEIGHT_TOLERANCE:
                below = drop.height
                normal = to_vec3(triangle.normal * math.copysign(1.0, triangle.normal.z))
    return normal if on_tread else Vec3(0, 0, 0)


@jit(inline=False)
def _slide_along_walls(
    grid: FloorGrid, triangles: Span[Triangle], capsule: WalkingCapsule, wanted: Vec3, reach: f32
) -> WalkResult:
    """Slide along the walls that block a move, and then snap to the floor."""
    foot_z = f32(capsule.foot.z - grid.origin.z)
    move = wanted
    wall = HalfPlane()
    for _ in range(3):
        cell = grid.cells[grid.cell_at(capsule.foot.x + move.x, capsule.foot.y + move.y)]
        walls = grid.entries[cell.first_wall : cell.end]
        blocking, meets_face = find_blocking_wall(walls, triangles, capsule, move, foot_z)
        if blocking.source >= 0:
            move = clip_to_half_planes(wanted, blocking, wall)
            wall = blocking
            continue
        end = _snap_to_floor(grid.entries[cell.first : cell.first_wall], triangles, capsule, move, foot_z)
        slides_on_slant = wall.source >= 0 and abs(triangles[wall.source].normal.z * end.move.z) > SLOP
        if not end.is_resolved or slides_on_slant:
            break
        if clears_walls(walls, triangles, capsule, end.move, foot_z, reach):
            return WalkResult(True, end.move, end.normal, end.contact_height, end.triangle, end.on_face, wall)
        if meets_face or wall.source >= 0:
            break
        wall = find_blocking_corner(walls, triangles, capsule, move, foot_z, reach)
        if wall.source < 0:
            break
        move = clip_to_half_planes(wanted, wall, HalfPlane())
    return WalkResult()
