"""The effect runtime's bundle, and its primitive operations.

Each operation changes rows or base values only: the owner's tags and current values are stale until `recompute`.
Rows are only marked as ended here, so an operation is safe during an iteration over them.
"""

from warband.components.abilities import AbilityEnded, Loadout
from warband.components.attributes import Attribute, AttributeAccess, AttributeChanged, attribute_bit
from warband.components.body import Body, Transform
from warband.components.effects import ActiveEffect, Cue, EffectList, EffectPool, Inputs
from warband.components.life import Damaged, Kill
from warband.components.movement import Movement
from warband.components.network import Authority
from warband.components.tags import MoreTags, PermanentTags, TagChanged, TagLookup, Tags, TagSet
from warband.content.attributes import NO_ATTRIBUTE
from warband.content.rule_table.table import EffectRule, ModifierAggregator, RuleTable
from warband.content.tables import NO_INDEX
from warband.ecs import Entity, Lookup, Mut, Time, Writer, bundle, f32, f64, jit, local


@bundle
class Runtime:
    """Immediate write access to any character's effects. A system that takes this runs on one thread."""

    rules: RuleTable
    pool: Mut[EffectPool]
    effect_lists: Lookup[Mut[EffectList]]
    tags: TagLookup
    first_tags: Lookup[Mut[Tags]]
    more_tags: Lookup[Mut[MoreTags]]
    permanent_tags: Lookup[Mut[PermanentTags]]
    attributes: AttributeAccess
    loadouts: Lookup[Mut[Loadout]]
    bodies: Lookup[Mut[Body]]
    movements: Lookup[Mut[Movement]]
    transforms: Lookup[Transform]
    tag_changes: Writer[TagChanged]
    attribute_changes: Writer[AttributeChanged]
    endings: Writer[AbilityEnded]
    damages: Writer[Damaged]
    kills: Writer[Kill]
    cues: Writer[Cue]
    authority: Authority
    time: Time


@jit
def mark_stale(runtime: Runtime, active: ActiveEffect) -> None:
    """Mark the attributes that a row modifies as stale, after it was added, ended or changed."""
    runtime.effect_lists[active.owner].stale_attributes |= runtime.rules.effects[active.effect].modifies


@jit(inline=False)
def end_effect(runtime: Runtime, active: Mut[ActiveEffect], cancelled: bool) -> None:
    """Mark a row as ended, and send `AbilityEnded` if it is an ability's."""
    active.ended = True
    mark_stale(runtime, active)
    ability = runtime.rules.effects[active.effect].ability
    if ability != NO_INDEX:
        runtime.endings.send(AbilityEnded(active.owner, ability, cancelled))


@jit(inline=False)
def end_effects_with_tags(runtime: Runtime, who: Entity, tags: TagSet) -> None:
    for row in runtime.pool.rows_of(runtime.effect_lists[who]):
        active = runtime.pool.rows[row]
        if runtime.rules.effects[active.effect].identity_tags.has_any(tags):
            end_effect(runtime, active, True)


@jit(inline=False)
def kill_character(runtime: Runtime, who: Entity, killer: Entity) -> None:
    if runtime.authority.predicting:
        return
    runtime.bodies[who].alive = False
    runtime.attributes[who].base[Attribute.HEALTH] = 0
    runtime.effect_lists[who].stale_attributes |= attribute_bit(Attribute.HEALTH)
    runtime.kills.send(Kill(killer, who))
    for row in runtime.pool.rows_of(runtime.effect_lists[who]):
        active = runtime.pool.rows[row]
        if not runtime.rules.effects[active.effect].survives_death:
            end_effect(runtime, active, True)


@jit(inline=False)
def apply_damage(runtime: Runtime, who: Entity, source: Entity, amount: f64, damage_type: int) -> None:
    """Reduce health, through resistance and armour. No effect lowers it in another way."""
    attributes = runtime.attributes[who]
    rule = runtime.rules.damage_types[damage_type]
    if rule.resistance != NO_ATTRIBUTE:
        amount *= 1 - f64(attributes.current[rule.resistance]) / 100
    if rule.armoured:
        amount *= 100 / (100 + max(f64(attributes.current[Attribute.ARMOUR]), 0.0))
    health = attributes.base[Attribute.HEALTH]
    lost = f32(min(amount, f64(health)))
    if lost > 0 and not runtime.authority.predicting:
        attributes.base[Attribute.HEALTH] = health - lost
        runtime.effect_lists[who].stale_attributes |= attribute_bit(Attribute.HEALTH)
        runtime.damages.send(Damaged(who, source, lost, damage_type))
        if lost == health:
            kill_character(runtime, who, source)


@jit(inline=False)
def send_cue(runtime: Runtime, who: Entity, rule: EffectRule) -> None:
    if rule.cue != NO_INDEX:
        runtime.cues.send(Cue(rule.cue, who, runtime.transforms[who].position))


@jit(inline=False)
def execute_effect(
    runtime: Runtime, who: Entity, rule: EffectRule, source: Entity, inputs: Inputs, stacks: int
) -> None:
    """Change the bases, as an instant effect does once and a periodic one does each period."""
    attributes = runtime.attributes[who]
    runtime.effect_lists[who].stale_attributes |= rule.modifies
    damage = max(rule.damage.value(inputs), 0.0) * stacks
    for modifier in runtime.rules.modifiers_in(rule.modifiers):
        total = local(ModifierAggregator())
        total.add(modifier.operation, modifier.amount.value(inputs), stacks)
        before = f64(attributes.base[modifier.attribute])
        after = total.applied_to(before)
        if modifier.attribute == Attribute.HEALTH and (after < before or not runtime.bodies[who].alive):
            damage += max(before - after, 0.0)
        else:
            bounds = runtime.rules.attributes[modifier.attribute]
            attributes.base[modifier.attribute] = bounds.clamp(after, attributes)
    if damage > 0:
        apply_damage(runtime, who, source, damage, rule.damage_type)
    send_cue(runtime, who, rule)


@jit
def execute_period(runtime: Runtime, active: ActiveEffect) -> None:
    """Execute one period of a periodic effect."""
    rule = runtime.rules.effects[active.effect]
    execute_effect(runtime, active.owner, rule, active.source, active.inputs, active.stacks)
