"""The core feature's systems: clearing `Intent.pressed` as the tick ends, so that a press lasts one tick."""

from warband.components.abilities import Loadout, Pressed
from warband.components.intent import Intent
from warband.ecs import Lookup, Mut, system, u64


@system
def clear_presses(press: Pressed, intents: Lookup[Mut[Intent]]) -> None:
    """Clear the presses of characters with abilities. Those are listed as events already, so need no scan."""
    if press.who in intents:
        intents[press.who].pressed &= ~(u64(1) << u64(press.action))


@system(without=[Loadout])
def clear_presses_without_loadout(intent: Mut[Intent]) -> None:
    intent.pressed = u64(0)
