"""Applying and removing effects: at once through the `Runtime`, or by event in the effects stage."""

import math

from warband.components.abilities import EndAbility
from warband.components.effects import (
    NO_EQUIPMENT,
    NO_ROW,
    ApplyEffect,
    EffectPool,
    Inputs,
    Ledger,
    RemoveEffect,
    RunningEffect,
)
from warband.components.tags import TagSet
from warband.content.effects import Stacking
from warband.content.rulebook import EffectRule, Rulebook
from warband.ecs import Entity, Reader, f32, f64, jit, system
from warband.ecs.parameters import prefetch_component
from warband.systems.effects.runtime import (
    Runtime,
    end,
    end_tagged,
    execute,
    fetch_ahead,
    fetch_effects_ahead,
    show,
    touch,
)
from warband.systems.effects.settling import settle
from warband.systems.effects.timers import catch_up


@system
def apply_effects(request: ApplyEffect, requests: Reader[ApplyEffect], runtime: Runtime) -> None:
    prefetch_component(runtime.attributes.first, fetch_ahead(runtime, requests, request))
    apply_effect(runtime, request)


@system
def remove_effects(request: RemoveEffect, requests: Reader[RemoveEffect], runtime: Runtime) -> None:
    fetch_ahead(runtime, requests, request)
    remove_effect(runtime, request)


@system
def end_abilities(request: EndAbility, requests: Reader[EndAbility], runtime: Runtime) -> None:
    fetch_effects_ahead(runtime, requests, request)
    if request.who not in runtime.ledgers:
        return
    ledger = runtime.ledgers[request.who]
    row = find(runtime.pool, ledger, runtime.rules.abilities[request.ability].active)
    if row != NO_ROW and request.cancelled:
        remove_effect(runtime, RemoveEffect(request.who, runtime.pool.rows[row].effect))
    elif row != NO_ROW:
        runtime.pool.rows[row].ends_at = runtime.time.seconds + f64(request.after if request.after > 0 else 0)
        ledger.due = min(ledger.due, runtime.pool.rows[row].ends_at)


@jit(inline=False)
def apply_effect(runtime: Runtime, request: ApplyEffect, equipment: int = NO_EQUIPMENT) -> None:
    """Apply an effect now, unless the character is gone, dead, immune or fails its requirements."""
    who, rule = request.who, runtime.rules.effects[request.effect]
    if who not in runtime.ledgers:
        return
    at = runtime.time.seconds + f64(request.into_tick)
    if request.into_tick > 0:
        catch_up(runtime, who, at)
    inputs = _inputs(runtime, request, rule)
    if not _admits(runtime, who, rule):
        return
    end_tagged(runtime, who, rule.removes)
    if rule.is_instant:
        execute(runtime, who, rule, request.source, inputs, 1)
    else:
        ends_at = at + max(rule.duration.value(inputs), 0.0)
        fires_at = at if rule.is_periodic and rule.fires_at_once else at + rule.period
        _start(runtime, RunningEffect(who, request.source, ends_at, fires_at, inputs, request.effect, equipment), rule)
    settle(runtime, who, at)
    catch_up(runtime, who, at)


@jit(inline=False)
def remove_effect(runtime: Runtime, request: RemoveEffect) -> None:
    if request.who not in runtime.ledgers:
        return
    removed = False
    for row in runtime.pool.rows_of(runtime.ledgers[request.who]):
        running = runtime.pool.rows[row]
        if running.effect == request.effect and (request.source == 0 or running.source == request.source):
            end(runtime, running, True)
            removed = True
    if removed:
        settle(runtime, request.who, runtime.time.seconds)


@jit
def find(pool: EffectPool, ledger: Ledger, effect: int) -> int:
    """The oldest row of this effect on a character, or `NO_ROW`."""
    for row in pool.rows_of(ledger):
        if pool.rows[row].effect == effect:
            return row
    return NO_ROW


@jit(inline=False)
def is_blocked(rules: Rulebook, pool: EffectPool, ledger: Ledger, tags: TagSet, rule: EffectRule) -> bool:
    """Whether something running blocks this effect, or it would end as soon as it began."""
    for row in pool.rows_of(ledger):
        if not pool.rows[row].suspended and rule.identity.has_any(rules.effects[pool.rows[row].effect].blocks):
            return True
    return tags.has_any(rule.ended_by)


@jit
def _admits(runtime: Runtime, who: Entity, rule: EffectRule) -> bool:
    tags = runtime.tags[who]
    if not (runtime.bodies[who].alive or rule.survives_death) or not rule.requires.passes(tags):
        return False
    return not is_blocked(runtime.rules, runtime.pool, runtime.ledgers[who], tags, rule)


@jit
def _inputs(runtime: Runtime, request: ApplyEffect, rule: EffectRule) -> Inputs:
    return Inputs(
        _input(runtime, request, rule, 0),
        _input(runtime, request, rule, 1),
        _input(runtime, request, rule, 2),
        _input(runtime, request, rule, 3),
    )


@jit(inline=False)
def _input(runtime: Runtime, request: ApplyEffect, rule: EffectRule, index: int) -> f32:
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
    # A source may be despawned while its blow is on the way. That is no fault of the caller.
    return runtime.attributes[whose].current[capture.attribute] if whose in runtime.ledgers else f32(0)


@jit
def _start(runtime: Runtime, new: RunningEffect, rule: EffectRule) -> None:
    pool, ledger = runtime.pool, runtime.ledgers[new.owner]
    touch(runtime, new)
    if not rule.is_periodic:
        show(runtime, new.owner, rule)
    row = NO_ROW if rule.stacking == Stacking.NONE else _stack_for(pool, ledger, new, rule.stacking)
    if row == NO_ROW:
        pool.add(ledger, new)
        return
    stack = pool.rows[row]
    stack.stacks = min(stack.stacks + 1, rule.stack_limit)
    stack.source, stack.inputs = new.source, new.inputs
    if rule.refresh_duration:
        stack.ends_at = new.ends_at
    if rule.refresh_period:
        stack.fires_at = new.fires_at


@jit
def _stack_for(pool: EffectPool, ledger: Ledger, new: RunningEffect, stacking: Stacking) -> int:
    for row in pool.rows_of(ledger):
        running = pool.rows[row]
        alike = running.effect == new.effect and running.equipment == new.equipment
        if alike and (stacking == Stacking.BY_TARGET or running.source == new.source):
            return row
    return NO_ROW
