"""The free region: a part of one flat face, around a walking body, in which the body can touch nothing else.

A body keeps its region from tick to tick, so most moves are exact without a query of the level. The region is a convex
quadrilateral with a corner ahead, behind and to each side, so clipping it only moves those four inwards. It is found
among the triangles that the body's cell of the floor grid lists.
"""

import math

from warband.kernel import Mut, Point, Span, Vec3, Vec3d, clamp, copy, f32, f64, i32, jit, local, struct
from warband.spatial.collision.column_hash import COLUMN_REACH
from warband.spatial.collision.geometry import Geometry
from warband.spatial.collision.shapes import SLOP, Capsule, from_point, to_segment
from warband.spatial.collision.triangle import Triangle, closest_approach
from warband.spatial.floor.grid import UNKNOWN, FloorGrid
from warband.spatial.floor.half_plane import HalfPlane
from warband.spatial.floor.walls import WalkingCapsule, min_wall_height, plane_separation

MAX_REGION_ENTRIES = 96  # in a cell with more, a region would be left too soon to repay its cost

_FEW_OBSTACLES = 200  # among more, a small region that one column can clip repays its cost better than a large one
_COPLANAR_TOLERANCE = 1e-6  # metres: a triangle that rises no higher above a face counts as coplanar with it
_MIN_CORNER_DISTANCE = 1e-9  # metres


@struct
class FreeRegion:
    """A free region, and the body's position in it. The default is empty."""

    x: f32 = 0.0  # the direction of "ahead"
    y: f32 = 0.0
    ahead: f32 = 1.0  # the reciprocal of the distance to each corner
    behind: f32 = 0.0
    left: f32 = 0.0
    right: f32 = 0.0
    forward: f32 = 2.0  # the body's current position
    leftward: f32 = 0.0
    wall: i32 = -1  # a triangle that the body can slide on, just to the right and along the region's whole length

    @jit
    def wall_half_plane(self) -> HalfPlane:
        """The half-plane of its wall."""
        return HalfPlane(Vec3(-self.y, self.x, 0), self.leftward, self.wall)

    @jit
    def contains(self, move: Vec3) -> bool:
        """Whether a horizontal move ends inside."""
        forward, leftward = self._position_after(move)
        along = max(forward * self.ahead, -forward * self.behind)
        return along + max(leftward * self.left, -leftward * self.right) <= 1

    @jit
    def apply_move(self: Mut["FreeRegion"], move: Vec3) -> None:
        """Record that the body has moved."""
        self.forward, self.leftward = self._position_after(move)

    @jit
    def _position_after(self, move: Vec3) -> tuple[f32, f32]:
        return self.forward + move.x * self.x + move.y * self.y, self.leftward + move.y * self.x - move.x * self.y

    @jit
    def clip(self: Mut["FreeRegion"], x: f64, y: f64, distance: f64) -> None:
        """Clip it to the offsets whose dot product with (x, y) is at most `distance`."""
        scale = 1 / max(distance, _MIN_CORNER_DISTANCE)
        forward, leftward = f32((x * self.x + y * self.y) * scale), f32((y * self.x - x * self.y) * scale)
        self.ahead, self.behind = max(self.ahead, forward), max(self.behind, -forward)
        self.left, self.right = max(self.left, leftward), max(self.right, -leftward)


@jit(inline=False)
def find_free_region(
    grid: FloorGrid,
    geometry: Geometry,
    capsule: WalkingCapsule,
    face: int,
    move: Vec3,
    wall: HalfPlane,
    must_contain_move: bool,
) -> FreeRegion:
    """The free region of a capsule that rests inside a face. Its `height` includes any gap kept above the face.

    The region points along the wall that the capsule touches, or else along the move. With `must_contain_move`, the
    result is empty as soon as the move is seen to leave the face.
    """
    ahead = move.normalized() if move.length_squared() > 1e-12 else Vec3(1, 0, 0)
    ahead = ahead if wall.source < 0 else Vec3(wall.normal.y, -wall.normal.x, 0)
    region = local(FreeRegion(ahead.x, ahead.y, ahead=f32(0), forward=f32(0)))
    triangles = geometry.triangles
    floor = triangles[face]
    up = floor.normal * math.copysign(1.0, floor.normal.z)
    _clip_to_face(region, floor, from_point(capsule.foot) - up * capsule.radius)
    if must_contain_move and not region.contains(move):
        return FreeRegion()
    if wall.source >= 0 and not _clip_along_wall(region, triangles, wall.source, capsule, up):
        return FreeRegion()
    cell = grid.cells[grid.cell_at(capsule.foot.x, capsule.foot.y)]
    if cell.end - cell.first > MAX_REGION_ENTRIES:
        return FreeRegion()
    relief = _clip_to_cell(region, grid, capsule) * (abs(up.x) + abs(up.y)) / up.z
    low = f32(max(capsule.foot.z - relief, min(floor.a.z, floor.b.z, floor.c.z)) - grid.origin.z) - capsule.radius
    high = f32(min(capsule.foot.z + relief, max(floor.a.z, floor.b.z, floor.c.z)) - grid.origin.z) + capsule.height
    for entry in grid.entries[cell.first : cell.end]:
        if (entry.high < low) | (entry.low > high + capsule.radius):
            continue
        if entry.triangle == UNKNOWN:
            return FreeRegion()
        other = triangles[entry.triangle]
        protrudes = max(up.dot(other.a), up.dot(other.b), up.dot(other.c)) - up.dot(floor.a) > _COPLANAR_TOLERANCE
        if protrudes and not _clip_by_triangle(region, other, capsule, up):
            return FreeRegion()
    if not geometry.obstacles.is_empty():
        lowest, highest = low + grid.origin.z, high + capsule.radius + grid.origin.z
        if not _clip_by_obstacles(region, grid, geometry, capsule, up, lowest, highest):
            return FreeRegion()
    return copy(region)


