"""An executor is a schedule bound to one world: the Python side of the compiled tick."""

from collections import Counter
from functools import partial
from time import perf_counter

import numpy as np

from warband.ecs.declarations import Time, require_layout
from warband.ecs.parameters import COMMAND_HEADER, SPAWN
from warband.ecs.relations import remove_dangling
from warband.ecs.scheduling import job_system, tick_loop
from warband.ecs.scheduling.binding import SystemBinding
from warband.ecs.scheduling.command_playback import unblock_playback
from warband.ecs.scheduling.compilation import CompiledSchedule
from warband.ecs.scheduling.finite_guards import NOT_FINITE
from warband.ecs.scheduling.job_system import WorkerPool
from warband.ecs.scheduling.run_state import BoundSystem, IdleTest, JobQueue, RunContext, Word
from warband.ecs.state.capture import WorldState
from warband.ecs.storage.directory import INDEX_MASK, SLOTS_USED
from warband.ecs.storage.event_channels import EventLogs
from warband.ecs.storage.spans import addresses_of, as_span
from warband.ecs.systems import System
from warband.errors import KernelError
from warband.kernel import dtype_of, local
from warband.kernel.annotations import struct_layout_of
from warband.kernel.faults import Fault, decode_fault, format_source_line, format_traceback
from warband.kernel.interrupts import interruptible, safe_point
from warband.kernel.primitives import address_of
from warband.kernel.span import MEMORY

MIN_PARALLEL_SECONDS = 300e-6  # a shorter run is over before a sleeping thread would be of use
_TICKS_LEFT, _START_MODE, _THREADS = 1, 2, 3  # indices of words in a `RunContext`
_TIMER_OFFSET = struct_layout_of(BoundSystem).by_name["nanoseconds"].offset


