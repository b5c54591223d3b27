"""A clearing is a piece of one flat face, round a walking body, in which it can touch nothing else.

A body carries its clearing along, so on most ticks it moves exactly without looking at the level at all. The shape is
a kite, with a corner ahead, behind and to each side: whatever bounds it only has to pull those four in.
"""

import math

from warband.kernel import Mut, Span, Vec3, Vec3d, copy, f32, f64, jit, local, struct
from warband.spatial.floor import UNKNOWN, Facet, Floors
from warband.spatial.floor_drop import level_gap
from warband.spatial.floor_walls import Walker, facing
from warband.spatial.shapes import TOUCH, place
from warband.spatial.triangle import Triangle

MOST_FACETS = 96  # among more, a clearing would be left too soon to repay its making
_FLUSH = 1e-6  # metres: what stands no higher above a face is level with it


@struct
class Clearing:
    """The defaults hold nothing."""

    x: f32 = 0.0  # the direction of "ahead"
    y: f32 = 0.0
    ahead: f32 = 1.0  # one over the distance to each corner
    behind: f32 = 0.0
    left: f32 = 0.0
    right: f32 = 0.0
    forward: f32 = 2.0  # where the body is now
    leftward: f32 = 0.0

    @jit
    def holds(self, move: Vec3) -> bool:
        """Whether a level move ends inside."""
        forward, leftward = self._after(move)
        along = max(forward * self.ahead, -forward * self.behind)
        return along + max(leftward * self.left, -leftward * self.right) <= 1

    @jit
    def follow(self: Mut["Clearing"], move: Vec3) -> None:
        self.forward, self.leftward = self._after(move)

    @jit
    def _after(self, move: Vec3) -> tuple[f32, f32]:
        return self.forward + move.x * self.x + move.y * self.y, self.leftward + move.y * self.x - move.x * self.y

    @jit
    def bound(self: Mut["Clearing"], x: f64, y: f64, room: f64) -> None:
        """Keep only the offsets whose dot product with (x, y) is at most `room`."""
        scale = 1 / max(room, _FLUSH * 1e-3)
        forward, leftward = f32((x * self.x + y * self.y) * scale), f32((y * self.x - x * self.y) * scale)
        self.ahead, self.behind = max(self.ahead, forward), max(self.behind, -forward)
        self.left, self.right = max(self.left, leftward), max(self.right, -leftward)


@jit(inline=False)
def clearing_round(floors: Floors, triangles: Span[Triangle], walker: Walker, face: Facet, heading: Vec3) -> Clearing:
    """For a capsule that rests inside a face, and whose `height` includes any gap that it keeps above that."""
    cell = floors.cells[floors.cell_at(walker.foot.x, walker.foot.y)]
    if cell.end - cell.first > MOST_FACETS:
        return Clearing()
    ahead = heading.normalized() if heading.length_squared() > 1e-12 else Vec3(1, 0, 0)
    clearing = local(Clearing(ahead.x, ahead.y, ahead=f32(0), forward=f32(0)))
    _keep_in_cell(clearing, floors, walker)
    floor = triangles[face.triangle]
    up = floor.normal * math.copysign(1.0, floor.normal.z)
    _keep_on_face(clearing, floor, place(walker.foot) - up * walker.radius)
    for facet in floors.facets[cell.first : cell.end]:
        if facet.high < face.low - walker.radius or facet.low > face.high + walker.height:
            continue
        if facet.triangle == UNKNOWN:
            return Clearing()
        other = triangles[facet.triangle]
        stands_out = max(up.dot(other.a), up.dot(other.b), up.dot(other.c)) - up.dot(floor.a) > _FLUSH
        if stands_out and not _keep_off(clearing, other, walker, up):
            return Clearing()
    return copy(clearing)


@jit
def _keep_in_cell(clearing: Mut[Clearing], floors: Floors, walker: Walker) -> None:
    """Beyond this, there could be something that the cell does not list."""
    x, y, half = floors.place_in_cell(walker.foot.x, walker.foot.y)
    half += floors.reach - walker.radius
    clearing.bound(1, 0, half - x)
    clearing.bound(-1, 0, half + x)
    clearing.bound(0, 1, half - y)
    clearing.bound(0, -1, half + y)


@jit
def _keep_on_face(clearing: Mut[Clearing], floor: Triangle, contact: Vec3d) -> None:
    a, b, c, side = floor.a - contact, floor.b - contact, floor.c - contact, math.copysign(1.0, floor.normal.z)
    for _ in range(3):
        x, y = (b.y - a.y) * side, (a.x - b.x) * side
        clearing.bound(x, y, x * a.x + y * a.y)
        a, b, c = b, c, a


@jit
def _keep_off(clearing: Mut[Clearing], other: Triangle, walker: Walker, up: Vec3d) -> bool:
    """Keep to this side of a triangle's plane, or else well outside one of its edges. False if neither can be done."""
    normal, gap = facing(other, walker)
    if gap > -0.5 * TOUCH:
        lean = normal.z / up.z  # the capsule rises and falls with the floor
        clearing.bound(up.x * lean - normal.x, up.y * lean - normal.y, gap + _FLUSH)
        return True
    towards, distance = level_gap(other, place(walker.foot))
    clearing.bound(towards.x, towards.y, distance - walker.radius)
    return distance > walker.radius
