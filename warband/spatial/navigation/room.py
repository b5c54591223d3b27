"""The clearance field: a coarse map of the distance to a navmesh's boundary.

On open ground it proves a straight walk clear without traversing any polygon.
"""

from warband.kernel import EMPTY, Span, Vec3, f32, jit, struct, u32

FURTHEST = 4  # squares: greater distances are clamped to this
MARKS_PER_SQUARE = 32  # of a stored distance

_MOST_STRIDES = 12
_SHORTEST_STRIDE = 0.125  # squares


@struct
class Room:
    """A uniform grid of squares, each with its clearance and a hint of its polygon."""

    corner: Vec3 = Vec3(0, 0, 0)  # the south-west one
    squares_per_metre: f32 = 0.0
    across: int = 0
    rows: int = 0
    # For the centre of each square: the clearance in the low byte, and the low 24 bits of its polygon's index above.
    # Both are 0 where there is not exactly one floor.
    squares: Span[u32] = EMPTY

    @jit
    def in_squares(self, point: Vec3) -> Vec3:
        return (point - self.corner).flat() * self.squares_per_metre

    @jit
    def is_open(self, start: Vec3, end: Vec3, margin: f32) -> bool:
        """True only if there is one floor all the way, seen from above, and for `margin` around both ends."""
        start, end = self.in_squares(start), self.in_squares(end)
        covered = self._round(start)
        last = self._round(end)
        length = (end - start).length()
        if not min(covered, last) > margin * self.squares_per_metre:
            return False
        for _ in range(_MOST_STRIDES):
            if covered + last >= length:
                return True
            advance = self._round(start + (end - start) * (covered / length))
            if advance < _SHORTEST_STRIDE:
                break
            covered += advance
        return False

    @jit
    def is_plain(self, point: Vec3, margin: f32) -> bool:
        """True only if there is one floor for `margin` around a point."""
        return self._round(self.in_squares(point)) > margin * self.squares_per_metre

    @jit
    def patch_near(self, point: Vec3) -> int:
        """A polygon near a point. It is only a hint."""
        return int(self.squares[self.square_of(point)]) >> 8

    @jit
    def square_of(self, point: Vec3) -> int:
        """The index of a point's square; 0 for a point outside the field."""
        at = self.in_squares(point)
        return int(at.y) * self.across + int(at.x) if 0 <= at.x < self.across and 0 <= at.y < self.rows else 0

    @jit
    def _round(self, point: Vec3) -> f32:
        """The radius of a circle about a point that contains no boundary. Both are in squares."""
        if not (0 <= point.x < self.across and 0 <= point.y < self.rows):
            return 0
        x, y = int(point.x), int(point.y)
        off_centre = (point - Vec3(f32(x) + 0.5, f32(y) + 0.5, 0)).length()
        return f32(self.squares[y * self.across + x] & 0xFF) * (1 / MARKS_PER_SQUARE) - off_centre
