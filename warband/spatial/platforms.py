"""Moving platforms: parts of the level that travel along a path, turn about the vertical, or both.

A platform's pose depends on the time alone. So it has no state to save or to roll back, and it never drifts.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from warband.arguments import Floats, as_box_corners, as_coordinates, as_number, as_vectors
from warband.errors import LimitError, UsageError
from warband.kernel import Point, Span, Vec3, Vec3d, dtype_of, f64, i32, jit, local, struct
from warband.spatial.arrays import Records, as_span, make_read_only
from warband.spatial.collision.bvh import Aabb, Bvh, BvhQuery, SweptBox, swept_bounds
from warband.spatial.collision.bvh_build import build_bvh
from warband.spatial.collision.contacts import find_first_ray_contact, find_first_sweep_contact
from warband.spatial.collision.geometry import build_triangles
from warband.spatial.collision.shapes import Capsule, Contact, from_point, to_point, to_vec3, to_vec3d
from warband.spatial.collision.triangle import Triangle
from warband.spatial.mesh.builders import build_boxes
from warband.spatial.mesh.cleaning import clean_mesh
from warband.spatial.trigonometry import cos_and_sin
from warband.spatial.vector_arrays import lengths_of

MAX_PLATFORM_TRIANGLES = 4096  # in each; a query near a platform tests the bounds of all its triangles


class Platform:
    """A box from `low` to `high`, or (m, 3, 3) `triangles`, as placed at time 0.

    It goes through the offsets in `path` at `speed` and comes back the same way, resting `pause` seconds at each end.
    All the while it turns about its centre by `spin` radians a second, counter-clockwise.
    """

    def __init__(
        self,
        low: ArrayLike | None = None,
        high: ArrayLike | None = None,
        *,
        triangles: ArrayLike | None = None,
        path: ArrayLike = (),
        speed: float = 1.0,
        pause: float = 0.0,
        spin: float = 0.0,
        name: str = "",
    ) -> None:
        self.triangles = _checked_triangles(low, high, triangles)
        self.path = as_vectors(path, "path").copy()
        self.speed = as_number(speed, "speed", 1e-6, 1e4)
        self.pause = as_number(pause, "pause", 0)
        self.spin = as_number(spin, "spin", -1e3, 1e3)
        self.name = str(name)
        make_read_only(self.triangles)
        make_read_only(self.path)

    def __repr__(self) -> str:
        return (
            f"Platform({len(self.triangles)} triangles, path={self.path.tolist()}, speed={self.speed}, "
            f"pause={self.pause}, spin={self.spin}, name={self.name!r})"
        )


def _checked_triangles(low: ArrayLike | None, high: ArrayLike | None, triangles: ArrayLike | None) -> Floats:
    if triangles is None and low is not None and high is not None:
        return clean_mesh(*build_boxes([as_box_corners(low, high)])).corners()
    if triangles is None or low is not None or high is not None:
        raise UsageError("A platform needs a shape: give either low and high, or triangles.")
    corners = as_coordinates(triangles, "triangles")
    if corners.shape[1:] != (3, 3):
        raise UsageError(f"triangles has the shape {corners.shape}. Give an (m, 3, 3) array: three corners each.")
    if len(corners) > MAX_PLATFORM_TRIANGLES:
        raise LimitError(
            f"A platform has {len(corners):,} triangles, and the limit is {MAX_PLATFORM_TRIANGLES:,}. "
            "Use a simpler shape, or several platforms."
        )
    return clean_mesh(corners.reshape(-1, 3), np.arange(3 * len(corners)).reshape(-1, 3)).corners()


@struct
class PathLeg:
    """A straight part of a platform's round trip, or a rest."""

    start: f64  # seconds into the trip
    position: Vec3d  # of the platform's centre at that time
    velocity: Vec3d


@struct
class PlatformRow:
    """One platform's row of the table."""

    low: Point  # the bounds of all that it ever covers
    high: Point
    spin: f64
    period: f64
    first_leg: i32
    end_leg: i32
    first_triangle: i32
    end_triangle: i32


