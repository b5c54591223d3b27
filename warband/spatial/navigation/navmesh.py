"""The navigation mesh: everywhere that an agent of one size can stand, as flat rectangles that share sides.

Walls and ledges are already set back by the agent's radius, so the agent counts as a point: its foot.
"""

import math

from warband.kernel import EMPTY, Cursor, Mut, Point, Span, Vec3, clamp, f32, i32, jit, local, struct
from warband.spatial.collision.bvh import Aabb, Bvh, BvhQuery
from warband.spatial.collision.dynamic_bvh import DynamicBvhNode, DynamicBvhQuery
from warband.spatial.navigation.clearance import ClearanceField

NO_POLYGON = -1
NO_LINK = -1  # in place of a row of `NavMesh.links`
NO_NAVMESH = -1  # in place of an index into a list of navmeshes
FAR = 1e9  # metres

_MAX_CELL_PER_RADIUS = 0.75  # so that no wall is missed between two cells
_MAX_POLYGONS_FROM_HINT = 4
_HORIZONTAL_WEIGHT = 4.0  # in choosing the nearest point, a metre aside costs this much, one below 1 and one above 2


@struct
class AgentSize:
    """An agent's size and movement limits: all that a navmesh depends on besides the level."""

    radius: f32
    height: f32
    step_height: f32
    min_normal_z: f32  # of a floor that it can stand on
    max_drop: f32 = 0.0
    jump_speed: f32 = 0.0
    speed: f32 = 0.0
    acceleration: f32 = 0.0
    gravity: f32 = 0.0
    swims: bool = False  # whether the surface of deep water is a floor, in place of its bed
    braking: f32 = 0.0  # m/s2. If this and the next are 0, it brakes as it accelerates
    braking_friction: f32 = 0.0  # 1/s
    avoids_water: bool = False  # whether deep water has no floor at all
    draught: f32 = 0.0  # if above 0, water of this depth is its only floor

    @jit
    def takes_links(self) -> bool:
        return min(self.gravity, self.speed, self.acceleration) > 0 and max(self.max_drop, self.jump_speed) > 0


def cell_size_for(radius: float) -> float:
    """The spacing at which the level is sampled. It fits whole metres, to which many levels are aligned."""
    max_size = _MAX_CELL_PER_RADIUS * radius
    return math.floor(max_size) if max_size >= 1 else 1 / math.ceil(1 / max_size)


@struct
class Polygon:
    """A planar polygon of the navmesh, which is an axis-aligned rectangle seen from above."""

    west: f32
    south: f32
    east: f32
    north: f32
    base: f32  # the height of its south-west corner
    slope_x: f32
    slope_y: f32
    first_neighbour: i32 = 0  # its rows of `NavMesh.neighbours`
    end_neighbour: i32 = 0
    is_water: bool = False  # it is the surface of water
    has_landing: bool = False  # a link lands on it

    @jit
    def bounds(self) -> Aabb:
        rise_x, rise_y = (self.east - self.west) * self.slope_x, (self.north - self.south) * self.slope_y
        low = Vec3(self.west, self.south, self.base + min(rise_x, 0.0) + min(rise_y, 0.0))
        return Aabb(low, Vec3(self.east, self.north, self.base + max(rise_x, 0.0) + max(rise_y, 0.0)))

    @jit
    def is_removed(self) -> bool:
        return self.west == FAR

    @jit
    def nearest(self, point: Vec3) -> Vec3:
        """Its point that is horizontally nearest to another."""
        x, y = clamp(point.x, self.west, self.east), clamp(point.y, self.south, self.north)
        return Vec3(x, y, self.base + (x - self.west) * self.slope_x + (y - self.south) * self.slope_y)


@jit
def removed_polygon() -> Polygon:
    """What an unused row holds. No point is near it, so a hint that is out of date does no harm."""
    return Polygon(f32(FAR), f32(FAR), f32(FAR), f32(FAR), f32(FAR), f32(0), f32(0))


@jit
def polygon_range(first: int, count: int) -> int:
    """The item of `NavMesh.added` that stands for some polygons in a row."""
    return first << 32 | count


