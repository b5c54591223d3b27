"""The built-in reward, and the component through which users' systems change it."""

import math

from warband.adapters.learning.arrays import WorldRows
from warband.adapters.learning.controls import Learner
from warband.adapters.learning.episodes import NO_ROW, EpisodeTable
from warband.components.body import Transform
from warband.components.goal import Goal, GoalStatus
from warband.components.life import Damaged
from warband.components.script import Finished
from warband.ecs import Entity, Mut, Point, Reader, Writer, component, event, f32, jit, system

FINISH_REWARD = 10.0
HEALTH_REWARD = 0.1  # for each point of damage dealt, and against each one taken


@component
class Reward:
    """A learner's reward for the step that has just run. Your `systems` may add to it, or replace it."""

    value: f32 = 0.0


@component
class TickStart:
    """Where a learner was as the tick began."""

    position: Point = Point(0, 0, 0)


@event
class Progressed:
    """A tick's move along the way to the goal. As an event, it outlasts a learner who then leaves."""

    who: Entity
    metres: f32


@system
def note_step_start(start: Mut[TickStart], transform: Transform) -> None:
    start.position = transform.position


@system
def send_progress(
    me: Entity, start: Mut[TickStart], transform: Transform, goal: Goal, progress: Writer[Progressed]
) -> None:
    if goal.status == GoalStatus.GOING:
        progress.send(Progressed(me, (transform.position - start.position).dot(goal.direction)))
    start.position = transform.position


@system
def clear_results(rows: WorldRows) -> None:
    rows.observations().fill(0)
    rows.rewards().fill(0)


@system
def reward_events(
    moves: Reader[Progressed], hurts: Reader[Damaged], finishes: Reader[Finished], table: EpisodeTable, rows: WorldRows
) -> None:
    for move in moves:
        _give(move.who, move.metres, table, rows)
    for hurt in hurts:
        _give(hurt.source, HEALTH_REWARD * hurt.amount, table, rows)
        _give(hurt.victim, -HEALTH_REWARD * hurt.amount, table, rows)
    for finish in finishes:
        _give(finish.who, FINISH_REWARD, table, rows)


@jit
def _give(who: Entity, amount: f32, table: EpisodeTable, rows: WorldRows) -> None:
    row = table.row_of(who)
    if row != NO_ROW and rows.active()[row]:
        rows.rewards()[row] += amount


@system
def offer_rewards(learner: Learner, reward: Mut[Reward], rows: WorldRows) -> None:
    reward.value = rows.rewards()[learner.row]


@system
def collect_rewards(learner: Learner, reward: Reward, rows: WorldRows) -> None:
    """Users' systems also run as an episode begins, to observe. Nothing is earned then."""
    if rows.active()[learner.row] and not rows.episode().is_new:
        if not math.isfinite(reward.value):
            raise ValueError("one of your `systems` has left a Reward that is not finite")
        rows.rewards()[learner.row] = reward.value
