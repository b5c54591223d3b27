"""A schedule is systems in order, grouped into stages. It can run any number of worlds."""

import math
import numbers
import weakref
from collections import Counter
from collections.abc import Iterable, Mapping

import numpy as np

from warband.ecs.declarations import Time
from warband.ecs.introspection import describe_query, format_table
from warband.ecs.scheduling.compilation import CompiledSchedule, CompiledSystem
from warband.ecs.scheduling.executor import Executor
from warband.ecs.scheduling.ordering import ScheduleEntry, sort_systems
from warband.ecs.systems import System
from warband.ecs.world import World
from warband.errors import DefinitionError, LimitError, UsageError, did_you_mean
from warband.kernel.entry_points import is_debug_mode
from warband.kernel.fingerprint import Fingerprinter
from warband.kernel.interrupts import uninterruptible, with_safe_points

MAX_THREADS = 256


class Schedule:
    """Systems in order, with their compiled form and an executor for each world that they have run on."""

    def __init__(
        self, *systems: System, stages: Mapping[str, Iterable[System]] | None = None, threads: int = 1
    ) -> None:
        """Give either systems, which make one stage named "update", or `stages`."""
        if systems and stages is not None:
            raise UsageError("Both systems and stages= are given. Put every system into a stage.")
        if not isinstance(threads, int | np.integer) or not 1 <= threads <= MAX_THREADS:
            raise LimitError(f"threads={threads!r} is not possible. Give a whole number from 1 to {MAX_THREADS}.")
        members_of: Mapping[str, Iterable[System]] = stages or {"update": systems}
        self._stages: list[str] = list(members_of)
        self._threads: int = int(threads)
        self._allows_names = False  # in `before` and `after`
        self._entries: list[ScheduleEntry] = []
        self._compiled: CompiledSchedule | None = None
        self._executors: weakref.WeakKeyDictionary[World, Executor] = weakref.WeakKeyDictionary()
        self._nanoseconds: Counter[System] = Counter()
        for stage, members in members_of.items():
            for system in members:
                self._entries.append(self._new_entry(system, stage, (), ()))
        self._order: list[ScheduleEntry] = sort_systems(self._stages, self._entries)

    def __repr__(self) -> str:
        return f"Schedule({', '.join(entry.system.name for entry in self._order)}, threads={self._threads})"

    @uninterruptible
    def add(
        self, system: System, stage: str | None = None, *, before: Iterable[System] = (), after: Iterable[System] = ()
    ) -> None:
        """Put a system at the end of a stage, by default the last, unless it is to come before another."""
        entries = [*self._entries, self._new_entry(system, self._stages[-1] if stage is None else stage, before, after)]
        self._set_entries(entries)

    @uninterruptible
    def remove(self, system: System) -> None:
        if not any(entry.system is system for entry in self._entries):
            raise UsageError(f"{system!r} is not in this schedule. Remove only what was added.")
        for world in self._executors:
            world._require_idle()
            for channel in world._channels.values():
                channel.remove_reader(system)
                channel.remove_reader(system._condition or system)
        self._set_entries([entry for entry in self._entries if entry.system is not system])

    @with_safe_points
    def prepare(self, world: World) -> None:
        """Compile, or load from the cache, now. From here on the world keeps events for this schedule's readers."""
        self._executor_for(world)
        world._prepare()

    @with_safe_points
    def run(self, world: World, dt: float = 1 / 60, ticks: int = 1, *, keep_events: bool = False) -> None:
        """Run ticks of `dt` seconds. With `keep_events`, `world.events` goes on from the run before.

        On a simulation's world it leaves the clock and the simulation's events as they were.
        """
        if not (type(dt) is float and 0 <= dt < math.inf and type(ticks) is int and 0 <= ticks < 2**63):
            dt, ticks = _checked_dt_and_ticks(dt, ticks)
        self._run(world, dt, ticks, keep_events)

    def _run(self, world: World, dt: float, ticks: int, keep_events: bool) -> None:
        executor = self._executor_for(world)
        time = world._time
        if world._view_checker.exposed:
            world._view_checker.check()
        clock = (time.dt, time.tick, time.seconds) if executor.is_secondary else None
        try:
            world._running = True
            executor.run(dt, ticks, keep_events)
        finally:
            world._running = False
            if clock:
                time.dt, time.tick, time.seconds = clock
            elif ticks:
                world._is_mid_tick = executor.is_broken

    @uninterruptible
    def flush(self, world: World) -> None:
        """Run each system once between two ticks, with no time passing: to have events handled at once."""
        time = world.resource(Time)
        dt = time.dt
        tick = time.tick
        try:
            self.run(world, dt=0.0, keep_events=True)
        finally:
            time.dt = dt
            time.tick = tick

    def timings(self) -> dict[str, float]:
        """Seconds spent in each system, in their order."""
        return self._sum_timings(dict.fromkeys((entry.system.name for entry in self._order), 0.0), by_stage=False)

    def stage_timings(self) -> dict[str, float]:
        """Seconds spent in each stage."""
        return self._sum_timings(dict.fromkeys(self._stages, 0.0), by_stage=True)

    def describe(self) -> str:
        """A table of the systems in their order: what each runs for, on how many threads, and for how long so far."""
        self._collect_timings()
        fingerprinter = Fingerprinter()
        rows = [("stage", "system", "runs for", "threads", "ms")]
        for system, stage, _, _ in self._order:
            threads = self._threads if CompiledSystem(system, fingerprinter).is_parallel else 1
            rows.append(
                (stage, system.name, describe_query(system), str(threads), f"{self._nanoseconds[system] / 1e6:,.1f}")
            )
        return format_table(rows, numeric=(3, 4))

    def reset_timings(self) -> None:
        self._collect_timings()
        self._nanoseconds.clear()

    def _executor_for(self, world: World) -> Executor:
        if not isinstance(world, World):
            raise UsageError(f"{world!r:.60} is not a World. Pass the world to run first.")
        world._require_idle()
        executor = self._executors.get(world)
        if executor is None or executor.is_broken or executor.removal_count != world._resources.removal_count:
            self._collect_timings()
            if world._clock_owner is None:
                self._require_filled_resources(world)
            if self._compiled is None:
                self._compiled = CompiledSchedule(
                    [entry.system for entry in self._order], self._threads, is_debug_mode()
                )
            is_secondary = world._clock_owner not in (None, self)
            executor = self._executors[world] = Executor(self._compiled, world._state, is_secondary)
        return executor

    def _require_filled_resources(self, world: World) -> None:
        """Refuse a resource that would stay empty. One that needs a system to fill it says so in `__unfilled__`."""
        systems = [each for entry in self._order for each in (entry.system, entry.system._condition) if each]
        uses = [(system, each) for system in systems for each in system._flat_parameters if each.kind == "resource"]
        filled = {*world._resources, *(each.layout.cls for _, each in uses if each.is_mutable)}
        for system, each in uses:
            if each.layout.cls not in filled and (reason := getattr(each.layout.cls, "__unfilled__", None)):
                raise UsageError(f"System {system.name} takes {each.layout.name}. {reason}")

    def _new_entry(
        self, system: System, stage: str, before: Iterable[System], after: Iterable[System]
    ) -> ScheduleEntry:
        if not isinstance(system, System):
            raise DefinitionError(f"{getattr(system, '__name__', system)!r:.60} is not a system. Mark it with @system.")
        if stage not in self._stages:
            raise UsageError(f"There is no stage {stage!r}. {did_you_mean(str(stage), self._stages)}")
        if any(entry.system is system for entry in self._entries):
            raise DefinitionError(f"{system.name} is in the schedule already. A system runs once a tick.")
        system._parameters  # noqa: B018 - reports a mistake in its annotations now
        later = self._systems_in((*system._before, *system._checked_list("before", before)), system)
        earlier = self._systems_in((*system._after, *system._checked_list("after", after)), system)
        return ScheduleEntry(system, stage, later, earlier)

    def _systems_in(self, constraints: tuple[System | str, ...], owner: System) -> tuple[System, ...]:
        names = [each for each in constraints if isinstance(each, str)]
        if names and not self._allows_names:
            raise owner._definition_error(
                f"It is ordered by the name {names[0]!r}, but only a Simulation has features. List only systems."
            )
        return tuple(each for each in constraints if isinstance(each, System))

    def _set_entries(self, entries: list[ScheduleEntry]) -> None:
        self._order = sort_systems(self._stages, entries)
        self._entries = entries
        self._collect_timings()
        self._compiled = None
        self._executors.clear()

    def _collect_timings(self) -> None:
        for executor in list(self._executors.values()):
            self._nanoseconds.update(executor.take_timings())

    def _sum_timings(self, totals: dict[str, float], by_stage: bool) -> dict[str, float]:
        self._collect_timings()
        for entry in self._order:
            totals[entry.stage if by_stage else entry.system.name] += self._nanoseconds[entry.system] * 1e-9
        return totals


def _checked_dt_and_ticks(dt: object, ticks: object) -> tuple[float, int]:
    if not isinstance(dt, numbers.Real) or not 0 <= float(dt) < math.inf:
        raise UsageError(f"dt={dt!r:.60} is no length of a tick. Give seconds, 0 or more.")
    if not isinstance(ticks, numbers.Integral) or not 0 <= int(ticks) < 2**63:
        raise UsageError(f"ticks={ticks!r:.60} is no count. Give a whole number, 0 or more.")
    return float(dt), int(ticks)
