"""The order of a schedule's systems: by stage, then as `before` and `after` ask, and otherwise as they were given."""

from typing import NamedTuple

from warband.ecs.systems import System
from warband.errors import DefinitionError


class ScheduleEntry(NamedTuple):
    """A system with its stage and its ordering constraints."""

    system: System
    stage: str
    before: tuple[System, ...]
    after: tuple[System, ...]


def sort_systems(stages: list[str], entries: list[ScheduleEntry]) -> list[ScheduleEntry]:
    """Sort the systems topologically. A constraint that names a system outside the schedule is ignored."""
    by_system = {entry.system: entry for entry in entries}
    earlier: dict[System, list[System]] = {entry.system: [] for entry in entries}
    for entry in entries:
        pairs = [(each, entry.system) for each in entry.after] + [(entry.system, each) for each in entry.before]
        for first, second in (pair for pair in pairs if all(each in by_system for each in pair)):
            if stages.index(by_system[first].stage) > stages.index(by_system[second].stage):
                raise DefinitionError(
                    f"{first.name} is to run before {second.name}, but its stage {by_system[first].stage!r} comes "
                    f"after {by_system[second].stage!r}. Move one of them to another stage."
                )
            earlier[second].append(first)
    placed: dict[System, ScheduleEntry] = {}

    def place(system: System, waiting: list[System]) -> None:
        if system in waiting:
            cycle = " after ".join(each.name for each in [*waiting[waiting.index(system) :], system])
            raise DefinitionError(f"These systems wait for each other: {cycle}. Drop one `before` or `after`.")
        if system not in placed:
            for each in earlier[system]:
                place(each, [*waiting, system])
            placed[system] = by_system[system]

    for entry in sorted(entries, key=lambda entry: stages.index(entry.stage)):
        place(entry.system, [])
    return list(placed.values())
