"""The navigation mesh: everywhere that an agent of one size can stand, as flat rectangles that share sides.

Walls and ledges are already set back by the agent's radius, so the agent counts as a point: its foot.
"""

import math

from warband.kernel import Point, Span, Vec3, clamp, f32, i32, jit, struct
from warband.spatial.index import Index
from warband.spatial.navigation.room import Room

NOWHERE = -1
FAR = 1e9  # metres

_CELL_PER_RADIUS = 0.75  # at most, so that no wall is missed between two cells
_STEPS_FROM_GUESS = 4
_ASIDE = 4.0  # in choosing the nearest point, a metre aside costs this much, one below 1 and one above 2


@struct
class Physique:
    """An agent's size and movement limits: all that a navmesh depends on besides the level."""

    radius: f32
    height: f32
    step: f32
    walkable: f32  # of a floor that it can stand on
    longest_drop: f32 = 0.0
    jump_speed: f32 = 0.0
    speed: f32 = 0.0
    acceleration: f32 = 0.0
    gravity: f32 = 0.0


def cell_for(radius: float) -> float:
    """The spacing at which the level is sampled. It fits whole metres, to which many levels are aligned."""
    max_size = _CELL_PER_RADIUS * radius
    return math.floor(max_size) if max_size >= 1 else 1 / math.ceil(1 / max_size)


@struct
class Patch:
    """A planar polygon of the navmesh, which is an axis-aligned rectangle seen from above."""

    west: f32
    south: f32
    east: f32
    north: f32
    base: f32  # the height of its south-west corner
    slope_x: f32
    slope_y: f32
    island: i32 = 0  # its connected component: there is no path between polygons that differ in this
    first_neighbour: i32 = 0  # its rows of `Surface.neighbours`
    end_neighbour: i32 = 0
    first_link: i32 = 0  # the rows of `Surface.links` that land on it
    end_link: i32 = 0

    @jit
    def nearest(self, point: Vec3) -> Vec3:
        """Its point that is horizontally nearest to another."""
        x, y = clamp(point.x, self.west, self.east), clamp(point.y, self.south, self.north)
        return Vec3(x, y, self.base + (x - self.west) * self.slope_x + (y - self.south) * self.slope_y)


@jit
def doorway(one: Patch, other: Patch) -> tuple[Vec3, Vec3]:
    """The lower and the upper end of the side that two polygons share, with z = 0."""
    return (
        Vec3(max(one.west, other.west), max(one.south, other.south), 0),
        Vec3(min(one.east, other.east), min(one.north, other.north), 0),
    )


@struct
class Place:
    """A point on a navmesh, relative to its origin, and the polygon that holds it."""

    position: Vec3 = Vec3(0, 0, 0)
    patch: i32 = NOWHERE


@struct
class Link:
    """A one-way jump or drop: run from `start` straight at `landing`, and leave the ground after `run_up` metres."""

    start: Place
    landing: Place
    run_up: f32
    speed: f32
    jumps: bool


