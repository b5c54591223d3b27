"""Giving orders to a batch of characters, from Python."""

from warband.components.goal import DeferredGoal, Goal
from warband.ecs import Mut, Span, native


@native
def give_orders(goals: Mut[Span[Goal]], orders: Span[DeferredGoal]) -> None:
    for row in range(len(goals)):
        orders[row].resume(goals[row])
