"""Sampling standing places: at random and uniformly by area, or nearest to a point.

A standing place is one where an upright capsule rests on a walkable face, overlaps nothing, and is outside every solid.
Random places are found by rejection sampling.
"""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np

from warband.arguments import Floats
from warband.errors import LimitError
from warband.kernel import Mut, Point, Span, Vec3, Vec3d, f32, f64, heading, i32, i64, jit, libm, local, native, struct
from warband.spatial.arrays import as_span
from warband.spatial.collision.geometry import Geometry
from warband.spatial.collision.shapes import Capsule, from_point, to_point, to_vec3, to_vec3d
from warband.spatial.collision.triangle import MISS, Triangle, ray_hit_time
from warband.spatial.mesh.bottomless import BottomlessSolids
from warband.spatial.mesh.orientation import Orientation
from warband.spatial.neighbours.grid import Neighbour, NeighbourGrid
from warband.spatial.neighbours.spatial_hash import SpatialHash
from warband.spatial.vector_arrays import cosines_and_sines, lengths_of, plane_cross

# The default body size, which is a soldier's.
DEFAULT_RADIUS = 0.34
DEFAULT_HEIGHT = 1.76
WALKABLE_ANGLE_DEG = 44.765

MAX_SAMPLES = 20_000_000

_MAX_TRIES = 100_000_000
_BATCH_SIZE = 1 << 18  # tries at a time, which bounds the working memory
_PILOT_TRIES = (1 << 12, 1 << 18)  # to find any standing place at all: a quick pass, then a thorough one
_FOOT_TOLERANCE = np.array([0, 0, 0.1])  # feet this far above or below a box are in it
_MIN_ACCEPTANCE = 0.02  # the level is full when fewer than this fraction of new places are far enough from the others
# Rays are tilted by this much, so that one from round coordinates does not hit a shared edge and count it twice.
_RAY_TILT = Vec3(0.0137, 0.0071, 0)
_DOORWAY_RAYS = 256  # enough to find a doorway 1 m wide from 25 m
_STAND_OFF = 0.05  # metres before a wall, from which to look for the sky
_GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))


@struct
class StandingTest:
    """The test for a standing place: a level, the `Orientation` of its triangles, and a body's size."""

    geometry: Geometry
    facing: Span[i32]
    enclosing: Span[i32]
    is_floor: Span[bool]
    radius: f32
    height: f32
    ray_length: f32  # a ray this long leaves the level from anywhere in it
    bottomless: BottomlessSolids

    @jit(inline=False)
    def foot_position(self, item: int, contact: Vec3d) -> Point:
        """The body's foot position as it rests on this point of a floor triangle. NaN if it cannot stand there."""
        triangle = self.geometry.triangles[item]
        lean = _upward_normal(triangle) - Vec3d(0, 0, 1)
        capsule = Capsule(to_point(contact + lean * f64(self.radius)), self.radius, self.height)
        is_underside = self.facing[item] * triangle.normal.z < 0
        overlaps = self.geometry.overlap(capsule).found
        if overlaps or not self._is_outside_solids(capsule.centre(), to_point(contact), is_underside):
            return Point(math.nan, math.nan, math.nan)
        return capsule.foot

    @jit
    def _is_outside_solids(self, centre: Point, contact: Point, is_underside: bool) -> bool:
        upwards = _RAY_TILT.with_z(self.ray_length)
        solids = 0
        earliest = MISS
        is_under_a_top = False
        for item in self.geometry.bvh.along(centre, Vec3(0, 0, 0), upwards):
            triangle = self.geometry.triangles[item]
            time = ray_hit_time(triangle, from_point(centre), to_vec3d(upwards))
            if time < MISS:
                sign = 1 if triangle.normal.dot(to_vec3d(upwards)) > 0 else -1
                solids += sign * self.enclosing[item]
                if time < earliest:
                    earliest = time
                    is_under_a_top = sign * self.facing[item] > 0
        if solids > 0 or self.bottomless.contains(self.geometry, centre):
            return False
        if is_underside:  # a ceiling or the bottom of a slab; but with nothing above or below, a floor inside out
            return not (is_under_a_top or self.geometry.ray(contact - Vec3(0, 0, 0.01), -upwards).found)
        return not (is_under_a_top and self._sees_only_back_faces(centre))

    @jit
    def _sees_only_back_faces(self, centre: Point) -> bool:
        """Whether horizontal rays hit only back faces, as inside a rock that was modelled without a bottom."""
        for x, y in ((0.96, 0.28), (-0.28, 0.96), (-0.96, -0.28), (0.28, -0.96)):
            move = Vec3(x, y, 0) * self.ray_length
            wall = self.geometry.ray(centre, move)
            if not wall.found:
                return False
            if not self._is_back_face(wall.triangle, move):
                return False
        return not self._sees_a_way_out(centre)

    @jit(inline=False)
    def _sees_a_way_out(self, centre: Point) -> bool:
        """Whether a horizontal ray gets out to under the open sky, as through a doorway."""
        for ray in range(_DOORWAY_RAYS):
            move = heading(ray * _GOLDEN_ANGLE % math.tau) * self.ray_length
            wall = self.geometry.ray(centre, move)
            if not wall.found:
                return True
            if not self._is_back_face(wall.triangle, move):
                before = wall.point - move.normalized() * _STAND_OFF
                if not self.geometry.ray(before, Vec3(0, 0, self.ray_length)).found:
                    return True
        return False

    @jit
    def _is_back_face(self, item: int, move: Vec3) -> bool:
        return self.facing[item] * to_vec3(self.geometry.triangles[item].normal).dot(move) > 0