@struct
class Surface:
    """The polygons for one agent size, with their adjacency, off-mesh links and look-up structures."""

    stamp: int  # a hash of its agent size, which tells it from the level's other navmeshes; never 0
    origin: Point
    cell: f32
    reach: f32  # how far from the mesh an agent can stand, in a corner or on a ledge
    storey: f32  # points that are closer in height than this are on one storey
    patches: Span[Patch]
    neighbours: Span[i32]
    links: Span[Link]
    index: Index  # of the polygons
    room: Room = Room()

    @jit
    def locate(self, point: Vec3, hint: int = NOWHERE) -> Place:
        """The nearest point above or below `point`, or within `snap_distance` aside. `hint` is a likely polygon."""
        if 0 <= hint < len(self.patches):
            position = self.patches[hint].nearest(point)
            if self.is_at(position, point, f32(0)):
                return Place(position, hint)
        return self._find(point)

    @jit
    def is_at(self, position: Vec3, point: Vec3, within: f32) -> bool:
        offset = point - position
        return offset.x * offset.x + offset.y * offset.y <= within * within and abs(offset.z) < self.storey

    @jit
    def sees(self, start: Place, point: Vec3, max_polygons: int) -> bool:
        """Whether a straight walk reaches a point of the mesh."""
        return self.is_at(self.walk(start, point, max_polygons).position, point, f32(0))

    @jit(inline=False)
    def walk(self, start: Place, target: Vec3, max_polygons: int) -> Place:
        """The end of a straight walk towards a target: above or below the target, or at the mesh's boundary."""
        position = start.position
        polygon = start.patch
        for _ in range(max_polygons):
            crossing = self.cross(polygon, start.position, target)
            position = crossing.position
            if crossing.patch == NOWHERE:
                break
            polygon = crossing.patch
        return Place(position, polygon)

    @jit
    def cross(self, number: int, start: Vec3, target: Vec3) -> Place:
        """Where a line leaves a polygon, and the polygon that it enters; or where it ends, and NO_POLYGON."""
        polygon = self.patches[number]
        direction = target - start
        end = polygon.nearest(target)
        if end.x == target.x and end.y == target.y:
            return Place(end)
        fraction_x = (end.x - start.x) / direction.x if end.x != target.x and direction.x != 0 else f32(FAR)
        fraction_y = (end.y - start.y) / direction.y if end.y != target.y and direction.y != 0 else f32(FAR)
        exits_along_x = fraction_x <= fraction_y
        on_line = start + direction * min(fraction_x, fraction_y, f32(1))
        end = polygon.nearest(Vec3(end.x, on_line.y, 0) if exits_along_x else Vec3(on_line.x, end.y, 0))
        for neighbour in self.neighbours[polygon.first_neighbour : polygon.end_neighbour]:
            other = self.patches[neighbour]
            if exits_along_x:
                if (other.west if direction.x > 0 else other.east) == end.x and other.south <= end.y <= other.north:
                    return Place(end, neighbour)
            elif (other.south if direction.y > 0 else other.north) == end.y and other.west <= end.x <= other.east:
                return Place(end, neighbour)
        return Place(end)

    @jit(inline=False)
    def _find(self, point: Vec3) -> Place:
        """Locate a point. A short raycast from the clearance field's hint is far cheaper than a BVH query."""
        if len(self.room.squares) > 0:
            guess = self.room.patch_near(point)
            found = self.walk(Place(self.patches[guess].nearest(point), guess), point, _STEPS_FROM_GUESS)
            offset = point - found.position
            is_unambiguous = abs(offset.z) < 0.5 * self.storey or self.room.is_plain(point, self.reach)
            if offset.x == 0 and offset.y == 0 and is_unambiguous and not self._is_speck(self.patches[found.patch]):
                return found
        return self._look_up(point)

    @jit(inline=False)
    def _look_up(self, point: Vec3) -> Place:
        best = Place()
        best_score = f32(FAR)
        for attempt in range(2):  # the narrow query is nearly always enough
            reach = self.reach if attempt else self.cell
            for number in self.index.along(Point(point.x, point.y, 0), Vec3(reach, reach, FAR), Vec3(0, 0, 0)):
                polygon = self.patches[number]
                position = polygon.nearest(point)
                aside = (position - point).flat().length()
                rise = position.z - point.z
                score = _ASIDE * (aside + (self.reach if self._is_speck(polygon) else f32(0))) + max(2 * rise, -rise)
                is_near = aside <= self.cell or (aside <= reach and abs(rise) < 1.5 * self.storey)
                if is_near and score < best_score:
                    best = Place(position, number)
                    best_score = score
            if best_score < _ASIDE * reach:
                break
        return best

    @jit
    def _is_speck(self, polygon: Patch) -> bool:
        """Whether it is an isolated cell or two, as the tip of a sharp corner may be sampled."""
        size = polygon.east - polygon.west + polygon.north - polygon.south
        return polygon.first_neighbour == polygon.end_neighbour and size < 3.5 * self.cell
