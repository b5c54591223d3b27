"""The tick, in compiled code: one call from Python runs every system, over every table, for any number of ticks."""

import ctypes
import sys

from warband.ecs.scheduling.event_prefetch import EVENT_GROUP_SIZE
from warband.ecs.scheduling.run_state import BoundSystem, Job, RunContext, Word
from warband.ecs.storage.directory import ID_COLUMN, INDEX_MASK
from warband.ecs.systems import Driver
from warband.kernel import Mut, jit, local, native
from warband.kernel.entry_points import CONDITION_FALSE
from warband.kernel.primitives import (
    address_of,
    call_address,
    foreign_function,
    load_word,
    span_at,
    store_word,
    unchecked,
)

DONE, PAUSED, BLOCKED, FAULT = range(4)
RESUME, START_DROPPING_EVENTS, START_KEEPING_EVENTS = range(3)  # how a call of `run_ticks` starts
ORDINAL_COLUMN = -1  # in place of a column's number
MIN_JOB_NANOSECONDS = 8_000  # the least work that is worth handing to another thread
PAUSE_NANOSECONDS = 50_000_000  # Python gets a turn this often, between ticks, so that Ctrl-C is heard
PAUSE_TICKS = 2**20  # and this often, as the clock is not read while no system has work
SMALL_TICK_NANOSECONDS = 25_000  # reading the clock after every system would be a fifth of such a tick
SAMPLING_INTERVAL = 8  # of small ticks, only one in so many is timed system by system
_GOLDEN_STEP = 2654435769  # 2**32 over the golden ratio

if sys.version_info >= (3, 13):
    _read_clock = foreign_function("read_clock", ctypes.pythonapi.PyTime_PerfCounterRaw)

    @jit
    def _now(run: Mut[RunContext]) -> int:
        _read_clock(address_of(run.clock))
        return run.clock.value
else:
    _read_clock = foreign_function("read_clock", ctypes.pythonapi._PyTime_GetPerfCounter)

    @jit
    def _now(run: Mut[RunContext]) -> int:
        return _read_clock()


@native
def run_ticks(run: Mut[RunContext]) -> int:
    """Run until `ticks_left` is 0 or Python is needed. Calling again goes on from there."""
    began = run.lap_start = _now(run)
    begin_run(run)
    while run.ticks_left > 0:
        tick_start = run.lap_start
        status = run_systems(run, is_timed=run.ticks_until_sample == 0)
        if status != DONE:
            return status
        _record_tick(run, tick_start)
        run.ticks_left -= 1
        advance_time(run)
        if run.lap_start - began > PAUSE_NANOSECONDS or run.ticks_left % PAUSE_TICKS == 0:
            break
    return PAUSED if run.ticks_left > 0 else DONE


@jit
def begin_run(run: Mut[RunContext]) -> None:
    """Start as `start_mode` says. A run that has started is left as it is."""
    if run.start_mode != RESUME:
        for log in run.logs.all:
            log.begin_run(run.start_mode == START_KEEPING_EVENTS)
        run.start_mode = RESUME


@jit
def is_between_ticks(run: RunContext) -> bool:
    return run.position == 0 and not run.is_playing_back


@jit
def run_systems(run: Mut[RunContext], is_timed: bool) -> int:
    """Run one tick, or the rest of one that had to stop."""
    if is_between_ticks(run):
        run.time.dt = run.dt
        for log in run.logs.all:
            log.begin_tick()
    while run.is_playing_back or _skip_idle_systems(run):
        system = run.systems[run.position]
        is_due = system.every == 1 or run.time.tick % system.every == 0
        if run.is_playing_back or (is_due and _prepare_rows(system) > 0):
            status = _run_system(run, system)
            if is_timed:
                _record_time(run, system)
            if status != DONE:
                return status
            if system.gated_count and system.jobs[0].status == CONDITION_FALSE:
                run.position += system.gated_count
        run.position += 1
    run.position = 0
    return DONE