@struct
class PlatformPose:
    """A platform's transform and velocity at some time. Its local origin is its centre."""

    centre: Vec3d
    velocity: Vec3d
    cos: f64
    sin: f64

    @jit
    def to_world_axes(self, vector: Vec3d) -> Vec3d:
        return Vec3d(vector.x * self.cos - vector.y * self.sin, vector.x * self.sin + vector.y * self.cos, vector.z)

    @jit
    def to_local_axes(self, vector: Vec3d) -> Vec3d:
        return Vec3d(vector.x * self.cos + vector.y * self.sin, vector.y * self.cos - vector.x * self.sin, vector.z)

    @jit
    def to_local_point(self, point: Point) -> Point:
        return to_point(self.to_local_axes(from_point(point) - self.centre))

    @jit
    def to_world_point(self, point: Point) -> Point:
        return to_point(self.centre + self.to_world_axes(from_point(point)))

    @jit
    def to_local_vector(self, vector: Vec3) -> Vec3:
        return to_vec3(self.to_local_axes(to_vec3d(vector)))


@struct
class PlatformTable:
    """A level's platforms for kernels, in the same order."""

    rows: Span[PlatformRow]
    legs: Span[PathLeg]
    triangles: Span[Triangle]  # each in its platform's local space
    boxes: Span[Aabb]  # of the triangles
    triangle_indices: Span[i32]  # 0, 1, 2, ...: `BvhQuery` needs a list of items
    bvh: Bvh

    @jit
    def within(self, low: Point, high: Point) -> BvhQuery:
        """The indices of the platforms that ever reach a box."""
        return self.bvh.within(low, high)

    @jit(inline=False)
    def pose(self, platform: int, seconds: f64) -> PlatformPose:
        row = self.rows[platform]
        into = seconds % row.period
        first, end = row.first_leg, row.end_leg
        while end - first > 1:
            middle = (first + end) // 2
            first, end = (middle, end) if self.legs[middle].start <= into else (first, middle)
        leg = self.legs[first]
        cos, sin = cos_and_sin(row.spin * seconds)
        return PlatformPose(leg.position + leg.velocity * (into - leg.start), leg.velocity, cos, sin)

    @jit
    def carry(self, platform: int, point: Point, from_seconds: f64, to_seconds: f64) -> Point:
        """The position at `to_seconds` of a point that is fixed to a platform at `from_seconds`."""
        return self.pose(platform, to_seconds).to_world_point(self.pose(platform, from_seconds).to_local_point(point))

    @jit
    def velocity_at(self, platform: int, point: Point, seconds: f64) -> Vec3:
        pose = self.pose(platform, seconds)
        return to_vec3(pose.velocity + Vec3d(0, 0, self.rows[platform].spin).cross(from_point(point) - pose.centre))

    @jit(inline=False)
    def ray(self, seconds: f64, origin: Point, move: Vec3) -> Contact:
        best = Contact()
        for platform in self.bvh.along(origin, Vec3(0, 0, 0), move):
            pose = self.pose(platform, seconds)
            local_origin = pose.to_local_point(origin)
            local_move = pose.to_local_vector(move)
            candidates = local(self._query_triangles(platform, local_origin, Vec3(0, 0, 0), local_move))
            contact = find_first_ray_contact(self.triangles, candidates, from_point(local_origin), to_vec3d(local_move))
            best = _better_contact(best, contact, platform, pose)
        return best

    @jit(inline=False)
    def sweep(self, seconds: f64, capsule: Capsule, move: Vec3) -> Contact:
        """The first contact of a moving capsule with the platforms, as they stand at one time."""
        best = Contact()
        for platform in self.bvh.along(capsule.centre(), capsule.aabb_half_extents(), move):
            pose = self.pose(platform, seconds)
            local_capsule = Capsule(
                pose.to_local_point(capsule.foot), capsule.radius, capsule.height, pose.to_local_vector(capsule.up)
            )
            local_move = pose.to_local_vector(move)
            candidates = local(
                self._query_triangles(platform, local_capsule.centre(), local_capsule.aabb_half_extents(), local_move)
            )
            contact = find_first_sweep_contact(self.triangles, candidates, local_capsule, local_move)
            best = _better_contact(best, contact, platform, pose)
        return best

    @jit
    def overlap(self, seconds: f64, capsule: Capsule) -> Contact:
        return self.sweep(seconds, capsule, Vec3(0, 0, 0))

    @jit
    def _query_triangles(self, platform: int, centre: Point, half_extents: Vec3, move: Vec3) -> BvhQuery:
        row = self.rows[platform]
        swept_box = SweptBox(from_point(centre), to_vec3d(move), to_vec3d(half_extents))
        no_nodes = self.bvh.nodes[0:0]
        bounds = swept_bounds(swept_box.start, swept_box.half_extents, swept_box.move)
        return BvhQuery(
            self.boxes, bounds, self.triangle_indices, row.first_triangle, row.end_triangle, no_nodes, swept_box
        )


