"""Starting the goals that depend on a group's members: formations and chases.

The members are listed only on ticks when such a goal starts.
"""

import math

from warband.components.body import Body, Transform
from warband.components.formation import FormationCentre, FormationSlot
from warband.components.goal import Arrived, Chase, DeferredGoal, Goal
from warband.components.script import FormationPlan, FormationPlans, GroupGoalDue, ScriptProgress, ScriptState
from warband.content.script.table import CueRow, GoalKind, ScriptTable
from warband.content.tables import NO_INDEX, IndexRange
from warband.ecs import (
    EMPTY,
    Buffer,
    Entity,
    Lookup,
    Mut,
    Point,
    Reader,
    Span,
    Writer,
    bundle,
    copy,
    f32,
    f64,
    jit,
    resource,
    struct,
    system,
    yaw_of,
)
from warband.spatial.formations import DEFAULT_SPACING, Formation, FormationMember, assign_slots, mean_position
from warband.systems.avoidance.chasing import start_chase
from warband.systems.goals import arrive
from warband.systems.script.draws import goal_speed
from warband.systems.script.goals import AdvanceParams, floor_point, reach_goal

_MAX_CANDIDATES = 256  # of a larger group, each chaser compares an even sample


@struct
class RosterEntry:
    entity: Entity
    transform: Transform
    radius: f32
    group: int
    number: int
    alive: bool


@resource(scratch=True)
class Roster:
    """The script's characters, and lists that are made from them as they are needed."""

    entries: Buffer[RosterEntry] = EMPTY
    living: Buffer[RosterEntry] = EMPTY
    living_ranges: Buffer[IndexRange] = EMPTY  # by group; `first` is NO_INDEX until it is listed
    members: Buffer[FormationMember] = EMPTY


@bundle
class GroupGoalParams:
    roster: Mut[Roster]
    formations: Mut[FormationPlans]
    states: Lookup[Mut[ScriptState]]
    goals: Lookup[Mut[Goal]]
    transforms: Lookup[Transform]
    arrivals: Writer[Arrived]


def _any_due(due: Reader[GroupGoalDue]) -> bool:
    return len(due) > 0


@system(when=_any_due)
def clear_roster(roster: Mut[Roster]) -> None:
    roster.entries.clear()
    roster.living.clear()
    roster.living_ranges.clear()


@system(when=_any_due)
def fill_roster(me: Entity, state: ScriptState, transform: Transform, body: Body, roster: Mut[Roster]) -> None:
    roster.entries.append(RosterEntry(me, copy(transform), body.radius, state.group, state.number, body.alive))


@system
def start_group_goals(due: GroupGoalDue, params: GroupGoalParams, advance: AdvanceParams) -> None:
    if due.who in params.states:
        state = params.states[due.who]
        state.progress = ScriptProgress.GOING
        if advance.script.goals[state.goal_row].kind == GoalKind.CHASE:
            _start_chase(due.who, state, params, advance)
        else:
            _start_for_slot(due.who, state, params, advance)


@jit
def _start_chase(me: Entity, state: Mut[ScriptState], params: GroupGoalParams, advance: AdvanceParams) -> None:
    goal_row = advance.script.goals[state.goal_row]
    goal = params.goals[me]
    position = params.transforms[me].position
    living = _list_living(params.roster, goal_row.target_group)
    target = _nearest(params.roster.living[living.first : living.end], position, state.number)
    if target:
        start_chase(goal, params.transforms[target], goal_speed(state, goal_row, advance.script), goal_row.within)
        advance.commands.add(me, Chase(target))
    else:
        goal.go_to(position, goal_row.speed, goal_row.within)
        arrive(me, goal, params.arrivals)
        advance.commands.remove(me, DeferredGoal)
        reach_goal(me, state, goal, advance)


