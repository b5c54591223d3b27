"""A press lasts one tick."""

from warband.components.intent import Intent
from warband.ecs import Mut, system, u64


@system
def forget_presses(intent: Mut[Intent]) -> None:
    if intent.pressed != 0:  # most have none, and a row that is only read need not be written back to memory
        intent.pressed = u64(0)
