"""Movement's state, the requests that other stages may send it, and the events that it sends."""

import math
from enum import StrEnum

from warband.ecs import (
    EMPTY,
    Buffer,
    Entity,
    Mut,
    Point,
    Vec3,
    component,
    event,
    f32,
    f64,
    i32,
    jit,
    resource,
    struct,
    u8,
)
from warband.ecs.finite import with_sentinel
from warband.spatial.floor.free_region import FreeRegion

__all__ = [
    "Crushed",
    "EnteredVolume",
    "Floor",
    "Gravity",
    "Launch",
    "LeftVolume",
    "Mode",
    "MotionEnd",
    "MotionShape",
    "Movement",
    "Place",
    "StartMotion",
    "StopMotion",
]

MAX_GRAZE = 0.005  # metres by which an obstacle, such as a bridge that sways, can push a body with no event

ANY_MOTION = -1  # a `StopMotion.key` that matches every source


class Mode(StrEnum):
    """Which rules move a body."""

    NONE = "none"
    WALKING = "walking"
    NAV_WALKING = "nav_walking"
    FALLING = "falling"
    SWIMMING = "swimming"
    FLYING = "flying"
    CUSTOM = "custom"


@component
class Movement:
    """A body's velocity and movement mode."""

    velocity: Vec3 = Vec3(0, 0, 0)
    mode: Mode = Mode.WALKING
    steering: bool = True  # false while crowd control makes the body ignore its `Intent`
    speed_scale: f32 = 1.0  # times the kind's speed in every mode
    air_control: f32 = 0.05  # the fraction of the kind's acceleration that it has while falling
    custom: u8 = 0  # which custom mode, while `mode` is `custom`
    traced: bool = False  # send a `Traced` event for each operation of the movement stage
    is_changing_body: bool = False  # it is getting on or off something that carries it
    # The movement stage's own, by which it notices what other systems have written since it last ran.
    last_mode: Mode = Mode.WALKING
    last_custom: u8 = 0
    has_run: bool = False
    resting: bool = False  # it stood still, clear of other bodies
    last_position: Point = Point(0, 0, 0)


@component
class Floor:
    """What is under a walking body, or the steep surface that a falling one has just slid on."""

    hit: bool = False
    walkable: bool = False
    distance: f32 = 0.0  # from the capsule down to it
    normal: Vec3 = Vec3(0, 0, 0)
    contact_height: f32 = 0.0  # how far above the feet it touches the capsule, as the edge of a step does
    triangle: i32 = -1  # -1 on an obstacle
    platform: i32 = -1  # -1 for the fixed level
    free_region: FreeRegion = FreeRegion()  # the movement stage's own: where the body can move with no collision test
    polygon: i32 = -1  # of the navmesh, which stands in for `triangle` while nav walking

    @jit
    def is_on_obstacle(self) -> bool:
        return self.walkable and self.triangle < 0 and self.platform < 0 and self.polygon < 0

    @jit
    def move_in_free_region(self: Mut["Floor"], move: Vec3) -> Vec3:
        """Make a horizontal move that the free region contains. Returns it, lifted onto the floor's plane."""
        self.free_region.apply_move(move)
        return move.with_z((move.x * self.normal.x + move.y * self.normal.y) * (-1 / self.normal.z))


@component
class RootMotion:
    """The head of a body's linked list of root-motion sources. Only the movement stage writes it."""

    latest: i32 = -1  # a row of `MotionSources.sources`, or -1


@component
class Gravity:
    """Add this to a body whose "up" is not +Z. It walks, steps, jumps and falls in that frame."""

    up: Vec3 = Vec3(0, 0, 1)  # of length 1
    last_up: Vec3 = Vec3(0, 0, 1)  # the movement stage's own, by which it notices a change


@component
class InheritedVelocity:
    """What a falling body has from the platform that it left, or a rider from its mount's. It steers relative to that.

    Bodies have this only in a level that has platforms.
    """

    value: Vec3 = Vec3(0, 0, 0)


@event
class Launch:
    """Set, or add to, the horizontal and the vertical part of a body's velocity."""

    who: Entity
    velocity: Vec3
    set_horizontal: bool = False
    set_vertical: bool = False


class MotionShape(StrEnum):
    CONSTANT = "constant"  # at `velocity`
    TO_POINT = "to_point"  # arriving at `point` as the time runs out
    TO_ENTITY = "to_entity"  # the same, following `target`
    RADIAL = "radial"  # at `speed`, away from `point`
    JUMP_ARC = "jump_arc"  # to `point`, by a parabola of `height`


class MotionEnd(StrEnum):
    KEEP = "keep"
    SET = "set"  # the horizontal velocity becomes `end_velocity`
    CLAMP = "clamp"  # the horizontal speed is cut to the mode's limit


