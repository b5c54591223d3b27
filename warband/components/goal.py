"""Where a character wants to be. Scripts and brains choose it, navigation finds the way, and avoidance steers."""

import math
from enum import StrEnum

from warband.components.ticks import TICK_MASK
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
    """What the last avoidance update chose, and when the character next needs processing."""

    course: f32 = 0.0  # the yaw to move along
    throttle: f32 = 0.0  # the length of the stick
    facing: f32 = 0.0  # the yaw to turn to
    stalled_updates: u16 = 0  # how many updates in a row have found it stalled
    due: u16 = 0  # a tick, under `TICK_MASK`
    wake_tick: u16 = 0  # likewise: an extra tick on which whatever guides it wants it processed, such as near a corner
    active: bool = False  # avoidance controls the stick
    turning: bool = False  # the stick has yet to settle on this course, throttle and facing
    dirty: bool = True  # process it on the next tick, whenever its update is due
    update_now: bool = True  # run the avoidance update when it is next processed, due or not
    yielding: bool = False  # it is stepping out of another's way, until its next update
    holds_facing: bool = False  # `facing` was asked for, and does not follow the course

    @jit
    def is_due(self, tick: int) -> bool:
        return self.update_now or not self.active or self.due == tick & TICK_MASK

    @jit
    def needs_processing(self, tick: int) -> bool:
        return self.dirty | (self.due == tick & TICK_MASK) | (self.wake_tick == tick & TICK_MASK)

    @jit
    def release_stick(self: Mut["Steering"]) -> None:
        """Leave the stick as it is, for something else to write."""
        self.active = False
        self.turning = False
        self.holds_facing = False

    @jit
    def hold_for(self: Mut["Steering"], tick: int, ticks: int) -> None:
        """Take the stick, and hold the present choice for so many ticks."""
        self.due = (tick + ticks) & TICK_MASK
        self.update_now = False
        self.active = True
        self.turning = True


@component
class Goal:
    """A point that a character steers to, and how that is going."""

    position: Point = Point(0, 0, 0)
    speed: f32 = with_sentinel(math.inf, default=0.0)  # m/s; more than the body can do is its top speed
    within: f32 = 0.0  # it has arrived once it is this near
    status: GoalStatus = GoalStatus.NONE
    announced: bool = False  # whether its outcome is sent as an event
    # How to move on this tick, while it is going: straight there, unless something such as navigation guides it.
    forced: bool = False  # avoidance may not turn or slow it, as in the run-up to a jump or a drop, or in the air
    forced_speed: f32 = 0.0  # m/s, in place of `speed` while it is `forced`
    direction: Vec3 = Vec3(0, 0, 0)  # horizontal, and of length 1
    distance: f32 = 0.0  # that is left along the path
    steering: Steering = Steering()

    @jit
    def go_to(self: Mut["Goal"], position: Point, speed: f32, within: f32, announced: bool = False) -> None:
        """Set the goal. It may be called on every tick, to follow something that moves."""
        self.position = position
        self.speed = speed
        self.within = within
        self.status = GoalStatus.GOING
        self.announced = announced
        self.steering.update_now = True
        self.steering.dirty = True
        self.steering.holds_facing = False

    @jit
    def face(self: Mut["Goal"], yaw: f32) -> None:
        """Turn this way and stay so, wherever it moves, until the next `go_to`."""
        steering = self.steering
        steering.facing = yaw
        steering.holds_facing = True
        steering.active = True
        steering.turning = True
        steering.dirty = True

    @jit
    def stop(self: Mut["Goal"]) -> None:
        self.steering.dirty |= self.status == GoalStatus.GOING
        self.status = GoalStatus.NONE
        self.forced = False
        self.direction = Vec3(0, 0, 0)
        self.distance = f32(0)


@component
class DeferredGoal:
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
