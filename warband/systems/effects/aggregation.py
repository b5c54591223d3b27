"""Aggregation: a character's tags and current values are recomputed from its equipment and active effects.

Nothing is ever undone, so the order in which sources came and went cannot matter.
"""

import math

from warband.components.attributes import Attribute, AttributeChanged, attribute_bit
from warband.components.effects import NEVER, NO_ROW, TIME_EPSILON, ActiveEffect, EffectList, EffectPool, Inputs
from warband.components.tags import TAG_WORDS, Tag, TagChanged, TagSet
from warband.content.effects.schema import ResumePolicy
from warband.content.rule_table.table import Modifier, ModifierAggregator, RuleTable
from warband.ecs import Entity, Mut, Span, assign, copy, f32, f64, jit, local
from warband.systems.effects.runtime import Runtime, end_effect, execute_period, kill_character, mark_stale


@jit(inline=False)
def recompute(runtime: Runtime, who: Entity, at: f64) -> None:
    """Bring a character's tags and current values up to date with its rows, at the time `at`."""
    tags = local(runtime.tags[who])
    effect_list = runtime.effect_lists[who]
    changed = True
    while changed:  # a further round needs a death, or a row to have ended or resumed, and those run out
        before = copy(tags)
        _derive_tags(runtime, who, tags)
        if len(runtime.rules.perks) > 0:
            _mark_perks_stale(runtime.rules, effect_list, before, tags)
        if effect_list.stale_attributes != 0:
            _derive_attributes(runtime, who, tags)
        changed = effect_list.stale_attributes != 0 or _end_and_resume(runtime, who, tags, at)
    _publish_tags(runtime, who, tags)
    _free_ended_rows(runtime.pool, effect_list)


@jit
def _derive_tags(runtime: Runtime, who: Entity, tags: Mut[TagSet]) -> None:
    """Iterate to a fixed point, as suspension and tags depend on each other. Content has no cycle, so this ends."""
    rules = runtime.rules
    pool = runtime.pool
    effect_list = runtime.effect_lists[who]
    flipped = True
    while flipped:
        assign(tags, TagSet())
        if who in runtime.permanent_tags:
            tags.include(runtime.permanent_tags[who].tags)
        if runtime.bodies[who].alive:
            for item in runtime.loadouts[who].worn():
                tags.include(rules.sets[item].grants)
        for row in pool.rows_of(effect_list):
            if not pool.rows[row].suspended:
                tags.include(rules.effects[pool.rows[row].effect].grants)
        flipped = False
        for row in pool.rows_of(effect_list):
            active = pool.rows[row]
            rule = rules.effects[active.effect]
            if rule.is_conditional and active.suspended == rule.ongoing.passes(tags):
                active.suspended = not active.suspended
                mark_stale(runtime, active)
                flipped = True


@jit
def _mark_perks_stale(rules: RuleTable, effect_list: Mut[EffectList], before: TagSet, tags: TagSet) -> None:
    for perk in rules.perks:
        if tags.has(perk.tag) != before.has(perk.tag):
            effect_list.stale_attributes |= attribute_bit(perk.modifier.attribute)


@jit(inline=False)
def _derive_attributes(runtime: Runtime, who: Entity, tags: TagSet) -> None:
    effect_list = runtime.effect_lists[who]
    attributes = runtime.attributes[who]
    for attribute in runtime.rules.resolve_order:
        if effect_list.stale_attributes & attribute_bit(attribute) != 0:
            old = attributes.current[attribute]
            rule = runtime.rules.attributes[attribute]
            _aggregate(runtime, who, attribute, tags).resolve(attribute, rule, attributes)
            if attributes.current[attribute] != old:
                effect_list.stale_attributes |= rule.dependants
                _publish_attribute(runtime, who, attribute, old, attributes.current[attribute])
    effect_list.stale_attributes = 0
    if attributes.current[Attribute.HEALTH] <= 0 and runtime.bodies[who].alive:
        kill_character(runtime, who, 0)  # its maximum has fallen to nothing


