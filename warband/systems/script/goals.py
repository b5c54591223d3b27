"""Advancing each character of a script from goal to goal."""

import math

from warband.components.body import Body, Transform
from warband.components.goal import Chase, Goal, GoalStatus
from warband.components.life import Respawned
from warband.components.script import ExitReached, Finished, GroupGoalDue, LastLevelChange, ScriptProgress, ScriptState
from warband.components.terrain import Terrain
from warband.content.movement import MovementTable
from warband.content.script.schema import AfterLastGoal
from warband.content.script.table import GoalKind, GoalRow, ScriptFloors, ScriptTable
from warband.content.tables import NO_INDEX
from warband.ecs import Commands, Entity, Lookup, Mut, Point, Time, Writer, bundle, f32, f64, jit, system
from warband.systems.goal_floors import nearer_floor
from warband.systems.script.draws import end_of_delay, end_of_wait, goal_speed
from warband.systems.script.level_changes import is_review_due

_INSET = 0.5  # m; how far past its `within` a character aims into a box, so that it is sure to enter


@bundle
class AdvanceParams:
    script: ScriptTable
    floors: ScriptFloors
    terrain: Terrain
    movement_table: MovementTable
    bodies: Lookup[Body]
    last_change: LastLevelChange
    time: Time
    finishes: Writer[Finished]
    exits: Writer[ExitReached]
    commands: Commands


@system
def restart_goals_on_respawn(respawned: Respawned, states: Lookup[Mut[ScriptState]], script: ScriptTable) -> None:
    if respawned.who in states and states[respawned.who].progress != ScriptProgress.IDLE:
        _restart_goals(states[respawned.who], script)


@jit
def _restart_goals(state: Mut[ScriptState], script: ScriptTable) -> None:
    state.goal_row = script.cues[state.cue].goals.first
    state.progress = ScriptProgress.STARTING
    state.has_failed = False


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
    if not body.alive:
        _restart_goals(state, script)
        return
    if state.progress == ScriptProgress.GOING:
        goal_row = script.goals[state.goal_row]
        if goal.announced and goal.status == GoalStatus.UNREACHABLE:
            state.progress = ScriptProgress.UNREACHABLE
            state.has_failed |= not goal.fails_silently
        elif _has_arrived(transform.position, goal, goal_row, script):
            reach_goal(me, state, goal, params)
        elif goal_row.kind == GoalKind.CHASE and chase is not None and not _is_alive(chase.target, params.bodies):
            state.progress = ScriptProgress.STARTING
    elif state.progress == ScriptProgress.WAITING and params.time.tick >= state.resume_tick:
        _finish_goal(me, state, params)
    elif state.progress == ScriptProgress.UNREACHABLE and is_review_due(
        state, params.last_change, script, params.time.tick
    ):
        state.progress = ScriptProgress.STARTING
    if state.progress == ScriptProgress.STARTING and _may_set_out(transform.position, state, goal, params):
        goal_row = script.goals[state.goal_row]
        state.started_tick = params.time.tick
        if goal_row.kind == GoalKind.QUICKEST:
            state.progress = ScriptProgress.CHOOSING
        elif goal_row.kind == GoalKind.PLACE:
            point = _nearest_goal_point(transform.position, goal_row, script)
            if goal_row.needs_floor:
                point = floor_point(Point(point.x, point.y, transform.position.z), body, params)
            goal.go_to(point, goal_speed(state, goal_row, script), goal_row.within, goal_row.or_nearest)
            goal.choices = goal_row.choices
            goal.fails_silently = state.has_failed
            state.progress = ScriptProgress.GOING
        else:
            group_goals.send(GroupGoalDue(me))


@jit
def _may_set_out(feet: Point, state: Mut[ScriptState], goal: Mut[Goal], params: AdvanceParams) -> bool:
    """Whether its delay is over. Until then it counts as having arrived where it is, so it steps aside for others."""
    if not state.has_set_out:
        tick = params.time.tick
        if state.resume_tick < 0:
            state.resume_tick = end_of_delay(state, tick, params.script)
        state.has_set_out = tick >= state.resume_tick
        if not state.has_set_out and goal.status == GoalStatus.NONE:
            goal.head_for(feet, f32(math.inf), f32(0))
            goal.end(GoalStatus.ARRIVED)
    return state.has_set_out


@jit
def reach_goal(me: Entity, state: Mut[ScriptState], goal: Goal, params: AdvanceParams) -> None:
    script = params.script
    goal_row = script.goals[state.goal_row]
    region = script.region_at(goal_row, goal.position)
    if goal_row.regions.end - goal_row.regions.first > 1:
        state.exit = script.places[region].number
    if region != NO_INDEX and script.places[region].exit != NO_INDEX:
        params.exits.send(ExitReached(script.places[region].exit))
    state.progress = ScriptProgress.WAITING
    state.has_failed = False
    state.resume_tick = end_of_wait(state, goal_row, params.time.tick, script)
    if params.time.tick >= state.resume_tick:
        _finish_goal(me, state, params)


@jit
def _finish_goal(me: Entity, state: Mut[ScriptState], params: AdvanceParams) -> None:
    cue = params.script.cues[state.cue]
    state.goal_row += 1
    state.progress = ScriptProgress.STARTING
    if state.goal_row == cue.goals.end:
        params.finishes.send(Finished(me, state.group, state.exit))
        state.goal_row = cue.goals.first
        if cue.then != AfterLastGoal.REPEAT:
            state.progress = ScriptProgress.FINISHED
        if cue.then == AfterLastGoal.LEAVE:
            params.commands.despawn(me)


@jit
def floor_point(point: Point, body: Body, params: AdvanceParams) -> Point:
    """The point, moved up or down to the nearest floor that this body can stand on."""
    on_level = params.floors.table.snap(point, body.height, params.movement_table.kinds[body.kind].walkable)
    return nearer_floor(params.terrain, point, on_level, params.time.seconds)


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
