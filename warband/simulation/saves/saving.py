"""A save is a simulation's setup and its state."""

from collections.abc import Iterable, Mapping
from os import PathLike

from warband.ecs import System
from warband.ecs.images import Image, image_of, install
from warband.ecs.schedule import MAX_THREADS
from warband.errors import UsageError
from warband.simulation import arguments
from warband.simulation.feature import Feature
from warband.simulation.saves import container
from warband.simulation.saves.container import Parcel
from warband.simulation.saves.patches import Patch, PatchReader, PatchWriter
from warband.simulation.saves.setup import new_simulation, put_setup
from warband.simulation.selection import known_stage
from warband.simulation.simulation import Simulation

Systems = Mapping[str, Iterable[System]]


def state_of(sim: Simulation) -> Image:
    return image_of(sim.world._state, left_out=sim._definitions)


def begin(sim: Simulation, state: Image) -> tuple[Parcel, PatchWriter]:
    parcel = Parcel()
    put_setup(parcel, sim)
    writer = PatchWriter(parcel)
    parcel.manifest["state"] = writer.patch({}, state)
    return parcel, writer


def save(sim: Simulation, path: str | PathLike[str]) -> None:
    container.write(path, begin(sim, state_of(sim))[0], b"SAVE")


def load(
    path: str | PathLike[str], kind: bytes, features: Iterable[Feature], systems: Systems | None, threads: int
) -> tuple[Simulation, Parcel, PatchReader]:
    threads = arguments.whole_number(threads, "threads", 1, MAX_THREADS)
    path, features = arguments.path(path), _own_features(features)
    _check_systems(systems)
    with container.reading(path):
        parcel = container.read(path, kind)
        sim = new_simulation(parcel, features, threads)
    for stage, members in (systems or {}).items():
        for system in members:
            sim._schedule.add(system, stage=stage)
    with container.reading(path):
        reader = PatchReader(parcel, sim.world._state)
        image = replace_state(sim, reader, parcel.manifest["state"])
        sim.validate()
    if systems:  # only now, as they may need the file's resources; and then once more, to give them their events
        sim._schedule.prepare(sim.world)
        _install(sim, image)
    return sim, parcel, reader


def _own_features(features: object) -> list[Feature]:
    """Names are passed over: the file says which built-in features are on."""
    given = list(features) if isinstance(features, Iterable) else [features]
    if not all(isinstance(each, Feature | str) for each in given):
        raise UsageError(f"`features` is {features!r:.60}. Give a list of your own Feature objects.")
    return [each for each in given if isinstance(each, Feature)]


def _check_systems(systems: object) -> None:
    if systems is None:
        return
    if not isinstance(systems, Mapping) or not all(isinstance(each, Iterable) for each in systems.values()):
        raise UsageError(f"`systems` is {systems!r:.60}. Give a list for each stage, as in {{'abilities': [mine]}}.")
    for stage in systems:
        known_stage(stage)


def replace_state(sim: Simulation, reader: PatchReader, whole: Patch) -> Image:
    image: Image = {}
    reader.apply(image, whole)
    _install(sim, image)
    return image


def patch_state(sim: Simulation, reader: PatchReader, patch: Patch) -> None:
    image = state_of(sim)
    reader.apply(image, patch)
    _install(sim, image)


def _install(sim: Simulation, image: Image) -> None:
    install(sim.world._state, {key: data for key, data in image.items() if key.cls not in sim._definitions})
    for feature in sim._features:
        feature.loaded(sim._context)
