"""Measuring: counting those who cross each line, and summing those who are in each box, and their speeds."""

from warband.components.body import Body, Transform
from warband.components.script import Crossed, Finished, LastFinish, Measured, MeasureTotal, MeasureTotals
from warband.content.script.table import MeasureRow, ScriptTable
from warband.ecs import Entity, Mut, Point, Time, Writer, bundle, clamp, f32, f64, jit, system

MAX_MEASURED_SPEED = 100.0  # m/s. A faster move is a teleport or a respawn
_CLEAR_DISTANCE = 0.5  # m from a line, within which one who has crossed it is not counted again


@bundle
class MeasureParams:
    script: ScriptTable
    totals: Mut[MeasureTotals]
    time: Time
    crossings: Writer[Crossed]


@system
def measure(me: Entity, measured: Mut[Measured], transform: Transform, body: Body, params: MeasureParams) -> None:
    measures = params.script.measures
    before, after = measured.position, transform.position
    measured.position = after
    if not body.alive:
        return
    while len(params.totals.rows) < len(measures):
        params.totals.rows.append(MeasureTotal())
    speed = f64((after - before).flat().length()) * params.script.tick_rate
    has_walked = speed <= MAX_MEASURED_SPEED
    for row in range(len(measures)):
        if not measures[row].is_line:
            if measures[row].region.contains(after):
                params.totals.rows[row].agent_ticks += 1
                params.totals.rows[row].speed_sum += speed if has_walked else 0.0
        elif not has_walked:
            measured.sides[row] = 0
        elif measured.sides[row] != 0:
            _leave_line(me, row, measured, params)
        elif measures[row].region.low.z <= after.z <= measures[row].region.high.z:
            side = _side_crossed_to(measures[row], before, after)
            if side != 0:
                measured.sides[row] = side
                _count(me, row, side, params)


@jit
def _right_of(line: MeasureRow, point: Point) -> f32:
    """How far a point is to the right of a line, times the line's length."""
    offset = point - line.start
    return offset.x * line.along.y - offset.y * line.along.x


@jit
def _side_crossed_to(line: MeasureRow, before: Point, after: Point) -> int:
    """1 for a move that crosses the line to its right, -1 to its left, and 0 for any other."""
    first, second = _right_of(line, before), _right_of(line, after)
    if (first > 0) == (second > 0):
        return 0
    crossing = before + (after - before) * (first / (first - second))
    if not 0 <= (crossing - line.start).dot(line.along) <= line.along.length_squared():
        return 0
    return 1 if second > 0 else -1


@jit
def _leave_line(me: Entity, row: int, measured: Mut[Measured], params: MeasureParams) -> None:
    """Swaying on a line is one crossing. One who leaves it on the side that it came from has crossed back."""
    line = params.script.measures[row]
    offset = (measured.position - line.start).flat()
    share = clamp(offset.dot(line.along) / line.along.length_squared(), 0, 1)
    if (offset - line.along * share).length() > _CLEAR_DISTANCE:
        side = 1 if _right_of(line, measured.position) > 0 else -1
        if side != measured.sides[row]:
            _count(me, row, side, params)
        measured.sides[row] = 0


@jit
def _count(me: Entity, row: int, side: int, params: MeasureParams) -> None:
    total = params.totals.rows[row]
    total.last_tick = params.time.tick + 1
    if total.rightward + total.leftward == 0:
        total.first_tick = total.last_tick
    total.rightward += side > 0
    total.leftward += side < 0
    params.crossings.send(Crossed(me, row, side > 0))


@system
def note_finish(finished: Finished, last: Mut[LastFinish], time: Time) -> None:
    last.tick = time.tick
