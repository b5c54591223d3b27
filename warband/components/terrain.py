"""The level's collision data and queries, as systems see them."""

from warband.ecs import Point, Vec3, f32, f64, jit, local, resource, struct
from warband.spatial import Capsule, Contact, Geometry
from warband.spatial.floor.grid import FloorGrid
from warband.spatial.platforms import PlatformTable
from warband.spatial.solids import Interior, SolidTable
from warband.spatial.volumes import VolumeTable

__all__ = ["Terrain"]

DEFAULT_WALKABLE_COSINE = 0.71  # the cosine of 44.765 degrees
_MAX_DROP = 2000.0  # metres


@struct
class StandingPlace:
    """The result of a search for somewhere that a capsule can stand."""

    found: bool = False
    position: Point = Point(0, 0, 0)  # of the capsule's lowest point


@resource(scratch=True)
class Terrain:
    """The level, baked for systems. `geometry` has what stands still; the methods take a time and see platforms too."""

    geometry: Geometry
    floor_grid: FloorGrid
    volumes: VolumeTable
    platforms: PlatformTable
    kill_height: f64
    recovery_anchor: Point
    solids: SolidTable

    @jit(inline=False)
    def ray(self, origin: Point, move: Vec3, seconds: f64) -> Contact:
        fixed = self.geometry.ray(origin, move)
        if len(self.platforms.rows) == 0:
            return fixed
        return earlier_contact(fixed, self.platforms.ray(seconds, origin, move))

    @jit(inline=False)
    def sweep(self, capsule: Capsule, move: Vec3, seconds: f64) -> Contact:
        fixed = self.geometry.sweep(capsule, move)
        if len(self.platforms.rows) == 0:
            return fixed
        return earlier_contact(fixed, self.platforms.sweep(seconds, capsule, move))

    @jit
    def is_near_obstacle(self, foot: Point, radius: f32, below: f32, above: f32) -> bool:
        """False only if no obstacle touches an upright cylinder round a point. The floor grid knows of none."""
        if self.geometry.obstacles.is_empty():
            return False
        low, high = foot - Vec3(radius, radius, below), foot + Vec3(radius, radius, above)
        return local(self.geometry.obstacles_within(low, high)).advance()

    @jit
    def overlap(self, capsule: Capsule, seconds: f64) -> Contact:
        """The deepest overlap. That of a capsule whose centre is inside an obstacle has no normal."""
        hit = self.sweep(capsule, Vec3(0, 0, 0), seconds)
        obstacle = self.obstacle_around(capsule)
        if obstacle != 0:
            return Contact(True, f32(0), capsule.radius, capsule.centre(), obstacle=obstacle)
        return hit

    @jit
    def obstacle_around(self, capsule: Capsule) -> int:
        """The entity of an obstacle that has a capsule's centre inside it, or 0."""
        return 0 if self.geometry.obstacles.is_empty() else self.geometry.obstacle_at(capsule.centre())

    @jit(inline=False)
    def is_in_solid(self, capsule: Capsule, seconds: f64) -> bool:
        """Whether a capsule's centre is inside a solid of the fixed level, or under its ground."""
        centre = capsule.centre()
        interior = self.solids.interior_at(self.geometry, centre)
        if interior != Interior.GROUND:
            return interior == Interior.SOLID
        if capsule.up.z <= 0 or centre.z < self.kill_height:  # it can walk on the underside, or has fallen out
            return False
        down = Vec3(0, 0, -f32(min(centre.z - self.kill_height, _MAX_DROP)))
        return not self.ray(centre, down, seconds).found  # a platform or an obstacle makes a cellar of it

    @jit(inline=False)
    def find_standing_place(
        self, capsule: Capsule, seconds: f64, rise: f32 = 0.5, drop: f32 = 1.0, walkable: f32 = DEFAULT_WALKABLE_COSINE
    ) -> StandingPlace:
        """Where a capsule rests on walkable floor, at most `rise` straight above where it is or `drop` below."""
        for attempt in range(3):  # from lower down each time, in case of a low ceiling
            lift = rise * f32(2 - attempt) * 0.5
            raised = capsule.moved(capsule.up * lift)
            down = capsule.up * -(lift + drop)
            floor = self.sweep(raised, down, seconds)
            if floor.depth == 0 and self.obstacle_around(raised) == 0 and not self.is_in_solid(raised, seconds):
                foot = raised.foot + down * floor.fraction
                normal = floor.normal
                is_on_edge = normal.dot(capsule.up) < walkable <= floor.face_normal.dot(capsule.up)
                if is_on_edge:  # of a stair, or a cliff
                    normal = self.ray(foot, capsule.up * -rise, seconds).normal
                return StandingPlace(normal.dot(capsule.up) >= walkable, foot)
        return StandingPlace()


@jit
def earlier_contact(fixed: Contact, moving: Contact) -> Contact:
    """The contact that comes first. An overlap beats a touch, and what stands still wins a tie."""
    if fixed.depth == 0 and moving.found and (moving.depth > 0 or not fixed.found or moving.fraction < fixed.fraction):
        return moving
    return fixed
