"""Frames of reference: a body's own up, and the motion that it has from a platform.

A yaw, a stick and a blade's keyframes are in the body's own axes, in which up is +Z. `rotate_to_up` gives world axes.
"""

import math

from warband.ecs import EMPTY, Buffer, Entity, Mut, Point, Vec3, clamp, copy, f32, heading, i32, jit, struct
from warband.spatial import Capsule, Neighbour

UP = Vec3(0, 0, 1)
ZERO = Vec3(0, 0, 0)
_UPSIDE_DOWN = -0.9999  # the height of an up below which the shortest turn to it is ill-defined
_HASH_FACTOR = 0x9E3779B1


@jit
def rotate_to_up(vector: Vec3, up: Vec3) -> Vec3:
    """A vector, turned the short way that takes +Z to `up`. Upside down, that is about the X axis."""
    if up.z == 1:
        return vector
    if up.z < _UPSIDE_DOWN:
        return _rotate_between(Vec3(vector.x, -vector.y, -vector.z), -UP, up)
    return _rotate_between(vector, UP, up)


@jit
def rotate_from_up(vector: Vec3, up: Vec3) -> Vec3:
    """The inverse of `rotate_to_up`."""
    if up.z == 1:
        return vector
    if up.z < _UPSIDE_DOWN:
        flipped = _rotate_between(vector, up, -UP)
        return Vec3(flipped.x, -flipped.y, -flipped.z)
    return _rotate_between(vector, up, UP)


@jit(inline=False)
def _rotate_between(vector: Vec3, start: Vec3, end: Vec3) -> Vec3:
    halfway = start + end
    return vector - halfway * (2 * vector.dot(halfway) / halfway.length_squared()) + end * (2 * vector.dot(start))


@jit
def rotate_about_z(vector: Vec3, angle: f32) -> Vec3:
    turn = heading(angle)
    return Vec3(vector.x * turn.x - vector.y * turn.y, vector.x * turn.y + vector.y * turn.x, vector.z)


@jit
def horizontal_part(vector: Vec3, up: Vec3) -> Vec3:
    return vector.flat() if up.z == 1 else vector - up * vector.dot(up)


@jit
def lean_of(up: Vec3) -> f32:
    """How far a metre along `up` goes, seen from above."""
    return math.sqrt(up.x * up.x + up.y * up.y)


@jit
def nearest_on_axis(capsule: Capsule, point: Point) -> Point:
    """The nearest point of the segment between the centres of a capsule's two ends."""
    top = max(capsule.height - capsule.radius, capsule.radius)
    return capsule.foot + capsule.up * clamp((point - capsule.foot).dot(capsule.up), capsule.radius, top)


@struct
class BodyFrame:
    """One body's frame on this tick. The defaults are the world's."""

    entity: Entity = 0
    up: Vec3 = UP
    velocity: Vec3 = ZERO  # of the platform that it stands on, or that it has left and not landed since
    drift: Vec3 = ZERO  # how far that takes it over this tick
    turn: f32 = 0.0  # radians by which its platform turns about +Z over this tick
    is_airborne: bool = False  # `Movement.velocity` then includes `velocity`

    @jit
    def inherited_velocity(self) -> Vec3:
        """What a `Launch` that sets a velocity must add, to set it within this frame."""
        return self.velocity if self.is_airborne else ZERO


@struct
class FrameTable:
    """The frames that are not the world's, by entity. In most games it is empty, and a look-up is one comparison."""

    rows: Buffer[BodyFrame] = EMPTY
    slots: Buffer[i32] = EMPTY  # an open-addressed hash of rows, each plus 1; a power of two of them
    max_lean: f32 = 0.0  # the furthest that any body's axis is from its feet, seen from above
    max_drift: f32 = 0.0
    has_tilted: bool = False

    @jit
    def is_empty(self) -> bool:
        return len(self.rows) == 0

    @jit
    def clear(self: Mut["FrameTable"]) -> None:
        self.rows.clear()
        self.max_lean = 0
        self.max_drift = 0
        self.has_tilted = False

    @jit(inline=False)
    def add(self: Mut["FrameTable"], frame: BodyFrame, height: f32) -> None:
        self.rows.append(frame)
        self.max_lean = max(self.max_lean, lean_of(frame.up) * height)
        self.max_drift = max(self.max_drift, frame.drift.length())
        self.has_tilted |= frame.up.z != 1

    @jit(inline=False)
    def build(self: Mut["FrameTable"]) -> None:
        """Index the rows that have been added. No look-up may run before this."""
        size = 1
        while size < 2 * len(self.rows):
            size *= 2
        self.slots.clear()
        self.slots.resize(size)
        for row in range(len(self.rows)):
            self.slots[self._slot_of(self.rows[row].entity)] = row + 1

    @jit
    def _slot_of(self, who: Entity) -> int:
        mask = len(self.slots) - 1
        slot = who * _HASH_FACTOR >> 16 & mask
        while self.slots[slot] != 0 and self.rows[self.slots[slot] - 1].entity != who:
            slot = slot + 1 & mask
        return slot

    @jit(inline=False)
    def _find(self, who: Entity) -> BodyFrame:
        row = self.slots[self._slot_of(who)] - 1
        return BodyFrame() if row < 0 else copy(self.rows[row])

    @jit
    def of(self, who: Entity) -> BodyFrame:
        return BodyFrame() if self.is_empty() else self._find(who)

    @jit
    def up_of(self, who: Entity) -> Vec3:
        return self._find(who).up if self.has_tilted else UP

    @jit
    def is_tilted(self, who: Entity) -> bool:
        return self.has_tilted and self._find(who).up.z != 1

    @jit
    def to_own_axes(self, who: Entity, vector: Vec3) -> Vec3:
        return rotate_from_up(vector, self._find(who).up) if self.has_tilted else vector

    @jit
    def capsule_of(self, body: Neighbour) -> Capsule:
        return Capsule(body.position, body.radius, body.height, self.up_of(body.entity))
