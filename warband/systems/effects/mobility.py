"""What a mobility module does in the effects stage: recharge, and give the double jump back."""

from warband.components.abilities import Loadout
from warband.components.attributes import AttributeChanged, AttributeLookup
from warband.components.effects import ApplyEffect, RemoveEffect
from warband.components.movement import Mode, ModeChanged
from warband.content.mobility import MobilityTable
from warband.content.rulebook import NONE
from warband.ecs import Lookup, Writer, bundle, system


@bundle
class Chargers:
    table: MobilityTable
    loadouts: Lookup[Loadout]
    attributes: AttributeLookup


@system
def recharge_while_short(
    change: AttributeChanged, chargers: Chargers, applications: Writer[ApplyEffect], removals: Writer[RemoveEffect]
) -> None:
    """The recharge runs only while a charge is missing, so a full module has nothing running."""
    who, table = change.who, chargers.table
    if (change.attribute != table.charges and change.attribute != table.max_charges) or who not in chargers.loadouts:
        return
    worn, attributes = table.module_of(chargers.loadouts[who]), chargers.attributes
    if worn != NONE and attributes.current(who, table.charges) < attributes.current(who, table.max_charges):
        applications.send(ApplyEffect(who, table.modules[worn].recharge, who))
    elif worn != NONE:
        removals.send(RemoveEffect(who, table.modules[worn].recharge))


@system
def restore_double_jump(change: ModeChanged, table: MobilityTable, removals: Writer[RemoveEffect]) -> None:
    if change.old == Mode.FALLING:
        removals.send(RemoveEffect(change.who, table.double_jumped))
