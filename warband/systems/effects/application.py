"""Applying and removing effects: at once through the `Runtime`, or by event in the effects stage."""

import math

from warband.components.abilities import EndAbility
from warband.components.attributes import Attribute, SetAttribute, attribute_bit
from warband.components.effects import (
    NO_EQUIPMENT,
    NO_ROW,
    ActiveEffect,
    ApplyEffect,
    EffectList,
    EffectPool,
    Inputs,
    RemoveEffect,
)
from warband.components.tags import TagSet
from warband.content.effects.schema import Stacking
from warband.content.rule_table.table import EffectRule, RuleTable
from warband.ecs import Entity, f32, f64, jit, system
from warband.systems.effects.aggregation import recompute
from warband.systems.effects.runtime import (
    Runtime,
    end_effect,
    end_effects_with_tags,
    execute_effect,
    mark_stale,
    send_cue,
)
from warband.systems.effects.timers import advance_timers


@system
def apply_effects(request: ApplyEffect, runtime: Runtime) -> None:
    apply_effect(runtime, request)


@system
def remove_effects(request: RemoveEffect, runtime: Runtime) -> None:
    remove_effect(runtime, request)


@system
def set_attributes(request: SetAttribute, runtime: Runtime) -> None:
    who = request.who
    attribute = request.attribute
    if who not in runtime.effect_lists or (attribute == Attribute.HEALTH and not runtime.bodies[who].alive):
        return
    attributes = runtime.attributes[who]
    attributes.base[attribute] = runtime.rules.attributes[attribute].clamp(f64(request.value), attributes)
    runtime.effect_lists[who].stale_attributes |= attribute_bit(attribute)
    recompute(runtime, who, runtime.time.seconds)


@system
def end_abilities(request: EndAbility, runtime: Runtime) -> None:
    if request.who not in runtime.effect_lists:
        return
    effect_list = runtime.effect_lists[request.who]
    row = find_effect(runtime.pool, effect_list, runtime.rules.abilities[request.ability].active)
    if row != NO_ROW and request.cancelled:
        remove_effect(runtime, RemoveEffect(request.who, runtime.pool.rows[row].effect))
    elif row != NO_ROW:
        runtime.pool.rows[row].ends_at = runtime.time.seconds + f64(request.after if request.after > 0 else 0)
        effect_list.due = min(effect_list.due, runtime.pool.rows[row].ends_at)


@jit(inline=False)
def apply_effect(runtime: Runtime, request: ApplyEffect, equipment: int = NO_EQUIPMENT) -> None:
    """Apply an effect now, unless the character is gone, dead, immune or fails its requirements."""
    who = request.who
    rule = runtime.rules.effects[request.effect]
    if who not in runtime.effect_lists:
        return
    at = runtime.time.seconds + f64(request.into_tick)
    if request.into_tick > 0:
        advance_timers(runtime, who, at)
    inputs = _capture_inputs(runtime, request, rule)
    if not _can_apply(runtime, who, rule):
        return
    end_effects_with_tags(runtime, who, rule.removes)
    if rule.is_instant:
        execute_effect(runtime, who, rule, request.source, inputs, 1)
    else:
        ends_at = at + max(rule.duration.value(inputs), 0.0)
        fires_at = at if rule.is_periodic and rule.fires_at_once else at + rule.period
        active = ActiveEffect(who, request.source, ends_at, fires_at, inputs, request.effect, equipment)
        _add_or_stack(runtime, active, rule)
    recompute(runtime, who, at)
    advance_timers(runtime, who, at)


@jit(inline=False)
def remove_effect(runtime: Runtime, request: RemoveEffect) -> None:
    if request.who not in runtime.effect_lists:
        return
    removed = False
    for row in runtime.pool.rows_of(runtime.effect_lists[request.who]):
        active = runtime.pool.rows[row]
        if active.effect == request.effect and (request.source == 0 or active.source == request.source):
            end_effect(runtime, active, True)
            removed = True
    if removed:
        recompute(runtime, request.who, runtime.time.seconds)


@jit
def find_effect(pool: EffectPool, effect_list: EffectList, effect: int) -> int:
    """The oldest row of this effect on a character, or `NO_ROW`."""
    for row in pool.rows_of(effect_list):
        if pool.rows[row].effect == effect:
            return row
    return NO_ROW


@jit(inline=False)
def is_blocked(rules: RuleTable, pool: EffectPool, effect_list: EffectList, tags: TagSet, rule: EffectRule) -> bool:
    """Whether an active effect blocks this effect, or it would end as soon as it began."""
    for row in pool.rows_of(effect_list):
        if not pool.rows[row].suspended and rule.identity_tags.has_any(rules.effects[pool.rows[row].effect].blocks):
            return True
    return tags.has_any(rule.ended_by)


@jit
def _can_apply(runtime: Runtime, who: Entity, rule: EffectRule) -> bool:
    tags = runtime.tags[who]
    if not (runtime.bodies[who].alive or rule.survives_death) or not rule.requires.passes(tags):
        return False
    return not is_blocked(runtime.rules, runtime.pool, runtime.effect_lists[who], tags, rule)


@jit
def _capture_inputs(runtime: Runtime, request: ApplyEffect, rule: EffectRule) -> Inputs:
    return Inputs(
        _capture_input(runtime, request, rule, 0),
        _capture_input(runtime, request, rule, 1),
        _capture_input(runtime, request, rule, 2),
        _capture_input(runtime, request, rule, 3),
    )


@jit(inline=False)
def _capture_input(runtime: Runtime, request: ApplyEffect, rule: EffectRule, index: int) -> f32:
    """One captured magnitude: the caller's come first, and then the attributes that the effect is scaled from."""
    if index < rule.caller_inputs:
        if not math.isfinite(request.inputs.get(index)):
            raise ValueError("an effect's set-by-caller magnitude is missing or not finite: give it in `inputs`")
        return request.inputs.get(index)
    position = rule.captures.first + index - rule.caller_inputs
    if position >= rule.captures.end:
        return 0
    capture = runtime.rules.captures[position]
    whose = request.source if capture.of_source else request.who
    if whose == 0:
        raise ValueError("an effect that is scaled from an attribute of its source has no `source`")
    # A source may be despawned while its hit is on the way. That is no fault of the caller.
    return runtime.attributes[whose].current[capture.attribute] if whose in runtime.effect_lists else f32(0)


@jit
def _add_or_stack(runtime: Runtime, new: ActiveEffect, rule: EffectRule) -> None:
    pool = runtime.pool
    effect_list = runtime.effect_lists[new.owner]
    mark_stale(runtime, new)
    if not rule.is_periodic:
        send_cue(runtime, new.owner, rule)
    row = NO_ROW if rule.stacking == Stacking.NONE else _find_stack(pool, effect_list, new, rule.stacking)
    if row == NO_ROW:
        pool.add(effect_list, new)
        return
    stack = pool.rows[row]
    stack.stacks = min(stack.stacks + 1, rule.stack_limit)
    stack.source = new.source
    stack.inputs = new.inputs
    if rule.refresh_duration:
        stack.ends_at = new.ends_at
    if rule.refresh_period:
        stack.fires_at = new.fires_at


@jit
def _find_stack(pool: EffectPool, effect_list: EffectList, new: ActiveEffect, stacking: Stacking) -> int:
    """The row that a new application stacks onto, or `NO_ROW`."""
    for row in pool.rows_of(effect_list):
        active = pool.rows[row]
        alike = active.effect == new.effect and active.equipment == new.equipment
        if alike and (stacking == Stacking.BY_TARGET or active.source == new.source):
            return row
    return NO_ROW
