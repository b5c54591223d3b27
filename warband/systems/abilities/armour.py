"""Armour: a piece that is equipped starts at full durability, and protects from that same tick."""

from warband.components.abilities import Equipped
from warband.components.life import Armoured
from warband.content.armour import ArmourTable
from warband.content.rulebook import NO_INDEX
from warband.ecs import Commands, Lookup, Mut, system


@system
def reset_durability(
    equipped: Equipped, table: ArmourTable, armoured: Lookup[Mut[Armoured]], commands: Commands
) -> None:
    slot = table.pieces[equipped.equipment].slot
    if slot != NO_INDEX and equipped.who in armoured:
        armoured[equipped.who].durability_lost[slot] = 0
    elif slot != NO_INDEX:
        commands.add(equipped.who, Armoured())