@event
class StartMotion:
    """Start a root-motion source. It covers exactly `duration` seconds, at any tick rate."""

    who: Entity
    duration: f32 = with_sentinel(math.inf)
    shape: MotionShape = MotionShape.CONSTANT
    velocity: Vec3 = Vec3(0, 0, 0)
    point: Point = Point(0, 0, 0)
    target: Entity = 0
    short_by: f32 = 0.0  # how far before `point` or `target` to arrive
    speed: f32 = 0.0  # away from `point`; negative pulls towards it
    height: f32 = 0.0  # of a jump arc, above the straight line
    key: i32 = 0  # chosen by the sender, to stop it by; an ability uses its own number
    priority: i32 = 0
    additive: bool = False  # on top of the body's own motion. Otherwise the highest priority, then the latest, rules
    # The source decides the vertical speed too, so a horizontal one zeroes it. An arc, and a constant velocity that is
    # not horizontal, always do. Any other source is horizontal, and follows the floor or falls.
    ignores_gravity: bool = False
    through_bodies: bool = False
    holds_yaw: bool = False  # face `yaw` while it runs, whatever the `Intent`
    yaw: f32 = 0.0
    end: MotionEnd = MotionEnd.KEEP
    end_velocity: Vec3 = Vec3(0, 0, 0)
    ends_on_launch: bool = False  # a jump, or any other `Launch` upwards, ends it


@struct
class MotionSource:
    """A root-motion source that is running."""

    request: StartMotion
    origin: Point  # where the body was at its start
    earlier: i32 = -1  # the row of the body's previous source
    stopped: bool = False
    elapsed: f64 = 0.0
    displacement: Vec3 = Vec3(0, 0, 0)  # what it has asked for so far
    velocity: Vec3 = Vec3(0, 0, 0)  # on this tick
    tick_fraction: f32 = 1.0  # less than 1 if it ends part of the way through this tick
    platform: i32 = -1  # that `request.point` lies on


@resource
class MotionSources:
    """Every running root-motion source."""

    sources: Buffer[MotionSource] = EMPTY  # oldest first


@resource(scratch=True)
class MotionFilter:
    """A bit filter of the bodies that have a source on this tick. It fits in the cache, and has false positives."""

    words: Buffer[int] = EMPTY  # a power of two of them

    @jit
    def reset(self: Mut["MotionFilter"], sources: int) -> None:
        words = 1
        while 4 * words < sources:
            words *= 2
        self.words.clear()
        self.words.resize(words)

    @jit
    def add(self: Mut["MotionFilter"], who: Entity) -> None:
        self.words[who >> 6 & len(self.words) - 1] |= 1 << (who & 63)

    @jit
    def may_contain(self, who: Entity) -> bool:
        return self.words[who >> 6 & len(self.words) - 1] >> (who & 63) & 1 != 0


@event
class StopMotion:
    """End a body's root-motion sources that have this key, each by its own rule for ending."""

    who: Entity
    key: i32 = ANY_MOTION


@event
class Place:
    """Put a body at rest at this position, or the nearest where it fits. `Placed` answers."""

    who: Entity
    position: Point
    yaw: f32 = 0.0


@event
class Placed:
    who: Entity
    position: Point
    fits: bool  # false: there was no room, and the body stays where it was


@event
class Crushed:
    """An obstacle was placed on a body, or a platform pinned it, and it has been moved to the nearest free place."""

    who: Entity
    position: Point  # where it is now
    fits: bool  # false: there was no free place, and the body stays where it was
    obstacle: Entity = 0
    platform: i32 = -1  # its index in `Level.platforms`


@event
class ModeChanged:
    who: Entity
    old: Mode
    new: Mode
    old_custom: u8 = 0
    new_custom: u8 = 0


@event
class Landed:
    who: Entity
    speed: f32  # towards the floor, just before touching it


@event
class FellOut:
    """A living body is below the level's kill height."""

    who: Entity


@event
class EnteredVolume:
    who: Entity
    volume: i32  # its index in `Level.volumes`; of water volumes that touch, the first


@event
class LeftVolume:
    who: Entity
    volume: i32


class MoveOperation(StrEnum):
    """Which operation of the movement stage a `Traced` event reports."""

    SHORT_CUT = "short_cut"  # a fast path: the free region or the floor grid answered without a sweep
    SWEEP = "sweep"
    SLIDE = "slide"
    PUSH_OUT = "push_out"
    STEP_UP = "step_up"
    STEP_FORWARD = "step_forward"
    STEP_DOWN = "step_down"
    STEP_UNDONE = "step_undone"
    FIND_FLOOR = "find_floor"
    PLATFORM = "platform"  # carried or pushed
    BODY = "body"  # another body, `other`, shortened the move


@event
class Traced:
    """One operation of the movement stage, for a body whose `Movement.traced` is set."""

    who: Entity
    deed: MoveOperation
    start: Point
    move: Vec3
    hit: bool = False
    fraction: f32 = 1.0
    normal: Vec3 = Vec3(0, 0, 0)
    triangle: i32 = -1
    other: Entity = 0
