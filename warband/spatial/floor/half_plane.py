"""Half-planes: linear constraints on a horizontal move, set by a wall or by another body."""

from warband.kernel import Vec3, f32, i32, jit, struct
from warband.spatial.collision.shapes import SLOP

_PARALLEL = 1e-6  # the squared sine of the angle below which two half-planes count as parallel


@struct
class HalfPlane:
    """A move may go at most `distance` against `normal`, a horizontal unit vector. The default allows any move."""

    normal: Vec3 = Vec3(0, 0, 0)
    distance: f32 = 0.0
    source: i32 = -1  # a triangle, or any other index that its creator chooses; -1 for none

    @jit
    def penetration(self, move: Vec3) -> f32:
        """How far a move ends past the boundary: negative if it stays inside."""
        return -self.normal.dot(move) - self.distance

    @jit
    def after_move(self, move: Vec3) -> "HalfPlane":
        """The same half-plane, relative to the end of a move."""
        return HalfPlane(self.normal, max(-self.penetration(move), 0.0), self.source)


@jit
def clip_to_half_planes(move: Vec3, latest: HalfPlane, earlier: HalfPlane) -> Vec3:
    """The nearest move inside both half-planes: along the latest, or else into the corner of the two."""
    slid = move + latest.normal * max(latest.penetration(move), 0.0)
    cosine = latest.normal.dot(earlier.normal)
    sine_squared = 1 - cosine * cosine
    if earlier.penetration(slid) <= SLOP * 0.1 or sine_squared < _PARALLEL:
        return slid
    along_latest = cosine * earlier.distance - latest.distance
    along_earlier = cosine * latest.distance - earlier.distance
    corner = latest.normal * along_latest + earlier.normal * along_earlier
    return (corner / sine_squared).limited(move.length())