@jit
def _upward_normal(triangle: Triangle) -> Vec3d:
    return triangle.normal if triangle.normal.z > 0 else -triangle.normal


@native
def place_on_triangles(test: StandingTest, items: Span[i64], barycentrics: Span[f64], feet: Mut[Span[Point]]) -> None:
    """Test one point of each triangle, chosen by two `barycentrics` from 0 to 1."""
    for at in range(len(items)):
        triangle = test.geometry.triangles[items[at]]
        u, v = barycentrics[2 * at], barycentrics[2 * at + 1]
        if u + v > 1:
            u, v = 1 - u, 1 - v
        contact = triangle.a + (triangle.b - triangle.a) * u + (triangle.c - triangle.a) * v
        feet[at] = test.foot_position(items[at], contact)


@native
def place_below(test: StandingTest, tops: Span[Point], feet: Mut[Span[Point]]) -> None:
    """Find the lowest standing place beneath each point. `feet` starts as NaN, and stays so where there is none."""
    down = Vec3(0, 0, -test.ray_length)
    for at in range(len(tops)):
        for item in test.geometry.bvh.along(tops[at], Vec3(0, 0, 0), down):
            time = ray_hit_time(test.geometry.triangles[item], from_point(tops[at]), to_vec3d(down))
            if time < MISS and test.is_floor[item]:
                foot = test.foot_position(item, from_point(tops[at]) + to_vec3d(down) * time)
                if foot.z < feet[at].z or math.isnan(feet[at].z):
                    feet[at] = foot


@native
def filter_by_spacing(
    grid: Mut[NeighbourGrid], feet: Span[Point], spacing: f32, height: f32, kept: Mut[Span[bool]]
) -> None:
    """Keep, in order, each place that has no kept place within `spacing` on its storey."""
    grid.added.resize(len(feet))
    for at in range(len(feet)):
        grid.added[at] = Neighbour(at, feet[at])
    grid.build()
    for at in range(len(feet)):
        if not kept[at]:
            others = local(grid.near(feet[at], spacing))
            is_free = True
            while is_free and others.advance():
                other = others.current()
                is_free = not (kept[other.entity] and abs(other.position.z - feet[at].z) < height)
            kept[at] = is_free


