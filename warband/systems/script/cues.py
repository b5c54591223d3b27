"""Applying a script's cues when they are due."""

import math

from warband.components.body import Transform
from warband.components.effects import ApplyEffect, RemoveEffect
from warband.components.goal import DeferredGoal, Goal
from warband.components.intent import Intent
from warband.components.life import Respawn
from warband.components.movement import Launch
from warband.components.script import DueCues, ScriptProgress, ScriptState
from warband.content.script.table import CueRow, ScriptTable
from warband.content.tables import NO_INDEX
from warband.ecs import Commands, Entity, Mut, Time, Vec3, Writer, bundle, jit, system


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
            state.has_failed = False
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
