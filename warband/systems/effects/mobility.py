"""Dashes recharge, and the double jump is restored when a fall ends."""

from warband.components.abilities import Loadout
from warband.components.attributes import AttributeChanged, AttributeLookup
from warband.components.effects import ApplyEffect, RemoveEffect
from warband.components.movement import Mode, ModeChanged
from warband.content.mobility import MobilityTable
from warband.content.rulebook import NO_INDEX
from warband.ecs import Lookup, Writer, bundle, system


@bundle
class ToggleDashRechargeParams:
    table: MobilityTable
    loadouts: Lookup[Loadout]
    attributes: AttributeLookup


@system
def toggle_dash_recharge(
    change: AttributeChanged,
    params: ToggleDashRechargeParams,
    applications: Writer[ApplyEffect],
    removals: Writer[RemoveEffect],
) -> None:
    """The recharge runs only while a charge is missing, so a full module has nothing running."""
    who = change.who
    table = params.table
    if (change.attribute != table.charges and change.attribute != table.max_charges) or who not in params.loadouts:
        return
    worn = table.module_of(params.loadouts[who])
    attributes = params.attributes
    if worn != NO_INDEX and attributes.current(who, table.charges) < attributes.current(who, table.max_charges):
        applications.send(ApplyEffect(who, table.modules[worn].recharge, who))
    elif worn != NO_INDEX:
        removals.send(RemoveEffect(who, table.modules[worn].recharge))


@system
def restore_double_jump(change: ModeChanged, table: MobilityTable, removals: Writer[RemoveEffect]) -> None:
    if change.old == Mode.FALLING:
        removals.send(RemoveEffect(change.who, table.double_jumped))