class Sampler:
    """The standing places of a level, for a body of one size."""

    def __init__(
        self,
        geometry: Geometry,
        orientation: Orientation,
        diagonal: float,
        top: float,
        radius: float,
        height: float,
        angle_deg: float,
    ) -> None:
        """`diagonal` is that of the level's bounds, and no floor is higher than `top`."""
        triangles = np.asarray(geometry.triangles)
        normal_z = triangles["normal"][:, 2]
        is_floor = (np.abs(normal_z) >= libm.cos(math.radians(angle_deg)) - 1e-9) & (triangles["a"][:, 2] <= top)
        is_floor &= orientation.enclosing * normal_z >= 0  # not the bottom of a solid
        self._floor_triangles = np.flatnonzero(is_floor)
        a = triangles["a"][is_floor, :2]
        ab, ac = triangles["b"][is_floor, :2] - a, triangles["c"][is_floor, :2] - a
        self._triangles = triangles
        self._cumulative_area = np.cumsum(np.abs(ab[:, 0] * ac[:, 1] - ab[:, 1] * ac[:, 0]) / 2)
        facing: Span[i32] = as_span(orientation.facing)
        enclosing: Span[i32] = as_span(orientation.enclosing)
        self._test = local(
            StandingTest(
                geometry, facing, enclosing, as_span(is_floor), radius, height, diagonal + 2, orientation.bottomless
            )
        )
        self._radius = radius
        self._height = height
        self._angle_deg = angle_deg

    @cached_property
    def pilot_sample(self) -> tuple[Floats, float]:
        """A fixed pilot sample of standing places, and the fraction of the floor on which the body can stand."""
        for tries in _PILOT_TRIES if len(self._floor_triangles) else ():
            if len(feet := self._draw(tries, np.random.default_rng(0))):
                return feet, len(feet) / tries
        return np.empty((0, 3)), 0.0

    @property
    def has_room(self) -> bool:
        return self.pilot_sample[1] > 0

    def area(self, tries: int = 1 << 16) -> float:
        """An estimate of the square metres, seen from above, on which the body can stand."""
        if not self.has_room:
            return 0.0
        fraction = len(self._draw(tries, np.random.default_rng(1))) / tries
        return float(self._cumulative_area[-1]) * (fraction or self.pilot_sample[1])

    def why_no_room(self) -> str:
        if not len(self._floor_triangles):
            return f"The level has no floor: no surface slopes by {self._angle_deg:g} degrees or less."
        return (
            f"The level has no floor with room for a body of radius {self._radius:g} m and height {self._height:g} m."
        )

    def sample(self, count: int, seed: int, spacing: float) -> Floats:
        random = np.random.default_rng(seed)
        return self._sample_uniform(count, random) if spacing == 0 else self._sample_spaced(count, spacing, random)

    def sample_within(
        self, box: Floats, count: int, spacing: float, taken: Floats, random: np.random.Generator
    ) -> Floats:
        """Standing places in a box, `spacing` from one another and from those that are `taken`."""
        tries = min(max(2 * count, _PILOT_TRIES[0]), 4 * _BATCH_SIZE)
        feet = self._draw_spaced(
            lambda: self.draw_within(box, tries, random), count, spacing, taken, _MIN_ACCEPTANCE / 2
        )
        if len(feet) < count:
            raise LimitError(
                f"It has standing room for about {len(feet):,} bodies {spacing:g} m apart, and "
                f"{count:,} were asked for. Ask for fewer, or let it take in more floor."
            )
        return feet

    def nearest(self, top: Floats) -> Floats:
        """The standing place horizontally nearest to a point above the level; of equals, the lowest."""
        indices = np.arange(1024)
        spiral = np.sqrt(indices / len(indices)) * cosines_and_sines(indices * _GOLDEN_ANGLE)  # evenly fills a disc
        feet = self.pilot_sample[0]
        for _ in range(3):
            distances = lengths_of((feet - top)[:, :2])
            best = feet[np.nanargmin(distances)]
            offsets = spiral * np.nanmin(distances)
            found = np.full((len(indices), 3), np.nan)
            place_below(self._test, top + np.column_stack([*offsets, 0 * indices]), found)
            feet = np.vstack([found, best])
        return np.array(feet[np.nanargmin(lengths_of((feet - top)[:, :2]))])

    def _draw(self, tries: int, random: np.random.Generator) -> Floats:
        # Going through the triangles in order keeps them in the cache; the shuffle hides that order.
        picks = np.sort(random.random(tries)) * self._cumulative_area[-1]
        items = self._floor_triangles[np.searchsorted(self._cumulative_area, picks)].astype(np.int64)
        feet = np.empty((tries, 3))
        place_on_triangles(self._test, items, random.random(2 * tries), feet)
        return feet.take(random.permutation(np.flatnonzero(~np.isnan(feet[:, 0]))), axis=0)

    def draw_within(self, box: Floats, tries: int, random: np.random.Generator) -> Floats:
        """Draw candidates where each triangle's bounds meet the box, so that a large floor wastes none."""
        corners = np.stack([self._triangles[name][self._floor_triangles] for name in "abc"])
        low = np.maximum(corners.min(axis=0), box[0] - _FOOT_TOLERANCE)
        high = np.minimum(corners.max(axis=0), box[1] + _FOOT_TOLERANCE)
        areas = (high - low)[:, :2].prod(axis=1) * (low <= high).all(axis=1)
        if not areas.any():
            return np.empty((0, 3))
        rows = random.choice(len(areas), tries, p=areas / areas.sum())
        a, b, c = corners[:, rows, :2]
        offsets = low[rows, :2] + (high - low)[rows, :2] * random.random((tries, 2)) - a
        barycentrics = np.column_stack([plane_cross(offsets, c - a), plane_cross(b - a, offsets)])
        barycentrics /= plane_cross(b - a, c - a)[:, None]
        is_on = (barycentrics >= 0).all(axis=1) & (barycentrics.sum(axis=1) <= 1)
        feet = np.empty((int(is_on.sum()), 3))
        place_on_triangles(
            self._test, self._floor_triangles[rows[is_on]].astype(np.int64), barycentrics[is_on].ravel(), feet
        )
        return np.asarray(feet[((feet >= box[0] - _FOOT_TOLERANCE) & (feet <= box[1] + _FOOT_TOLERANCE)).all(axis=1)])

    def _sample_uniform(self, count: int, random: np.random.Generator) -> Floats:
        fraction = self.pilot_sample[1]
        if count > fraction * _MAX_TRIES:
            raise LimitError(
                f"A body can stand on only {fraction:.3%} of the level's floor, too little to find {count:,} places at "
                "random. Ask for fewer, or remove the floor that is covered."
            )
        feet = np.empty((count, 3))
        filled = 0
        while filled < count:
            found = self._draw(min(int((count - filled) / fraction * 1.05) + 16, _BATCH_SIZE), random)[: count - filled]
            feet[filled : filled + len(found)] = found
            filled += len(found)
        return feet

    def _sample_spaced(self, count: int, spacing: float, random: np.random.Generator) -> Floats:
        # A batch larger than the level can hold would only slow the neighbour grid.
        capacity = int(self._cumulative_area[-1] * self.pilot_sample[1] / (spacing * spacing))
        batch = max(min(count, max(count // 4, _BATCH_SIZE), capacity), 1024)
        feet = self._draw_spaced(
            lambda: self._sample_uniform(batch, random), count, spacing, np.empty((0, 3)), _MIN_ACCEPTANCE
        )
        if len(feet) < count:
            raise LimitError(
                f"The level holds about {len(feet):,} bodies {spacing:g} m apart, and {count:,} were asked for. "
                "Ask for fewer, or use a larger level."
            )
        return feet

    def _draw_spaced(
        self, draw: Callable[[], Floats], count: int, spacing: float, taken: Floats, min_acceptance: float
    ) -> Floats:
        """Dart throwing: `count` places from batches of `draw`, `spacing` from one another and from those `taken`.

        It returns fewer once a batch gives none, or less than `min_acceptance` of its candidates.
        """
        feet = taken
        wanted = len(taken) + count
        while len(feet) < wanted:
            batch = draw()
            candidates = np.concatenate([feet, batch])
            kept = np.arange(len(candidates)) < len(feet)
            grid = NeighbourGrid(spatial_hash=SpatialHash(cell=2 * spacing))
            filter_by_spacing(grid, candidates, spacing, self._height, kept)
            accepted = int(kept.sum()) - len(feet)
            feet = candidates[kept]
            if accepted == 0 or accepted < min_acceptance * len(batch):
                break
        return feet[len(taken) : wanted]
