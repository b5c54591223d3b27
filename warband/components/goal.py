"""Where a character wants to be. Scripts and brains choose it, navigation finds the way, and avoidance steers."""

import math
from enum import StrEnum

from warband.components.ticks import TICK_MASK
from warband.ecs import (
    EMPTY,
    Entity,
    Mut,
    Point,
    Span,
    Vec3,
    component,
    event,
    f32,
    i16,
    i32,
    jit,
    resource,
    struct,
    u16,
)
from warband.ecs.finite import with_sentinel

__all__ = ["Goal", "GoalStatus"]

NO_CHOICES = -1
MAX_CHOICE_LISTS = 32_767
MAX_SLIDE = 0.4  # metres past `within` that one who has arrived may have come to a halt

_SMALL_MOVE = 0.05  # of the distance to a goal
_MAX_STALLED = 3  # avoidance updates in a row, after which it counts as stalled


class GoalStatus(StrEnum):
    NONE = "none"
    GOING = "going"
    ARRIVED = "arrived"
    UNREACHABLE = "unreachable"


class Guidance(StrEnum):
    """How a character is led to its goal on this tick."""

    STRAIGHT = "straight"  # by nothing that knows the level, so over any ledge on the way
    ROUTE = "route"  # along a route. Walking stops it at ledges
    QUEUE = "queue"  # the same, up to a place where it must wait its turn. It keeps in line, and lets others out
    RUN_UP = "run_up"  # along a route, and avoidance may not turn or slow it
    LEAP = "leap"  # off a ledge or through the air, on a line that was clear. No body stops it short of the landing
    DECK = "deck"  # straight across its platform, or its floor under turned gravity. Walking stops it at the edge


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
    """A point that a character steers to, and how that is going.

    An *order* is a goal from outside its brain: a `go_to`, whose outcome is announced by an event, or a chase.
    """

    position: Point = Point(0, 0, 0)
    speed: f32 = with_sentinel(math.inf, default=0.0)  # m/s; more than the body can do is its top speed
    within: f32 = 0.0  # it has arrived once it is this near
    status: GoalStatus = GoalStatus.NONE
    announced: bool = False
    chasing: bool = False  # its `Chase` moves the goal
    or_nearest: bool = False  # with no way there, it goes as near as it can
    # It was not on its way before, so no route is left from an earlier goal. Once it has arrived: it was sent again.
    is_new: bool = True
    ignores_orders: bool = False  # its brain will defer an order when it next thinks, and it stands until then
    returning: bool = False  # it has stepped aside from the place where it arrived, and is to go back
    guidance: Guidance = Guidance.STRAIGHT
    fails_silently: bool = False  # it is one of several tries at an order, and its failure sends no event
    choices: i16 = NO_CHOICES  # a row of `GoalChoices`, whose nearest on foot has yet to replace `position`
    # How to move on this tick, while it is going: straight there, unless something such as navigation guides it.
    guided_speed: f32 = math.inf  # m/s: a limit on `speed`, which it replaces while the move is forced
    direction: Vec3 = Vec3(0, 0, 0)  # in its own axes; of length 1, or 0 to wait; level unless it flies or dives
    distance: f32 = 0.0  # that is left along the path
    steering: Steering = Steering()

    @jit
    def go_to(self: Mut["Goal"], position: Point, speed: f32, within: f32, or_nearest: bool = False) -> None:
        """Give an order. It may be called on every tick, to follow something that moves.

        The order that it has just carried out, if it is given again, only has it go back there when it is elsewhere.
        """
        is_done = self.status == GoalStatus.ARRIVED and self.announced and position == self.position
        if is_done and within >= self.within:
            self.speed = speed
            self.is_new = True
            self.steering.dirty = True
        else:
            self.head_for(position, speed, within)
        self.announced = True
        self.or_nearest = or_nearest

    @jit
    def review_repeat(self: Mut["Goal"], position: Point, height: f32) -> None:
        """If the order that it had carried out has been given again, set off unless the body is still there."""
        if self.is_new and self.announced and self.status == GoalStatus.ARRIVED:
            offset = self.position - position
            reach = self.within + MAX_SLIDE
            self.is_new = False
            if not self.returning and (offset.flat().length() > reach or abs(offset.z) > max(height, reach)):
                or_nearest, choices = self.or_nearest, self.choices
                self.head_for(self.position, self.speed, self.within)
                self.announced = True
                self.or_nearest = or_nearest
                self.choices = choices

    @jit
    def head_for(self: Mut["Goal"], position: Point, speed: f32, within: f32) -> None:
        """Set a goal that is no order. One that has barely changed is left to the next avoidance update."""
        steering = self.steering
        is_new = self.status != GoalStatus.GOING
        if is_new or speed != self.speed or (position - self.position).length() > _SMALL_MOVE * self.distance:
            steering.update_now = True
            steering.dirty = True
        steering.holds_facing = False
        self.is_new |= is_new
        self.position = position
        self.speed = speed
        self.within = within
        self.status = GoalStatus.GOING
        self.announced = False
        self.chasing = False
        self.or_nearest = False
        self.returning = False
        self.fails_silently = False
        self.choices = NO_CHOICES

    @jit
    def has_order(self) -> bool:
        return self.chasing or (self.announced and self.status == GoalStatus.GOING)

    @jit
    def is_going(self) -> bool:
        return self.status == GoalStatus.GOING and not (self.ignores_orders and (self.announced or self.chasing))

    @jit
    def is_forced(self) -> bool:
        return self.guidance == Guidance.RUN_UP or self.guidance == Guidance.LEAP

    @jit
    def is_stalled(self) -> bool:
        return self.steering.stalled_updates >= _MAX_STALLED

    @jit
    def clear_stall(self: Mut["Goal"]) -> None:
        self.steering.stalled_updates = 0

    @jit
    def stand(self: Mut["Goal"]) -> None:
        """Stop. It counts as having arrived where it is, so it steps aside for others."""
        if self.status == GoalStatus.GOING:
            self.end(GoalStatus.ARRIVED)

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
        self.end(GoalStatus.NONE)
        self.chasing = False

    @jit
    def end(self: Mut["Goal"], status: GoalStatus) -> None:
        self.steering.dirty |= self.status == GoalStatus.GOING or self.returning
        self.steering.yielding &= self.status != GoalStatus.GOING  # or it would walk on, away from where it arrived
        self.status = status
        self.is_new = False
        self.returning = False
        self.guidance = self.guidance if self.guidance == Guidance.STRAIGHT else Guidance.ROUTE  # it may yet slide
        self.guided_speed = math.inf
        self.direction = Vec3(0, 0, 0)
        self.distance = f32(0)


