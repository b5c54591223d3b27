"""Half-planes: linear constraints on a horizontal move, set by a wall or by another body."""

from warband.kernel import Vec3, f32, i32, jit, struct
from warband.spatial.shapes import TOUCH

_PARALLEL = 1e-6  # the squared sine of the angle below which two half-planes count as parallel


@struct
class Fence:
    """A move may go at most `distance` against `normal`, a horizontal unit vector. The default allows any move."""

    normal: Vec3 = Vec3(0, 0, 0)
    room: f32 = 0.0
    what: i32 = -1  # a triangle, or any other index that its creator chooses; -1 for none

    @jit
    def excess(self, move: Vec3) -> f32:
        """How far a move ends past the boundary: negative if it stays inside."""
        return -self.normal.dot(move) - self.room

    @jit
    def after(self, move: Vec3) -> "Fence":
        """The same half-plane, relative to the end of a move."""
        return Fence(self.normal, max(-self.excess(move), 0.0), self.what)


@jit
def within_fences(move: Vec3, latest: Fence, earlier: Fence) -> Vec3:
    """The nearest move inside both half-planes: along the latest, or else into the corner of the two."""
    slid = move + latest.normal * max(latest.excess(move), 0.0)
    cosine = latest.normal.dot(earlier.normal)
    sine_squared = 1 - cosine * cosine
    if earlier.excess(slid) <= TOUCH * 0.1 or sine_squared < _PARALLEL:
        return slid
    corner = latest.normal * (cosine * earlier.room - latest.room) + earlier.normal * (
        cosine * latest.room - earlier.room
    )
    return (corner / sine_squared).limited(move.length())
