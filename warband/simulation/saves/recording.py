"""A recording is a save, then the inputs that followed, with regular checksums.

An input is whatever the host changed between two steps, by any means. It is found by comparing the state.
"""

from contextlib import suppress
from os import PathLike
from time import monotonic
from typing import Self

from warband.ecs.internals import is_mid_tick, serialise, track_changes
from warband.errors import KernelError, SaveError, UsageError
from warband.kernel.interrupts import safe_point, uninterruptible
from warband.simulation.saves import container, saving
from warband.simulation.saves.container import Chunk, JsonObject
from warband.simulation.saves.journal import JournalWriter
from warband.simulation.saves.setup import content_entry
from warband.simulation.simulation import Simulation

CHECKSUM_INTERVAL = 60  # ticks
WRITE_INTERVAL = 1.0  # seconds, simulated or real
MAX_UNWRITTEN_BYTES = 2**22


class Recorder:
    """A recording in progress, from `Simulation.record`. Its file grows with each step, and is complete on `close`."""

    @uninterruptible
    def __init__(self, sim: Simulation, path: str | PathLike[str], tracks_inputs: bool = True) -> None:
        """Without `tracks_inputs`, steps cost nothing extra, and the host must change nothing between them."""
        if sim._recorder:
            raise UsageError("This simulation is being recorded already. Close that recorder first.")
        self._sim = sim
        self._path = path
        self._content = sim.content
        self._tracker = track_changes(sim.world) if tracks_inputs else None
        first, self._writer = saving.build_save_chunk(sim, path)
        first.manifest["entries"] = [{"checksum": sim.checksum()}]
        self._journal = JournalWriter(path, first)
        self._ticks = 0
        self._ticks_per_part = round(WRITE_INTERVAL * sim.tick_rate)
        self._begin_part()
        self._mark()
        sim._recorder = self

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @uninterruptible
    def close(self) -> None:
        if self._sim._recorder is self:
            self._record_inputs()
            self._entries.append({"checksum": self._sim.checksum()})
            self._write_part(is_last=True)

    def _step(self, ticks: int, keep_events: bool) -> None:
        """Step and record. The caller has deferred Ctrl-C, so every tick that ran is recorded."""
        self._record_inputs()
        try:
            while True:
                to_checksum = CHECKSUM_INTERVAL - self._ticks % CHECKSUM_INTERVAL
                batch = min(ticks, to_checksum, self._part_end_tick - self._ticks)
                self._run(batch, keep_events)
                if batch == to_checksum:
                    self._entries.append({"checksum": self._sim.checksum()})
                is_due = self._ticks == self._part_end_tick or monotonic() > self._due_at
                if is_due or self._part.data_bytes > MAX_UNWRITTEN_BYTES:
                    self._write_part()
                ticks -= batch
                keep_events = True
                if not ticks:
                    return
                safe_point()
        finally:
            self._mark()

    def _run(self, ticks: int, keep_events: bool) -> None:
        sim = self._sim
        before = sim.tick
        try:
            sim._run_ticks(ticks, keep_events)
        except BaseException as error:
            self._record_ticks(sim.tick - before)
            if is_mid_tick(sim.world):  # how far it got may depend on the threads, so the state is recorded
                self._record_state(fault=isinstance(error, KernelError))
            self._write_part()
            raise
        self._record_ticks(ticks)

    def _mark(self) -> None:
        if self._tracker:
            self._tracker.mark()

    def _record_ticks(self, ticks: int) -> None:
        self._ticks += ticks
        if ticks and self._entries and "ticks" in self._entries[-1]:
            self._entries[-1]["ticks"] += ticks
        elif ticks:
            self._entries.append({"ticks": ticks})

    def _record_inputs(self) -> None:
        try:
            if self._sim.content is not self._content:
                # A reload changes state in ways that a replay must not repeat, so the whole state follows it.
                self._content = self._sim.content
                self._record_state(**content_entry(self._content))
            elif self._tracker:
                changes = self._tracker.changes()
                if changes is None:
                    self._record_state()
                elif patch := self._writer.write_patch(*changes):
                    self._entries.append({"inputs": patch})
        except SaveError as error:
            self._write_part(is_last=True)
            raise SaveError(f"{self._path} ends at tick {self._sim.tick:,}, as it can hold no more. {error}") from None

    def _record_state(self, **more: object) -> None:
        self._entries.append({**more, "state": self._writer.write_state(serialise(self._sim.world))})

    def _begin_part(self) -> None:
        self._entries: list[JsonObject] = []
        self._part = Chunk({"entries": self._entries})
        self._writer.continue_in(self._part)
        self._part_end_tick = self._ticks + self._ticks_per_part
        self._due_at = monotonic() + WRITE_INTERVAL

    def _write_part(self, is_last: bool = False) -> None:
        """Append the present part. If that fails the recording ends, and the file holds the parts before."""
        self._sim._recorder = None
        try:
            with container.writing(self._path, f"The recording has ended, a little before tick {self._sim.tick:,}."):
                if self._entries:
                    self._journal.append(self._part)
                if is_last:
                    self._journal.finish(self._ticks)
                else:
                    self._begin_part()
                    self._sim._recorder = self
        finally:
            if self._sim._recorder is None:
                with suppress(OSError):  # it would only repeat the error above
                    self._journal.close()
