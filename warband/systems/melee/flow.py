"""Flow: an attribute that rises with each kill, and is lost to a whiff."""

from warband.components.attributes import AttributeChanged
from warband.components.effects import ApplyEffect
from warband.components.life import Kill, Respawned
from warband.components.melee import Fighter, FlowChanged, Whiffed
from warband.content.melee.table import MeleeTable
from warband.ecs import Lookup, Mut, Writer, system
from warband.systems.effects.application import apply_effect
from warband.systems.effects.runtime import Runtime


@system
def apply_whiff_effects(whiff: Whiffed, table: MeleeTable, effects: Writer[ApplyEffect]) -> None:
    for effect in table.on_whiff:
        effects.send(ApplyEffect(whiff.who, effect, whiff.who, into_tick=whiff.into_tick))


@system
def apply_kill_effects(kill: Kill, table: MeleeTable, runtime: Runtime) -> None:
    if kill.killer != kill.victim:
        for effect in table.on_kill:
            apply_effect(runtime, ApplyEffect(kill.killer, effect, kill.victim))


@system
def send_flow_changes(change: AttributeChanged, table: MeleeTable, flows: Writer[FlowChanged]) -> None:
    if change.attribute == table.flow:
        tier = 1
        for threshold in table.flow_tiers:
            if change.new >= threshold:
                tier += 1
        flows.send(FlowChanged(change.who, change.new, tier))


@system
def restart_slashes_on_respawn(respawned: Respawned, fighters: Lookup[Mut[Fighter]]) -> None:
    if respawned.who in fighters:
        fighters[respawned.who].strike_count = 0
