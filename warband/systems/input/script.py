"""Playing a scenario's script: calling its cues on time, and leading characters from goal to goal."""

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
class Stagehands:
    launches: Writer[Launch]
    applications: Writer[ApplyEffect]
    removals: Writer[RemoveEffect]
    respawns: Writer[Respawn]
    commands: Commands


@system
def act_on_cues(
    me: Entity,
    role: Mut[Role],
    transform: Transform,
    goal: Mut[Goal],
    intent: Mut[Intent],
    script: ScriptTable,
    due: DueCues,
    hands: Stagehands,
) -> None:
    for row in due.rows:
        cue = script.cues[row]
        if (cue.group != NO_ROW and cue.group != role.group) or not cue.inside.holds(transform.position):
            continue
        has_goals = cue.goals.end > cue.goals.first
        if has_goals:
            role.cue = row
        if has_goals or (cue.respawn and role.progress != Progress.IDLE):
            role.leg, role.progress = script.cues[role.cue].goals.first, Progress.SETTING_OUT
        if cue.steers or has_goals:
            hands.commands.remove(me, Errand)
        if cue.steers:
            role.progress = Progress.IDLE
            _steer(cue, goal, intent)
        intent.pressed |= cue.press | (cue.hold & ~intent.held)
        intent.held = (intent.held | cue.hold) & ~cue.release
        _befall(me, cue, hands)


@jit
def _steer(cue: CueRow, goal: Mut[Goal], intent: Mut[Intent]) -> None:
    goal.stop()
    goal.steering.let_go()
    intent.forward, intent.right, intent.up = cue.stick.x, cue.stick.y, cue.stick.z
    if not math.isnan(cue.yaw):
        intent.yaw = cue.yaw


@jit
def _befall(me: Entity, cue: CueRow, hands: Stagehands) -> None:
    if cue.launch != Vec3(0, 0, 0):
        hands.launches.send(Launch(me, cue.launch))
    if cue.effect != NO_ROW:
        hands.applications.send(ApplyEffect(me, cue.effect, inputs=cue.inputs))
    if cue.remove_effect != NO_ROW:
        hands.removals.send(RemoveEffect(me, cue.remove_effect))
    if cue.respawn:
        hands.respawns.send(Respawn(me, at_home=True))
    if cue.leave:
        hands.commands.despawn(me)


@system
def follow_goals(
    me: Entity,
    role: Mut[Role],
    transform: Transform,
    body: Body,
    goal: Mut[Goal],
    script: ScriptTable,
    finishes: Writer[Finished],
    commands: Commands,
) -> None:
    if role.progress == Progress.IDLE:
        return
    cue = script.cues[role.cue]
    if not body.alive:  # whoever respawns starts again
        role.leg, role.progress = cue.goals.first, Progress.SETTING_OUT
        return
    if role.progress == Progress.GOING and goal.announced and goal.status == GoalStatus.UNREACHABLE:
        role.progress = Progress.STRANDED
    elif role.progress == Progress.GOING and _has_arrived(transform.position, goal, script.goals[role.leg], script):
        role.leg, role.progress = role.leg + 1, Progress.SETTING_OUT
        if role.leg == cue.goals.end:
            finishes.send(Finished(me, role.group))
            role.leg = cue.goals.first
            if cue.then != Then.REPEAT:
                role.progress = Progress.FINISHED
            if cue.then == Then.LEAVE:
                commands.despawn(me)
    if role.progress == Progress.SETTING_OUT:
        leg = script.goals[role.leg]
        goal.go_to(_nearest(transform.position, leg, script), leg.speed, leg.within, True)
        role.progress = Progress.GOING


@jit
def _has_arrived(feet: Point, goal: Goal, leg: GoalRow, script: ScriptTable) -> bool:
    return (goal.announced and goal.status == GoalStatus.ARRIVED) or script.regions[leg.regions.first].holds(feet)


@jit
def _nearest(feet: Point, leg: GoalRow, script: ScriptTable) -> Point:
    best, least = feet, math.inf
    for region in script.regions[leg.regions.first : leg.regions.end]:
        point = region.nearest(feet, f64(leg.within) + _INSET)
        distance = f64((point - feet).length_squared())
        if distance < least:
            best, least = point, distance
    return best
