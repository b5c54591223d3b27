"""The clock of a bare world that several processors run. Each counts its own ticks, so that a frame counts once."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from warband.ecs import Time


class _Reading(NamedTuple):
    tick: int
    seconds: float


class SharedClock:
    """Between turns the world's `Time` is that of the processor that is furthest on.

    A frame ends when a processor takes its second turn. One that has missed a frame goes on from the world's time.
    """

    def __init__(self) -> None:
        self.members = 0  # that have ever joined
        self.runs = 0  # the turns that have run a tick
        self._left: _Reading | None = None  # the world's, after the latest turn
        self._frame_start = _Reading(0, 0.0)
        self._last_frame: dict[int, _Reading] = {}  # by member, after its turn
        self._this_frame: dict[int, _Reading] = {}

    def join(self, time: Time) -> int:
        """A new member, which starts from now."""
        self.members += 1
        member = self.members
        self._last_frame[member] = _read(time)
        return member

    @contextmanager
    def turn(self, member: int, time: Time) -> Iterator[None]:
        """Set the world's time to a member's own, for its part of a frame."""
        now = _read(time)
        if now != self._left or member in self._this_frame:
            # If the host has set the clock, by a restore or by a run of its own, all go on from there.
            self._last_frame = self._this_frame if now == self._left else {}
            self._this_frame = {}
            self._frame_start = now
        start = self._last_frame.get(member, self._frame_start)
        if start != now:
            time.tick, time.seconds = start
        try:
            yield
        finally:
            end = self._this_frame[member] = _read(time)
            self.runs += end != start
            self._left = _Reading(max(now.tick, end.tick), max(now.seconds, end.seconds))
            if self._left != end:
                time.tick, time.seconds = self._left


def _read(time: Time) -> _Reading:
    return _Reading(time.tick, time.seconds)
