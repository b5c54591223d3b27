"""Drawing a character's delay, pace and waits. They are keyed by its number, so they do not depend on its id."""

import math

from warband.components.script import ScriptState
from warband.content.script.distributions import quantile
from warband.content.script.table import GoalRow, ScriptTable
from warband.content.tables import IndexRange
from warband.ecs import f32, f64, jit, random

_DELAY_STREAM, _PACE_STREAM, _WAIT_STREAM, YAW_STREAM, PLACE_STREAM = range(300, 305)

_MIN_PACE = 0.05  # m/s
_LAST_TICK = 2**31 - 1


@jit
def goal_speed(state: ScriptState, goal_row: GoalRow, script: ScriptTable) -> f32:
    """The goal's own speed, or else the character's pace. With neither it is infinity."""
    pace = script.groups[state.group].pace
    if goal_row.speed < math.inf or pace.first == pace.end:
        return goal_row.speed
    return max(_draw(pace, random(script.seed, state.number, 0, _PACE_STREAM), script), f32(_MIN_PACE))


@jit
def end_of_delay(state: ScriptState, tick: int, script: ScriptTable) -> int:
    seconds = _draw(script.groups[state.group].delay, random(script.seed, state.number, 0, _DELAY_STREAM), script)
    return _tick_after(seconds, tick, script)


@jit
def end_of_wait(state: ScriptState, goal_row: GoalRow, tick: int, script: ScriptTable) -> int:
    return _tick_after(
        _draw(goal_row.wait, random(script.seed, state.number, tick, _WAIT_STREAM), script), tick, script
    )


@jit
def _draw(knots: IndexRange, probability: f32, script: ScriptTable) -> f32:
    return quantile(script.knots[knots.first : knots.end], probability) if knots.end > knots.first else f32(0)


@jit
def _tick_after(seconds: f32, tick: int, script: ScriptTable) -> int:
    return min(tick + round(f64(seconds) * script.tick_rate), _LAST_TICK)
