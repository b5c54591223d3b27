"""A channel holds the events of one type until every system that reads them has seen them.

Events are numbered from 0 in the order they were sent. Each reader has a cursor: the number of its next event.
"""

import weakref
from collections.abc import Container, Iterable
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from warband.ecs.change_detection import detector_of
from warband.ecs.storage.spans import set_spans
from warband.kernel import EMPTY, Buffer, Mut, Span, jit, local, struct, u8
from warband.kernel.annotations import struct_layout_of
from warband.kernel.containers import free_old_blocks
from warband.kernel.interrupts import uninterruptible
from warband.kernel.primitives import address_of, load_word, move_bytes
from warband.kernel.span import MEMORY, Pointer, array_address
from warband.kernel.struct_layout import StructLayout

NEVER = 2**62  # the cursor of a reader that no longer exists


@struct
class EventLog:
    """The events of one type, as compiled code sees them."""

    size: int  # of an event, in bytes
    drops_each_tick: bool = False  # read events are dropped at each tick, and not only at each run
    first: int = 0  # the number of the oldest event that is kept
    end: int = 0  # the number that the next event will have
    run_start: int = 0  # the first event of the latest run
    tick_start: int = 0  # the first event of the latest tick, where a new reader begins
    held_from: int = NEVER  # this event and later ones were sent ahead of the next run, and count as that run's
    cursors: Span[int] = EMPTY  # their addresses
    data: Buffer[u8] = EMPTY

    @jit
    def extend(self: Mut["EventLog"], address: int, byte_count: int) -> None:
        used = len(self.data)
        self.data.set_length(used + byte_count)
        move_bytes(address_of(self.data.items) + used, address, byte_count)
        self.end += byte_count // self.size

    @jit
    def begin_run(self: Mut["EventLog"], keeps_events: bool) -> None:
        if not keeps_events:
            self.run_start = min(self.end, self.held_from)
            if self.run_start > self.first:
                self.drop_read_events(self.run_start)
        self.held_from = NEVER

    @jit
    def begin_tick(self: Mut["EventLog"]) -> None:
        if self.first != self.end and self.drops_each_tick:
            self.drop_read_events(self.end)
        if self.tick_start != self.end:
            self.tick_start = self.end
            free_old_blocks(address_of(self.data.items))

    @jit
    def drop_read_events(self: Mut["EventLog"], before: int) -> None:
        oldest = before
        for cursor in self.cursors:
            oldest = min(oldest, load_word(cursor))
        if oldest > self.first:
            unseen = self.data[(oldest - self.first) * self.size :]
            move_bytes(address_of(self.data.items), address_of(unseen), len(unseen))
            self.data.items = self.data[: len(unseen)]
            self.first = oldest


@struct
class EventLogs:
    """The logs that a run maintains."""

    all: Span[Pointer[Mut[EventLog]]] = EMPTY