@component
class DeferredGoal:
    """An order that a brain has put off for something more pressing, and will come back to."""

    position: Point = Point(0, 0, 0)
    speed: f32 = with_sentinel(math.inf, default=0.0)
    within: f32 = 0.0
    chasing: bool = False
    or_nearest: bool = False
    choices: i32 = NO_CHOICES
    fails_silently: bool = False

    @jit
    def resume(self, goal: Mut[Goal]) -> None:
        goal.announced &= not self.chasing  # a chase is never the repeat of a `go_to`
        goal.go_to(self.position, self.speed, self.within, self.or_nearest)
        goal.announced = not self.chasing
        goal.chasing = self.chasing
        goal.choices = self.choices
        goal.fails_silently = self.fails_silently


@component
class Chase:
    """Whom a character follows, for as long as `Goal.chasing` is set."""

    target: Entity
    may_have_new_way: bool = False  # an obstacle has gone since it stopped short


@resource
class GoalChoices:
    """Lists of places, for goals that stand for the nearest of several."""

    first_places: Span[i32] = EMPTY  # where each list begins, and where the last one ends
    places: Span[Point] = EMPTY

    @jit
    def places_of(self, row: int) -> Span[Point]:
        return self.places[self.first_places[row] : self.first_places[row + 1]]


@event
class Arrived:
    who: Entity
    position: Point  # of its goal


@event
class Unreachable:
    who: Entity
    position: Point  # of its goal
