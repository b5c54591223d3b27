"""Solids with no underside: open shells that face outwards, and whose whole rim lies on or under other ground.

A building's doorway is a part of its rim that is in the air, and a room's ceiling faces down, so neither is one.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from warband.arguments import Floats
from warband.kernel import EMPTY, Mut, Point, Span, Vec3d, f64, i32, jit, local, native, struct
from warband.spatial.arrays import as_span
from warband.spatial.collision.geometry import Geometry
from warband.spatial.collision.obstacles import vertical_crossing
from warband.spatial.collision.shapes import from_point, to_point

_MAX_GAP = 0.1  # metres by which a rim may be above the ground
_MAX_SINKING = 0.5  # metres under a floor, within which a rim is in it whatever lies further down
_SAMPLE_SPACING = 0.5  # metres along a rim
_MAX_EDGE_SAMPLES = 64
_SAMPLE_OFFSETS = ((0.01, 0.007), (-0.01, -0.007), (0.007, -0.01), (-0.007, 0.01))  # metres; for a floor's very edge
_MAX_ROUNDS = 8  # each finds the shells that are sunk in those of the one before
_SAME_HEIGHT = 1e-6  # metres
_FAR = 1e7  # metres: more than any level is high


@struct
class BottomlessSolids:
    """A level's solids with no underside. Each span has a row for each triangle, or none if it has no such solid."""

    bottoms: Span[f64] = EMPTY  # the height of the lowest point of its rim; infinity for a triangle of no such solid
    open_facing: Span[i32] = EMPTY  # as `Orientation.facing`, but 0 in a closed solid

    @jit
    def contains(self, geometry: Geometry, point: Point) -> bool:
        return len(self.bottoms) > 0 and self._is_under_a_top(geometry, point)

    @jit(inline=False)
    def _is_under_a_top(self, geometry: Geometry, point: Point) -> bool:
        """A point right under the front of a ceiling is in a room, though that may lie within a solid."""
        solids = 0
        nearest = math.inf
        is_under_ceiling = False
        for item in geometry.within(point, point.with_z(point.z + _FAR)):
            side, height = _crossing(geometry, item, from_point(point))
            upwards = side * self.open_facing[item]
            if upwards != 0 and height > 0:
                solids += upwards if point.z > self.bottoms[item] else 0
                if height < nearest:
                    nearest = height
                    is_under_ceiling = upwards < 0 and self.bottoms[item] == math.inf
        return solids > 0 and not is_under_ceiling


@dataclass(frozen=True, eq=False)
class OpenShells:
    """A mesh's open shells, and their rims."""

    shell: NDArray[np.int32]  # for each triangle, the lowest one of its shell
    rim_shells: NDArray[np.int32]  # for each edge of a rim
    rim_ends: Floats  # (k, 2, 3)


@struct
class _Survey:
    """The triangles that a shell is tested against. Each span has a row for each."""

    geometry: Geometry
    facing: Span[i32]
    enclosing: Span[i32]
    shell: Span[i32]
    bottoms: Span[f64]  # of the solids found so far


@struct
class _Column:
    """What lies straight above and below a point of a shell. Only `own_floor` is of that shell."""

    is_at_floor: bool = False
    has_floor_above: bool = False
    solids: int = 0  # that it is in
    floor: f64 = -math.inf  # the height of the nearest below, from the point
    own_floor: f64 = -math.inf
    own_underside: f64 = -math.inf

    @jit
    def is_underground(self) -> bool:
        return self.has_floor_above and max(self.floor, self.own_floor) == -math.inf


def find_bottomless_solids(
    geometry: Geometry, facing: NDArray[np.int32], enclosing: NDArray[np.int32], shells: OpenShells
) -> BottomlessSolids:
    rim_bottoms = np.full(len(facing), math.inf)  # this and the next are by shell
    np.minimum.at(rim_bottoms, shells.rim_shells, shells.rim_ends[:, :, 2].min(axis=1))
    found = np.full(len(facing), math.inf)
    for _ in range(_MAX_ROUNDS if len(shells.rim_shells) else 0):
        survey = _Survey(
            geometry, as_span(facing), as_span(enclosing), as_span(shells.shell), as_span(found[shells.shell])
        )
        new = np.where(found == math.inf, rim_bottoms, math.inf)
        _drop_open_shells(local(survey), shells.rim_shells, shells.rim_ends.reshape(-1, 3), new)
        if not np.isfinite(new).any():
            break
        found = np.minimum(found, new)
    rows = slice(None if np.isfinite(found).any() else 0)
    open_facing = np.where(enclosing == 0, facing, np.int32(0))
    return BottomlessSolids(as_span(found[shells.shell[rows]]), as_span(open_facing[rows].copy()))