@jit
def _list_living(roster: Mut[Roster], group: int) -> IndexRange:
    while len(roster.living_ranges) <= group:
        roster.living_ranges.append(IndexRange(NO_INDEX, NO_INDEX))
    if roster.living_ranges[group].first == NO_INDEX:
        first = len(roster.living)
        for row in range(len(roster.entries)):
            if roster.entries[row].group == group and roster.entries[row].alive:
                roster.living.append(copy(roster.entries[row]))
        roster.living_ranges[group] = IndexRange(first, len(roster.living))
    return copy(roster.living_ranges[group])


@jit
def _nearest(candidates: Span[RosterEntry], position: Point, number: int) -> Entity:
    """0 if there are none."""
    stride = max((len(candidates) + _MAX_CANDIDATES - 1) // _MAX_CANDIDATES, 1)
    best = 0
    min_squared = math.inf
    for row in range(number % stride, len(candidates), stride):
        squared = f64((candidates[row].transform.position - position).length_squared())
        if squared < min_squared:
            best = candidates[row].entity
            min_squared = squared
    return best


@jit
def _start_for_slot(me: Entity, state: ScriptState, params: GroupGoalParams, advance: AdvanceParams) -> None:
    goal_row = advance.script.goals[state.goal_row]
    formations = params.formations
    body = advance.bodies[me]
    while len(formations.plans) <= state.goal_row:
        formations.plans.append(FormationPlan())
    if not formations.plans[state.goal_row].is_assigned:
        formations.plans[state.goal_row] = _plan_formation(state, body, params, advance)
    plan = formations.plans[state.goal_row]
    slot = floor_point(formations.slots[plan.slot_offset + state.number], body, advance)
    params.goals[me].go_to(slot, goal_speed(state, goal_row, advance.script), goal_row.within, True)
    params.goals[me].fails_silently = state.has_failed
    advance.commands.add(me, FormationSlot(slot, plan.yaw))
    if not goal_row.or_nearest:
        advance.commands.add(me, FormationCentre(plan.centre))


@jit(inline=False)
def _plan_formation(state: ScriptState, body: Body, params: GroupGoalParams, advance: AdvanceParams) -> FormationPlan:
    """Assign a slot to everyone in the cue's group, from where they are now."""
    script = advance.script
    goal_row = script.goals[state.goal_row]
    cue = script.cues[state.cue]
    roster = params.roster
    roster.members.clear()
    radius = f32(0)
    first = last = state.number
    for row in range(len(roster.entries)):
        entry = roster.entries[row]
        if cue.group == NO_INDEX or cue.group == entry.group:
            roster.members.append(FormationMember(entry.transform.position, entry.transform.yaw, entry.number))
            radius = max(radius, entry.radius)
            first = min(first, entry.number)
            last = max(last, entry.number)
    members = roster.members[0 : len(roster.members)]
    middle = mean_position(members)
    centre = script.regions[goal_row.regions.first].low
    if goal_row.needs_floor:
        centre = floor_point(Point(centre.x, centre.y, middle.z), body, advance)
    spacing = goal_row.spacing if goal_row.spacing > 0 else DEFAULT_SPACING * radius
    yaw = _approach_yaw(cue, state.goal_row, script) if math.isnan(goal_row.yaw) else goal_row.yaw
    yaw = assign_slots(Formation(goal_row.shape, centre, spacing, yaw), members)
    slots = params.formations.slots
    offset = len(slots) - first
    slots.resize(offset + last + 1)
    for member in members:
        slots[offset + member.number] = member.slot
    return FormationPlan(True, offset, centre, yaw)


@jit
def _approach_yaw(cue: CueRow, row: int, script: ScriptTable) -> f32:
    """The direction to a goal from the one before it, which most members have yet to reach. NaN if that is unknown."""
    if row > cue.goals.first:
        previous = script.goals[row - 1].regions
        if previous.end - previous.first == 1:
            region = script.regions[previous.first]
            start = region.low + (region.high - region.low) * 0.5
            direction = (script.regions[script.goals[row].regions.first].low - start).flat()
            if direction.length() > 0:
                return yaw_of(direction)
    return f32(math.nan)