class Executor:
    """Runs a compiled schedule on one world, and does what the compiled tick stops for."""

    def __init__(self, compiled: CompiledSchedule, state: WorldState, is_secondary: bool) -> None:
        self._compiled = compiled
        self._state = state
        self.removal_count = state.resources.removal_count
        self._bindings = [
            SystemBinding(each, state, compiled.threads, compiled.guard_loop.address, is_secondary)
            for each in compiled.systems
        ]
        used = dict.fromkeys(channel for binding in self._bindings for channel in binding.channels)
        if is_secondary:
            logs = local(EventLogs(as_span(addresses_of(channel.log for channel in used if not channel.is_primary))))
        else:
            logs = state.channels.logs
            for channel in used:
                channel.is_primary = True
        self.is_secondary = is_secondary  # another schedule owns the world's clock
        self.is_broken = False  # a run was cut short, and may have left its buffers half full
        time = state.resources.of(require_layout(Time, "resource")).accessor
        systems = as_span(addresses_of(each.bound_system for each in self._bindings))
        job_queues = as_span(np.zeros(compiled.threads, dtype_of(JobQueue)))
        loops = compiled.playback_loop.address, compiled.dispatch_loop.address
        self._idle_tests = np.array([each.idle_test() for each in self._bindings], dtype_of(IdleTest))
        tests = as_span(self._idle_tests)
        run = local(RunContext(0, 0, 0, Word(), time, logs, systems, tests, job_queues, *loops))
        vars(run)["_owner"].pin(self._bindings)  # a worker may still read them after this executor is gone
        header = MEMORY[address_of(run) : address_of(run) + 32]  # its first four fields, quick to write
        self.context = run
        self._dt = header.cast("d")
        self._words = header.cast("q")
        timers = (address_of(each.bound_system) + _TIMER_OFFSET for each in self._bindings)
        self._timers = [MEMORY[address : address + 8].cast("q") for address in timers]  # a log reads them every tick
        self._unsampled = run.unsampled
        self._latest_sample = [0] * len(self._bindings)
        self._advance = partial(_advance_in_python, run) if compiled.is_plain_python else tick_loop.run_ticks.bind(run)
        self._workers = WorkerPool(compiled.threads - 1, partial(job_system.run_worker.bind, run))
        self._matched_version = self._matched_tables = 0
        self._tick_seconds = 0.0

    def run(self, dt: float, ticks: int, keep_events: bool) -> None:
        self.match_tables()
        words = self._words
        start_mode = tick_loop.START_KEEPING_EVENTS if keep_events else tick_loop.START_DROPPING_EVENTS
        self._dt[0] = dt
        words[_TICKS_LEFT] = ticks
        words[_START_MODE] = start_mode
        words[_THREADS] = 1
        threads = self._compiled.threads
        if threads == 1:
            self._run_to_end()
            return
        began = perf_counter()
        if ticks * (self._tick_seconds or len(self._state.storage) * 1e-7) > MIN_PARALLEL_SECONDS:
            words[_THREADS] = threads
            self._workers.wake()
        try:
            self._run_to_end()
        finally:
            self._tick_seconds = (perf_counter() - began) * words[_THREADS] / max(ticks, 1)
            words[_THREADS] = 0

    def take_timings(self) -> Counter[System]:
        """The nanoseconds of each system since this was last called."""
        measured = [timer[0] for timer in self._timers]
        self._latest_sample = measured if any(measured) else self._latest_sample
        scale = self._unsampled.value / max(sum(self._latest_sample), 1)  # shared out as that sample was
        self._unsampled.value = 0
        timings: Counter[System] = Counter()
        for each, timer, sampled in zip(self._bindings, self._timers, self._latest_sample, strict=True):
            timings[each.owner] += timer[0] + round(sampled * scale)
            timer[0] = 0
        return timings

    def _run_to_end(self) -> None:
        """Run to the end. The caller has deferred Ctrl-C, which is raised here between two ticks only."""
        while self._run_until_pause() == tick_loop.PAUSED:
            safe_point()

    def _run_until_pause(self) -> int:
        """Run to the end, or to a pause between two ticks."""
        try:
            while (status := self._advance()) not in (tick_loop.DONE, tick_loop.PAUSED):
                self.handle_status(status)
            return status
        except BaseException as error:
            self.is_broken = True
            self._release_reserved_ids()
            remove_dangling(self._state.storage)
            if self._compiled.is_plain_python and isinstance(error, Exception):
                raise self._build_error(error) from error
            raise

    def handle_status(self, status: int) -> None:
        """Do what the compiled tick has stopped for, or raise its fault."""
        if status == tick_loop.FAULT:
            raise self._build_error(None)
        if status == tick_loop.BLOCKED and (playback := self._bindings[self.context.position].playback):
            unblock_playback(playback, self._state.storage)
            # Only after the last command: for each new table, it would take time by the square of their number.
            if playback.job == len(playback.buffers):
                self.match_tables()

    def match_tables(self) -> None:
        """Show the systems the tables that have been made since the last call."""
        storage = self._state.storage
        if self._matched_version == storage.order_version:
            return
        are_in_new_order = storage.order_version - self._matched_version > len(storage.tables) - self._matched_tables
        tables = storage.tables[0 if are_in_new_order else self._matched_tables :]
        stale = {at for table in tables for at, binding in enumerate(self._bindings) if binding.may_take(table)}
        for at in stale:
            self._bindings[at].match_tables()
            self._idle_tests[at] = self._bindings[at].idle_test()
        self._matched_version = storage.order_version
        self._matched_tables = len(storage.tables)

    def abandon_tick(self) -> None:
        """Be ready for another state, after a fault. The world's own is left half done."""
        context = self.context
        for binding in self._bindings[context.position : context.position + 1]:
            binding.discard_unfinished_work()
        context.position = 0
        context.is_playing_back = False
        context.fault = Fault()

    def describe_fault(self, raised: BaseException | None) -> tuple[str, BaseException]:
        """Where the tick has failed, and the cause. `raised` is what a system raised as plain Python."""
        binding = self._bindings[self.context.position]
        job = next((each for each in binding.jobs if each.fault.status), binding.jobs[0])
        function = binding.system._helper.function
        subject = binding.describe_faulting_row(job)
        if raised:
            cause = raised
            lines = format_traceback(raised, function)
        elif job.fault.status == NOT_FINITE:
            cause = ValueError(f"{binding.describe_violation(job)}, so that write was undone.")
            lines = format_source_line(function.__code__.co_filename, function.__code__.co_firstlineno)
            subject = ""
        elif self.context.fault.status:
            cause = decode_fault(self.context.fault, function)[0]
            lines = ""
            subject = " in its commands"
        else:
            cause, lines = decode_fault(job.fault, function)
        where = f"System {binding.system.name} failed{subject} on tick {self.context.time.tick}"
        return f"{where}. {type(cause).__name__}: {cause}\n{lines}", cause

    def _build_error(self, raised: BaseException | None) -> KernelError:
        description, cause = self.describe_fault(raised)
        remedy = "That tick is half done: mend the cause, then restore a snapshot or go on from here."
        error = KernelError(f"{description}\n{remedy}")
        error.__cause__ = cause
        return error

    def _release_reserved_ids(self) -> None:
        """Release the ids of spawns that will never be applied."""
        playback = (
            self._bindings[self.context.position].playback if self.context.position < len(self._bindings) else None
        )
        if playback is None or playback.job > 0:
            return
        entities = self._state.storage.entities
        buffer = playback.buffers[0]
        at = playback.word
        entities.ensure_capacity(entities.counts[SLOTS_USED])
        while at < len(buffer):
            if buffer[at] == SPAWN and entities.id_at[buffer[at + 1] & INDEX_MASK] != buffer[at + 1]:
                entities.release(buffer[at + 1])
            at += COMMAND_HEADER + buffer[at + 2]


def _advance_in_python(run: RunContext) -> int:
    with interruptible():
        status: int = tick_loop.run_ticks.function(run)
    return status
