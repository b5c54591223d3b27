"""A simulation's schedule: the built-in systems in the order of the tick, and users' systems among them."""

from collections.abc import Sequence

from warband.ecs import Schedule, System, internals
from warband.errors import DefinitionError, UsageError, did_you_mean
from warband.simulation.feature import Feature
from warband.simulation.feature_selection import build_stages
from warband.systems.movement.neighbour_grid_build import GRID_BUILD_BEFORE_INPUT
from warband.systems.order import TICK

_OWNERS = {system: owner for systems in TICK.values() for owner, system in systems}
_INPUT = [system for _, system in TICK["input"]]
# These bring the obstacles, the navmeshes and the neighbour grid up to date. What ran before them would read scratch
# that a load or a restore has left out of date, so the name of a feature puts nothing there.
_OPENING = _INPUT[: _INPUT.index(GRID_BUILD_BEFORE_INPUT[-1]) + 1]


def build_schedule(features: Sequence[Feature], threads: int) -> Schedule:
    stages = build_stages(features)
    built_in = {stage: [each for each in systems if _is_built_in(each)] for stage, systems in stages.items()}
    schedule = Schedule(stages=built_in, threads=threads)
    internals.allow_names_in_ordering(schedule)
    for stage, systems in stages.items():
        for system in systems:
            if not _is_built_in(system):
                add_to_schedule(schedule, system, stage, features)
    return schedule


def schedule_alone(system: System, stage: str, features: Sequence[Feature]) -> Schedule:
    """A schedule of just this system, to try it out in."""
    schedule = Schedule(stages={stage: []})
    internals.allow_names_in_ordering(schedule)
    add_to_schedule(schedule, system, stage, features)
    return schedule


def schedule_apart(
    systems: Sequence[System],
    features: Sequence[Feature],
    first: Sequence[System] = (),
    last: Sequence[System] = (),
    threads: int = 1,
) -> Schedule:
    """A schedule to run between ticks, with users' systems between Warband's `first` and `last`."""
    schedule = Schedule(stages={"first": first, "own": systems, "last": last}, threads=threads)
    for system in systems:
        _require_features(system, features)
    return schedule


def add_to_schedule(schedule: Schedule, system: System, stage: str, features: Sequence[Feature]) -> None:
    """Add a user's system. A feature's name in its `before` or `after` stands for that one's systems in the stage."""
    if not isinstance(system, System):
        raise DefinitionError(f"{getattr(system, '__name__', system)!r:.60} is not a system. Mark it with @system.")
    _require_features(system, features)
    before, after = internals.names_in_ordering(system)
    later = [each for name in before for each in _systems_named(name, system, stage, features)]
    earlier = [each for name in after for each in _systems_named(name, system, stage, features)]
    if later and all(each in _OPENING for each in later):
        later = _INPUT
    built_in = _built_in_order(schedule)
    schedule.add(system, stage, before=[each for each in later if each not in _OPENING], after=earlier)
    for was, now in zip(built_in, _built_in_order(schedule), strict=False):
        if was is not now:
            schedule.remove(system)
            raise DefinitionError(
                f"System {system.name} cannot be placed: it would put {_OWNERS[now]!r} ahead of {_OWNERS[was]!r}, but "
                f"{was.name} runs before {now.name}. Drop a name from a `before` or an `after`."
            )


def _built_in_order(schedule: Schedule) -> list[System]:
    return [each for each in internals.systems_in_order(schedule) if _is_built_in(each)]


def _require_features(system: System, features: Sequence[Feature]) -> None:
    """Refuse a system that takes a bundle whose `__feature__` is off."""
    for cls in internals.bundles_of(system):
        needed = getattr(cls, "__feature__", None)
        if needed and not any(feature.name == needed for feature in features):
            raise UsageError(f"System {system.name} takes a {cls.__name__}. Add the {needed!r} feature to `features`.")


def _is_built_in(system: object) -> bool:
    return isinstance(system, System) and system in _OWNERS


def _systems_named(name: str, system: System, stage: str, features: Sequence[Feature]) -> list[System]:
    """A built-in feature that is off has none."""
    known = {*_OWNERS.values(), *(feature.name for feature in features)}
    if name not in known:
        raise DefinitionError(
            f"System {system.name} is to run before or after {name!r}, which is no feature of this simulation. "
            f"{did_you_mean(name, known)}"
        )
    named = (each for feature in features if feature.name == name for each in feature.systems.get(stage, ()))
    return [each for each in named if each is not system]
