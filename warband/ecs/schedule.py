"""A schedule is systems in order, grouped into stages. It can run any number of worlds."""

import math
import numbers
import weakref
from collections import Counter
from collections.abc import Iterable, Mapping

import numpy as np

from warband.ecs.compiled import CompiledSchedule, CompiledSystem
from warband.ecs.declarations import Time
from warband.ecs.listing import as_table, runs_for
from warband.ecs.ordering import Scheduled, in_order
from warband.ecs.program import Program
from warband.ecs.systems import System
from warband.ecs.world import World
from warband.errors import DefinitionError, LimitError, UsageError, did_you_mean
from warband.kernel.entries import debugging
from warband.kernel.fingerprint import Survey
from warband.kernel.interrupts import atomic, with_safe_points

MAX_THREADS = 256


class Schedule:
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
        self._given: list[Scheduled] = []
        self._compiled: CompiledSchedule | None = None
        self._programs: weakref.WeakKeyDictionary[World, Program] = weakref.WeakKeyDictionary()
        self._nanoseconds: Counter[System] = Counter()
        for stage, members in members_of.items():
            for system in members:
                self._given.append(self._entry(system, stage, (), ()))
        self._order: list[Scheduled] = in_order(self._stages, self._given)

    def __repr__(self) -> str:
        return f"Schedule({', '.join(entry.system.name for entry in self._order)}, threads={self._threads})"

    @atomic
    def add(
        self, system: System, stage: str | None = None, *, before: Iterable[System] = (), after: Iterable[System] = ()
    ) -> None:
        """Put a system at the end of a stage, by default the last, unless it is to come before another."""
        given = [*self._given, self._entry(system, self._stages[-1] if stage is None else stage, before, after)]
        self._rearrange(given)

    @atomic
    def remove(self, system: System) -> None:
        if not any(entry.system is system for entry in self._given):
            raise UsageError(f"{system!r} is not in this schedule. Remove only what was added.")
        for world in self._programs:
            world._require_idle()
            for channel in world._channels.values():
                channel.forget(system)
                channel.forget(system._condition or system)
        self._rearrange([entry for entry in self._given if entry.system is not system])

    @with_safe_points
    def prepare(self, world: World) -> None:
        """Compile, or load from the cache, now. From here on the world keeps events for this schedule's readers."""
        self._program(world)
        world._prepare()

    @with_safe_points
    def run(self, world: World, dt: float = 1 / 60, ticks: int = 1, *, keep_events: bool = False) -> None:
        """Run ticks of `dt` seconds. With `keep_events`, `world.events` goes on from the run before.

        On a simulation's world it leaves the clock and the simulation's events as they were.
        """
        if not (type(dt) is float and 0 <= dt < math.inf and type(ticks) is int and 0 <= ticks < 2**63):
            dt, ticks = _checked(dt, ticks)
        program = self._program(world)
        time = world._time
        if world._views.exposed:
            world._views.check()
        clock = (time.dt, time.tick, time.seconds) if program.is_guest else None
        try:
            world._running = True
            program.run(dt, ticks, keep_events)
        finally:
            world._running = False
            if clock:
                time.dt, time.tick, time.seconds = clock
            elif ticks:
                world._is_within_a_tick = program.is_broken

    @atomic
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
        return self._seconds(dict.fromkeys((entry.system.name for entry in self._order), 0.0), by_stage=False)

    def stage_timings(self) -> dict[str, float]:
        """Seconds spent in each stage."""
        return self._seconds(dict.fromkeys(self._stages, 0.0), by_stage=True)

    def describe(self) -> str:
        """A table of the systems in their order: what each runs for, on how many threads, and for how long so far."""
        self._collect_timings()
        survey = Survey()
        rows = [("stage", "system", "runs for", "threads", "ms")]
        for system, stage, _, _ in self._order:
            threads = self._threads if CompiledSystem(system, survey).is_parallel else 1
            rows.append((stage, system.name, runs_for(system), str(threads), f"{self._nanoseconds[system] / 1e6:,.1f}"))
        return as_table(rows, numeric=(3, 4))

    def reset_timings(self) -> None:
        self._collect_timings()
        self._nanoseconds.clear()

    def _program(self, world: World) -> Program:
        if not isinstance(world, World):
            raise UsageError(f"{world!r:.60} is not a World. Pass the world to run first.")
        world._require_idle()
        program = self._programs.get(world)
        if program is None or program.is_broken or program.removals != world._resources.removals:
            self._collect_timings()
            if self._compiled is None:
                self._compiled = CompiledSchedule([entry.system for entry in self._order], self._threads, debugging())
            is_guest = world._clock_owner not in (None, self)
            program = self._programs[world] = Program(self._compiled, world._state, is_guest)
        return program

    def _entry(self, system: System, stage: str, before: Iterable[System], after: Iterable[System]) -> Scheduled:
        if not isinstance(system, System):
            raise DefinitionError(f"{getattr(system, '__name__', system)!r:.60} is not a system. Mark it with @system.")
        if stage not in self._stages:
            raise UsageError(f"There is no stage {stage!r}. {did_you_mean(str(stage), self._stages)}")
        if any(entry.system is system for entry in self._given):
            raise DefinitionError(f"{system.name} is in the schedule already. A system runs once a tick.")
        system._parameters  # noqa: B018 - reports a mistake in its annotations now
        before, after = system._listed("before", before), system._listed("after", after)
        return Scheduled(system, stage, system._before + before, system._after + after)

    def _rearrange(self, given: list[Scheduled]) -> None:
        self._order = in_order(self._stages, given)
        self._given = given
        self._collect_timings()
        self._compiled = None
        self._programs.clear()

    def _collect_timings(self) -> None:
        for program in list(self._programs.values()):
            self._nanoseconds.update(program.take_timings())

    def _seconds(self, totals: dict[str, float], by_stage: bool) -> dict[str, float]:
        self._collect_timings()
        for entry in self._order:
            totals[entry.stage if by_stage else entry.system.name] += self._nanoseconds[entry.system] * 1e-9
        return totals


def _checked(dt: object, ticks: object) -> tuple[float, int]:
    if not isinstance(dt, numbers.Real) or not 0 <= float(dt) < math.inf:
        raise UsageError(f"dt={dt!r:.60} is no length of a tick. Give seconds, 0 or more.")
    if not isinstance(ticks, numbers.Integral) or not 0 <= int(ticks) < 2**63:
        raise UsageError(f"ticks={ticks!r:.60} is no count. Give a whole number, 0 or more.")
    return float(dt), int(ticks)
