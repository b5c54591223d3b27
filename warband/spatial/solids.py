"""The inside of a level: which points are in a closed solid, or under the ground.

A closed shell that faces inwards is a room or a cave. An open mesh has no inside, unless the ground closes it, or it
faces up and covers most of the level: then it is ground, and what lies under it, with nothing further down, is solid.
"""

import math
from enum import IntEnum

import numpy as np

from warband.arguments import Floats
from warband.kernel import Point, Span, dtype_of, f64, i8, jit, struct
from warband.spatial.arrays import as_span
from warband.spatial.collision.geometry import Geometry
from warband.spatial.collision.obstacles import vertical_crossing
from warband.spatial.collision.shapes import from_point
from warband.spatial.mesh.bottomless import BottomlessSolids
from warband.spatial.mesh.orientation import Orientation

_MIN_GROUND_COVER = 0.5  # of the level's footprint
_MAX_SHEET_TRIANGLES = 2  # a lone quad is a sheet, with two sides


class Interior(IntEnum):
    NONE = 0
    SOLID = 1
    GROUND = 2


@struct
class SolidFace:
    """What a triangle bounds. The counts are of the shells that a ray leaves by crossing it along its normal."""

    solids: i8
    hollows: i8
    is_ground: bool


@struct
class SolidTable:
    """A `SolidFace` for each of a level's triangles."""

    faces: Span[SolidFace]
    bottom: f64  # below every triangle
    top: f64  # above every triangle
    bottomless: BottomlessSolids

    @jit(inline=False)
    def interior_at(self, geometry: Geometry, point: Point) -> int:
        """The `Interior` that a point is in, from the triangles straight above and below it."""
        solids, hollows = 0, 0
        nearest, nearest_height = -1, math.inf
        leaves_solid = False
        is_over_something = False
        for item in geometry.within(point.with_z(self.bottom), point.with_z(self.top)):
            triangle = geometry.triangles[item]
            side = vertical_crossing(triangle, from_point(point))
            if side == 0 or triangle.normal.z == 0:
                continue
            height = triangle.normal.dot(triangle.a - from_point(point)) / triangle.normal.z
            if height <= 0:
                is_over_something = True
                continue
            face = self.faces[item]
            solids += side * face.solids
            hollows += side * face.hollows
            if height < nearest_height:
                nearest, nearest_height = item, height
                leaves_solid = side * face.solids > 0
        if solids > hollows or (solids > 0 and leaves_solid):  # the second is a pillar in a room
            return int(Interior.SOLID)
        if self.bottomless.contains(geometry, point):
            return int(Interior.SOLID)
        is_buried = nearest >= 0 and self.faces[nearest].is_ground and not is_over_something
        return int(Interior.GROUND) if is_buried else int(Interior.NONE)


def build_solid_table(geometry: Geometry, orientation: Orientation, bounds: Floats) -> SolidTable:
    triangles = np.asarray(geometry.triangles)
    first, second = triangles["b"] - triangles["a"], triangles["c"] - triangles["a"]
    covered = 0.5 * (first[:, 0] * second[:, 1] - first[:, 1] * second[:, 0])
    is_open_top = (covered > 0) & (orientation.facing > 0) & (orientation.enclosing == 0) & ~orientation.in_outer_shell
    footprint = np.prod(bounds[1, :2] - bounds[0, :2])
    is_wide = covered[is_open_top].sum() >= _MIN_GROUND_COVER * footprint
    faces = np.zeros(len(triangles), dtype_of(SolidFace))
    faces["solids"] = orientation.enclosing * ~orientation.is_inverted
    faces["hollows"] = orientation.enclosing * orientation.is_inverted
    faces["is_ground"] = is_open_top & (is_wide and is_open_top.sum() > _MAX_SHEET_TRIANGLES)
    return SolidTable(as_span(faces), float(bounds[0, 2]) - 1, float(bounds[1, 2]) + 1, orientation.bottomless)