@jit
def advance_time(run: RunContext) -> None:
    run.time.tick += 1
    run.time.seconds += run.dt


@jit
def _skip_idle_systems(run: Mut[RunContext]) -> bool:
    """Move on to the next system that may have work. False if there is none."""
    tests = run.idle_tests
    for position in range(run.position, len(tests)):
        test = unchecked(tests, position)
        if load_word(test.one) != load_word(test.other):
            run.position = position
            return True
    return False


@jit
def _record_tick(run: Mut[RunContext], start: int) -> None:
    if run.ticks_until_sample > 0:
        run.lap_start = _now(run)
        run.unsampled.value += run.lap_start - start
    is_small = run.lap_start - start < SMALL_TICK_NANOSECONDS
    run.ticks_until_sample = (run.ticks_until_sample - 1) % SAMPLING_INTERVAL if is_small else 0


@jit
def _record_time(run: Mut[RunContext], system: Mut[BoundSystem]) -> None:
    spent = _now(run) - run.lap_start
    run.lap_start += spent
    system.nanoseconds += spent
    if len(system.jobs) > 1:
        system.row_cost = spent * system.queue_count / system.row_count


@jit
def _prepare_rows(system: Mut[BoundSystem]) -> int:
    """Count a system's rows, and show each of its readers the events that are new to it."""
    for inbox in system.inboxes:
        log = inbox.log
        seen = inbox.cursor[0]
        store_word(inbox.reader, address_of(log.data.items) + (seen - log.first) * log.size)
        store_word(inbox.reader + 8, log.end - seen)
        inbox.cursor[0] = log.end
    rows = 1 if system.driver == Driver.TICK else 0
    if system.driver == Driver.ENTITIES:
        for number in system.tables:
            rows += system.directory.tables[number].length
    elif system.driver != Driver.TICK:
        rows = load_word(system.inboxes[0].reader + 8)
    system.row_count = rows
    return rows


@jit
def _run_system(run: Mut[RunContext], system: Mut[BoundSystem]) -> int:
    if not run.is_playing_back:
        for refresh in system.refreshes:
            if call_address(refresh.loop, 0, address_of(refresh) + 8, 0, 1, address_of(run.fault)) != 0:
                raise MemoryError("the index of a Nearby has passed 2 GiB, or the memory that is free")
        if system.spread > 1:
            system.turn = run.time.tick % system.spread
        _run_jobs(run, system)
        jobs = system.jobs[: system.queue_count * system.jobs_per_queue]
        for job in jobs:
            if job.fault.status != 0:
                return FAULT
        for job in jobs:
            for outbox in job.outboxes:
                if len(outbox.data) > 0:
                    outbox.log.extend(address_of(outbox.data.items), len(outbox.data))
                    outbox.data.clear()
    for playback in system.playback:
        if call_address(run.playback_loop, 0, address_of(system.playback), 0, 1, address_of(run.fault)) != 0:
            return FAULT
        run.is_playing_back = playback.is_blocked
    return BLOCKED if run.is_playing_back else DONE


@jit
def _run_jobs(run: Mut[RunContext], system: Mut[BoundSystem]) -> None:
    useful_jobs = int(system.row_count * system.row_cost / MIN_JOB_NANOSECONDS) if run.threads.value > 1 else 1
    job_count = min(useful_jobs, len(system.jobs), system.row_count)
    if job_count < 2:
        system.queue_count = system.jobs_per_queue = 1
        run_job(system, system.jobs[0], 0, system.row_count)
    else:
        system.queue_count = min(job_count, len(run.job_queues))
        system.jobs_per_queue = job_count // system.queue_count
        argument = local(Word(address_of(run)))
        if call_address(run.dispatch_loop, 0, address_of(argument), 0, 1, address_of(run.fault)) != 0:
            raise RuntimeError("the jobs of a system could not be dispatched")


