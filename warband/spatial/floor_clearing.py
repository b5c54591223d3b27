"""Finding the clearing round a walking body, among the triangles that its baked cell lists."""

import math

from warband.kernel import Mut, Point, Span, Vec3, Vec3d, copy, f32, f64, jit, local
from warband.spatial.clearing import Clearing
from warband.spatial.floor import UNKNOWN, Floors
from warband.spatial.floor_fence import Fence
from warband.spatial.floor_walls import Walker, above_any_step, facing
from warband.spatial.shapes import TOUCH, Capsule, place, rod_of
from warband.spatial.triangle import Triangle, approach

MOST_FACETS = 96  # among more, a clearing would be left too soon to repay its making
_FLUSH = 1e-6  # metres: what stands no higher above a face is level with it


@jit(inline=False)
def clearing_round(
    floors: Floors, triangles: Span[Triangle], walker: Walker, face: int, move: Vec3, wall: Fence, must_hold: bool
) -> Clearing:
    """For a capsule that rests inside a face, and whose `height` includes any gap that it keeps above that.

    It points along the wall that the capsule leans on, or else along the move. `must_hold` gives up early where the
    move would leave the face.
    """
    ahead = move.normalized() if move.length_squared() > 1e-12 else Vec3(1, 0, 0)
    ahead = ahead if wall.what < 0 else Vec3(wall.normal.y, -wall.normal.x, 0)
    clearing, floor = local(Clearing(ahead.x, ahead.y, ahead=f32(0), forward=f32(0))), triangles[face]
    up = floor.normal * math.copysign(1.0, floor.normal.z)
    _keep_on_face(clearing, floor, place(walker.foot) - up * walker.radius)
    if must_hold and not clearing.holds(move):
        return Clearing()
    if wall.what >= 0 and not _keep_along(clearing, triangles, wall.what, walker, up):
        return Clearing()
    cell = floors.cells[floors.cell_at(walker.foot.x, walker.foot.y)]
    if cell.end - cell.first > MOST_FACETS:
        return Clearing()
    relief = _keep_in_cell(clearing, floors, walker) * (abs(up.x) + abs(up.y)) / up.z
    low = f32(max(walker.foot.z - relief, min(floor.a.z, floor.b.z, floor.c.z)) - floors.origin.z) - walker.radius
    high = f32(min(walker.foot.z + relief, max(floor.a.z, floor.b.z, floor.c.z)) - floors.origin.z) + walker.height
    for facet in floors.facets[cell.first : cell.end]:
        if (facet.high < low) | (facet.low > high + walker.radius):
            continue
        if facet.triangle == UNKNOWN:
            return Clearing()
        other = triangles[facet.triangle]
        stands_out = max(up.dot(other.a), up.dot(other.b), up.dot(other.c)) - up.dot(floor.a) > _FLUSH
        if stands_out and not _keep_off(clearing, other, walker, up):
            return Clearing()
    return copy(clearing)


@jit
def height_over(floor: Triangle, foot: Point, radius: f32) -> f32:
    """How far a capsule is above where it would rest on a triangle's plane."""
    up = floor.normal * math.copysign(1.0, floor.normal.z)
    return f32((up.dot(place(foot) - floor.a) - radius) / up.z + radius)


@jit
def _keep_in_cell(clearing: Mut[Clearing], floors: Floors, walker: Walker) -> f64:
    """Beyond this, there could be something that the cell does not list. Gives the width of what is left."""
    x, y, half = floors.place_in_cell(walker.foot.x, walker.foot.y)
    half += floors.reach - walker.radius
    clearing.bound(1, 0, half - x)
    clearing.bound(-1, 0, half + x)
    clearing.bound(0, 1, half - y)
    clearing.bound(0, -1, half + y)
    return 2 * half


@jit
def _keep_on_face(clearing: Mut[Clearing], floor: Triangle, contact: Vec3d) -> None:
    a, b, c, side = floor.a - contact, floor.b - contact, floor.c - contact, math.copysign(1.0, floor.normal.z)
    for _ in range(3):
        x, y = (b.y - a.y) * side, (a.x - b.x) * side
        clearing.bound(x, y, x * a.x + y * a.y)
        a, b, c = b, c, a


@jit
def _keep_along(clearing: Mut[Clearing], triangles: Span[Triangle], number: int, walker: Walker, up: Vec3d) -> bool:
    """Keep a point of the axis that is too high for a step in front of a sheer wall. False if there is no such."""
    wall, lowest, highest = triangles[number], above_any_step(walker), walker.height - walker.radius
    if abs(wall.normal.z) > _FLUSH or facing(wall, walker)[1] > 0.1 * TOUCH or lowest > highest:
        return False
    below = wall.beyond_edges(place(walker.foot) + Vec3d(0, 0, lowest))
    above = wall.beyond_edges(place(walker.foot) + Vec3d(0, 0, highest))
    beyond = below if max(below.x, below.y, below.z) < max(above.x, above.y, above.z) else above
    a, b, c = wall.a, wall.b, wall.c
    for _ in range(3):
        out = (b - a).cross(wall.normal)
        clearing.bound(out.x - out.z * up.x / up.z, out.y - out.z * up.y / up.z, -beyond.x)
        a, b, c, beyond = b, c, a, Vec3d(beyond.y, beyond.z, beyond.x)
    clearing.wall = number
    return max(beyond.x, beyond.y, beyond.z) < 0


@jit
def _keep_off(clearing: Mut[Clearing], other: Triangle, walker: Walker, up: Vec3d) -> bool:
    """Keep to this side of a triangle's plane, or else of the plane that best parts the two. False if they overlap."""
    normal, gap = facing(other, walker)
    if gap < -0.5 * TOUCH:
        touch = approach(other, rod_of(Capsule(walker.foot, walker.radius, walker.height)), Vec3d(0, 0, 0), 0.0)
        normal, gap = touch.normal, touch.gap
    lean = normal.z * (1 / up.z)  # the capsule rises and falls with the floor
    clearing.bound(up.x * lean - normal.x, up.y * lean - normal.y, max(gap, 0.0) + _FLUSH)
    return gap > -0.5 * TOUCH
