"""The state and events of a scenario's script."""

from enum import StrEnum
from typing import Annotated

from warband.ecs import (
    EMPTY,
    Array,
    Buffer,
    Entity,
    Point,
    Span,
    component,
    event,
    f32,
    f64,
    i8,
    i32,
    resource,
    struct,
    u16,
    u64,
)

MAX_MEASURES = 128
MAX_EXIT_OPTIONS = 64  # places of one `quickest` goal


class ScriptProgress(StrEnum):
    """How far a character has come with the goals that the script gave it."""

    IDLE = "idle"  # it has none
    STARTING = "starting"  # for its next goal
    GOING = "going"
    FINISHED = "finished"
    UNREACHABLE = "unreachable"  # there is no way to its next goal
    WAITING = "waiting"  # at the goal that it has reached
    CHOOSING = "choosing"  # the place of a `quickest` goal, within one tick


@component
class ScriptState:
    """A character's group in the script, and its progress through its goals."""

    group: u16 = 0
    progress: ScriptProgress = ScriptProgress.IDLE
    cue: i32 = 0  # the one that gave it its goals
    goal_row: i32 = 0  # the row of its next goal, among those of all cues
    number: i32 = 0  # among all of the script's characters. Those of a group are consecutive
    resume_tick: i32 = -1  # on which its delay or its wait ends; -1 until its delay is drawn
    exit: u16 = 0  # the number of the place that it reached, at the last goal that had several
    has_set_out: bool = False
    started_tick: i32 = 0  # on which it last set out for a goal
    has_failed: bool = False  # it has sent `Unreachable` for its goal, and sends no more as it tries again


@component
class ExitChoice:
    """Which place of its `quickest` goal a character heads for."""

    option: i32 = -1  # among the goal's regions; -1 if it has left the choice to navigation
    switch_tick: i32 = -1  # on which it last changed its mind, if it has
    dropped: u64 = 0  # a bit for each option that navigation has found unreachable
    navmesh_key: int = 0  # of the navmesh on which they were


@event
class ExitChoiceDue:
    """A character is to choose the place of its `quickest` goal, or to review its choice."""

    who: Entity
    is_review: bool


@event
class ExitDistances:
    """An `ExitChoiceDue`, with the way on foot to each option."""

    who: Entity
    is_review: bool
    navmesh_key: int = 0
    metres: Annotated[Array[f32], MAX_EXIT_OPTIONS] = EMPTY
    shared: Annotated[Array[f32], MAX_EXIT_OPTIONS] = EMPTY  # the first metres of each, which are its present way too


@event
class ExitReached:
    exit: i32  # a row of `ScriptTable.exits`


@struct
class ExitFlow:
    """How many have passed an exit while it was jammed, and in how long. Both fade with time."""

    passed: f32 = 0.0
    seconds: f32 = 0.0
    is_jammed: bool = False
    recent_flow: f32 = 0.0  # people a second, jammed or not


@resource
class ExitFlows:
    rows: Buffer[ExitFlow] = EMPTY


@struct
class ArrivalProgress:
    came: int = 0
    due_tick: f64 = 0.0  # of the next
    cue: i32 = -1  # whose goals arrivals take, if any


@resource
class Arrivals:
    """How far each group that has a rate has come."""

    groups: Buffer[ArrivalProgress] = EMPTY


@resource
class ArrivalPlaces:
    """The standing places at which arrivals may appear."""

    points: Span[Point] = EMPTY
    first_points: Span[i32] = EMPTY  # where those of each group begin, and where the last one's end


@component
class Measured:
    """What the measures remember of a character."""

    position: Point = Point(0, 0, 0)
    sides: Annotated[Array[i8], MAX_MEASURES] = EMPTY  # of each line that it has crossed and not yet left: 1 or -1


@struct
class MeasureTotal:
    """The crossings of a line, or what has been in a box, since the start."""

    rightward: int = 0
    leftward: int = 0
    first_tick: int = 0  # these two are of crossings
    last_tick: int = 0
    agent_ticks: int = 0
    speed_sum: f64 = 0.0  # over those


@resource
class MeasureTotals:
    rows: Buffer[MeasureTotal] = EMPTY


@event
class Crossed:
    """A character has crossed a measure's line."""

    who: Entity
    measure: u16
    rightward: bool  # as seen from the line's first end, looking at its second


@resource
class LastLevelChange:
    tick: int = 0  # on which an obstacle was last placed or taken away


@resource
class LastFinish:
    tick: int = -1  # of the latest `Finished`


@struct
class FormationPlan:
    """Where a formation goal's slots are, once they have been assigned."""

    is_assigned: bool = False
    slot_offset: int = 0  # from a member's number to its row of `FormationPlans.slots`
    centre: Point = Point(0, 0, 0)
    yaw: f32 = 0.0


@resource
class FormationPlans:
    """The slots of a script's formations. Each is assigned when the first member starts for it, and then kept."""

    plans: Buffer[FormationPlan] = EMPTY  # by goal row
    slots: Buffer[Point] = EMPTY


@event
class GroupGoalDue:
    """A character is to start a goal that depends on a group's members: a formation or a chase."""

    who: Entity


@resource(scratch=True)
class DueCues:
    """The cues of this tick, in the order of the script."""

    rows: Buffer[i32] = EMPTY


@event
class Finished:
    """A character has reached the last of its goals."""

    who: Entity
    group: u16
    exit: u16 = 0  # as in `ScriptState`
