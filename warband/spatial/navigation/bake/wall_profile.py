"""A vertical triangle in its own plane, where the heights at which a sphere can touch it have a short closed form."""

import math
from typing import Annotated

from warband.kernel import EMPTY, Array, Vec3d, clamp, copy, f64, jit, local, struct
from warband.spatial.collision.shapes import SLOP
from warband.spatial.floor.sphere_drop import NO_REST, SphereRest, no_rest


@struct
class _Edge:
    """An edge, from its end that is least far along the wall."""

    start: f64
    end: f64
    z: f64  # at `start`
    slope: f64
    sine: f64  # of that slope


@struct
class WallProfile:
    along: Vec3d  # horizontal, and of length 1
    offset: f64  # of its plane from the origin, to the left of `along`
    count: int = 0  # of the edges that are not vertical
    edges: Annotated[Array[_Edge], 3] = EMPTY

    @jit
    def touch(self, x: f64, y: f64, radius: f64) -> tuple[SphereRest, f64]:
        """As `drop_sphere` along a vertical line; and the height at which the top of a rising sphere meets it."""
        at = x * self.along.x + y * self.along.y
        across = self.offset - (y * self.along.x - x * self.along.y)
        reach_squared = (radius - SLOP) * (radius - SLOP) - across * across
        circle_squared = radius * radius - across * across  # of the sphere's section by the wall's plane
        top, bottom, contact, contact_z = NO_REST, -NO_REST, 0.0, 0.0
        for edge in self.edges[: self.count]:
            nearest = clamp(at, edge.start, edge.end) - at
            if nearest * nearest < reach_squared:
                uphill = edge.sine * math.sqrt(circle_squared)
                over, under = clamp(at + uphill, edge.start, edge.end), clamp(at - uphill, edge.start, edge.end)
                z = edge.z + (over - edge.start) * edge.slope
                centre = z + math.sqrt(max(circle_squared - (over - at) * (over - at), 0.0))
                if centre > top:
                    top, contact, contact_z = centre, over - at, z
                z = edge.z + (under - edge.start) * edge.slope
                bottom = min(bottom, z - math.sqrt(max(circle_squared - (under - at) * (under - at), 0.0)))
        if top == NO_REST:
            return no_rest(), 0.0
        left = Vec3d(-self.along.y, self.along.x, 0)
        point = self.along * contact + left * across + Vec3d(0, 0, contact_z)
        return SphereRest(top - radius, point, False), bottom + radius


@jit
def wall_profile_of(a: Vec3d, b: Vec3d, c: Vec3d, normal: Vec3d) -> WallProfile:
    along = Vec3d(normal.y, -normal.x, 0)
    profile = local(WallProfile(along, normal.x * a.x + normal.y * a.y))
    for _ in range(3):
        first, last = (a, b) if a.dot(along) < b.dot(along) else (b, a)
        run, rise = (last - first).dot(along), last.z - first.z
        if run > 0:
            sine = rise / math.sqrt(run * run + rise * rise)
            profile.edges[profile.count] = _Edge(first.dot(along), last.dot(along), first.z, rise / run, sine)
            profile.count += 1
        a, b, c = b, c, a
    return copy(profile)
