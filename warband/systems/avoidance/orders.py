"""Giving orders to a batch of characters, from Python."""

from warband.components.goal import DeferredGoal, Goal
from warband.components.ticks import TICK_MASK
from warband.ecs import Mut, Span, native

MAX_PROMPT_ORDERS = 2000  # a larger batch takes its orders up over the next few ticks, so that no one tick is long
_SPREAD_TICKS = 4


@native
def give_orders(goals: Mut[Span[Goal]], orders: Span[DeferredGoal], tick: int) -> None:
    for row in range(len(goals)):
        steering = goals[row].steering
        orders[row].resume(goals[row])
        if len(goals) > MAX_PROMPT_ORDERS and steering.dirty and not goals[row].is_forced():
            steering.dirty = False
            if (steering.wake_tick - tick) & TICK_MASK > _SPREAD_TICKS or steering.wake_tick == 0:
                steering.wake_tick = (tick + 1 + row * _SPREAD_TICKS // len(goals)) & TICK_MASK