_LOG = struct_layout_of(EventLog)
_FIRST, _END, _HELD, _DATA = (_LOG.by_name[name].offset // 8 for name in ("first", "end", "held_from", "data"))
_LENGTH = _DATA + 1
_CAPACITY = _DATA + 2


class EventReader(Protocol):
    """A system, as a channel knows it."""

    name: str


def reader_names(readers: Iterable[EventReader]) -> dict[str, EventReader]:
    """The readers by their names in a file. The second of one name is `name #2`."""
    named: dict[str, EventReader] = {}
    for reader in readers:
        named[_unique_name(reader, named)] = reader
    return named


def _unique_name(reader: EventReader, taken: Container[str]) -> str:
    name = reader.name
    nth = 1
    while name in taken:
        nth += 1
        name = f"{reader.name} #{nth}"
    return name


class EventChannel:
    """The Python side of one event type's log, with its readers' cursors."""

    def __init__(self, layout: StructLayout) -> None:
        self.layout = layout
        self.log = local(EventLog(layout.size, drops_each_tick=detector_of(layout.cls) is not None))
        self._words = MEMORY[address_of(self.log) : address_of(self.log) + _LOG.size].cast("q")
        self.marks = self._words[_FIRST : _FIRST + 4]  # the log's first, end, run_start and tick_start, quick to reach
        self.end_address = address_of(self.log) + 8 * _END
        self.cursors: weakref.WeakKeyDictionary[EventReader, NDArray[np.int64]] = weakref.WeakKeyDictionary()
        self._all_cursors: list[tuple[NDArray[np.int64], object]] = []
        self.is_primary = False  # the schedule that owns the world's clock maintains it, and no secondary one does
        self.secondary_readers: weakref.WeakSet[EventReader] = weakref.WeakSet()  # readers in secondary schedules only
        self.pending_cursors: dict[str, int] = {}  # cursors from a file, by the name of a reader that is not here yet

    @property
    def held_from(self) -> int:
        return self._words[_HELD]

    @held_from.setter
    def held_from(self, number: int) -> None:
        self._words[_HELD] = number

    def saved_cursors(self) -> dict[str, NDArray[np.int64]]:
        """The cursors that files and checksums cover, by the reader's name."""
        names = reader_names(reader for reader in self.cursors if reader not in self.secondary_readers)
        return {name: self.cursors[reader] for name, reader in names.items()}

    def cursor_of(self, reader: EventReader) -> NDArray[np.int64]:
        if reader not in self.cursors:
            start = -1
            if self.pending_cursors:
                start = self.pending_cursors.pop(_unique_name(reader, self.saved_cursors()), -1)
            if start < self.log.first:
                start = max(self.log.first, self.log.tick_start)
            cursor = self.cursors[reader] = np.array([start])
            finaliser = weakref.ref(reader, lambda _: cursor.fill(NEVER))  # held here, so that it goes with the world
            self._all_cursors = [*(each for each in self._all_cursors if each[0][0] != NEVER), (cursor, finaliser)]
            self._addresses = np.array([array_address(each) for each, _ in self._all_cursors])
            set_spans(self.log, cursors=self._addresses)
        return self.cursors[reader]

    def remove_reader(self, reader: EventReader) -> None:
        """Remove a reader, so that no more events are kept for it."""
        if reader in self.cursors:
            self.cursors.pop(reader).fill(NEVER)

    def send(self, records: NDArray[np.generic]) -> None:
        """Append events. Where there is room it writes the log's words itself, as accessors take ten times as long."""
        words = self._words
        count = records.nbytes
        start = words[_DATA] + words[_LENGTH]
        if words[_LENGTH] + count > words[_CAPACITY]:
            self.log.extend(array_address(records), count)
        else:
            MEMORY[start : start + count] = records.tobytes()
            words[_LENGTH] += count
            words[_END] += count // self.layout.size

    def events_since(self, number: int) -> NDArray[np.void]:
        """A copy of the kept events from this number on."""
        skipped = max(number - self._words[_FIRST], 0) * self.layout.size
        return np.frombuffer(bytearray(self.retained_bytes()[skipped:]), self.layout.dtype)

    def latest_run_events(self) -> NDArray[np.void]:
        start = max(self.marks[2], self.marks[0])
        return self.events_since(start)[: max(self.held_from - start, 0)]

    def retained_bytes(self) -> memoryview:
        """The bytes of the events that are kept."""
        return MEMORY[self._words[_DATA] : self._words[_DATA] + self._words[_LENGTH]]

    def retained_events(self) -> NDArray[np.void]:
        """A writable view of the events that are kept."""
        return np.frombuffer(self.retained_bytes(), self.layout.dtype)

    def set_retained_bytes(self, data: bytes | memoryview) -> None:
        """Replace the bytes of the events that are kept."""
        if len(data) > self._words[_CAPACITY]:
            self.log.data.set_length(len(data))
        self._words[_LENGTH] = len(data)
        self.retained_bytes()[:] = data


class EventChannels(dict[type, EventChannel]):
    """A world's channels, by event class."""

    def __init__(self) -> None:
        self.logs = local(EventLogs())
        self._log_addresses = np.empty(0, np.int64)
        self.restore_count = 0  # each may have replaced events, and left their count as it was

    def of(self, layout: StructLayout) -> EventChannel:
        if layout.cls not in self:
            self._add(layout)
        return self[layout.cls]

    @uninterruptible
    def _add(self, layout: StructLayout) -> None:
        self[layout.cls] = EventChannel(layout)
        self._log_addresses = np.append(self._log_addresses, address_of(self[layout.cls].log))
        set_spans(self.logs, all=self._log_addresses)
