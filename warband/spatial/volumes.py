"""Volumes: boxes of the level that block nothing, and mark water, a tagged zone or a trigger."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from numpy.typing import ArrayLike

from warband.arguments import as_box_corners
from warband.errors import UsageError, did_you_mean
from warband.kernel import Mut, Point, Span, Vec3, dtype_of, f64, i32, jit, local, native, struct
from warband.spatial.arrays import as_span
from warband.spatial.collision.boxes import sweep_box_at_capsule
from warband.spatial.collision.bvh import Bvh, BvhQuery
from warband.spatial.collision.bvh_build import build_bvh
from warband.spatial.collision.shapes import Box, Capsule

SEAM = 5e-4  # metres: water volumes this close touch, so that rounding cannot part them


class VolumeKind(StrEnum):
    WATER = "water"
    ZONE = "zone"
    TRIGGER = "trigger"


@dataclass(frozen=True, init=False)
class Volume:
    """An axis-aligned box, from its lowest corner to its highest. A `tag` says what a zone is for."""

    kind: VolumeKind
    low: Point
    high: Point
    name: str
    tag: str

    def __init__(self, kind: str, low: ArrayLike, high: ArrayLike, name: str = "", tag: str = "") -> None:
        if kind not in list(VolumeKind):
            raise UsageError(f"{kind!r} is not a kind of volume. {did_you_mean(str(kind), map(str, VolumeKind))}")
        if not isinstance(name, str) or not isinstance(tag, str):
            raise UsageError(f"A volume's name and tag must be text, not {name!r} and {tag!r}.")
        corners = as_box_corners(low, high)
        low, high = (Point(*corner) for corner in corners.tolist())
        vars(self).update(kind=VolumeKind(kind), low=low, high=high, name=name, tag=tag)


@struct
class VolumeRow:
    low: Point
    high: Point
    kind: VolumeKind
    group: i32  # the first volume of its body of water. Any other volume is a group by itself

    @jit
    def is_water_near(self, low: Point, high: Point) -> bool:
        """Whether it is water that touches a box."""
        in_x = self.low.x - SEAM <= high.x and low.x <= self.high.x + SEAM
        in_y = self.low.y - SEAM <= high.y and low.y <= self.high.y + SEAM
        in_z = self.low.z - SEAM <= high.z and low.z <= self.high.z + SEAM
        return self.kind == VolumeKind.WATER and in_x and in_y and in_z


@struct
class VolumeTable:
    """A level's volumes for kernels, in the same order."""

    rows: Span[VolumeRow]
    bvh: Bvh

    @jit
    def within(self, low: Point, high: Point) -> BvhQuery:
        """The indices of the volumes that reach to within a millimetre of a box."""
        return self.bvh.within(low, high)

    @jit
    def along(self, capsule: Capsule, move: Vec3) -> BvhQuery:
        """The indices of the volumes that a moving capsule may touch."""
        return self.bvh.along(capsule.centre(), capsule.aabb_half_extents(), move)

    @jit(inline=False)
    def touches(self, volume: int, capsule: Capsule, move: Vec3) -> bool:
        """Whether a capsule touches a volume at any time during a move, however thin the one and long the other."""
        row = self.rows[volume]
        centre = Point((row.low.x + row.high.x) / 2, (row.low.y + row.high.y) / 2, (row.low.z + row.high.z) / 2)
        return sweep_box_at_capsule(Box(centre, row.high - centre), -move, capsule) <= 1

    @jit(inline=False)
    def water_surface(self, point: Point) -> f64:
        """The height of the top of the water that a point is in, through any volumes above; or minus infinity."""
        surface = -math.inf
        at = point
        while True:
            for volume in self.within(at, at):
                if self.rows[volume].is_water_near(at, at):
                    surface = max(surface, self.rows[volume].high.z)
            if not surface > at.z:
                return surface
            at = point.with_z(surface)


@native
def _group_water(table: VolumeTable, groups: Mut[Span[i32]], stack: Mut[Span[i32]]) -> None:
    """Flood each body of water from its first volume. Every volume starts in a group of its own."""
    for first in range(len(groups)):
        stack[0] = first
        size = int(groups[first] == first and table.rows[first].kind == VolumeKind.WATER)
        while size > 0:
            size -= 1
            row = table.rows[stack[size]]
            for other in table.within(row.low, row.high):
                if groups[other] > first and table.rows[other].is_water_near(row.low, row.high):
                    groups[other] = first
                    stack[size] = other
                    size += 1


def build_volume_table(volumes: Sequence[Volume]) -> VolumeTable:
    rows = np.zeros(len(volumes), dtype_of(VolumeRow))
    corners = np.array([(volume.low, volume.high) for volume in volumes]).reshape(-1, 2, 3)
    rows["low"], rows["high"] = corners[:, 0], corners[:, 1]
    rows["kind"] = [list(VolumeKind).index(volume.kind) for volume in volumes]
    bvh = build_bvh(corners[:, 0], corners[:, 1])
    groups = np.arange(len(volumes), dtype=np.int32)
    if sum(volume.kind == VolumeKind.WATER for volume in volumes) > 1:
        _group_water(local(VolumeTable(as_span(rows.copy()), bvh)), groups, np.empty_like(groups))
    rows["group"] = groups
    return VolumeTable(as_span(rows), bvh)
