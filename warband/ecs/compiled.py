"""Systems and schedules in compiled form: what is the same for them in every world."""

from warband.ecs import runner, teamwork
from warband.ecs.commands import carry_out
from warband.ecs.declarations import ORDINAL
from warband.ecs.directory import Directory
from warband.ecs.guards import GuardedWrites, run_guarded
from warband.ecs.parameters import Commands
from warband.ecs.systems import Driver, Parameter, System
from warband.kernel.annotations import role_of, struct_layout_of
from warband.kernel.entries import Entry, Loop, Source, debugging, prepare_all
from warband.kernel.fingerprint import Survey
from warband.kernel.linker import may_call
from warband.kernel.primitives import PLAIN_FUNCTIONS


class CompiledSystem:
    """A system's compiled loop, and all else about it that is the same in every world.

    A condition or a change detector has the system that it serves as its `owner`. A condition `guards` the steps after
    it.
    """

    def __init__(self, system: System, survey: Survey, owner: System | None = None, guards: int = 0) -> None:
        self.system = system
        self.owner = owner or system
        self.guards = guards
        self._survey = survey
        sources = list(map(_source_of, system._parameters))
        self.loop = Loop(system._function, sources, system._writes_only_its_row, is_test=guards > 0)
        self.has_commands = any(part.kind is Commands for each in system._parameters for part in each.flattened())
        reached = survey.reached(system._function) if self.has_commands else []
        self.named_components = [each for each in reached if role_of(each) == "component"]
        self.guarded = GuardedWrites(system, self.named_components)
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
        if debugging() or self.loop.address in PLAIN_FUNCTIONS:
            return False
        if not self.loop.address:
            prepare_all([self.loop], self._survey)
        return not may_call(self.loop.address, Directory.reserve)  # ids are given out in order, so by one thread


def _source_of(parameter: Parameter) -> Source:
    if parameter.kind == ORDINAL:
        return Source.ORDINAL
    return Source.SPAN if parameter.is_span else Source.COLUMN if parameter.is_per_row else Source.SHARED


def steps_of(system: System, survey: Survey) -> list[CompiledSystem]:
    steps = [CompiledSystem(each, survey, system) for each in (*system._detector_systems, system)]
    condition = system._condition
    if condition is None:
        return steps
    detector_systems = [CompiledSystem(each, survey, system) for each in condition._detector_systems]
    return [*detector_systems, CompiledSystem(condition, survey, system, guards=len(steps)), *steps]


class CompiledSchedule:
    """A schedule's systems, ready to be bound to any world."""

    def __init__(self, systems: list[System], threads: int, plain: bool) -> None:
        survey = Survey()
        self.systems = [step for each in systems for step in steps_of(each, survey)]
        self.threads = 1 if plain else threads
        self.plain = plain
        self.carry_out = Loop(carry_out, [Source.SHARED], disjoint=False)
        self.share_out = Loop(teamwork.share_out, [Source.SHARED], disjoint=False)
        self.run_guarded = Loop(run_guarded, [Source.SHARED] * 3, disjoint=False)
        loops = [each.loop for each in self.systems]
        loops += [self.run_guarded] if any(each.guarded for each in self.systems) else []
        loops += [self.carry_out] if any(each.has_commands for each in self.systems) else []
        if plain:
            for loop in loops:
                loop.prepare_plain()
        else:
            entries: list[Entry] = [self.share_out, teamwork.help_out] if threads > 1 else []
            prepare_all([*loops, runner.advance, *entries], survey)
