"""The systems that run a scenario's script: applying its cues when they are due, and advancing from goal to goal."""

import math

from warband.components.body import Body, Transform
from warband.components.effects import ApplyEffect, RemoveEffect
from warband.components.goal import Errand, Goal, GoalStatus
from warband.components.intent import Intent
from warband.components.life import Respawn
from warband.components.movement import Launch
from warband.components.script import DueCues, Finished, Progress, Role
from warband.content.script import Then
from warband.content.script_table import NO_ROW, CueRow, GoalRow, ScriptTable
from warband.ecs import Commands, Entity, Mut, Point, Time, Vec3, Writer, bundle, f64, jit, system

_INSET = 0.5  # m; how far past its `within` a character aims into a box, so that it is sure to enter


@system
def call_cues(script: ScriptTable, due: Mut[DueCues], time: Time) -> None:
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
def act_on_cues(
    me: Entity,
    state: Mut[Role],
    transform: Transform,
    goal: Mut[Goal],
    intent: Mut[Intent],
    script: ScriptTable,
    due: DueCues,
    params: CueParams,
) -> None:
    for row in due.rows:
        cue = script.cues[row]
        if (cue.group != NO_ROW and cue.group != state.group) or not cue.inside.holds(transform.position):
            continue
        has_goals = cue.goals.end > cue.goals.first
        if has_goals:
            state.cue = row
        if has_goals or (cue.respawn and state.progress != Progress.IDLE):
            state.leg = script.cues[state.cue].goals.first
            state.progress = Progress.SETTING_OUT
        if cue.steers or has_goals:
            params.commands.remove(me, Errand)
        if cue.steers:
            state.progress = Progress.IDLE
            _steer(cue, goal, intent)
        intent.pressed |= cue.press | (cue.hold & ~intent.held)
        intent.held = (intent.held | cue.hold) & ~cue.release
        _send_requests(me, cue, params)


@jit
def _steer(cue: CueRow, goal: Mut[Goal], intent: Mut[Intent]) -> None:
    goal.stop()
    goal.steering.let_go()
    intent.forward, intent.right, intent.up = cue.stick.x, cue.stick.y, cue.stick.z
    if not math.isnan(cue.yaw):
        intent.yaw = cue.yaw


@jit
def _send_requests(me: Entity, cue: CueRow, params: CueParams) -> None:
    if cue.launch != Vec3(0, 0, 0):
        params.launches.send(Launch(me, cue.launch))
    if cue.effect != NO_ROW:
        params.applications.send(ApplyEffect(me, cue.effect, inputs=cue.inputs))
    if cue.remove_effect != NO_ROW:
        params.removals.send(RemoveEffect(me, cue.remove_effect))
    if cue.respawn:
        params.respawns.send(Respawn(me, at_home=True))
    if cue.leave:
        params.commands.despawn(me)


@system
def follow_goals(
    me: Entity,
    state: Mut[Role],
    transform: Transform,
    body: Body,
    goal: Mut[Goal],
    script: ScriptTable,
    finishes: Writer[Finished],
    commands: Commands,
) -> None:
    if state.progress == Progress.IDLE:
        return
    cue = script.cues[state.cue]
    if not body.alive:  # whoever respawns starts again
        state.leg = cue.goals.first
        state.progress = Progress.SETTING_OUT
        return
    if state.progress == Progress.GOING and goal.announced and goal.status == GoalStatus.UNREACHABLE:
        state.progress = Progress.STRANDED
    elif state.progress == Progress.GOING and _has_arrived(transform.position, goal, script.goals[state.leg], script):
        state.leg += 1
        state.progress = Progress.SETTING_OUT
        if state.leg == cue.goals.end:
            finishes.send(Finished(me, state.group))
            state.leg = cue.goals.first
            if cue.then != Then.REPEAT:
                state.progress = Progress.FINISHED
            if cue.then == Then.LEAVE:
                commands.despawn(me)
    if state.progress == Progress.SETTING_OUT:
        goal_row = script.goals[state.leg]
        goal.go_to(_nearest(transform.position, goal_row, script), goal_row.speed, goal_row.within, True)
        state.progress = Progress.GOING


@jit
def _has_arrived(feet: Point, goal: Goal, goal_row: GoalRow, script: ScriptTable) -> bool:
    return (goal.announced and goal.status == GoalStatus.ARRIVED) or script.regions[goal_row.regions.first].holds(feet)


@jit
def _nearest(feet: Point, goal_row: GoalRow, script: ScriptTable) -> Point:
    best, min_squared = feet, math.inf
    for region in script.regions[goal_row.regions.first : goal_row.regions.end]:
        point = region.nearest(feet, f64(goal_row.within) + _INSET)
        distance = f64((point - feet).length_squared())
        if distance < min_squared:
            best, min_squared = point, distance
    return best