@struct
class PolygonQuery(Cursor[int]):
    """A cursor over the polygons that may touch a box: those of the bake that are still there, then those added."""

    baked: BvhQuery
    added: Span[DynamicBvhNode]
    polygons: Span[Polygon]
    origin: Vec3  # of the BVHs
    added_node: int = -1  # as `DynamicBvhQuery.node`
    at: int = 0  # the added polygons that are still to be tested
    end: int = 0
    item: int = -1

    @jit
    def advance(self: Mut["PolygonQuery"]) -> bool:
        while self.added_node < 0 and self.baked.advance():
            self.item = self.baked.item
            if not self.polygons[self.item].is_removed():
                return True
        return len(self.added) > 0 and self._find_next_added()

    @jit(inline=False)
    def _find_next_added(self: Mut["PolygonQuery"]) -> bool:
        bounds = Aabb(self.baked.bounds.low + self.origin, self.baked.bounds.high + self.origin)
        while True:
            for number in range(self.at, self.end):
                if self.polygons[number].bounds().overlaps(bounds):
                    self.at = number + 1
                    self.item = number
                    return True
            query = local(DynamicBvhQuery(self.added, self.baked.bounds, self.baked.swept_box, self.added_node))
            is_found = query.advance()
            self.added_node = query.node
            self.at = self.end = 0
            if not is_found:
                return False
            self.at = query.item >> 32
            self.end = self.at + (query.item & 0xFFFFFFFF)

    @jit
    def current(self) -> int:
        return self.item


@jit
def portal_between(one: Polygon, other: Polygon) -> tuple[Vec3, Vec3]:
    """The lower and the upper end of the side that two polygons share, with z = 0."""
    return (
        Vec3(max(one.west, other.west), max(one.south, other.south), 0),
        Vec3(min(one.east, other.east), min(one.north, other.north), 0),
    )


@struct
class NavPoint:
    """A point on a navmesh, relative to its origin, and the polygon that holds it."""

    position: Vec3 = Vec3(0, 0, 0)
    polygon: i32 = NO_POLYGON


@struct
class OffMeshLink:
    """A one-way jump or drop: run from `start` straight at `landing`, and leave the ground after `run_up` metres."""

    start: NavPoint
    landing: NavPoint
    run_up: f32
    speed: f32  # 0 in a row that holds no link
    is_jump: bool


