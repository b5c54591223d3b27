"""Where a character wants to be. Scripts and brains choose it, navigation finds the way, and avoidance keeps to it."""

import math
from enum import StrEnum

from warband.ecs import Entity, Mut, Point, Vec3, component, event, f32, jit, struct, u16
from warband.ecs.finite import with_sentinel

__all__ = ["Goal", "GoalStatus"]


class GoalStatus(StrEnum):
    NONE = "none"
    GOING = "going"
    ARRIVED = "arrived"
    UNREACHABLE = "unreachable"


@struct
class Steering:
    """Avoidance's own memory: what it last decided, and when it will look again."""

    course: f32 = 0.0  # the yaw to move along
    pace: f32 = 0.0  # the length of the stick
    facing: f32 = 0.0  # the yaw to turn to
    stalled: u16 = 0  # how many looks in a row have found it held up
    due: u16 = 0  # the low bits of a tick
    glance: u16 = 0  # those of one before then, on which navigation sees whether it has come to a corner or the end
    active: bool = False  # it has the stick
    turning: bool = False  # the stick has yet to settle on this course, pace and facing
    stirred: bool = True  # it wants attention on the next tick, whenever it is due
    prompt: bool = True  # the goal is new, so look at once
    yielding: bool = False  # it is stepping out of another's way, until `due`
    stares: bool = False  # `facing` was asked for, and does not follow the course

    @jit
    def is_due(self, tick: int) -> bool:
        return self.prompt or not self.active or self.due == tick & 0xFFFF

    @jit
    def wants_attention(self, tick: int) -> bool:
        return self.stirred | (self.due == tick & 0xFFFF) | (self.glance == tick & 0xFFFF)

    @jit
    def let_go(self: Mut["Steering"]) -> None:
        """Leave the stick as it is, to someone else."""
        self.active, self.turning, self.stares = False, False, False

    @jit
    def wait(self: Mut["Steering"], tick: int, ticks: int) -> None:
        self.due, self.prompt, self.active, self.turning = (tick + ticks) & 0xFFFF, False, True, True


@component
class Goal:
    position: Point = Point(0, 0, 0)
    speed: f32 = with_sentinel(math.inf, default=0.0)  # m/s; more than the body can do is its top speed
    within: f32 = 0.0  # it has arrived once it is this near
    status: GoalStatus = GoalStatus.NONE
    announced: bool = False  # whether its outcome is sent as an event
    # The way to go on this tick, while it is going: straight there, unless navigation knows better.
    exact: bool = False  # it is running up to a jump or a drop, or in the air: nothing may turn or slow it
    exact_speed: f32 = 0.0  # m/s, in place of `speed` while it is `exact`
    direction: Vec3 = Vec3(0, 0, 0)  # level, and of length 1
    distance: f32 = 0.0  # that is left along the way
    steering: Steering = Steering()

    @jit
    def go_to(self: Mut["Goal"], position: Point, speed: f32, within: f32, announced: bool = False) -> None:
        """It may be called on every tick, to follow something that moves."""
        self.position, self.speed, self.within = position, speed, within
        self.status, self.announced = GoalStatus.GOING, announced
        self.steering.prompt, self.steering.stirred, self.steering.stares = True, True, False

    @jit
    def face(self: Mut["Goal"], yaw: f32) -> None:
        """Turn this way and stay so, wherever it moves, until the next `go_to`."""
        steering = self.steering
        steering.facing, steering.stares = yaw, True
        steering.active, steering.turning, steering.stirred = True, True, True

    @jit
    def stop(self: Mut["Goal"]) -> None:
        self.steering.stirred |= self.status == GoalStatus.GOING
        self.status, self.exact, self.direction, self.distance = GoalStatus.NONE, False, Vec3(0, 0, 0), f32(0)


@component
class Errand:
    """An announced goal that a brain has put off for something more pressing, and will come back to."""

    position: Point = Point(0, 0, 0)
    speed: f32 = with_sentinel(math.inf, default=0.0)
    within: f32 = 0.0


@event
class Arrived:
    who: Entity
    position: Point  # of its goal


@event
class Unreachable:
    who: Entity
    position: Point  # of its goal
