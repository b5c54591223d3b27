"""How a body is moving, what other stages may ask of the movement stage, and what it tells them."""

from enum import StrEnum

from warband.ecs import Entity, Point, Vec3, component, event, f32, i32


class Mode(StrEnum):
    NONE = "none"
    WALKING = "walking"
    NAV_WALKING = "nav_walking"
    FALLING = "falling"
    SWIMMING = "swimming"
    FLYING = "flying"
    CUSTOM = "custom"


@component
class Movement:
    velocity: Vec3 = Vec3(0, 0, 0)
    mode: Mode = Mode.WALKING
    steering: bool = True  # false while crowd control makes the body ignore its `Intent`
    speed_scale: f32 = 1.0  # times the kind's speed in every mode
    air_control: f32 = 0.05


@event
class Launch:
    """Set, or add to, the horizontal and the vertical part of a body's velocity."""

    who: Entity
    velocity: Vec3
    set_horizontal: bool = False
    set_vertical: bool = False


class MotionShape(StrEnum):
    CONSTANT = "constant"
    TO_POINT = "to_point"
    TO_ENTITY = "to_entity"
    RADIAL = "radial"
    JUMP_ARC = "jump_arc"


class MotionEnd(StrEnum):
    KEEP = "keep"
    SET = "set"  # the horizontal velocity becomes `end_velocity`
    CLAMP = "clamp"  # the horizontal speed is cut to the mode's limit


@event
class StartMotion:
    """Start a root-motion source. It covers exactly `duration` seconds, at any tick rate."""

    who: Entity
    duration: f32
    shape: MotionShape = MotionShape.CONSTANT
    velocity: Vec3 = Vec3(0, 0, 0)
    point: Point = Point(0, 0, 0)
    key: i32 = 0  # chosen by the sender, to stop it by; an ability uses its own number
    priority: i32 = 0
    additive: bool = False
    ignores_gravity: bool = False  # and zeroes the vertical speed
    through_bodies: bool = False
    holds_yaw: bool = False  # face `yaw` while it runs, whatever the `Intent`
    yaw: f32 = 0.0
    end: MotionEnd = MotionEnd.KEEP
    end_velocity: Vec3 = Vec3(0, 0, 0)


ANY_MOTION = -1


@event
class StopMotion:
    """End a body's root-motion sources that have this key, each by its own rule for ending."""

    who: Entity
    key: i32 = ANY_MOTION


@event
class Place:
    """Put a body at rest on this spot, or the nearest where it fits. `Placed` answers."""

    who: Entity
    position: Point
    yaw: f32 = 0.0


@event
class Placed:
    who: Entity
    position: Point
    fits: bool  # false: there was no room, and the body stays where it was


@event
class ModeChanged:
    who: Entity
    old: Mode
    new: Mode


@event
class Landed:
    who: Entity
    speed: f32  # towards the floor, just before touching it


@event
class FellOut:
    """A living body is below the level's kill height."""

    who: Entity
