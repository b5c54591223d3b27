"""Systems and schedules in compiled form: what is the same for them in every world."""

from collections.abc import Callable
from functools import cache

from warband.ecs.declarations import ORDINAL
from warband.ecs.parameters import Commands
from warband.ecs.queries import Nearby, Query, refresh_nearby, refresh_query
from warband.ecs.scheduling import job_system, tick_loop
from warband.ecs.scheduling.command_playback import play_back_commands
from warband.ecs.scheduling.finite_guards import GuardedWrites, run_guarded
from warband.ecs.signatures import Parameter
from warband.ecs.storage.directory import Directory
from warband.ecs.systems import Driver, System
from warband.kernel.annotations import role_of, struct_layout_of
from warband.kernel.entry_points import ArgumentSource, EntryPoint, RowLoop, is_debug_mode, prepare_all
from warband.kernel.fingerprint import Fingerprinter
from warband.kernel.linker import may_call
from warband.kernel.primitives import INTERPRETED_FUNCTIONS

_REFRESHES: dict[object, Callable[..., None]] = {Query: refresh_query, Nearby: refresh_nearby}


class CompiledSystem:
    """A system's compiled loop, and all else about it that is the same in every world.

    A condition or a change detector has the system that it serves as its `owner`. A condition skips the next
    `gated_count` systems when it is false.
    """

    def __init__(
        self, system: System, fingerprinter: Fingerprinter, owner: System | None = None, gated_count: int = 0
    ) -> None:
        self.system = system
        self.owner = owner or system
        self.gated_count = gated_count
        self._fingerprinter = fingerprinter
        sources = list(map(_source_of, system._parameters))
        self.loop = RowLoop(system._function, sources, system._writes_only_its_row, is_condition=gated_count > 0)
        self.refresh_loops = {
            each.kind: RowLoop(_REFRESHES[each.kind], [ArgumentSource.SHARED], disjoint=False)
            for each in system._flat_parameters
            if each.kind in _REFRESHES
        }
        self.has_commands = any(each.kind is Commands for each in system._flat_parameters)
        reached = fingerprinter.find_reachable(system._function) if self.has_commands else []
        self.named_components = [each for each in reached if role_of(each) == "component"]
        self.guarded_writes = GuardedWrites(system, self.named_components)
        codes = [struct_layout_of(each).code for each in self.named_components]
        for cls, code in zip(self.named_components, codes, strict=True):
            if codes.count(code) > 1:
                raise system._definition_error(
                    f"It reaches two components that are both named {cls.__name__}. Rename one."
                )

    @property
    def is_parallel(self) -> bool:
        """Whether its rows may be shared among threads. To tell, a system that has commands is compiled."""
        if not self.system._writes_only_its_row or self.system._driver not in (Driver.ENTITIES, Driver.EVENTS):
            return False
        if not self.has_commands:
            return True
        if is_debug_mode() or self.loop.address in INTERPRETED_FUNCTIONS:
            return False
        if not self.loop.address:
            prepare_all([self.loop], self._fingerprinter)
        return not may_call(self.loop.address, Directory.reserve)  # ids are given out in order, so by one thread


def _source_of(parameter: Parameter) -> ArgumentSource:
    if parameter.kind == ORDINAL:
        return ArgumentSource.ORDINAL
    if parameter.is_span:
        return ArgumentSource.SPAN
    return ArgumentSource.COLUMN if parameter.is_per_row else ArgumentSource.SHARED


def expand_system(system: System, fingerprinter: Fingerprinter) -> list[CompiledSystem]:
    """A system with its condition and change detectors, in the order that they run."""
    expanded = [CompiledSystem(each, fingerprinter, system) for each in (*system._detector_systems, system)]
    condition = system._condition
    if condition is None:
        return expanded
    detector_systems = [CompiledSystem(each, fingerprinter, system) for each in condition._detector_systems]
    return [*detector_systems, CompiledSystem(condition, fingerprinter, system, gated_count=len(expanded)), *expanded]


_BUILT_IN_FINGERPRINTER = Fingerprinter()


@cache
def _expand_built_in(system: System) -> list[CompiledSystem]:
    """A user's system is looked at anew for each schedule, as what it reads may have changed. Warband's own are not."""
    return expand_system(system, _BUILT_IN_FINGERPRINTER)


class CompiledSchedule:
    """A schedule's systems, ready to be bound to any world."""

    def __init__(self, systems: list[System], threads: int, is_plain_python: bool) -> None:
        fingerprinter = Fingerprinter()
        self.systems: list[CompiledSystem] = []
        for each in systems:
            is_reusable = each._function.__module__.startswith("warband.systems.") and not is_plain_python
            self.systems += _expand_built_in(each) if is_reusable else expand_system(each, fingerprinter)
        self.threads = 1 if is_plain_python else threads
        self.is_plain_python = is_plain_python
        self.playback_loop = RowLoop(play_back_commands, [ArgumentSource.SHARED], disjoint=False)
        self.dispatch_loop = RowLoop(job_system.dispatch_jobs, [ArgumentSource.SHARED], disjoint=False)
        self.guard_loop = RowLoop(run_guarded, [ArgumentSource.SHARED] * 3, disjoint=False)
        loops = [loop for each in self.systems for loop in (each.loop, *each.refresh_loops.values())]
        loops += [self.guard_loop] if any(each.guarded_writes for each in self.systems) else []
        loops += [self.playback_loop] if any(each.has_commands for each in self.systems) else []
        if is_plain_python:
            for loop in loops:
                loop.prepare_interpreted()
        else:
            entries: list[EntryPoint] = [self.dispatch_loop, job_system.run_worker] if threads > 1 else []
            prepare_all([*loops, tick_loop.run_ticks, *entries], fingerprinter)
