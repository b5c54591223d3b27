"""The state and events of a scenario's script."""

from enum import StrEnum

from warband.ecs import EMPTY, Buffer, Entity, component, event, i32, resource, u16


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


@resource(scratch=True)
class DueCues:
    """The cues of this tick, in the order of the script."""

    rows: Buffer[i32] = EMPTY


@event
class Finished:
    """A character has reached the last of its goals."""

    who: Entity
    group: u16
