"""A fan of horizontal rays from one point. The triangles round it are found once, and cut at its height."""

from warband.kernel import Mut, Point, Span, Vec2, Vec3, Vec3d, f32, jit
from warband.kernel.primitives import unchecked
from warband.spatial.collision.geometry import Geometry
from warband.spatial.collision.shapes import from_point
from warband.spatial.collision.triangle import Triangle

_MAX_TRIANGLES_PER_RAY = 8  # among more, rays are quicker one at a time


@jit
def cast_fan(geometry: Geometry, origin: Point, ahead: Vec3, rays: Span[Vec2], fractions: Span[Mut[f32]]) -> bool:
    """Find the fraction of each ray that is clear of the level's own triangles. False if there are too many near.

    The rays are all as long as `ahead`, and each is a unit vector whose x is along that and whose y is to its left.
    """
    reach = ahead.length()
    frame = Vec2(ahead.x, ahead.y) / (reach * reach)
    budget = _MAX_TRIANGLES_PER_RAY * len(rays)
    fractions.fill(1)
    for item in geometry.bvh.along(origin, Vec3(reach, reach, 0), Vec3(0, 0, 0)):
        budget -= 1
        if budget < 0:
            return False
        is_cut, start, end = _cut(geometry.triangles[item], from_point(origin))
        if is_cut:
            _shorten(rays, _in_frame(start, frame), _in_frame(end, frame), fractions)
    return True


@jit
def _cut(triangle: Triangle, origin: Vec3d) -> tuple[bool, Vec3d, Vec3d]:
    """Whether a triangle crosses the height of a point, and the ends of that segment, relative to the point."""
    a, b, c = triangle.a - origin, triangle.b - origin, triangle.c - origin
    if (a.z > 0) == (b.z > 0):
        a, c = c, a
    elif (a.z > 0) == (c.z > 0):
        a, b = b, a
    return (a.z > 0) != (b.z > 0), _crossing(a, b), _crossing(a, c)


@jit
def _crossing(one: Vec3d, other: Vec3d) -> Vec3d:
    """Where an edge has a z of 0. It is the same from either end, so no ray slips between two triangles."""
    return (one * other.z - other * one.z) * (1 / (other.z - one.z))


@jit
def _in_frame(offset: Vec3d, frame: Vec2) -> Vec2:
    flat = Vec2(f32(offset.x), f32(offset.y))
    return Vec2(frame.dot(flat), frame.cross(flat))


@jit
def _shorten(rays: Span[Vec2], start: Vec2, end: Vec2, fractions: Span[Mut[f32]]) -> None:
    """Stop at a segment each ray that crosses it. The loop has no branch, so that it vectorises."""
    area = start.cross(end)
    for at, fraction in enumerate(fractions):
        ray = unchecked(rays, at)
        start_side, end_side = ray.cross(start), ray.cross(end)
        hit = area / (end_side - start_side)
        fractions[at] = hit if (start_side * end_side <= 0) & (hit >= 0) & (hit < fraction) else fraction
