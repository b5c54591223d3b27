"""Telling, without a sweep, that all that is near a rider's head is a plain wall, which stops the mount first."""

from warband.ecs import Point, Span, f32, f64, jit, struct
from warband.kernel import Vec3d
from warband.spatial.floor import UNKNOWN, Floors
from warband.spatial.shapes import place
from warband.spatial.triangle import Triangle

_FLUSH = 1e-3  # metres


@struct
class _Wall:
    """An upright plane that the mount's own capsule cannot cross just here. The default hides nothing."""

    outwards: Vec3d = Vec3d(0, 0, 0)
    offset: f64 = -1.0

    @jit
    def hides(self, triangle: Triangle) -> bool:
        front = max(self.outwards.dot(triangle.a), self.outwards.dot(triangle.b), self.outwards.dot(triangle.c))
        return front <= self.offset + _FLUSH


@jit(inline=False)
def may_overhang(floors: Floors, triangles: Span[Triangle], head: Point, wide: f32, tall: f32, chest: f32) -> bool:
    """Whether a head might touch anything within `wide` of its centre, and `tall` above or below it.

    That leaves out whatever is in or behind a wall that the mount meets `chest` below that centre, unless `chest` is 0.
    """
    if wide > floors.reach:
        return True
    cell, level = floors.cells[floors.cell_at(head.x, head.y)], f32(head.z - floors.origin.z)
    centre, one, other = place(head), _Wall(), _Wall()
    for facet in floors.facets[cell.walls : cell.end if chest > 0 else cell.walls]:
        if facet.gap < wide and facet.triangle != UNKNOWN:
            wall = _wall_at(triangles[facet.triangle], centre - Vec3d(0, 0, chest), wide)
            if wall.outwards.length_squared() > 0:
                one, other = wall, one
    for facet in floors.facets[cell.first : cell.end]:
        if facet.gap < wide and facet.high >= level - tall and facet.low <= level + tall:
            if facet.triangle == UNKNOWN:
                return True
            triangle = triangles[facet.triangle]
            is_near = abs(triangle.normal.dot(centre - triangle.a)) < wide + tall * abs(triangle.normal.z)
            if is_near and not one.hides(triangle) and not other.hides(triangle):
                return True
    return False


@jit
def _wall_at(triangle: Triangle, chest: Vec3d, wide: f32) -> _Wall:
    distance = triangle.normal.dot(chest - triangle.a)
    if abs(triangle.normal.z) > 1e-6 or not 0.5 * wide < abs(distance) < 2 * wide:
        return _Wall()
    beyond = triangle.beyond_edges(chest)
    if max(beyond.x, beyond.y, beyond.z) > 0:
        return _Wall()
    outwards = triangle.normal if distance > 0 else -triangle.normal
    return _Wall(outwards, outwards.dot(triangle.a))
