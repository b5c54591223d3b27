"""Settling derives a character's tags and current values afresh from what it wears and what is running on it.

Nothing is ever undone, so the order in which sources came and went cannot matter.
"""

import math

from warband.components.attributes import Attribute, AttributeChanged, attribute_bit
from warband.components.effects import INSTANT, NEVER, NO_ROW, EffectPool, Inputs, Ledger, RunningEffect
from warband.components.tags import TAG_WORDS, Tag, TagChanged, TagSet
from warband.content.effects import Resuming
from warband.content.rulebook import Modifier, Rulebook, Total
from warband.ecs import Entity, Mut, Span, assign, copy, f32, f64, jit, local
from warband.systems.effects.runtime import Runtime, die, end, fire, touch


@jit(inline=False)
def settle(runtime: Runtime, who: Entity, at: f64) -> None:
    """Bring a character up to date with its rows, at the time `at`."""
    tags, ledger = local(runtime.tags[who]), runtime.ledgers[who]
    unsettled = True
    while unsettled:  # a further round needs a death, or a row to have ended or resumed, and those run out
        before = copy(tags)
        _derive_tags(runtime, who, tags)
        if len(runtime.rules.perks) > 0:
            _touch_perks(runtime.rules, ledger, before, tags)
        if ledger.stale != 0:
            _derive_attributes(runtime, who, tags)
        unsettled = ledger.stale != 0 or _react(runtime, who, tags, at)
    _publish_tags(runtime, who, tags)
    _tidy(runtime.pool, ledger)


@jit
def _derive_tags(runtime: Runtime, who: Entity, tags: Mut[TagSet]) -> None:
    """Suspension depends on tags, and tags on suspension. Content has no ring of those, so the two come to rest."""
    rules, pool, ledger = runtime.rules, runtime.pool, runtime.ledgers[who]
    flipped = True
    while flipped:
        assign(tags, TagSet())
        if who in runtime.kept:
            tags.include(runtime.kept[who].tags)
        if runtime.bodies[who].alive:
            for item in runtime.loadouts[who].worn():
                tags.include(rules.sets[item].grants)
        for row in pool.rows_of(ledger):
            if not pool.rows[row].suspended:
                tags.include(rules.effects[pool.rows[row].effect].grants)
        flipped = False
        for row in pool.rows_of(ledger):
            running = pool.rows[row]
            rule = rules.effects[running.effect]
            if rule.is_conditional and running.suspended == rule.ongoing.passes(tags):
                running.suspended = not running.suspended
                touch(runtime, running)
                flipped = True


@jit
def _touch_perks(rules: Rulebook, ledger: Mut[Ledger], before: TagSet, tags: TagSet) -> None:
    for perk in rules.perks:
        if tags.has(perk.tag) != before.has(perk.tag):
            ledger.stale |= attribute_bit(perk.modifier.attribute)


@jit(inline=False)
def _derive_attributes(runtime: Runtime, who: Entity, tags: TagSet) -> None:
    ledger, attributes = runtime.ledgers[who], runtime.attributes[who]
    for attribute in runtime.rules.bounds_first:
        if ledger.stale & attribute_bit(attribute) != 0:
            old, rule = attributes.current[attribute], runtime.rules.attributes[attribute]
            _total(runtime, who, attribute, tags).resolve(attribute, rule, attributes)
            if attributes.current[attribute] != old:
                ledger.stale |= rule.bounds
                _publish_attribute(runtime, who, attribute, old, attributes.current[attribute])
    ledger.stale = 0
    if attributes.current[Attribute.HEALTH] <= 0 and runtime.bodies[who].alive:
        die(runtime, who, 0)  # its maximum has fallen to nothing


@jit
def _total(runtime: Runtime, who: Entity, attribute: int, tags: TagSet) -> Total:
    rules, total = runtime.rules, local(Total())
    for item in runtime.loadouts[who].worn():
        _gather(total, attribute, rules.modifiers_of(rules.sets[item].modifiers), Inputs(), 1)
    for row in runtime.pool.rows_of(runtime.ledgers[who]):
        running = runtime.pool.rows[row]
        rule = rules.effects[running.effect]
        if not running.suspended and not rule.is_periodic:
            _gather(total, attribute, rules.modifiers_of(rule.modifiers), running.inputs, running.stacks)
    rules.add_perks(total, attribute, tags)
    return copy(total)


@jit
def _gather(total: Mut[Total], attribute: int, modifiers: Span[Modifier], inputs: Inputs, stacks: int) -> None:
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
def _react(runtime: Runtime, who: Entity, tags: TagSet, at: f64) -> bool:
    """End and resume what the new tags call for, and tell whether there was any."""
    reacted = False
    for row in runtime.pool.rows_of(runtime.ledgers[who]):
        running = runtime.pool.rows[row]
        rule = runtime.rules.effects[running.effect]
        if tags.has_any(rule.ended_by):
            end(runtime, running, True)
            reacted = True
        elif running.was_suspended and not running.suspended and rule.is_periodic:
            _resume(runtime, running, at)
            reacted = True
        running.was_suspended = running.suspended
    return reacted


@jit
def _resume(runtime: Runtime, running: Mut[RunningEffect], at: f64) -> None:
    rule = runtime.rules.effects[running.effect]
    if rule.on_resume != Resuming.KEEP:
        running.fires_at = at + rule.period
    elif running.fires_at < at - INSTANT:
        running.fires_at += rule.period * math.ceil((at - INSTANT - running.fires_at) / rule.period)
    if rule.on_resume == Resuming.FIRE_AND_RESTART:
        fire(runtime, running)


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
def _tidy(pool: Mut[EffectPool], ledger: Mut[Ledger]) -> None:
    """Free the rows that have ended, and note when the rest are next due."""
    row, kept = ledger.oldest, NO_ROW
    ledger.oldest, ledger.due = NO_ROW, NEVER
    while row != NO_ROW:
        running = pool.rows[row]
        following = running.next
        if running.ended:
            pool.free(row)
        else:
            if kept == NO_ROW:
                ledger.oldest = row
            else:
                pool.rows[kept].next = row
            running.next, kept = NO_ROW, row
            ledger.due = min(ledger.due, running.ends_at, NEVER if running.suspended else running.fires_at)
        row = following