@native
def _drop_open_shells(survey: _Survey, rim_shells: Span[i32], rim_ends: Span[Point], bottoms: Mut[Span[f64]]) -> None:
    """Set the bottom of each shell that the ground does not close to infinity."""
    for row, shell in enumerate(rim_shells):
        start, end = from_point(rim_ends[2 * row]), from_point(rim_ends[2 * row + 1])
        if bottoms[shell] < math.inf and not _is_edge_grounded(survey, shell, start, end):
            bottoms[shell] = math.inf
    for item, shell in enumerate(survey.shell):
        if bottoms[shell] < math.inf and _is_roof(survey, item, bottoms[shell]):
            bottoms[shell] = math.inf


@jit(inline=False)
def _is_edge_grounded(survey: _Survey, shell: int, start: Vec3d, end: Vec3d) -> bool:
    edge = end - start
    is_steep = 2 * edge.z * edge.z > edge.dot(edge)  # a doorway's side may be hidden in a solid frame
    samples = min(int(edge.length() / _SAMPLE_SPACING) + 1, _MAX_EDGE_SAMPLES)
    for sample in range(samples):
        if not _is_grounded(survey, shell, start + edge * ((f64(sample) + 0.5) / f64(samples)), is_steep):
            return False
    return True


@jit
def _is_grounded(survey: _Survey, shell: int, point: Vec3d, is_steep: bool) -> bool:
    for x, y in _SAMPLE_OFFSETS:
        column = _column_at(survey, shell, point + Vec3d(x, y, 0))
        if column.is_at_floor or column.is_underground() or (column.solids > 0 and not is_steep):
            return True
    return False


@jit(inline=False)
def _is_roof(survey: _Survey, item: int, bottom: f64) -> bool:
    """Whether a triangle faces up, over a floor that the rim does not stand on, as a dome on walls does."""
    triangle = survey.geometry.triangles[item]
    if survey.facing[item] * triangle.normal.z <= 0:
        return False
    middle = (triangle.a + triangle.b + triangle.c) * (1 / 3)
    column = _column_at(survey, survey.shell[item], middle)
    if max(column.floor, column.own_floor) <= column.own_underside or column.solids > 0 or column.is_at_floor:
        return False
    return column.own_floor > column.floor or middle.z + column.floor < bottom - _MAX_SINKING


@jit(inline=False)
def _column_at(survey: _Survey, shell: int, point: Vec3d) -> _Column:
    is_at_floor = has_floor_above = False
    solids = 0
    floor = own_floor = own_underside = -math.inf
    for item in survey.geometry.within(to_point(point - Vec3d(0, 0, _FAR)), to_point(point + Vec3d(0, 0, _FAR))):
        side, height = _crossing(survey.geometry, item, point)
        upwards = side * survey.facing[item]
        if side == 0:
            continue
        if survey.shell[item] == shell:
            if height < -_SAME_HEIGHT and upwards > 0:
                own_floor = max(own_floor, height)
            elif height < -_SAME_HEIGHT:
                own_underside = max(own_underside, height)
            continue
        if height > 0:
            solids += upwards if point.z > survey.bottoms[item] else side * survey.enclosing[item]
        if upwards >= 0:  # a double-sided face is a floor too
            is_at_floor |= -_MAX_GAP <= height <= _MAX_SINKING
            has_floor_above |= height > 0
            floor = max(floor, height) if height <= 0 else floor
    return _Column(is_at_floor, has_floor_above, solids, floor, own_floor, own_underside)


@jit
def _crossing(geometry: Geometry, item: int, point: Vec3d) -> tuple[int, f64]:
    """The `vertical_crossing` of a triangle, and how far above the point that is."""
    triangle = geometry.triangles[item]
    side = vertical_crossing(triangle, point)
    if side == 0 or triangle.normal.z == 0:
        return 0, 0.0
    return side, triangle.normal.dot(triangle.a - point) / triangle.normal.z
