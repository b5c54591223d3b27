"""A press lasts one tick. Those of characters with abilities have been listed already, so need no search."""

from warband.components.abilities import Loadout, Pressed
from warband.components.intent import Intent
from warband.ecs import Lookup, Mut, Reader, system, u64
from warband.systems.fetching import coming


@system
def forget_presses(press: Pressed, presses: Reader[Pressed], intents: Lookup[Mut[Intent]]) -> None:
    coming(presses, press, intents)
    if press.who in intents:
        intents[press.who].pressed &= ~(u64(1) << u64(press.action))


@system(without=[Loadout])
def forget_unheard_presses(intent: Mut[Intent]) -> None:
    intent.pressed = u64(0)
