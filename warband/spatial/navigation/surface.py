"""A surface is all the places where one size of body can stand, as flat rectangles that meet along their sides.

Walls and ledges are already set back by the body's size, so the body counts as a point: its foot.
"""

import math

from warband.kernel import Point, Span, Vec3, clamp, f32, i32, jit, struct
from warband.spatial.index import Index
from warband.spatial.navigation.room import Room

NOWHERE = -1
FAR = 1e9  # metres

_CELL_PER_RADIUS = 0.75  # at most, so that no wall can hide between two cells
_STEPS_FROM_GUESS = 4  # patches
_ASIDE = 4.0  # in choosing the nearest place, a metre to the side counts as this many below, and one above as two


@struct
class Physique:
    """All that a surface depends on besides the level."""

    radius: f32
    height: f32
    step: f32
    walkable: f32  # the least upward part of a floor's normal
    longest_drop: f32 = 0.0
    jump_speed: f32 = 0.0
    speed: f32 = 0.0
    acceleration: f32 = 0.0
    gravity: f32 = 0.0


def cell_for(radius: float) -> float:
    """The spacing at which the level is sampled. It fits whole metres, as levels so often do."""
    widest = _CELL_PER_RADIUS * radius
    return math.floor(widest) if widest >= 1 else 1 / math.ceil(1 / widest)


@struct
class Patch:
    west: f32
    south: f32
    east: f32
    north: f32
    base: f32  # the height of its south-west corner
    slope_x: f32
    slope_y: f32
    island: i32 = 0  # there is no way at all between patches that differ in this
    first_neighbour: i32 = 0  # its rows of `Surface.neighbours`
    end_neighbour: i32 = 0
    first_link: i32 = 0  # the rows of `Surface.links` that land on it
    end_link: i32 = 0

    @jit
    def nearest(self, point: Vec3) -> Vec3:
        """Seen from above."""
        x, y = clamp(point.x, self.west, self.east), clamp(point.y, self.south, self.north)
        return Vec3(x, y, self.base + (x - self.west) * self.slope_x + (y - self.south) * self.slope_y)


@struct
class Place:
    """A point of a surface, measured from its origin."""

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
    stamp: int  # tells it from the level's other surfaces; never 0
    origin: Point
    cell: f32
    reach: f32  # how far from the surface a body can stand, in a corner or on a brink
    storey: f32  # places that are closer in height than this are on one floor
    patches: Span[Patch]
    neighbours: Span[i32]
    links: Span[Link]
    index: Index  # of the patches
    room: Room = Room()

    @jit
    def locate(self, point: Vec3, hint: int = NOWHERE) -> Place:
        """The nearest place above or below a point, or within reach beside it. `hint` is a patch that may hold it."""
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
    def sees(self, start: Place, point: Vec3, most_patches: int) -> bool:
        """Whether a straight walk leads to a point of the surface."""
        return self.is_at(self.walk(start, point, most_patches).position, point, f32(0))

    @jit(inline=False)
    def walk(self, start: Place, target: Vec3, most_patches: int) -> Place:
        """Where a straight walk at a point ends: above or below that, or at the edge of the surface."""
        position, patch = start.position, start.patch
        for _ in range(most_patches):
            onward = self.cross(patch, start.position, target)
            position = onward.position
            if onward.patch == NOWHERE:
                break
            patch = onward.patch
        return Place(position, patch)

    @jit
    def cross(self, number: int, start: Vec3, target: Vec3) -> Place:
        """Where a line leaves a patch, and the patch that it enters; or where it ends, and NOWHERE."""
        patch, way = self.patches[number], target - start
        end = patch.nearest(target)
        if end.x == target.x and end.y == target.y:
            return Place(end)
        share_x = (end.x - start.x) / way.x if end.x != target.x and way.x != 0 else f32(FAR)
        share_y = (end.y - start.y) / way.y if end.y != target.y and way.y != 0 else f32(FAR)
        sideways = share_x <= share_y
        on_line = start + way * min(share_x, share_y, f32(1))
        end = patch.nearest(Vec3(end.x, on_line.y, 0) if sideways else Vec3(on_line.x, end.y, 0))
        for neighbour in self.neighbours[patch.first_neighbour : patch.end_neighbour]:
            other = self.patches[neighbour]
            if sideways:
                if (other.west if way.x > 0 else other.east) == end.x and other.south <= end.y <= other.north:
                    return Place(end, neighbour)
            elif (other.south if way.y > 0 else other.north) == end.y and other.west <= end.x <= other.east:
                return Place(end, neighbour)
        return Place(end)

    @jit(inline=False)
    def _find(self, point: Vec3) -> Place:
        """A step or two from the room's guess is far cheaper than a look in the index."""
        if len(self.room.squares) > 0:
            guess = self.room.patch_near(point)
            found = self.walk(Place(self.patches[guess].nearest(point), guess), point, _STEPS_FROM_GUESS)
            offset = point - found.position
            is_unrivalled = abs(offset.z) < 0.5 * self.storey or self.room.is_plain(point, self.reach)
            if offset.x == 0 and offset.y == 0 and is_unrivalled and not self._is_speck(self.patches[found.patch]):
                return found
        return self._look_up(point)

    @jit(inline=False)
    def _look_up(self, point: Vec3) -> Place:
        best, least = Place(), f32(FAR)
        for attempt in range(2):  # nearly always, the narrow look is enough
            reach = self.reach if attempt else self.cell
            for number in self.index.along(Point(point.x, point.y, 0), Vec3(reach, reach, FAR), Vec3(0, 0, 0)):
                patch = self.patches[number]
                position = patch.nearest(point)
                aside, rise = (position - point).flat().length(), position.z - point.z
                score = _ASIDE * (aside + (self.reach if self._is_speck(patch) else f32(0))) + max(2 * rise, -rise)
                is_near = aside <= self.cell or (aside <= reach and abs(rise) < 1.5 * self.storey)
                if is_near and score < least:
                    best, least = Place(position, number), score
            if least < _ASIDE * reach:
                break
        return best

    @jit
    def _is_speck(self, patch: Patch) -> bool:
        """The tip of a sharp nook may be sampled as a cell or two that touch nothing."""
        size = patch.east - patch.west + patch.north - patch.south
        return patch.first_neighbour == patch.end_neighbour and size < 3.5 * self.cell
