"""Durations and periods. A character's are handled in the order of their exact times, whatever the tick rate."""

from warband.components.effects import TIME_EPSILON, ActiveEffect, EffectList, EffectPool, EffectTimerDue
from warband.ecs import Entity, Lookup, Mut, Time, Writer, f64, jit, system
from warband.systems.clock import end_of_tick
from warband.systems.effects.aggregation import recompute
from warband.systems.effects.runtime import Runtime, end_effect, execute_period, mark_stale

ORPHAN_SCAN_TICKS = 128  # the pool is searched for the rows of despawned owners once in this many


@system
def find_due_timers(me: Entity, effect_list: EffectList, time: Time, due: Writer[EffectTimerDue]) -> None:
    if effect_list.due <= end_of_tick(time) + TIME_EPSILON:
        due.send(EffectTimerDue(me))


@system
def run_timers(due: EffectTimerDue, runtime: Runtime) -> None:
    if due.who in runtime.effect_lists:
        advance_timers(runtime, due.who, end_of_tick(runtime.time))


@jit(inline=False)
def advance_timers(runtime: Runtime, who: Entity, until: f64) -> None:
    """Fire and expire all that is due by `until`. A period that falls on an effect's end still fires."""
    pool = runtime.pool
    effect_list = runtime.effect_lists[who]
    while effect_list.due <= until + TIME_EPSILON:
        at = effect_list.due
        for row in pool.rows_of(effect_list):
            active = pool.rows[row]
            if not active.suspended and active.fires_at <= at + TIME_EPSILON:
                active.fires_at += runtime.rules.effects[active.effect].period
                execute_period(runtime, active)
        for row in pool.rows_of(effect_list):
            if pool.rows[row].ends_at <= at + TIME_EPSILON:
                _expire(runtime, pool.rows[row])
        recompute(runtime, who, at)


@jit
def _expire(runtime: Runtime, active: Mut[ActiveEffect]) -> None:
    rule = runtime.rules.effects[active.effect]
    if rule.expires_by_stack and active.stacks > 1:
        mark_stale(runtime, active)
        active.stacks -= 1
        active.ends_at += rule.duration.value(active.inputs)
    elif rule.is_cooldown and not active.suspended and active.ends_at < end_of_tick(runtime.time) - TIME_EPSILON:
        active.suspended = True
        active.ends_at += f64(runtime.time.dt)
    else:
        end_effect(runtime, active, False)


@system
def free_orphaned_effects(pool: Mut[EffectPool], effect_lists: Lookup[EffectList]) -> None:
    """Free the rows of despawned owners. Despawning sends no event, so a few rows are checked on each tick."""
    first = pool.orphan_scan_cursor if pool.orphan_scan_cursor < len(pool.rows) else 0
    pool.orphan_scan_cursor = min(first + len(pool.rows) // ORPHAN_SCAN_TICKS + 1, len(pool.rows))
    for row in range(first, pool.orphan_scan_cursor):
        owner = pool.rows[row].owner
        if owner != 0 and owner not in effect_lists:
            pool.free(row)