@jit
def run_job(system: BoundSystem, job: Mut[Job], start: int, end: int) -> None:
    if len(job.guard_arguments) > 0:
        job.start, job.end = start, end
        call_address(system.guard_loop, 0, address_of(job.guard_arguments), 0, 1, address_of(job.fault))
    elif system.driver == Driver.TICK:  # most of a small tick's systems, and most of those return at once
        job.status = call_address(system.loop, 0, address_of(job.shared_arguments), start, end, address_of(job.fault))
    else:
        run_unguarded(system, job, start, end)


@jit(inline=False)
def run_unguarded(system: BoundSystem, job: Mut[Job], start: int, end: int) -> None:
    if system.driver == Driver.ENTITIES:
        job.rows_before = 0
        for number in system.tables:
            length = system.directory.tables[number].length
            if start < length and end > 0 and not run_rows(system, job, number, max(start, 0), min(end, length)):
                return
            start -= length
            end -= length
            job.rows_before += length
    elif system.driver == Driver.CHANGES:
        _run_for_changes(system, job)
    elif len(system.prefetch.components) > 0:
        _run_prefetching(system, job, start, end)
    else:
        events = system.inboxes[0].reader if system.driver == Driver.EVENTS else 0
        job.status = call_address(
            system.loop, events, address_of(job.shared_arguments), start, end, address_of(job.fault)
        )


@jit
def _run_prefetching(system: BoundSystem, job: Mut[Job], start: int, end: int) -> None:
    """Run an event system for a group of events at a time, and prefetch for later groups in between."""
    inbox = system.inboxes[0]
    for first in range(start, end, EVENT_GROUP_SIZE):
        system.prefetch.prefetch_ahead(system.directory, load_word(inbox.reader), inbox.log.size, first, end)
        last = min(first + EVENT_GROUP_SIZE, end)
        job.status = call_address(
            system.loop, inbox.reader, address_of(job.shared_arguments), first, last, address_of(job.fault)
        )
        if job.status != 0:
            return


@jit
def _run_for_changes(system: BoundSystem, job: Mut[Job]) -> None:
    inbox = system.inboxes[0]
    directory = system.directory
    for index in range(system.row_count):
        entity = load_word(load_word(inbox.reader) + index * inbox.log.size)  # the event's first field
        if directory.is_alive(entity):
            slot = directory.slots[entity & INDEX_MASK]
            if slot.table in system.tables and not run_rows(system, job, slot.table, slot.row, slot.row + 1):
                return


@jit
def run_rows(system: BoundSystem, job: Mut[Job], table: int, start: int, end: int) -> bool:
    """Run a system for some rows of one table. False after a fault."""
    job.table = table
    for at, component in enumerate(system.components):
        job.columns[at] = job.rows_before if component == ORDINAL_COLUMN else system.directory.column(table, component)
    columns = address_of(job.columns)
    shared = address_of(job.shared_arguments)
    if system.spread > 1:
        return _run_due_rows(system, job, start, end)
    return call_address(system.loop, columns, shared, start, end, address_of(job.fault)) == 0


@jit(inline=False)
def _run_due_rows(system: BoundSystem, job: Mut[Job], start: int, end: int) -> bool:
    """Run a spread system for the rows whose turn it is.

    An entity's turn goes by its slot, which lasts as long as it does. Multiples of the golden ratio share out evenly
    even the slots of entities that were spawned by turns with others, as remainders would not.
    """
    columns = address_of(job.columns)
    shared = address_of(job.shared_arguments)
    ids = span_at(system.tables, system.directory.column(job.table, ID_COLUMN), end)
    for row in range(start, end):
        fraction = (ids[row] & INDEX_MASK) * _GOLDEN_STEP & INDEX_MASK
        is_due = fraction * system.spread >> 32 == system.turn
        if is_due and call_address(system.loop, columns, shared, row, row + 1, address_of(job.fault)) != 0:
            return False
    return True
