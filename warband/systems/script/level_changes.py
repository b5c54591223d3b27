"""A script and a level that changes: opening and closing obstacles, and choosing the way again afterwards."""

from warband.components.goal import NO_CHOICES, Goal
from warband.components.obstacles import MAX_NAME_BYTES, LevelChanged, Obstacle, ObstacleName
from warband.components.script import DueCues, LastLevelChange, ScriptProgress, ScriptState
from warband.content.script.table import GoalKind, ScriptTable
from warband.ecs import Mut, Reader, Time, jit, system

# Each looks again at most this often, on a tick of its own, however often the level changes.
_REVIEW_SECONDS = 0.5


def _any_due(due: DueCues) -> bool:
    return len(due.rows) > 0


@system(when=_any_due)
def switch_obstacles(obstacle: Mut[Obstacle], name: ObstacleName, script: ScriptTable, due: DueCues) -> None:
    for row in due.rows:
        switches = script.cues[row].switches
        for switch in script.switches[switches.first : switches.end]:
            if _is_same_name(switch.name, name):
                obstacle.solid = switch.solid


@jit
def _is_same_name(one: ObstacleName, other: ObstacleName) -> bool:
    differences = 0
    for at in range(MAX_NAME_BYTES):
        differences |= one.text[at] ^ other.text[at]
    return differences == 0


@system
def note_level_change(changes: Reader[LevelChanged], last: Mut[LastLevelChange], time: Time) -> None:
    if len(changes) > 0:
        last.tick = time.tick


def _has_ever_changed(last: LastLevelChange) -> bool:
    return last.tick > 0


@system(when=_has_ever_changed)
def restart_goals(
    state: Mut[ScriptState], goal: Mut[Goal], last: LastLevelChange, script: ScriptTable, time: Time
) -> None:
    """If the level has changed since, start again for a goal that had no way, or that is the nearest of several."""
    if last.tick <= state.started_tick or (time.tick + state.number) % round(_REVIEW_SECONDS * script.tick_rate) != 0:
        return
    if state.progress == ScriptProgress.UNREACHABLE:
        state.progress = ScriptProgress.STARTING
    elif state.progress == ScriptProgress.GOING and goal.is_going() and goal.announced and not goal.is_forced():
        goal_row = script.goals[state.goal_row]
        if (
            goal_row.kind == GoalKind.PLACE and goal_row.choices != NO_CHOICES
        ):  # a `quickest` goal has reviews of its own
            state.progress = ScriptProgress.STARTING
            goal.is_new = True
