"""Replay: running a recording again, a part at a time, and verifying its checksums."""

from collections.abc import Callable, Iterator
from os import PathLike
from typing import NamedTuple

import warband
from warband import arguments
from warband.ecs.internals import apply_changes, is_mid_tick, types_named_by
from warband.errors import KernelError, ReplayError, SaveError
from warband.kernel.interrupts import safe_point, with_safe_points
from warband.simulation.saves import container, loading
from warband.simulation.saves.container import JsonObject
from warband.simulation.saves.journal import JournalReader
from warband.simulation.saves.loading import LoadOptions
from warband.simulation.saves.patches import PatchReader
from warband.simulation.saves.recording import CHECKSUM_INTERVAL
from warband.simulation.saves.setup import saved_content
from warband.simulation.simulation import Simulation

Progress = Callable[[int, int | None], None]  # takes the ticks done, and their total if the recording was closed


class _Mismatch(NamedTuple):
    """The ticks between which a replay diverged from its recording."""

    verified_tick: int
    tick: int


@with_safe_points
def replay(
    path: str | PathLike[str],
    options: LoadOptions,
    progress: Progress = lambda done, total: None,
    *,
    verify: bool = True,
) -> Simulation:
    path = arguments.as_path(path)
    with container.reading(path):
        file = open(path, "rb")  # noqa: SIM115 - only errors in reading are the file's
    mismatches = []
    with file:
        # Checksums hold the names of classes that come into use after the first chunk, which does not say whether
        # they are the names from before `renamed` or after. So the second is tried if the first fails.
        for predates_renames in (True, False) if options.renamed else (False,):
            with container.reading(path):
                journal = JournalReader(file)
            sim, reader = loading.load_from_chunk(path, journal.first, options, adds_features=False)
            with types_named_by(sim.world, reader.saved_naming(predates_renames)):
                mismatch = _run_entries(path, journal, sim, reader, progress, verify)
            if mismatch is None:
                return sim
            mismatches.append(mismatch)
            file.seek(0)
    raise ReplayError(_mismatch_message(path, max(mismatches), journal.first.manifest.get("written_by")))


def _run_entries(
    path: object, journal: JournalReader, sim: Simulation, reader: PatchReader, progress: Progress, verify: bool
) -> _Mismatch | None:
    done = 0
    verified_tick = sim.tick
    fault = None
    has_diverged = False
    for entry in _read_entries(path, journal, reader):
        fault = _fault_of_next_tick(sim) if entry.get("fault") else fault
        missed_fault = entry.get("fault") and fault is None
        if verify or "inputs" not in entry:
            with container.reading(path):
                _apply_entry(sim, reader, entry)
        else:
            _apply_unverified_inputs(path, sim, reader, entry, has_diverged)
        if "ticks" in entry:
            sim.step(entry["ticks"])
            done += entry["ticks"]
            fault = None
            progress(done, journal.ticks)
        if not has_diverged:
            has_diverged = bool(missed_fault) or ("checksum" in entry and sim.checksum() != entry["checksum"])
        if has_diverged and verify:
            return _Mismatch(verified_tick, sim.tick)
        verified_tick = sim.tick if "checksum" in entry else verified_tick
        safe_point()
    if fault:  # the recorded program got no further
        raise fault
    return None


def _read_entries(path: object, journal: JournalReader, reader: PatchReader) -> Iterator[JsonObject]:
    with container.reading(path):
        yield from _checked_entries(journal.first.manifest["entries"])
        for part in journal.parts():
            reader.continue_in(part)
            yield from _checked_entries(part.manifest["entries"])


def _checked_entries(entries: list[JsonObject]) -> Iterator[JsonObject]:
    for entry in map(dict, entries):
        if type(ticks := entry.get("ticks", 0)) is not int or not 0 <= ticks <= CHECKSUM_INTERVAL:
            raise ValueError("an entry has an impossible number of ticks")
        yield entry


def _fault_of_next_tick(sim: Simulation) -> KernelError | None:
    try:
        sim.step()
    except KernelError as error:
        return error
    return None


def _apply_entry(sim: Simulation, reader: PatchReader, entry: JsonObject) -> None:
    if "content" in entry:
        sources = saved_content(entry, sim._features)
        sim._replace_content(sim._load_content(sources), sources)
    if "state" in entry:
        loading.replace_state(sim, reader.read_state(entry["state"]))
    if "inputs" in entry:
        apply_changes(sim.world, reader.read_changes(entry["inputs"]))
        for feature in sim._features:
            feature.loaded(sim._context)


def _apply_unverified_inputs(
    path: object, sim: Simulation, reader: PatchReader, entry: JsonObject, has_diverged: bool
) -> None:
    """Inputs are edits of the recorded state's rows, so on another state they may fail, or break an invariant."""
    tick = sim.tick
    try:
        with container.reading(path):
            _apply_entry(sim, reader, entry)
            if has_diverged and not is_mid_tick(sim.world):
                sim.validate()
    except SaveError as error:
        raise ReplayError(
            f"The replay of {path} has gone so far another way that the inputs of tick {tick:,} do not fit its state. "
            "Replay it with the release, features and systems that recorded it."
        ) from error


def _mismatch_message(path: object, mismatch: _Mismatch, version: object) -> str:
    verified_tick, tick = mismatch
    cause = "Give it the same features and systems of your own; `check_rewind` finds one that is not deterministic."
    if version != warband.__version__:
        cause = (
            f"It was recorded by Warband {version}, whose rules may differ. Replay it with that release, or run its "
            "inputs under the present rules with `verify=False` or `warband replay --no-verify`."
        )
    return f"The replay of {path} goes another way between ticks {verified_tick:,} and {tick:,}. {cause}"
