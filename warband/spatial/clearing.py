"""A clearing is a piece of one flat face, round a walking body, in which it can touch nothing else.

A body carries its clearing along, so on most ticks it moves exactly without looking at the level at all. The shape is
a kite, with a corner ahead, behind and to each side: whatever bounds it only has to pull those four in.
"""

from warband.kernel import Mut, Vec3, f32, f64, i32, jit, struct
from warband.spatial.floor_fence import Fence

_LEAST_ROOM = 1e-9  # metres


@struct
class Clearing:
    """The defaults hold nothing."""

    x: f32 = 0.0  # the direction of "ahead"
    y: f32 = 0.0
    ahead: f32 = 1.0  # one over the distance to each corner
    behind: f32 = 0.0
    left: f32 = 0.0
    right: f32 = 0.0
    forward: f32 = 2.0  # where the body is now
    leftward: f32 = 0.0
    wall: i32 = -1  # a triangle that runs along its whole length, just to the right, and that the body can slide on

    @jit
    def fence(self) -> Fence:
        """Of its wall."""
        return Fence(Vec3(-self.y, self.x, 0), self.leftward, self.wall)

    @jit
    def holds(self, move: Vec3) -> bool:
        """Whether a level move ends inside."""
        forward, leftward = self._after(move)
        along = max(forward * self.ahead, -forward * self.behind)
        return along + max(leftward * self.left, -leftward * self.right) <= 1

    @jit
    def follow(self: Mut["Clearing"], move: Vec3) -> None:
        self.forward, self.leftward = self._after(move)

    @jit
    def _after(self, move: Vec3) -> tuple[f32, f32]:
        return self.forward + move.x * self.x + move.y * self.y, self.leftward + move.y * self.x - move.x * self.y

    @jit
    def bound(self: Mut["Clearing"], x: f64, y: f64, room: f64) -> None:
        """Keep only the offsets whose dot product with (x, y) is at most `room`."""
        scale = 1 / max(room, _LEAST_ROOM)
        forward, leftward = f32((x * self.x + y * self.y) * scale), f32((y * self.x - x * self.y) * scale)
        self.ahead, self.behind = max(self.ahead, forward), max(self.behind, -forward)
        self.left, self.right = max(self.left, leftward), max(self.right, -leftward)
