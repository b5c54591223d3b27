"""Cell entries: how near a triangle comes to a square of the floor grid, and at what heights."""

import math

from warband.kernel import Point, Vec3d, f32, f64, jit, struct
from warband.spatial.collision.triangle import Triangle
from warband.spatial.floor.grid import WALL_NORMAL_Z, CellEntry

UNBOUNDED = 1e9  # metres


@struct
class FlatSquare:
    """A tile or a cell, seen from above."""

    x: f64  # its centre
    y: f64
    half: f64

    @jit
    def low(self, reach: f64) -> Point:
        return Point(self.x - self.half - reach, self.y - self.half - reach, -UNBOUNDED)

    @jit
    def high(self, reach: f64) -> Point:
        return Point(self.x + self.half + reach, self.y + self.half + reach, UNBOUNDED)

    @jit
    def subsquare(self, number: int, side: int) -> "FlatSquare":
        half = self.half / side
        x = self.x - self.half + half * (2 * (number % side) + 1)
        y = self.y - self.half + half * (2 * (number // side) + 1)
        return FlatSquare(x, y, half)


@jit
def comes_after(entry: CellEntry, other: CellEntry) -> bool:
    """A cell's entries are in order of distance, and the higher is first among equals."""
    return (entry.distance, -entry.high) > (other.distance, -other.high)


@jit
def build_entry(triangle: Triangle, number: int, square: FlatSquare, reach: f64, origin_z: f64) -> CellEntry:
    """A triangle's entry in a cell. It is conservative: the distance may be too small and the heights too wide."""
    centre = Vec3d(square.x, square.y, origin_z)
    a, b, c = triangle.a - centre, triangle.b - centre, triangle.c - centre
    normal = triangle.normal
    gap_x = max(min(a.x, b.x, c.x), -max(a.x, b.x, c.x), square.half) - square.half
    gap_y = max(min(a.y, b.y, c.y), -max(a.y, b.y, c.y), square.half) - square.half
    gap = math.sqrt(gap_x * gap_x + gap_y * gap_y)
    gap = max(
        gap,
        _edge_separation(a, b, c, square.half),
        _edge_separation(b, c, a, square.half),
        _edge_separation(c, a, b, square.half),
    )
    low, high = min(a.z, b.z, c.z), max(a.z, b.z, c.z)
    if abs(normal.z) >= WALL_NORMAL_Z:
        middle = normal.dot(a) / normal.z
        spread = (abs(normal.x) + abs(normal.y)) / abs(normal.z) * (square.half + reach)
        low, high = max(low, middle - spread), min(high, middle + spread)
    return CellEntry(number, f32(gap), f32(low), f32(high))


@jit
def _edge_separation(start: Vec3d, end: Vec3d, third: Vec3d, half: f64) -> f64:
    """The separation of a triangle from a square centred on the origin, along the horizontal normal of one edge."""
    x, y = end.y - start.y, start.x - end.x
    length = math.sqrt(x * x + y * y)
    if length < 1e-9:
        return 0.0
    edge = x * start.x + y * start.y
    corner = x * third.x + y * third.y
    return (max(min(edge, corner), -max(edge, corner)) - (abs(x) + abs(y)) * half) / length