@jit(inline=False)
def _better_contact(best: Contact, new: Contact, platform: int, pose: PlatformPose) -> Contact:
    """The better of the best contact so far and a new one, which is still in its platform's local space."""
    if not new.found or (best.found and new.depth <= best.depth and new.fraction >= best.fraction):
        return best
    normal = to_vec3(pose.to_world_axes(to_vec3d(new.normal)))
    face = to_vec3(pose.to_world_axes(to_vec3d(new.face_normal)))
    return Contact(True, new.fraction, new.depth, pose.to_world_point(new.point), normal, face, new.triangle, platform)


def build_platform_table(platforms: Sequence[Platform]) -> PlatformTable:
    rows = np.zeros(len(platforms), dtype_of(PlatformRow))
    legs = [np.empty(0, dtype_of(PathLeg))]
    shapes = [np.empty((0, 3, 3))]
    leg_count = triangle_count = 0
    for at, platform in enumerate(platforms):
        centre = (platform.triangles.min(axis=(0, 1)) + platform.triangles.max(axis=(0, 1))) / 2
        shape = platform.triangles - centre
        trip, period = _build_legs(platform, centre)
        half_extents = np.abs(shape).max(axis=(0, 1))
        if platform.spin:
            half_extents[:2] = lengths_of(shape[..., :2]).max()
        low, high = trip["position"].min(axis=0) - half_extents, trip["position"].max(axis=0) + half_extents
        end_leg = leg_count + len(trip)
        end_triangle = triangle_count + len(shape)
        rows[at] = low, high, platform.spin, period, leg_count, end_leg, triangle_count, end_triangle
        leg_count = end_leg
        triangle_count = end_triangle
        legs.append(trip)
        shapes.append(shape)
    corners = np.concatenate(shapes)
    boxes = np.empty(len(corners), dtype_of(Aabb))
    boxes["low"], boxes["high"] = corners.min(axis=1), corners.max(axis=1)
    return PlatformTable(
        rows=as_span(rows),
        legs=as_span(np.concatenate(legs)),
        triangles=as_span(build_triangles(corners)),
        boxes=as_span(boxes),
        triangle_indices=as_span(np.arange(len(corners), dtype=np.int32)),
        bvh=build_bvh(rows["low"], rows["high"]),
    )


def _build_legs(platform: Platform, centre: Floats) -> tuple[Records, float]:
    """A platform's legs, and the seconds that they take."""
    out = centre + np.vstack([np.zeros(3), platform.path])
    stops = np.vstack([out, out[::-1], out[:1]])  # each end comes twice, for the rest there
    moves = np.diff(stops, axis=0)
    durations = np.sqrt((moves * moves).sum(axis=1)) / platform.speed
    durations[[len(out) - 1, -1]] = platform.pause if durations.any() else 1.0
    lasts = durations > 0
    legs = np.empty(lasts.sum(), dtype_of(PathLeg))
    legs["start"] = (np.cumsum(durations) - durations)[lasts]
    legs["position"] = stops[:-1][lasts]
    legs["velocity"] = moves[lasts] / durations[lasts, None]
    return legs, float(durations.sum())
