"""Migration of saved characters to newer content: they gain the equipment and effects that it has added."""

from warband.components.abilities import MAX_WORN, Equip, Loadout
from warband.components.body import Body
from warband.components.effects import ApplyEffect
from warband.content import KINDS, Content
from warband.content.abilities.schema import CHARACTER, EQUIPMENT
from warband.content.effects.schema import EFFECTS
from warband.content.rule_table.compiler import all_ability_sets
from warband.content.tables import to_span
from warband.ecs import EMPTY, Entity, Schedule, Span, resource, struct, system, u16
from warband.simulation.context import Context
from warband.simulation.features.abilities.loadouts import wears_any
from warband.systems.effects.application import apply_effect
from warband.systems.effects.runtime import Runtime


@struct
class _EffectGrant:
    who: Entity
    effect: u16
    ability_set: u16  # with which it is taken back


@resource(scratch=True)
class _EffectGrants:
    rows: Span[_EffectGrant] = EMPTY


@system
def _apply_grants(grants: _EffectGrants, runtime: Runtime) -> None:
    for grant in grants.rows:
        apply_effect(runtime, ApplyEffect(grant.who, grant.effect, grant.who), grant.ability_set)


def grant_new_effects(context: Context, old: Content) -> None:
    world = context.world
    new = context.content
    before = {(role, name): granted.effects for role, name, granted in all_ability_sets(old)}
    grants = [
        _EffectGrant(who, new[EFFECTS].row(effect), row)
        for row, (role, name, granted) in enumerate(all_ability_sets(new))
        for effect in granted.effects
        if effect not in before.get((role, name), granted.effects)
        for ids, loadouts in world.query(Loadout)
        for who in ids[wears_any(loadouts, [row])].tolist()
    ]
    if grants:
        world.set_resource(_EffectGrants(to_span(_EffectGrant, grants)))
        Schedule(_apply_grants).flush(world)
        world.set_resource(_EffectGrants())


def equip_new_defaults(context: Context, old: Content) -> None:
    """Equips each kind's new defaults on the next tick, where the slot is empty or still holds the old default."""
    world = context.world
    new = context.content
    equipment = new[EQUIPMENT]
    for row, (name, kind) in enumerate(old[KINDS].items()):
        before = kind.part(CHARACTER)
        now = new[KINDS][name].part(CHARACTER)
        if before is None or now is None:
            continue
        defaults = set(before.equipment.values())
        for gained in (each for each in now.equipment.values() if each not in defaults):
            slot = equipment[gained].slot
            same_slot = [each for each in equipment if slot and equipment[each].slot == slot and each not in defaults]
            kept = [equipment.row(each) for each in (gained, *same_slot)]
            for ids, bodies, loadouts in world.query(Body, Loadout):
                wearers = ids[(bodies["kind"] == row) & ~wears_any(loadouts, kept) & (loadouts["count"] < MAX_WORN)]
                world.send_many(Equip, len(wearers), who=wearers, equipment=equipment.row(gained))
