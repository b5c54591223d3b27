"""A recording is a save, then the inputs that followed, with regular checksums.

An input is whatever the host changed between two steps, by any means. It is found by comparing the state.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from os import PathLike
from typing import Any, Self

import warband
from warband.errors import ReplayError, UsageError
from warband.simulation.feature import Feature
from warband.simulation.saves import container, saving
from warband.simulation.saves.setup import documents_of, whole_content
from warband.simulation.simulation import Simulation

CHECKSUM_EVERY = 60  # ticks


class Recorder:
    """What `Simulation.record` gives. The file holds the start at once, and all the rest on `close`."""

    def __init__(self, sim: Simulation, path: str | PathLike[str], watching: bool = True) -> None:
        """When not `watching`, steps cost nothing extra, and the host changes the state only within `_inputs`."""
        if sim._recorder:
            raise UsageError("This simulation is being recorded already. Close that recorder first.")
        self._sim, self._path, self._watching, self._content = sim, path, watching, sim.content
        state = saving.state_of(sim)
        self._parcel, self._writer = saving.begin(sim, state)
        self._state = state if watching else {}
        self._entries: list[dict[str, Any]] = [{"checksum": sim.checksum()}]
        self._parcel.manifest["entries"] = self._entries
        self._unchecked = 0  # ticks since the latest checksum
        container.write(path, self._parcel, b"RECD")  # so that a path that cannot be written fails now
        sim._recorder = self

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._sim._recorder is self:
            if self._watching:
                self._note_inputs()
            self._entries.append({"checksum": self._sim.checksum()})
            container.write(self._path, self._parcel, b"RECD")
            self._sim._recorder = None

    @contextmanager
    def _inputs(self) -> Iterator[None]:
        self._state = saving.state_of(self._sim)
        yield
        self._note_inputs()

    def _step(self, ticks: int, keep_events: bool) -> None:
        sim = self._sim
        if self._watching:
            self._note_inputs()
        try:
            sim._run(0, keep_events)  # lets go of the events of the step before
            while ticks:
                batch = min(ticks, CHECKSUM_EVERY - self._unchecked)
                if "ticks" not in self._entries[-1]:
                    self._entries.append({"ticks": 0})
                self._entries[-1]["ticks"] += batch  # beforehand, so that a replay meets any fault too
                sim._run(batch, keep_events=True)
                ticks, self._unchecked = ticks - batch, (self._unchecked + batch) % CHECKSUM_EVERY
                if not self._unchecked:
                    self._entries.append({"checksum": sim.checksum()})
        finally:
            self._state = saving.state_of(sim) if self._watching else {}

    def _note_inputs(self) -> None:
        sim = self._sim
        if sim.content is not self._content:
            # A reload changes state in ways that a replay must not repeat, so the whole state follows it.
            self._content, self._state = sim.content, saving.state_of(sim)
            self._entries.append({"content": documents_of(sim.content), "state": self._writer.patch({}, self._state)})
        before, self._state = self._state, saving.state_of(sim)
        if patch := self._writer.patch(before, self._state):
            self._entries.append({"inputs": patch})


def replay(
    path: str | PathLike[str],
    features: Iterable[Feature],
    systems: saving.Systems | None,
    threads: int,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Simulation:
    sim, parcel, reader = saving.load(path, b"RECD", features, systems, threads)
    with container.reading(path):
        entries = [dict(entry) for entry in parcel.manifest["entries"]]
        if not all(type(n := entry.get("ticks", 0)) is int and 0 <= n <= CHECKSUM_EVERY for entry in entries):
            raise ValueError("an entry has an impossible number of ticks")
    done, total, agreed = 0, sum(entry.get("ticks", 0) for entry in entries), sim.tick
    for entry in entries:
        with container.reading(path):
            if "content" in entry:
                sim.reload(whole_content(entry["content"]))
                saving.replace_state(sim, reader, entry["state"])
            if "inputs" in entry:
                saving.patch_state(sim, reader, entry["inputs"])
        if "ticks" in entry:
            sim.step(entry["ticks"])
            progress(done := done + entry["ticks"], total)
        if "checksum" in entry:
            if sim.checksum() != entry["checksum"]:
                raise ReplayError(_mismatch(path, agreed, sim.tick, parcel.manifest.get("written_by")))
            agreed = sim.tick
    return sim


def _mismatch(path: object, agreed: int, tick: int, version: object) -> str:
    cause = "Give it the same features and systems of your own; `check_rewind` finds one that is not deterministic."
    if version != warband.__version__:
        cause = f"It was recorded by Warband {version}, whose rules may differ. Replay it with that release."
    return f"The replay of {path} goes another way between ticks {agreed:,} and {tick:,}. {cause}"
