"""Armour: a piece that is equipped starts at full durability, and protects from that same tick."""

from warband.components.abilities import Equipped
from warband.components.life import Armoured
from warband.content.armour import ArmourTable
from warband.content.rulebook import NONE
from warband.ecs import Commands, Lookup, Mut, system


@system
def renew_armour(equipped: Equipped, table: ArmourTable, armoured: Lookup[Mut[Armoured]], commands: Commands) -> None:
    slot = table.pieces[equipped.equipment].slot
    if slot != NONE and equipped.who in armoured:
        armoured[equipped.who].worn_away[slot] = 0
    elif slot != NONE:
        commands.add(equipped.who, Armoured())