@jit(inline=False)
def _clip_by_obstacles(
    region: Mut[FreeRegion],
    grid: FloorGrid,
    geometry: Geometry,
    capsule: WalkingCapsule,
    up: Vec3d,
    lowest: f64,
    highest: f64,
) -> bool:
    """Clip by the obstacles between two heights: by their bounds, or within those, their faces. False on overlap."""
    foot = capsule.foot
    reach = grid.max_region_extent()
    if len(geometry.obstacles.index) > _FEW_OBSTACLES:
        reach = max(COLUMN_REACH - capsule.radius, capsule.radius)
    for x, y in ((1.0, 0.0), (-1.0, 0.0), (0.0, 1.0), (0.0, -1.0)):
        region.clip(x, y, reach)
    half = reach + capsule.radius
    centre = from_point(foot) + Vec3d(0, 0, 0.5 * capsule.height)
    for row in geometry.obstacles_within(
        Point(foot.x - half, foot.y - half, lowest), Point(foot.x + half, foot.y + half, highest)
    ):
        obstacle = geometry.obstacles.rows[row]
        x = clamp(foot.x, obstacle.low.x, obstacle.high.x) - foot.x
        y = clamp(foot.y, obstacle.low.y, obstacle.high.y) - foot.y
        distance = math.sqrt(x * x + y * y)
        if distance > capsule.radius:
            region.clip(x / distance, y / distance, distance - capsule.radius)
            continue
        if obstacle.end_triangle - obstacle.first_triangle > MAX_REGION_ENTRIES:
            return False
        for triangle in geometry.obstacles.triangles[obstacle.first_triangle : obstacle.end_triangle]:
            # The back of a solid lies beyond each plane that separates its front from the capsule.
            is_hidden = obstacle.is_closed and triangle.normal.dot(centre - triangle.a) < 0
            if not (is_hidden or _clip_by_triangle(region, triangle, capsule, up)):
                return False
    return True


@jit
def height_above_plane(floor: Triangle, foot: Point, radius: f32) -> f32:
    """The height of a capsule above where it would rest on a triangle's plane."""
    up = floor.normal * math.copysign(1.0, floor.normal.z)
    return f32((up.dot(from_point(foot) - floor.a) - radius) / up.z + radius)


@jit
def _clip_to_cell(region: Mut[FreeRegion], grid: FloorGrid, capsule: WalkingCapsule) -> f64:
    """Clip to the area whose triangles the cell lists. Returns that area's width."""
    x, y, half = grid.offset_in_cell(capsule.foot.x, capsule.foot.y)
    half += grid.query_radius - capsule.radius
    region.clip(1, 0, half - x)
    region.clip(-1, 0, half + x)
    region.clip(0, 1, half - y)
    region.clip(0, -1, half + y)
    return 2 * half


@jit
def _clip_to_face(region: Mut[FreeRegion], floor: Triangle, contact: Vec3d) -> None:
    a, b, c = floor.a - contact, floor.b - contact, floor.c - contact
    side = math.copysign(1.0, floor.normal.z)
    for _ in range(3):
        x, y = (b.y - a.y) * side, (a.x - b.x) * side
        region.clip(x, y, x * a.x + y * a.y)
        a, b, c = b, c, a


@jit
def _clip_along_wall(
    region: Mut[FreeRegion], triangles: Span[Triangle], wall_index: int, capsule: WalkingCapsule, up: Vec3d
) -> bool:
    """Clip so that a point of the axis above step height stays in front of a vertical wall. False if none is."""
    wall = triangles[wall_index]
    lowest, highest = min_wall_height(capsule), capsule.height - capsule.radius
    if abs(wall.normal.z) > _COPLANAR_TOLERANCE or plane_separation(wall, capsule)[1] > 0.1 * SLOP or lowest > highest:
        return False
    below = wall.edge_distances(from_point(capsule.foot) + Vec3d(0, 0, lowest))
    above = wall.edge_distances(from_point(capsule.foot) + Vec3d(0, 0, highest))
    outside = below if max(below.x, below.y, below.z) < max(above.x, above.y, above.z) else above
    a, b, c = wall.a, wall.b, wall.c
    for _ in range(3):
        out = (b - a).cross(wall.normal)
        region.clip(out.x - out.z * up.x / up.z, out.y - out.z * up.y / up.z, -outside.x)
        a, b, c = b, c, a
        outside = Vec3d(outside.y, outside.z, outside.x)
    region.wall = wall_index
    return max(outside.x, outside.y, outside.z) < 0


@jit
def _clip_by_triangle(region: Mut[FreeRegion], other: Triangle, capsule: WalkingCapsule, up: Vec3d) -> bool:
    """Clip by a triangle's plane, or else by the plane that best separates it from the capsule. False on overlap."""
    normal, gap = plane_separation(other, capsule)
    if gap < -0.5 * SLOP:
        segment = to_segment(Capsule(capsule.foot, capsule.radius, capsule.height))
        hit = closest_approach(other, segment, Vec3d(0, 0, 0), 0.0)
        normal = hit.normal
        gap = hit.gap
    lean = normal.z * (1 / up.z)  # the capsule rises and falls with the floor
    region.clip(up.x * lean - normal.x, up.y * lean - normal.y, max(gap, 0.0) + _COPLANAR_TOLERANCE)
    return gap > -0.5 * SLOP
