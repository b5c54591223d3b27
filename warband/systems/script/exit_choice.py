"""Choosing the place of a `quickest` goal.

The time to a place is that of the walk, or that in which all who are ahead will have passed, whichever is longer.
Until one of the places has jammed, that is the nearest. Each character reviews its choice every two seconds,
in one of twenty rounds.
"""

import math

from warband.components.body import Body
from warband.components.goal import Goal
from warband.components.script import (
    ExitChoice,
    ExitChoiceDue,
    ExitDistances,
    ExitFlows,
    ScriptProgress,
    ScriptState,
)
from warband.content.movement import MovementTable
from warband.content.script.table import GoalKind, GoalRow, ScriptTable
from warband.content.tables import NO_INDEX
from warband.ecs import (
    EMPTY,
    Buffer,
    Entity,
    Lookup,
    Mut,
    Reader,
    Time,
    Writer,
    assign,
    bundle,
    clamp,
    f32,
    jit,
    resource,
    system,
    u64,
)
from warband.spatial.buffers import sort_integers
from warband.spatial.navigation.navmesh import FAR
from warband.systems.script.draws import goal_speed
from warband.systems.script.exit_queues import ExitQueues, round_ticks

_ROUNDS = 20
# A switch must save this share of the time, and these seconds. One who has switched before is slower to do so again.
_FIRST_SAVING, _LATER_SAVING = 0.15, 0.4
_SAVED_SECONDS = 2.0
_HOLD_SECONDS = 10.0  # after a switch, in which there is no other
_USUAL_PACE = 1.34  # m/s, of one whose brain has yet to set its speed
_MIN_JAM_SECONDS = 3.0  # for which an exit must have been jammed before its flow is known
# An exit that has not jammed is taken for a single door, or to pass this many times what it does now.
_SINGLE_DOOR_FLOW = 1.5  # people a second
_SPARE_FLOW = 2.0
_MAX_DETOUR = 1e5  # metres
_ROW_BITS = 32


@system
def request_exit_choices(
    me: Entity,
    state: ScriptState,
    choice: Mut[ExitChoice],
    goal: Goal,
    script: ScriptTable,
    time: Time,
    requests: Writer[ExitChoiceDue],
) -> None:
    if state.progress == ScriptProgress.CHOOSING:
        assign(choice, ExitChoice())
        requests.send(ExitChoiceDue(me, False))
    elif state.progress == ScriptProgress.UNREACHABLE:
        if choice.option != NO_INDEX and script.goals[state.goal_row].kind == GoalKind.QUICKEST:
            choice.dropped |= u64(1) << choice.option
            choice.option = NO_INDEX
            requests.send(ExitChoiceDue(me, False))
    elif state.progress == ScriptProgress.GOING:
        ticks = round_ticks(script)
        is_due = time.tick % (ticks * _ROUNDS) == ticks * (state.number % _ROUNDS)
        if is_due and script.goals[state.goal_row].kind == GoalKind.QUICKEST and goal.has_order():
            requests.send(ExitChoiceDue(me, True))


@resource(scratch=True)
class ChoiceOrder:
    keys: Buffer[int] = EMPTY


@bundle
class ChoiceParams:
    script: ScriptTable
    movement_table: MovementTable
    time: Time
    flows: ExitFlows
    queues: Mut[ExitQueues]
    bodies: Lookup[Body]
    states: Lookup[Mut[ScriptState]]
    choices: Lookup[Mut[ExitChoice]]
    goals: Lookup[Mut[Goal]]


def _any_due(due: Reader[ExitDistances]) -> bool:
    return len(due) > 0


@system(when=_any_due)
def choose_exits(due: Reader[ExitDistances], scratch: Mut[ChoiceOrder], params: ChoiceParams) -> None:
    """Those with the shortest detour choose first, so that it is they who switch, and the streams do not cross."""
    order = scratch.keys
    order.clear()
    for row in range(len(due)):
        order.append(int(_detour(due[row], params) * 100) << _ROW_BITS | row)
    sort_integers(order.items)
    for key in order:
        _choose(due[key & (1 << _ROW_BITS) - 1], params)


@jit
def _detour(distances: ExitDistances, params: ChoiceParams) -> f32:
    """How much further the nearest other place is than its own, counted from -_MAX_DETOUR."""
    own = params.choices[distances.who].option
    regions = params.script.goals[params.states[distances.who].goal_row].regions
    nearest = f32(FAR)
    for option in range(regions.end - regions.first):
        if option != own:
            nearest = min(nearest, distances.metres[option])
    detour = nearest if own == NO_INDEX else nearest - distances.metres[own]
    return clamp(detour, -_MAX_DETOUR, _MAX_DETOUR) + _MAX_DETOUR


