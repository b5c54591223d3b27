"""The state and events of a scenario's script."""

from enum import StrEnum

from warband.ecs import EMPTY, Buffer, Entity, Point, component, event, f32, i32, resource, struct, u16


class ScriptProgress(StrEnum):
    """How far a character has come with the goals that the script gave it."""

    IDLE = "idle"  # it has none
    STARTING = "starting"  # for its next goal
    GOING = "going"
    FINISHED = "finished"
    UNREACHABLE = "unreachable"  # there is no way to its next goal


@component
class ScriptState:
    """A character's group in the script, and its progress through its goals."""

    group: u16 = 0
    progress: ScriptProgress = ScriptProgress.IDLE
    cue: i32 = 0  # the one that gave it its goals
    goal_row: i32 = 0  # the row of its next goal, among those of all cues
    number: i32 = 0  # among all of the script's characters. Those of a group are consecutive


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