@struct
class NavMesh:
    """The polygons for one agent size, with their adjacency, off-mesh links and look-up structures."""

    key: int  # a hash of its agent size, which tells it from the level's other navmeshes; never 0
    origin: Point
    cell: f32
    snap_distance: f32  # how far from the mesh an agent can stand, in a corner or on a ledge
    storey_height: f32  # points that are closer in height than this are on one storey
    polygons: Span[Polygon]
    neighbours: Span[i32]
    links: Span[OffMeshLink]
    bvh: Bvh  # of the polygons that were baked
    clearance: ClearanceField = ClearanceField()
    added: Span[DynamicBvhNode] = EMPTY  # the BVH of those that edits have added, by sector. It has `bvh.origin`
    is_stale: bool = False  # there are obstacles that it does not show

    @jit
    def polygons_along(self, centre: Vec3, half_extents: Vec3, move: Vec3) -> PolygonQuery:
        """The polygons that a moving box may touch."""
        baked = self.bvh.along(Point(centre.x, centre.y, centre.z), half_extents, move)
        return PolygonQuery(baked, self.added, self.polygons, self.bvh.origin - Point(0, 0, 0))

    @jit
    def polygons_near(self, centre: Vec3, half_extents: Vec3) -> PolygonQuery:
        return self.polygons_along(centre, half_extents, Vec3(0, 0, 0))

    @jit
    def polygons_over(self, low: Vec3, high: Vec3) -> PolygonQuery:
        """The polygons that touch a rectangle seen from above."""
        baked = self.bvh.within(Point(low.x, low.y, -FAR), Point(high.x, high.y, FAR))
        return PolygonQuery(baked, self.added, self.polygons, self.bvh.origin - Point(0, 0, 0))

    @jit
    def locate(self, point: Vec3, hint: int = NO_POLYGON) -> NavPoint:
        """The nearest point above or below `point`, or within `snap_distance` aside. `hint` is a likely polygon."""
        if 0 <= hint < len(self.polygons):
            position = self.polygons[hint].nearest(point)
            if self.is_at(position, point, f32(0)):
                return NavPoint(position, hint)
        return self._locate_by_clearance(point)

    @jit
    def holds(self, point: NavPoint) -> bool:
        """Whether a point that was located before an edit is still on its polygon, if it had one."""
        if point.polygon == NO_POLYGON:
            return True
        is_there = point.polygon < len(self.polygons)
        return is_there and self.is_at(self.polygons[point.polygon].nearest(point.position), point.position, f32(0))

    @jit
    def is_at(self, position: Vec3, point: Vec3, within: f32) -> bool:
        offset = point - position
        return offset.x * offset.x + offset.y * offset.y <= within * within and abs(offset.z) < self.storey_height

    @jit
    def has_line_of_sight(self, start: NavPoint, point: Vec3, max_polygons: int) -> bool:
        """Whether a straight walk reaches a point of the mesh."""
        return self.is_at(self.raycast(start, point, max_polygons).position, point, f32(0))

    @jit(inline=False)
    def raycast(self, start: NavPoint, target: Vec3, max_polygons: int) -> NavPoint:
        """The end of a straight walk towards a target: above or below the target, or at the mesh's boundary."""
        position = start.position
        polygon = start.polygon
        for _ in range(max_polygons):
            crossing = self.cross_polygon(polygon, start.position, target)
            position = crossing.position
            if crossing.polygon == NO_POLYGON:
                break
            polygon = crossing.polygon
        return NavPoint(position, polygon)

    @jit
    def cross_polygon(self, number: int, start: Vec3, target: Vec3) -> NavPoint:
        """Where a line leaves a polygon, and the polygon that it enters; or where it ends, and NO_POLYGON."""
        polygon = self.polygons[number]
        direction = target - start
        end = polygon.nearest(target)
        if end.x == target.x and end.y == target.y:
            return NavPoint(end)
        fraction_x = (end.x - start.x) / direction.x if end.x != target.x and direction.x != 0 else f32(FAR)
        fraction_y = (end.y - start.y) / direction.y if end.y != target.y and direction.y != 0 else f32(FAR)
        exits_along_x = fraction_x <= fraction_y
        on_line = start + direction * min(fraction_x, fraction_y, f32(1))
        end = polygon.nearest(Vec3(end.x, on_line.y, 0) if exits_along_x else Vec3(on_line.x, end.y, 0))
        for neighbour in self.neighbours[polygon.first_neighbour : polygon.end_neighbour]:
            other = self.polygons[neighbour]
            if exits_along_x:
                if (other.west if direction.x > 0 else other.east) == end.x and other.south <= end.y <= other.north:
                    return NavPoint(end, neighbour)
            elif (other.south if direction.y > 0 else other.north) == end.y and other.west <= end.x <= other.east:
                return NavPoint(end, neighbour)
        return NavPoint(end)

    @jit(inline=False)
    def _locate_by_clearance(self, point: Vec3) -> NavPoint:
        """Locate a point. A short raycast from the clearance field's hint is far cheaper than a BVH query."""
        if len(self.clearance.squares) > 0:
            guess = self.clearance.polygon_hint(point)
            found = self.raycast(NavPoint(self.polygons[guess].nearest(point), guess), point, _MAX_POLYGONS_FROM_HINT)
            offset = point - found.position
            is_same_storey = abs(offset.z) < 0.5 * self.storey_height
            is_unambiguous = is_same_storey or self.clearance.is_point_clear(point, self.snap_distance)
            if (
                offset.x == 0
                and offset.y == 0
                and is_unambiguous
                and not self._is_tiny_island(self.polygons[found.polygon])
            ):
                return found
        return self._locate_by_bvh(point)

    @jit(inline=False)
    def _locate_by_bvh(self, point: Vec3) -> NavPoint:
        best = NavPoint()
        best_score = f32(FAR)
        for attempt in range(2):  # the narrow query is nearly always enough
            reach = self.snap_distance if attempt else self.cell
            for number in self.polygons_near(point.flat(), Vec3(reach, reach, FAR)):
                polygon = self.polygons[number]
                position = polygon.nearest(point)
                aside = (position - point).flat().length()
                rise = position.z - point.z
                penalty = self.snap_distance if self._is_tiny_island(polygon) else f32(0)
                score = _HORIZONTAL_WEIGHT * (aside + penalty) + max(2 * rise, -rise)
                is_near = aside <= self.cell or (aside <= reach and abs(rise) < 1.5 * self.storey_height)
                if is_near and score < best_score:
                    best = NavPoint(position, number)
                    best_score = score
            if best_score < _HORIZONTAL_WEIGHT * reach:
                break
        return best

    @jit
    def _is_tiny_island(self, polygon: Polygon) -> bool:
        """Whether it is an isolated cell or two, as the tip of a sharp corner may be sampled."""
        size = polygon.east - polygon.west + polygon.north - polygon.south
        return polygon.first_neighbour == polygon.end_neighbour and size < 3.5 * self.cell
