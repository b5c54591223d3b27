"""The systems that run a scenario's script: applying its cues when they are due, and advancing from goal to goal."""

import math

from warband.components.body import Body, Transform
from warband.components.effects import ApplyEffect, RemoveEffect
from warband.components.goal import DeferredGoal, Goal, GoalStatus
from warband.components.intent import Intent
from warband.components.life import Respawn
from warband.components.movement import Launch
from warband.components.script import DueCues, Finished, ScriptProgress, ScriptState
from warband.content.script.schema import AfterLastGoal
from warband.content.script.table import CueRow, GoalRow, ScriptTable
from warband.content.tables import NO_INDEX
from warband.ecs import Commands, Entity, Mut, Point, Time, Vec3, Writer, bundle, f64, jit, system

_INSET = 0.5  # m; how far past its `within` a character aims into a box, so that it is sure to enter


@system
def find_due_cues(script: ScriptTable, due: Mut[DueCues], time: Time) -> None:
    due.rows.clear()
    for row in range(len(script.cues)):
        cue = script.cues[row]
        if cue.first <= time.tick <= cue.last and (time.tick - cue.first) % cue.every == 0:
            due.rows.append(row)


@bundle
class CueParams:
    launches: Writer[Launch]
    applications: Writer[ApplyEffect]
    removals: Writer[RemoveEffect]
    respawns: Writer[Respawn]
    commands: Commands


@system
def apply_cues(
    me: Entity,
    state: Mut[ScriptState],
    transform: Transform,
    goal: Mut[Goal],
    intent: Mut[Intent],
    script: ScriptTable,
    due: DueCues,
    params: CueParams,
) -> None:
    for row in due.rows:
        cue = script.cues[row]
        if (cue.group != NO_INDEX and cue.group != state.group) or not cue.inside.contains(transform.position):
            continue
        has_goals = cue.goals.end > cue.goals.first
        if has_goals:
            state.cue = row
        if has_goals or (cue.respawn and state.progress != ScriptProgress.IDLE):
            state.goal_row = script.cues[state.cue].goals.first
            state.progress = ScriptProgress.STARTING
        if cue.steers or has_goals:
            params.commands.remove(me, DeferredGoal)
        if cue.steers:
            state.progress = ScriptProgress.IDLE
            _set_stick(cue, goal, intent)
        intent.pressed |= cue.press | (cue.hold & ~intent.held)
        intent.held = (intent.held | cue.hold) & ~cue.release
        _send_requests(me, cue, params)


@jit
def _set_stick(cue: CueRow, goal: Mut[Goal], intent: Mut[Intent]) -> None:
    goal.stop()
    goal.steering.release_stick()
    intent.forward, intent.right, intent.up = cue.stick.x, cue.stick.y, cue.stick.z
    if not math.isnan(cue.yaw):
        intent.yaw = cue.yaw


@jit
def _send_requests(me: Entity, cue: CueRow, params: CueParams) -> None:
    if cue.launch != Vec3(0, 0, 0):
        params.launches.send(Launch(me, cue.launch))
    if cue.effect != NO_INDEX:
        params.applications.send(ApplyEffect(me, cue.effect, inputs=cue.inputs))
    if cue.remove_effect != NO_INDEX:
        params.removals.send(RemoveEffect(me, cue.remove_effect))
    if cue.respawn:
        params.respawns.send(Respawn(me, at_home=True))
    if cue.leave:
        params.commands.despawn(me)


@system
def advance_goals(
    me: Entity,
    state: Mut[ScriptState],
    transform: Transform,
    body: Body,
    goal: Mut[Goal],
    script: ScriptTable,
    finishes: Writer[Finished],
    commands: Commands,
) -> None:
    if state.progress == ScriptProgress.IDLE:
        return
    cue = script.cues[state.cue]
    if not body.alive:  # whoever respawns starts again
        state.goal_row = cue.goals.first
        state.progress = ScriptProgress.STARTING
        return
    if state.progress == ScriptProgress.GOING and goal.announced and goal.status == GoalStatus.UNREACHABLE:
        state.progress = ScriptProgress.UNREACHABLE
    elif state.progress == ScriptProgress.GOING and _has_arrived(
        transform.position, goal, script.goals[state.goal_row], script
    ):
        state.goal_row += 1
        state.progress = ScriptProgress.STARTING
        if state.goal_row == cue.goals.end:
            finishes.send(Finished(me, state.group))
            state.goal_row = cue.goals.first
            if cue.then != AfterLastGoal.REPEAT:
                state.progress = ScriptProgress.FINISHED
            if cue.then == AfterLastGoal.LEAVE:
                commands.despawn(me)
    if state.progress == ScriptProgress.STARTING:
        goal_row = script.goals[state.goal_row]
        goal.go_to(_nearest_goal_point(transform.position, goal_row, script), goal_row.speed, goal_row.within)
        goal.choices = goal_row.choices
        state.progress = ScriptProgress.GOING


@jit
def _has_arrived(feet: Point, goal: Goal, goal_row: GoalRow, script: ScriptTable) -> bool:
    if goal.announced and goal.status == GoalStatus.ARRIVED:
        return True
    return script.regions[goal_row.regions.first].contains(feet)


@jit
def _nearest_goal_point(feet: Point, goal_row: GoalRow, script: ScriptTable) -> Point:
    best = feet
    min_squared = math.inf
    for region in script.regions[goal_row.regions.first : goal_row.regions.end]:
        point = region.nearest_floor_point(feet, f64(goal_row.within) + _INSET)
        squared = f64((point - feet).length_squared())
        if squared < min_squared:
            best = point
            min_squared = squared
    return best