@jit(inline=False)
def _choose(distances: ExitDistances, params: ChoiceParams) -> None:
    script = params.script
    state = params.states[distances.who]
    choice = params.choices[distances.who]
    goal = params.goals[distances.who]
    goal_row = script.goals[state.goal_row]
    if choice.navmesh_key != distances.navmesh_key:  # the level has changed, and what was shut may be open
        choice.navmesh_key = distances.navmesh_key
        choice.dropped = 0
        choice.switch_tick = NO_INDEX
    speed = goal.speed if distances.is_review else goal_speed(state, goal_row, script)
    pace = min(speed, params.movement_table.kinds[params.bodies[distances.who].kind].walk_speed)
    if speed == math.inf and not distances.is_review:
        pace = min(pace, f32(_USUAL_PACE))
    best, best_seconds, own_seconds = _compare(distances, choice, goal_row, max(pace, f32(1e-3)), params)
    if not distances.is_review:
        state.progress = ScriptProgress.GOING
        if best == NO_INDEX:  # navigation has the last word, as it knows jumps too
            goal.go_to(script.regions[goal_row.regions.first].low, speed, goal_row.within, goal_row.or_nearest)
            goal.choices = goal_row.choices
            goal.fails_silently = state.has_failed
        else:
            _head_for(best, distances, 1, speed, goal_row, params)
    elif best != NO_INDEX and not goal.is_forced() and _is_worth_it(choice, best_seconds, own_seconds, params):
        # Each stands for one in every round, so a round takes only its share of those who should switch.
        if own_seconds < math.inf:
            own_exit = script.places[goal_row.regions.first + choice.option].exit
            params.queues.join(own_exit, distances.metres[choice.option], -_ROUNDS)
            choice.switch_tick = params.time.tick
        _head_for(best, distances, _ROUNDS, speed, goal_row, params)


@jit
def _compare(
    distances: ExitDistances, choice: ExitChoice, goal_row: GoalRow, pace: f32, params: ChoiceParams
) -> tuple[int, f32, f32]:
    """The quickest option or NO_INDEX, its seconds, and those of the character's own."""
    places = params.script.places[goal_row.regions.first : goal_row.regions.end]
    has_jam = False
    for place in places:
        has_jam |= params.flows.rows[place.exit].seconds >= _MIN_JAM_SECONDS
    best = NO_INDEX
    best_seconds = own_seconds = f32(math.inf)
    for option, place in enumerate(places):
        metres = distances.metres[option]
        if metres < FAR and not choice.dropped >> option & 1:
            flow = _flow_of(place.exit, params.flows) if has_jam else f32(math.inf)
            seconds = max(metres / pace, f32(params.queues.ahead(place.exit, metres)) / flow)
            shared = distances.shared[option]
            if (
                has_jam and shared > 0 and option != choice.option
            ):  # it stays in its own queue up to where the ways part
                own_exit = places[choice.option].exit
                own_metres = distances.metres[choice.option]
                between = params.queues.ahead(own_exit, own_metres) - params.queues.ahead(own_exit, own_metres - shared)
                seconds = max(seconds, f32(between) / _flow_of(own_exit, params.flows) + (metres - shared) / pace)
            if option == choice.option:
                own_seconds = seconds
            if seconds < best_seconds:
                best = option
                best_seconds = seconds
    return best, best_seconds, own_seconds


@jit
def _flow_of(exit: int, flows: ExitFlows) -> f32:
    """The people a second that it can pass."""
    flow = flows.rows[exit]
    if flow.seconds >= _MIN_JAM_SECONDS:
        return (flow.passed + 1) / flow.seconds
    return max(flow.recent_flow * _SPARE_FLOW, f32(_SINGLE_DOOR_FLOW))


@jit
def _is_worth_it(choice: ExitChoice, best_seconds: f32, own_seconds: f32, params: ChoiceParams) -> bool:
    if own_seconds == math.inf:
        return True
    if choice.switch_tick == NO_INDEX:
        return best_seconds < own_seconds * (1 - _FIRST_SAVING) - _SAVED_SECONDS
    is_held = params.time.tick - choice.switch_tick < _HOLD_SECONDS * params.script.tick_rate
    return not is_held and best_seconds < own_seconds * (1 - _LATER_SAVING) - _SAVED_SECONDS


@jit
def _head_for(
    option: int, distances: ExitDistances, weight: int, speed: f32, goal_row: GoalRow, params: ChoiceParams
) -> None:
    exit = params.script.places[goal_row.regions.first + option].exit
    goal = params.goals[distances.who]
    goal.go_to(params.script.exits[exit], speed, goal_row.within)
    goal.is_new = True  # its progress is measured afresh
    goal.fails_silently = True  # the goal has failed only when all its places have
    goal.distance = distances.metres[option]
    params.choices[distances.who].option = option
    params.queues.join(exit, distances.metres[option], weight)
