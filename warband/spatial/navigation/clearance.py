"""The clearance field: a coarse map of the distance to a navmesh's boundary.

On open ground it proves a straight walk clear without traversing any polygon.
"""

from warband.kernel import EMPTY, Span, Vec3, f32, jit, struct, u32

MAX_CLEARANCE = 4  # squares: greater distances are clamped to this
UNITS_PER_SQUARE = 32  # of a stored distance

_MAX_MARCH_STEPS = 12
_MIN_MARCH_STEP = 0.125  # squares


@struct
class ClearanceField:
    """A uniform grid of squares, each with its clearance and a hint of its polygon."""

    corner: Vec3 = Vec3(0, 0, 0)  # the south-west one
    squares_per_metre: f32 = 0.0
    squares_x: int = 0
    squares_y: int = 0
    # For the centre of each square: the clearance in the low byte, and the low 24 bits of its polygon's index above.
    # Both are 0 where there is not exactly one floor.
    squares: Span[u32] = EMPTY

    @jit
    def to_grid(self, point: Vec3) -> Vec3:
        return (point - self.corner).flat() * self.squares_per_metre

    @jit
    def is_line_clear(self, start: Vec3, end: Vec3, margin: f32) -> bool:
        """True only if there is one floor all the way, seen from above, and for `margin` around both ends."""
        start, end = self.to_grid(start), self.to_grid(end)
        covered = self._clearance_at(start)
        last = self._clearance_at(end)
        length = (end - start).length()
        if not min(covered, last) > margin * self.squares_per_metre:
            return False
        for _ in range(_MAX_MARCH_STEPS):
            if covered + last >= length:
                return True
            advance = self._clearance_at(start + (end - start) * (covered / length))
            if advance < _MIN_MARCH_STEP:
                break
            covered += advance
        return False

    @jit
    def is_point_clear(self, point: Vec3, margin: f32) -> bool:
        """True only if there is one floor for `margin` around a point."""
        return self._clearance_at(self.to_grid(point)) > margin * self.squares_per_metre

    @jit
    def polygon_hint(self, point: Vec3) -> int:
        """A polygon near a point. It is only a hint."""
        return int(self.squares[self.square_of(point)]) >> 8

    @jit
    def square_of(self, point: Vec3) -> int:
        """The index of a point's square; 0 for a point outside the field."""
        at = self.to_grid(point)
        return (
            int(at.y) * self.squares_x + int(at.x) if 0 <= at.x < self.squares_x and 0 <= at.y < self.squares_y else 0
        )

    @jit
    def _clearance_at(self, point: Vec3) -> f32:
        """The radius of a circle about a point that contains no boundary. Both are in squares."""
        if not (0 <= point.x < self.squares_x and 0 <= point.y < self.squares_y):
            return 0
        x, y = int(point.x), int(point.y)
        off_centre = (point - Vec3(f32(x) + 0.5, f32(y) + 0.5, 0)).length()
        return f32(self.squares[y * self.squares_x + x] & 0xFF) * (1 / UNITS_PER_SQUARE) - off_centre
