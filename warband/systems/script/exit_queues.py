"""The queues for the places of `quickest` goals: who is ahead of whom, and how fast each queue is seen to pass."""

import math

from warband.components.body import Body
from warband.components.goal import Goal
from warband.components.movement import Movement
from warband.components.script import ExitChoiceDue, ExitFlow, ExitFlows, ExitReached, ScriptProgress, ScriptState
from warband.content.movement import MovementTable
from warband.content.script.table import ScriptTable
from warband.content.tables import NO_INDEX
from warband.ecs import EMPTY, Buffer, Mut, Reader, Time, f32, i32, jit, resource, struct, system

ROUND_SECONDS = 0.1  # between two counts of the queues

_BINS = 256  # of the distance that is left. They widen with it, and reach 1 km
_BINS_PER_ROOT_METRE = 8
_HELD_UP = 0.5  # of its own speed
_MIN_JAM = 4  # characters who are held up
_NEAR = 3.0  # metres
_MEMORY_SECONDS = 20.0
_RECENT_SECONDS = 5.0


@struct
class QueueSummary:
    held_up: int = 0
    leader_distance: f32 = math.inf  # that the nearest of them has left
    is_leader_held_up: bool = False


@resource(scratch=True)
class ExitQueues:
    """Those who head for each exit, on the ticks when they are counted."""

    summaries: Buffer[QueueSummary] = EMPTY
    counts: Buffer[i32] = EMPTY  # for each exit and bin: those in it, and once they are summed, those in it or nearer

    @jit
    def ahead(self, exit: int, distance: f32) -> int:
        """How many are no further from an exit than this."""
        return max(self.counts[exit * _BINS + _bin_of(distance)], 0)

    @jit
    def join(self: Mut["ExitQueues"], exit: int, distance: f32, count: int) -> None:
        for row in range(exit * _BINS + _bin_of(distance), (exit + 1) * _BINS):
            self.counts[row] += count


@jit
def _bin_of(distance: f32) -> int:
    return min(int(math.sqrt(max(distance, f32(0))) * _BINS_PER_ROOT_METRE), _BINS - 1)


@jit
def round_ticks(script: ScriptTable) -> int:
    return max(round(ROUND_SECONDS * script.tick_rate), 1)


def _is_counting(script: ScriptTable, time: Time, due: Reader[ExitChoiceDue]) -> bool:
    return len(due) > 0 or (len(script.exits) > 0 and time.tick % round_ticks(script) == 0)


@system(when=_is_counting)
def clear_exit_queues(queues: Mut[ExitQueues], script: ScriptTable) -> None:
    queues.counts.clear()
    queues.counts.resize(len(script.exits) * _BINS)
    queues.summaries.clear()
    for _ in range(len(script.exits)):
        queues.summaries.append(QueueSummary())


@system(when=_is_counting)
def count_exit_queues(
    state: ScriptState,
    goal: Goal,
    body: Body,
    movement: Movement,
    queues: Mut[ExitQueues],
    script: ScriptTable,
    movement_table: MovementTable,
) -> None:
    """Whoever heads for an exit's place is in its queue, whether or not it had the choice."""
    if state.progress != ScriptProgress.GOING or not goal.has_order():
        return
    region = script.region_at(script.goals[state.goal_row], goal.position)
    exit = NO_INDEX if region == NO_INDEX else script.places[region].exit
    if exit == NO_INDEX:
        return
    queues.counts[exit * _BINS + _bin_of(goal.distance)] += 1
    speed = min(goal.speed, movement_table.kinds[body.kind].walk_speed)
    is_held_up = movement.velocity.flat().length() < _HELD_UP * speed
    summary = queues.summaries[exit]
    summary.held_up += is_held_up
    if goal.distance - goal.within < summary.leader_distance:
        summary.leader_distance = goal.distance - goal.within
        summary.is_leader_held_up = is_held_up


@system(when=_is_counting)
def sum_exit_queues(
    reached: Reader[ExitReached], queues: Mut[ExitQueues], flows: Mut[ExitFlows], script: ScriptTable, time: Time
) -> None:
    """An exit shows what it can pass only while it is jammed, and once the first of the jam have come through."""
    while len(flows.rows) < len(script.exits):
        flows.rows.append(ExitFlow())
    for each in reached:
        flows.rows[each.exit].passed += f32(flows.rows[each.exit].is_jammed)
        flows.rows[each.exit].recent_flow += 1 / _RECENT_SECONDS
    seconds = f32(round_ticks(script) / script.tick_rate)
    for exit in range(len(script.exits)):
        for row in range(exit * _BINS + 1, (exit + 1) * _BINS):
            queues.counts[row] += queues.counts[row - 1]
        if time.tick % round_ticks(script) == 0:
            flow = flows.rows[exit]
            summary = queues.summaries[exit]
            flow.recent_flow *= 1 - seconds / _RECENT_SECONDS
            flow.passed *= 1 - seconds / _MEMORY_SECONDS
            flow.seconds = flow.seconds * (1 - seconds / _MEMORY_SECONDS) + seconds * f32(flow.is_jammed)
            has_come_through = summary.is_leader_held_up or summary.leader_distance < _NEAR
            flow.is_jammed = summary.held_up >= _MIN_JAM and has_come_through
