"""Loading: making a simulation from a file, perhaps with features, content and names that are newer than it."""

from collections.abc import Iterable, Mapping
from functools import partial
from os import PathLike
from typing import Any, NamedTuple

from warband import arguments
from warband.content.loading.layers import Source
from warband.ecs import System
from warband.ecs.internals import classes_in_use, deserialise, register_component
from warband.ecs.schedule import MAX_THREADS
from warband.ecs.state.serialisation import SerialisedState
from warband.errors import UsageError
from warband.kernel.interrupts import safe_point, with_safe_points
from warband.simulation.feature import Feature
from warband.simulation.feature_selection import (
    CompleteSources,
    as_feature,
    as_source_list,
    as_stage,
    load_feature_content,
    select_features,
)
from warband.simulation.features.script import SCRIPT_FEATURE
from warband.simulation.saves import container, renames, upgrading
from warband.simulation.saves.container import Chunk
from warband.simulation.saves.patches import PatchReader
from warband.simulation.saves.renames import Renamed, Renames
from warband.simulation.saves.setup import saved_content, saved_features, saved_level
from warband.simulation.scheduling import add_to_schedule
from warband.simulation.simulation import Simulation

Systems = Mapping[str, Iterable[System]]


class LoadOptions(NamedTuple):
    """The checked arguments of `Simulation.load` or `Simulation.replay`."""

    features: list[Feature]
    systems: Systems
    threads: int
    renamed: Renamed
    content: list[Source]


def checked_options(
    features: object = (),
    systems: object = None,
    threads: object = 1,
    renamed: object = None,
    content: Iterable[Source] = (),
) -> LoadOptions:
    """Check the arguments before the file is opened, so that a wrong one is not blamed on it."""
    given: list[Any] = (
        list(features) if isinstance(features, Iterable) and not isinstance(features, str) else [features]
    )
    if not all(isinstance(each, Feature | str) for each in given):
        raise UsageError(
            f"`features` is {features!r:.60}. Give a list of your own Feature objects, and built-in names."
        )
    systems = {} if systems is None else systems
    if not isinstance(systems, Mapping) or not all(isinstance(each, Iterable) for each in systems.values()):
        raise UsageError(f"`systems` is {systems!r:.60}. Give a list for each stage, as in {{'abilities': [mine]}}.")
    return LoadOptions(
        [as_feature(each) for each in given if each != SCRIPT_FEATURE.name],
        {as_stage(stage): list(members) for stage, members in systems.items()},
        arguments.as_integer(threads, "threads", 1, MAX_THREADS),
        renames.checked_renames(renamed),
        as_source_list(content),
    )


@with_safe_points
def load(path: str | PathLike[str], options: LoadOptions) -> Simulation:
    path = arguments.as_path(path)
    with container.reading(path):
        chunk = container.read(path, b"SAVE")
    return load_from_chunk(path, chunk, options, adds_features=True)[0]


def load_from_chunk(
    path: object, chunk: Chunk, options: LoadOptions, adds_features: bool
) -> tuple[Simulation, PatchReader]:
    """The simulation in a save or in a recording's first chunk, and the reader for any later patches."""
    manifest = chunk.manifest
    with container.reading(path):
        old_features = saved_features(manifest, options.features)
        old_sources = saved_content(manifest, old_features)
        level = saved_level(chunk)
    enabled = {feature.name for feature in old_features}
    new_features = [each for each in options.features if each.name not in enabled and adds_features]
    features = select_features([*old_features, *new_features])
    sources = old_sources
    old_content = None
    if new_features or not upgrading.is_layered_already(options.content, old_sources):
        with container.reading(path):
            old_content = load_feature_content(old_features, old_sources)
        sources = upgrading.upgraded_sources(old_content, old_features, features, options.content)
        load_feature_content(features, sources)  # so that a mistake in the new files is reported as theirs
    elif options.content:  # so that a reload reads the files
        sources = CompleteSources(
            [*old_sources[: -len(options.content)], *options.content], old_sources.first_user_source
        )
    safe_point()
    sim = Simulation.__new__(Simulation)
    with container.reading(path):
        sim._assemble(level, manifest["seed"], manifest["tick_rate"], options.threads, sources, features)
        sim._start_features(old_features)
    for stage, members in options.systems.items():
        for system in members:
            add_to_schedule(sim._schedule, system, stage, features)
    with container.reading(path):
        reader = PatchReader(
            chunk,
            classes_in_use(sim.world, sim._schedule),
            Renames(chunk.version, options.renamed),
            partial(register_component, sim.world),
        )
        arrays = reader.read_state(manifest["state"])
        if old_content:
            deserialise(sim.world, arrays)
            upgrading.upgrade(sim, old_content, old_features)
        else:
            replace_state(sim, arrays)
        sim.validate()
    sim._prepare_schedule()  # only now, as the systems may need the file's resources
    return sim, reader


def replace_state(sim: Simulation, arrays: SerialisedState) -> None:
    deserialise(sim.world, arrays)
    for feature in sim._features:
        feature.loaded(sim._context)
