"""Durations and periods. A character's are handled in the order of their exact times, whatever the tick rate."""

from warband.components.effects import INSTANT, Due, EffectPool, Ledger, RunningEffect
from warband.ecs import Entity, Lookup, Mut, Reader, Time, Writer, f64, jit, system
from warband.systems.effects.runtime import Runtime, end, fetch_ahead, fire, touch
from warband.systems.effects.settling import settle

SWEEP_TICKS = 128  # the pool is searched for the rows of despawned owners once in this many


@jit
def end_of_tick(time: Time) -> f64:
    return time.seconds + f64(time.dt)


@system
def notice_due(me: Entity, ledger: Ledger, time: Time, due: Writer[Due]) -> None:
    if ledger.due <= end_of_tick(time) + INSTANT:
        due.send(Due(me))


@system
def run_timers(due: Due, dues: Reader[Due], runtime: Runtime) -> None:
    fetch_ahead(runtime, dues, due)
    if due.who in runtime.ledgers:
        catch_up(runtime, due.who, end_of_tick(runtime.time))


@jit(inline=False)
def catch_up(runtime: Runtime, who: Entity, until: f64) -> None:
    """Fire and expire all that is due by `until`. A period that falls on an effect's end still fires."""
    pool, ledger = runtime.pool, runtime.ledgers[who]
    while ledger.due <= until + INSTANT:
        at = ledger.due
        for row in pool.rows_of(ledger):
            running = pool.rows[row]
            if not running.suspended and running.fires_at <= at + INSTANT:
                running.fires_at += runtime.rules.effects[running.effect].period
                fire(runtime, running)
        for row in pool.rows_of(ledger):
            if pool.rows[row].ends_at <= at + INSTANT:
                _expire(runtime, pool.rows[row])
        settle(runtime, who, at)


@jit
def _expire(runtime: Runtime, running: Mut[RunningEffect]) -> None:
    rule = runtime.rules.effects[running.effect]
    if rule.expires_by_stack and running.stacks > 1:
        touch(runtime, running)
        running.stacks -= 1
        running.ends_at += rule.duration.value(running.inputs)
    else:
        end(runtime, running, False)


@system
def free_orphans(pool: Mut[EffectPool], ledgers: Lookup[Ledger]) -> None:
    """Despawning tells nobody, so look at a few rows each tick and free those whose owner is gone."""
    first = pool.swept if pool.swept < len(pool.rows) else 0
    pool.swept = min(first + len(pool.rows) // SWEEP_TICKS + 1, len(pool.rows))
    for row in range(first, pool.swept):
        owner = pool.rows[row].owner
        if owner != 0 and owner not in ledgers:
            pool.free(row)
