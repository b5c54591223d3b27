"""The wait for an ability: what is left of its cooldown, or the time until periodic effects have made up its cost."""

import math

from warband.components.attributes import AttributeView
from warband.components.effects import NEVER, NO_ROW, TIME_EPSILON, ActiveEffect, EffectList, EffectPool
from warband.content.effects.schema import ResumePolicy
from warband.content.rule_table.table import AbilityRule, ModifierAggregator, RuleTable
from warband.ecs import f32, f64, jit, local
from warband.systems.effects.application import find_effect


@jit(inline=False)
def find_cooldown(
    rules: RuleTable, pool: EffectPool, rule: AbilityRule, effect_list: EffectList, attributes: AttributeView, now: f64
) -> f64:
    """The seconds until neither its cooldown nor its cost refuses it. Infinity if nothing running will pay it."""
    ready_at = now
    row = find_effect(pool, effect_list, rule.cooldown)
    if row != NO_ROW and not pool.rows[row].suspended:
        ready_at = max(ready_at, pool.rows[row].ends_at)
    for cost in rules.modifiers_in(rules.effects[rule.cost].modifiers):
        amount = f32(-cost.amount.constant)
        held = min(attributes.base[cost.attribute], attributes.current[cost.attribute])
        if held < amount:
            if rules.attributes[cost.attribute].clamp(f64(amount), attributes) < amount:
                return NEVER
            ready_at = max(ready_at, _time_refilled(rules, pool, effect_list, cost.attribute, f64(held), amount, now))
    return ready_at - now


@jit
def _time_refilled(
    rules: RuleTable, pool: EffectPool, effect_list: EffectList, attribute: int, held: f64, amount: f32, now: f64
) -> f64:
    """When periodic effects will have raised an attribute from `held` to `amount`. What they take is not counted.

    It goes period by period, but skips the time in which their rates together cannot make up what is missing.
    """
    at = now
    while at < NEVER:
        total = held
        next_period = NEVER
        next_gains = 0.0
        rate = 0.0
        for row in pool.rows_of(effect_list):
            active = pool.rows[row]
            gain = _gain_each_period(rules, active, attribute, held)
            first = _first_period(rules, pool, effect_list, active) if gain > 0 else NEVER
            if first == NEVER:
                continue
            period = rules.effects[active.effect].period
            end = _last_stack_end(rules, active)
            count = max((min(at, end) + TIME_EPSILON - first) // period + 1, 0.0)
            total += gain * count
            if first + count * period <= end + TIME_EPSILON:
                next_period = min(next_period, first + count * period)
                next_gains += gain
                rate += gain / period
        if f32(total) >= amount:
            return at
        skip = (f64(amount) - total - next_gains) / rate if rate > 0 else 0.0
        later = max(next_period, at + skip)
        if later <= at:  # so far off that a period is lost in rounding
            return at
        at = later
    return NEVER


@jit
def _gain_each_period(rules: RuleTable, active: ActiveEffect, attribute: int, held: f64) -> f64:
    rule = rules.effects[active.effect]
    if not rule.is_periodic:
        return 0.0
    total = local(ModifierAggregator())
    for modifier in rules.modifiers_in(rule.modifiers):
        if modifier.attribute == attribute:
            total.add(modifier.operation, modifier.amount.value(active.inputs), active.stacks)
    return total.applied_to(held) - held


@jit
def _first_period(rules: RuleTable, pool: EffectPool, effect_list: EffectList, active: ActiveEffect) -> f64:
    """When it next fires. One that is suspended resumes as the effects that grant a tag that it forbids have ended."""
    if not active.suspended:
        return active.fires_at
    rule = rules.effects[active.effect]
    resumes_at = -NEVER
    for row in pool.rows_of(effect_list):
        other = pool.rows[row]
        if not other.suspended and rules.effects[other.effect].grants.has_any(rule.ongoing.none):
            resumes_at = max(resumes_at, _last_stack_end(rules, other))
    if not math.isfinite(resumes_at) or resumes_at >= _last_stack_end(rules, active):
        return NEVER
    if rule.on_resume == ResumePolicy.FIRE_AND_RESTART:
        return resumes_at
    if rule.on_resume == ResumePolicy.RESTART:
        return resumes_at + rule.period
    return active.fires_at + rule.period * max(
        math.ceil((resumes_at - TIME_EPSILON - active.fires_at) / rule.period), 0
    )


@jit
def _last_stack_end(rules: RuleTable, active: ActiveEffect) -> f64:
    rule = rules.effects[active.effect]
    if rule.expires_by_stack and active.stacks > 1:
        return active.ends_at + (active.stacks - 1) * rule.duration.value(active.inputs)
    return active.ends_at
