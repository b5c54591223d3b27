"""The free region: a part of one flat face, around a walking body, in which the body can touch nothing else.

A body keeps its region from tick to tick, so most moves are exact without a query of the level. The region is a convex
quadrilateral with a corner ahead, behind and to each side, so clipping it only moves those four inwards. It is found
among the triangles that the body's cell of the floor grid lists.
"""

from warband.kernel import Mut, Vec3, f32, f64, i32, jit, struct
from warband.spatial.floor_fence import HalfPlane

_MIN_CORNER_DISTANCE = 1e-9  # metres


@struct
class FreeRegion:
    """A free region, and the body's position in it. The default is empty."""

    x: f32 = 0.0  # the direction of "ahead"
    y: f32 = 0.0
    ahead: f32 = 1.0  # the reciprocal of the distance to each corner
    behind: f32 = 0.0
    left: f32 = 0.0
    right: f32 = 0.0
    forward: f32 = 2.0  # the body's current position
    leftward: f32 = 0.0
    wall: i32 = -1  # a triangle that the body can slide on, just to the right and along the region's whole length

    @jit
    def wall_half_plane(self) -> HalfPlane:
        """The half-plane of its wall."""
        return HalfPlane(Vec3(-self.y, self.x, 0), self.leftward, self.wall)

    @jit
    def contains(self, move: Vec3) -> bool:
        """Whether a horizontal move ends inside."""
        forward, leftward = self._position_after(move)
        along = max(forward * self.ahead, -forward * self.behind)
        return along + max(leftward * self.left, -leftward * self.right) <= 1

    @jit
    def apply_move(self: Mut["FreeRegion"], move: Vec3) -> None:
        """Record that the body has moved."""
        self.forward, self.leftward = self._position_after(move)

    @jit
    def _position_after(self, move: Vec3) -> tuple[f32, f32]:
        return self.forward + move.x * self.x + move.y * self.y, self.leftward + move.y * self.x - move.x * self.y

    @jit
    def clip(self: Mut["FreeRegion"], x: f64, y: f64, distance: f64) -> None:
        """Clip it to the offsets whose dot product with (x, y) is at most `distance`."""
        scale = 1 / max(distance, _MIN_CORNER_DISTANCE)
        forward, leftward = f32((x * self.x + y * self.y) * scale), f32((y * self.x - x * self.y) * scale)
        self.ahead, self.behind = max(self.ahead, forward), max(self.behind, -forward)
        self.left, self.right = max(self.left, leftward), max(self.right, -leftward)
