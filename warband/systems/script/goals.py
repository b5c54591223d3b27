"""Advancing each character of a script from goal to goal."""

import math

from warband.components.body import Body, Transform
from warband.components.goal import Chase, Goal, GoalStatus
from warband.components.script import Finished, GroupGoalDue, ScriptProgress, ScriptState
from warband.content.movement import MovementTable
from warband.content.script.schema import AfterLastGoal
from warband.content.script.table import GoalKind, GoalRow, ScriptFloors, ScriptTable
from warband.ecs import Commands, Entity, Lookup, Mut, Point, Writer, bundle, f64, jit, system

_INSET = 0.5  # m; how far past its `within` a character aims into a box, so that it is sure to enter


@bundle
class AdvanceParams:
    script: ScriptTable
    floors: ScriptFloors
    movement_table: MovementTable
    bodies: Lookup[Body]
    finishes: Writer[Finished]
    commands: Commands


@system
def advance_goals(
    me: Entity,
    state: Mut[ScriptState],
    transform: Transform,
    body: Body,
    goal: Mut[Goal],
    chase: Chase | None,
    params: AdvanceParams,
    group_goals: Writer[GroupGoalDue],
) -> None:
    if state.progress == ScriptProgress.IDLE:
        return
    script = params.script
    if not body.alive:  # whoever respawns starts again
        state.goal_row = script.cues[state.cue].goals.first
        state.progress = ScriptProgress.STARTING
        return
    if state.progress == ScriptProgress.GOING:
        goal_row = script.goals[state.goal_row]
        if goal.announced and goal.status == GoalStatus.UNREACHABLE:
            state.progress = ScriptProgress.UNREACHABLE
        elif _has_arrived(transform.position, goal, goal_row, script):
            finish_goal(me, state, params)
        elif goal_row.kind == GoalKind.CHASE and chase is not None and not _is_alive(chase.target, params.bodies):
            state.progress = ScriptProgress.STARTING
    if state.progress == ScriptProgress.STARTING:
        goal_row = script.goals[state.goal_row]
        if goal_row.kind == GoalKind.PLACE:
            point = _nearest_goal_point(transform.position, goal_row, script)
            if goal_row.needs_floor:
                point = floor_point(Point(point.x, point.y, transform.position.z), body, params)
            goal.go_to(point, goal_row.speed, goal_row.within, goal_row.or_nearest)
            goal.choices = goal_row.choices
            state.progress = ScriptProgress.GOING
        else:
            group_goals.send(GroupGoalDue(me))


@jit
def finish_goal(me: Entity, state: Mut[ScriptState], params: AdvanceParams) -> None:
    cue = params.script.cues[state.cue]
    state.goal_row += 1
    state.progress = ScriptProgress.STARTING
    if state.goal_row == cue.goals.end:
        params.finishes.send(Finished(me, state.group))
        state.goal_row = cue.goals.first
        if cue.then != AfterLastGoal.REPEAT:
            state.progress = ScriptProgress.FINISHED
        if cue.then == AfterLastGoal.LEAVE:
            params.commands.despawn(me)


@jit
def floor_point(point: Point, body: Body, params: AdvanceParams) -> Point:
    """The point, moved up or down to the nearest floor that this body can stand on."""
    return params.floors.table.snap(point, body.height, params.movement_table.kinds[body.kind].walkable)


@jit
def _is_alive(who: Entity, bodies: Lookup[Body]) -> bool:
    return who in bodies and bodies[who].alive


@jit
def _has_arrived(feet: Point, goal: Goal, goal_row: GoalRow, script: ScriptTable) -> bool:
    if goal.announced and goal.status == GoalStatus.ARRIVED:
        return True
    is_exact = goal_row.kind == GoalKind.PLACE and not goal_row.needs_floor
    return is_exact and script.regions[goal_row.regions.first].contains(feet)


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