@jit
def _aggregate(runtime: Runtime, who: Entity, attribute: int, tags: TagSet) -> ModifierAggregator:
    rules = runtime.rules
    total = local(ModifierAggregator())
    for item in runtime.loadouts[who].worn():
        _add_modifiers(total, attribute, rules.modifiers_in(rules.sets[item].modifiers), Inputs(), 1)
    for row in runtime.pool.rows_of(runtime.effect_lists[who]):
        active = runtime.pool.rows[row]
        rule = rules.effects[active.effect]
        if not active.suspended and not rule.is_periodic:
            _add_modifiers(total, attribute, rules.modifiers_in(rule.modifiers), active.inputs, active.stacks)
    rules.add_perks(total, attribute, tags)
    return copy(total)


@jit
def _add_modifiers(
    total: Mut[ModifierAggregator], attribute: int, modifiers: Span[Modifier], inputs: Inputs, stacks: int
) -> None:
    for modifier in modifiers:
        if modifier.attribute == attribute:
            total.add(modifier.operation, modifier.amount.value(inputs), stacks)


@jit
def _publish_attribute(runtime: Runtime, who: Entity, attribute: int, old: f32, new: f32) -> None:
    if runtime.rules.attributes[attribute].watched:
        runtime.attribute_changes.send(AttributeChanged(who, attribute, old, new))
    if attribute == Attribute.MOVE_SPEED:
        runtime.movements[who].speed_scale = new
    elif attribute == Attribute.AIR_CONTROL:
        runtime.movements[who].air_control = new


@jit
def _end_and_resume(runtime: Runtime, who: Entity, tags: TagSet, at: f64) -> bool:
    """End and resume the effects that the new tags call for. Returns whether there was any."""
    reacted = False
    for row in runtime.pool.rows_of(runtime.effect_lists[who]):
        active = runtime.pool.rows[row]
        rule = runtime.rules.effects[active.effect]
        if tags.has_any(rule.ended_by):
            end_effect(runtime, active, True)
            reacted = True
        elif active.was_suspended and not active.suspended and rule.is_periodic:
            _resume(runtime, active, at)
            reacted = True
        active.was_suspended = active.suspended
    return reacted


@jit
def _resume(runtime: Runtime, active: Mut[ActiveEffect], at: f64) -> None:
    rule = runtime.rules.effects[active.effect]
    if rule.on_resume != ResumePolicy.KEEP:
        active.fires_at = at + rule.period
    elif active.fires_at < at - TIME_EPSILON:
        active.fires_at += rule.period * math.ceil((at - TIME_EPSILON - active.fires_at) / rule.period)
    if rule.on_resume == ResumePolicy.FIRE_AND_RESTART:
        execute_period(runtime, active)


@jit
def _publish_tags(runtime: Runtime, who: Entity, tags: TagSet) -> None:
    old = runtime.tags[who]
    if old.has_all(tags) and tags.has_all(old):
        return
    for tag in runtime.rules.watched_tags:
        if tags.has(tag) != old.has(tag):
            runtime.tag_changes.send(TagChanged(who, tag, tags.has(tag)))
    if tags.has(Tag.HARD_CROWD_CONTROL) != old.has(Tag.HARD_CROWD_CONTROL):
        runtime.movements[who].steering = not tags.has(Tag.HARD_CROWD_CONTROL)
    runtime.first_tags[who].word = tags.words[0]
    if runtime.rules.has_more_tags:
        for word in range(1, TAG_WORDS):
            runtime.more_tags[who].words[word - 1] = tags.words[word]


@jit
def _free_ended_rows(pool: Mut[EffectPool], effect_list: Mut[EffectList]) -> None:
    """Free the rows that have ended, and note when the rest are next due."""
    row = effect_list.head
    previous = NO_ROW
    effect_list.head = NO_ROW
    effect_list.due = NEVER
    while row != NO_ROW:
        active = pool.rows[row]
        following = active.next
        if active.ended:
            pool.free(row)
        else:
            if previous == NO_ROW:
                effect_list.head = row
            else:
                pool.rows[previous].next = row
            active.next = NO_ROW
            previous = row
            effect_list.due = min(effect_list.due, active.ends_at, NEVER if active.suspended else active.fires_at)
        row = following
