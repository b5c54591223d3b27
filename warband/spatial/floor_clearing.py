"""Finding a walking body's free region."""

import math

from warband.kernel import Mut, Point, Span, Vec3, Vec3d, copy, f32, f64, jit, local
from warband.spatial.clearing import Clearing
from warband.spatial.floor import UNKNOWN, Floors
from warband.spatial.floor_fence import Fence
from warband.spatial.floor_walls import Walker, above_any_step, facing
from warband.spatial.shapes import TOUCH, Capsule, place, rod_of
from warband.spatial.triangle import Triangle, approach

MOST_FACETS = 96  # in a cell with more, a region would be left too soon to repay its cost
_FLUSH = 1e-6  # metres: a triangle that rises no higher above a face counts as coplanar with it


@jit(inline=False)
def clearing_round(
    grid: Floors,
    triangles: Span[Triangle],
    capsule: Walker,
    face: int,
    move: Vec3,
    wall: Fence,
    must_hold: bool,
) -> Clearing:
    """The free region of a capsule that rests inside a face. Its `height` includes any gap kept above the face.

    The region points along the wall that the capsule touches, or else along the move. With `must_hold`, the
    result is empty as soon as the move is seen to leave the face.
    """
    ahead = move.normalized() if move.length_squared() > 1e-12 else Vec3(1, 0, 0)
    ahead = ahead if wall.what < 0 else Vec3(wall.normal.y, -wall.normal.x, 0)
    region = local(Clearing(ahead.x, ahead.y, ahead=f32(0), forward=f32(0)))
    floor = triangles[face]
    up = floor.normal * math.copysign(1.0, floor.normal.z)
    _keep_on_face(region, floor, place(capsule.foot) - up * capsule.radius)
    if must_hold and not region.holds(move):
        return Clearing()
    if wall.what >= 0 and not _keep_along(region, triangles, wall.what, capsule, up):
        return Clearing()
    cell = grid.cells[grid.cell_at(capsule.foot.x, capsule.foot.y)]
    if cell.end - cell.first > MOST_FACETS:
        return Clearing()
    relief = _keep_in_cell(region, grid, capsule) * (abs(up.x) + abs(up.y)) / up.z
    low = f32(max(capsule.foot.z - relief, min(floor.a.z, floor.b.z, floor.c.z)) - grid.origin.z) - capsule.radius
    high = f32(min(capsule.foot.z + relief, max(floor.a.z, floor.b.z, floor.c.z)) - grid.origin.z) + capsule.height
    for entry in grid.facets[cell.first : cell.end]:
        if (entry.high < low) | (entry.low > high + capsule.radius):
            continue
        if entry.triangle == UNKNOWN:
            return Clearing()
        other = triangles[entry.triangle]
        protrudes = max(up.dot(other.a), up.dot(other.b), up.dot(other.c)) - up.dot(floor.a) > _FLUSH
        if protrudes and not _keep_off(region, other, capsule, up):
            return Clearing()
    return copy(region)


@jit
def height_over(floor: Triangle, foot: Point, radius: f32) -> f32:
    """The height of a capsule above where it would rest on a triangle's plane."""
    up = floor.normal * math.copysign(1.0, floor.normal.z)
    return f32((up.dot(place(foot) - floor.a) - radius) / up.z + radius)


@jit
def _keep_in_cell(region: Mut[Clearing], grid: Floors, capsule: Walker) -> f64:
    """Clip to the area whose triangles the cell lists. Returns that area's width."""
    x, y, half = grid.place_in_cell(capsule.foot.x, capsule.foot.y)
    half += grid.reach - capsule.radius
    region.bound(1, 0, half - x)
    region.bound(-1, 0, half + x)
    region.bound(0, 1, half - y)
    region.bound(0, -1, half + y)
    return 2 * half


@jit
def _keep_on_face(region: Mut[Clearing], floor: Triangle, contact: Vec3d) -> None:
    a, b, c = floor.a - contact, floor.b - contact, floor.c - contact
    side = math.copysign(1.0, floor.normal.z)
    for _ in range(3):
        x, y = (b.y - a.y) * side, (a.x - b.x) * side
        region.bound(x, y, x * a.x + y * a.y)
        a, b, c = b, c, a


@jit
def _keep_along(region: Mut[Clearing], triangles: Span[Triangle], wall_index: int, capsule: Walker, up: Vec3d) -> bool:
    """Clip so that a point of the axis above step height stays in front of a vertical wall. False if none is."""
    wall = triangles[wall_index]
    lowest, highest = above_any_step(capsule), capsule.height - capsule.radius
    if abs(wall.normal.z) > _FLUSH or facing(wall, capsule)[1] > 0.1 * TOUCH or lowest > highest:
        return False
    below = wall.beyond_edges(place(capsule.foot) + Vec3d(0, 0, lowest))
    above = wall.beyond_edges(place(capsule.foot) + Vec3d(0, 0, highest))
    outside = below if max(below.x, below.y, below.z) < max(above.x, above.y, above.z) else above
    a, b, c = wall.a, wall.b, wall.c
    for _ in range(3):
        out = (b - a).cross(wall.normal)
        region.bound(out.x - out.z * up.x / up.z, out.y - out.z * up.y / up.z, -outside.x)
        a, b, c = b, c, a
        outside = Vec3d(outside.y, outside.z, outside.x)
    region.wall = wall_index
    return max(outside.x, outside.y, outside.z) < 0


@jit
def _keep_off(region: Mut[Clearing], other: Triangle, capsule: Walker, up: Vec3d) -> bool:
    """Clip by a triangle's plane, or else by the plane that best separates it from the capsule. False on overlap."""
    normal, gap = facing(other, capsule)
    if gap < -0.5 * TOUCH:
        hit = approach(other, rod_of(Capsule(capsule.foot, capsule.radius, capsule.height)), Vec3d(0, 0, 0), 0.0)
        normal = hit.normal
        gap = hit.gap
    lean = normal.z * (1 / up.z)  # the capsule rises and falls with the floor
    region.bound(up.x * lean - normal.x, up.y * lean - normal.y, max(gap, 0.0) + _FLUSH)
    return gap > -0.5 * TOUCH
