"""The squares of a navmesh's quadtree, whose smallest are the bake's tiles."""

import math

from warband.kernel import Vec3, clamp, f32, f64, i32, jit, struct
from warband.spatial.collision.bvh import Aabb
from warband.spatial.morton import morton_code
from warband.spatial.navigation.navmesh import FAR

TILE_CELLS = 32  # cells along the smallest square
MAX_DEPTH = 16
KEY_BITS = 2 * (MAX_DEPTH + 1) + 5

_HALF_RANGE = 1 << MAX_DEPTH  # tiles each way from the origin


@struct
class Square:
    x: i32  # its first tile
    y: i32
    depth: i32  # it is `1 << depth` tiles across

    @property
    @jit
    def key(self) -> int:
        """The keys of the squares inside one come after its own, and before `end_key`."""
        return morton_code(self.x + _HALF_RANGE, self.y + _HALF_RANGE) << 5 | MAX_DEPTH - self.depth

    @jit
    def end_key(self) -> int:
        return ((self.key >> 5) + (1 << 2 * self.depth)) << 5

    @jit
    def contains(self, other: "Square") -> bool:
        is_within = other.x >> self.depth == self.x >> self.depth and other.y >> self.depth == self.y >> self.depth
        return is_within and other.depth <= self.depth

    @jit
    def ancestor(self, depth: int) -> "Square":
        return Square(self.x >> depth << depth, self.y >> depth << depth, depth)

    @jit
    def child(self, number: int) -> "Square":
        depth = self.depth - 1
        return Square(self.x + ((number & 1) << depth), self.y + (number >> 1 << depth), depth)

    @jit
    def side(self, cell: f32) -> f32:
        return f32(TILE_CELLS << self.depth) * cell

    @jit
    def bounds(self, cell: f64, margin: f64) -> Aabb:
        """Its box, of any height, widened by a margin. With none, its sides are exactly those of its polygons."""
        west, south = self.x * TILE_CELLS - 0.5, self.y * TILE_CELLS - 0.5
        cells = TILE_CELLS << self.depth
        low = Vec3(west * cell - margin, south * cell - margin, -FAR)
        return Aabb(low, Vec3((west + cells) * cell + margin, (south + cells) * cell + margin, FAR))


@jit
def tile_at(coordinate: f64, cell: f64) -> int:
    """The tile that has an x or a y, or else the nearest that a key can stand for."""
    return math.floor(clamp((coordinate / cell + 0.5) / TILE_CELLS, -_HALF_RANGE, _HALF_RANGE - 1))
