"""The runtime's reach, and its smallest steps.

Each step changes rows or bases and leaves the owner unsettled: its tags and current values are stale until `settle`.
Rows are only marked as ended here, so a step is safe in the middle of a walk over them.
"""

from typing import Any

from warband.components.abilities import AbilityEnded, Loadout
from warband.components.attributes import Attribute, AttributeChanged, Sheets, attribute_bit
from warband.components.body import Body, Transform
from warband.components.effects import Cue, EffectPool, Inputs, Ledger, RunningEffect
from warband.components.life import Damaged, Kill
from warband.components.movement import Movement
from warband.components.network import Authority
from warband.components.tags import Kept, MoreTags, TagChanged, TagLookup, Tags, TagSet
from warband.content.attributes import NO_ATTRIBUTE
from warband.content.rulebook import NONE, EffectRule, Rulebook, Total
from warband.ecs import Entity, Lookup, Mut, Time, Writer, bundle, f32, f64, jit, local
from warband.ecs.parameters import prefetch_component
from warband.kernel.primitives import prefetch
from warband.systems.fetching import coming, later


@bundle
class Runtime:
    """A system that takes this runs on one thread, and can change any character's effects at once."""

    rules: Rulebook
    pool: Mut[EffectPool]
    ledgers: Lookup[Mut[Ledger]]
    tags: TagLookup
    first_tags: Lookup[Mut[Tags]]
    more_tags: Lookup[Mut[MoreTags]]
    kept: Lookup[Mut[Kept]]
    attributes: Sheets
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
def fetch_ahead(runtime: Runtime, events: Any, event: Any) -> Entity:
    """Prefetch what settling the characters of later events will read. Gives the furthest, as `coming` does."""
    who = fetch_effects_ahead(runtime, events, event)
    prefetch_component(runtime.loadouts, who)
    prefetch_component(runtime.bodies, who)
    prefetch_component(runtime.first_tags, who)
    return who


@jit
def fetch_effects_ahead(runtime: Runtime, events: Any, event: Any) -> Entity:
    """A character's running effects are a chain, so each can be asked for only once the last has come."""
    _fetch_chains(runtime, later(events, event, 6).who, later(events, event, 3).who, later(events, event, 1).who)
    return coming(events, event, runtime.ledgers)


@jit(inline=False)
def _fetch_chains(runtime: Runtime, for_first: Entity, for_second: Entity, for_third: Entity) -> None:
    rows = runtime.pool.rows.items
    for depth, who in enumerate((for_first, for_second, for_third)):
        if len(rows) > 0 and who in runtime.ledgers:
            row = runtime.ledgers[who].oldest
            for _ in range(depth):
                row = rows[max(row, 0)].next | (row >> 31)  # NO_ROW stays so, with no branch to mispredict
            prefetch(rows, max(row, 0))


@jit
def touch(runtime: Runtime, running: RunningEffect) -> None:
    """Note that a row has come, gone or changed, so that what it modifies is derived afresh."""
    runtime.ledgers[running.owner].stale |= runtime.rules.effects[running.effect].modifies


@jit(inline=False)
def end(runtime: Runtime, running: Mut[RunningEffect], cancelled: bool) -> None:
    running.ended = True
    touch(runtime, running)
    ability = runtime.rules.effects[running.effect].ability
    if ability != NONE:
        runtime.endings.send(AbilityEnded(running.owner, ability, cancelled))


@jit(inline=False)
def end_tagged(runtime: Runtime, who: Entity, tags: TagSet) -> None:
    for row in runtime.pool.rows_of(runtime.ledgers[who]):
        running = runtime.pool.rows[row]
        if runtime.rules.effects[running.effect].identity.has_any(tags):
            end(runtime, running, True)


@jit(inline=False)
def die(runtime: Runtime, who: Entity, killer: Entity) -> None:
    if runtime.authority.predicting:
        return
    runtime.bodies[who].alive = False
    runtime.attributes[who].base[Attribute.HEALTH] = 0
    runtime.ledgers[who].stale |= attribute_bit(Attribute.HEALTH)
    runtime.kills.send(Kill(killer, who))
    for row in runtime.pool.rows_of(runtime.ledgers[who]):
        running = runtime.pool.rows[row]
        if not runtime.rules.effects[running.effect].survives_death:
            end(runtime, running, True)


@jit(inline=False)
def hurt(runtime: Runtime, who: Entity, source: Entity, amount: f64, damage_type: int) -> None:
    """The one way that health falls."""
    attributes, rule = runtime.attributes[who], runtime.rules.damage_types[damage_type]
    if rule.resistance != NO_ATTRIBUTE:
        amount *= 1 - f64(attributes.current[rule.resistance]) / 100
    if rule.armoured:
        amount *= 100 / (100 + max(f64(attributes.current[Attribute.ARMOUR]), 0.0))
    health = attributes.base[Attribute.HEALTH]
    lost = f32(min(amount, f64(health)))
    if lost > 0 and not runtime.authority.predicting:
        attributes.base[Attribute.HEALTH] = health - lost
        runtime.ledgers[who].stale |= attribute_bit(Attribute.HEALTH)
        runtime.damages.send(Damaged(who, source, lost, damage_type))
        if lost == health:
            die(runtime, who, source)


@jit(inline=False)
def show(runtime: Runtime, who: Entity, rule: EffectRule) -> None:
    if rule.cue != NONE:
        runtime.cues.send(Cue(rule.cue, who, runtime.transforms[who].position))


@jit(inline=False)
def execute(runtime: Runtime, who: Entity, rule: EffectRule, source: Entity, inputs: Inputs, stacks: int) -> None:
    """Change the bases, as an instant effect does once and a periodic one does each period."""
    attributes = runtime.attributes[who]
    runtime.ledgers[who].stale |= rule.modifies
    damage = max(rule.damage.value(inputs), 0.0) * stacks
    for modifier in runtime.rules.modifiers_of(rule.modifiers):
        total = local(Total())
        total.add(modifier.operation, modifier.amount.value(inputs), stacks)
        before = f64(attributes.base[modifier.attribute])
        after = total.applied_to(before)
        if modifier.attribute == Attribute.HEALTH and (after < before or not runtime.bodies[who].alive):
            damage += max(before - after, 0.0)
        else:
            bounds = runtime.rules.attributes[modifier.attribute]
            attributes.base[modifier.attribute] = bounds.bounded(after, attributes)
    if damage > 0:
        hurt(runtime, who, source, damage, rule.damage_type)
    show(runtime, who, rule)


@jit
def fire(runtime: Runtime, running: RunningEffect) -> None:
    rule = runtime.rules.effects[running.effect]
    execute(runtime, running.owner, rule, running.source, running.inputs, running.stacks)
