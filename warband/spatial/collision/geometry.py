"""A level's fixed triangles and its obstacles, with the queries that kernels make: rays, sweeps and overlaps."""

import numpy as np
from numpy.typing import NDArray

from warband.kernel import Point, Span, Vec3, Vec3d, assign, copy, dtype_of, f32, jit, local, struct
from warband.spatial.arrays import as_span
from warband.spatial.collision.bvh import QUERY_PADDING, Aabb, Bvh, BvhQuery, SweptBox
from warband.spatial.collision.bvh_build import build_bvh
from warband.spatial.collision.contacts import (
    BestHit,
    find_first_ray_contact,
    min_gap,
    sweep_box_at_candidates,
    sweep_candidates,
)
from warband.spatial.collision.obstacles import ObstacleQuery, ObstacleSet
from warband.spatial.collision.shapes import (
    Box,
    Capsule,
    Contact,
    from_point,
    to_point,
    to_segment,
    to_vec3,
    to_vec3d,
)
from warband.spatial.collision.triangle import (
    Triangle,
    no_hit,
)
from warband.spatial.vector_arrays import lengths_of


@struct
class Geometry:
    """The triangles that stand still, for kernels: the level's own, and in a simulation its solid obstacles."""

    triangles: Span[Triangle]  # the level's own
    bvh: Bvh
    obstacles: ObstacleSet = ObstacleSet()

    @jit(inline=False)
    def ray(self, origin: Point, move: Vec3) -> Contact:
        """The first triangle on the way from `origin` to `origin + move`."""
        return self.precise_ray(from_point(origin), to_vec3d(move))

    @jit
    def precise_ray(self, start: Vec3d, move: Vec3d) -> Contact:
        candidates = local(self.bvh.along(to_point(start), Vec3(0, 0, 0), to_vec3(move)))
        fixed = find_first_ray_contact(self.triangles, candidates, start, move)
        return fixed if self.obstacles.is_empty() else self._ray_at_obstacles(candidates, start, move, fixed)

    @jit(inline=False)
    def _ray_at_obstacles(self, level: BvhQuery, start: Vec3d, move: Vec3d, fixed: Contact) -> Contact:
        best = local(fixed)
        rows = local(self.obstacles.along(level.bounds, level.swept_box))
        rows.limit = level.limit
        while rows.advance():
            candidates = local(self.obstacles.triangles_along(rows.item, level))
            hit = find_first_ray_contact(self.obstacles.triangles, candidates, start, move)
            if hit.found and (candidates.limit < rows.limit or not best.found):
                assign(best, self._on_obstacle(hit, rows.item))
                rows.limit = candidates.limit
        return copy(best)

    @jit(inline=False)
    def sweep(self, capsule: Capsule, move: Vec3) -> Contact:
        """The first contact of a moving capsule, or its deepest overlap at the start."""
        candidates = local(self.bvh.along(capsule.centre(), capsule.aabb_half_extents(), move))
        best = local(BestHit(no_hit(), to_vec3d(move)))
        segment = to_segment(capsule)
        sweep_candidates(self.triangles, candidates, segment, best)
        if self.obstacles.is_empty():
            return best.contact()
        owner = -1
        for row in self.obstacles.along(candidates.bounds, candidates.swept_box):
            best.is_new = False
            sweep_candidates(
                self.obstacles.triangles, local(self.obstacles.triangles_along(row, candidates)), segment, best
            )
            owner = row if best.is_new else owner
        return self._on_obstacle(best.contact(), owner)

    @jit
    def overlap(self, capsule: Capsule) -> Contact:
        """The deepest overlap of a capsule."""
        return self.sweep(capsule, Vec3(0, 0, 0))

    @jit(inline=False)
    def clearance(self, capsule: Capsule, limit: f32) -> f32:
        """The gap from a capsule to the nearest triangle, or `limit` if that is less. Negative if they overlap."""
        segment = to_segment(capsule)
        margin = max(limit, 0.0)
        half_extents = capsule.aabb_half_extents() + Vec3(margin, margin, margin)
        level = self.bvh.along(capsule.centre(), half_extents, Vec3(0, 0, 0))
        gap = min_gap(self.triangles, level, segment, limit)
        for row in self.obstacles.along(level.bounds, level.swept_box):
            gap = min_gap(self.obstacles.triangles, self.obstacles.triangles_along(row, level), segment, gap)
        return f32(gap)

    @jit(inline=False)
    def sweep_box(self, box: Box, move: Vec3) -> Contact:
        """The first contact of a box that moves without turning, or its deepest overlap at the start."""
        candidates = local(self.bvh.along(box.centre, box.aabb_half_extents(), move))
        best = local(BestHit(no_hit(), to_vec3d(move)))
        sweep_box_at_candidates(self.triangles, candidates, box, best)
        owner = -1
        for row in self.obstacles.along(candidates.bounds, candidates.swept_box):
            best.is_new = False
            sweep_box_at_candidates(
                self.obstacles.triangles, local(self.obstacles.triangles_along(row, candidates)), box, best
            )
            owner = row if best.is_new else owner
        return self._on_obstacle(best.contact(), owner)

    @jit
    def overlaps_box(self, box: Box) -> bool:
        return self.sweep_box(box, Vec3(0, 0, 0)).found

    @jit
    def within(self, low: Point, high: Point) -> BvhQuery:
        """The indices of the level's own triangles whose bounds touch a box."""
        return self.bvh.within(low, high)

    @jit
    def obstacles_within(self, low: Point, high: Point) -> ObstacleQuery:
        """The rows of the obstacles whose bounds touch a box."""
        origin = from_point(self.bvh.origin)
        padding = Vec3d(QUERY_PADDING, QUERY_PADDING, QUERY_PADDING)
        bounds = Aabb(to_vec3(from_point(low) - origin - padding), to_vec3(from_point(high) - origin + padding))
        return self.obstacles.along(bounds, SweptBox(Vec3d(0, 0, 0), Vec3d(0, 0, 0), Vec3d(0, 0, 0)))

    @jit(inline=False)
    def obstacle_at(self, point: Point) -> int:
        """The entity of an obstacle that has a point inside it, or 0."""
        for row in self.obstacles_within(point, point):
            if self.obstacles.encloses(row, from_point(point)):
                return self.obstacles.rows[row].id
        return 0

    @jit
    def triangle_of(self, hit: Contact) -> Triangle:
        """The triangle of one of its contacts."""
        if hit.obstacle == 0:
            return copy(self.triangles[hit.triangle])
        first = self.obstacles.rows[self.obstacles.row_of(hit.obstacle)].first_triangle
        return copy(self.obstacles.triangles[first + hit.triangle])

    @jit
    def _on_obstacle(self, hit: Contact, row: int) -> Contact:
        """A contact with the obstacle in a row, if any. Where its triangles are stored must not reach the state."""
        contact = local(hit)
        if row >= 0:
            contact.triangle -= self.obstacles.rows[row].first_triangle
            contact.obstacle = self.obstacles.rows[row].id
        return copy(contact)


def build_triangles(corners: NDArray[np.float64]) -> NDArray[np.void]:
    """`Triangle` records for (n, 3, 3) corners, of which none may be degenerate."""
    triangles = np.empty(len(corners), dtype_of(Triangle))
    triangles["a"], triangles["b"], triangles["c"] = corners[:, 0], corners[:, 1], corners[:, 2]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    triangles["normal"] = normals / lengths_of(normals)[:, None]
    return triangles


def build_geometry(corners: NDArray[np.float64]) -> Geometry:
    a, b, c = corners[:, 0], corners[:, 1], corners[:, 2]
    bvh = build_bvh(np.minimum(np.minimum(a, b), c), np.maximum(np.maximum(a, b), c))
    return Geometry(as_span(build_triangles(corners)), bvh)
