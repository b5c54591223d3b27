"""The events that wait on the server until the path to one client has room for them."""

from collections import deque
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from warband.ecs.reflection import ByteRows
from warband.net.protocol.wire import encode_to_fit
from warband.net.replication.events import encode_events

MAX_ESSENTIAL_WAIT = 30.0  # seconds, after which the connection ends
MAX_NEARBY_WAIT = 10.0  # seconds, after which the event is dropped
_MAX_OVERLOADED_WAIT = 0.5  # seconds; the same, on a path that is overloaded
_OVERLOADED_AFTER = 3.0  # seconds of sending without emptying the queue
_MAX_PAUSE = 0.25  # seconds between two sends that count towards that


class _QueuedEvents(NamedTuple):
    queued_at: float
    last_applied: int  # the number of the latest input that the server had used
    rows: ByteRows


class EventQueue:
    """One client's outgoing events, in two priorities.

    *Essential* events are those that name the player's entities, and those for everyone. They go first, and none is
    dropped.

    The others happened nearby. After a burst or an outage they all arrive, late. If they keep coming faster than the
    path takes them, the stale ones are dropped, and the client is told how many.
    """

    def __init__(self) -> None:
        self._essential: deque[_QueuedEvents] = deque()
        self._nearby: deque[_QueuedEvents] = deque()
        self._dropped = 0  # since the last message
        self._behind_for = 0.0  # seconds
        self._taken_at = 0.0  # the time of the last `take`
        self._last_applied = 0  # and its `last_applied`

    def add(self, essential: ByteRows, nearby: ByteRows, last_applied: int, now: float) -> None:
        for queue, rows in (self._essential, essential), (self._nearby, nearby):
            if len(rows):
                queue.append(_QueuedEvents(now, last_applied, rows))
        self._drop_stale(now)

    def disconnect_reason(self, now: float) -> str | None:
        """The reason to end the connection, if there is one."""
        if self._essential and now - self._essential[0].queued_at > MAX_ESSENTIAL_WAIT:
            return f"The connection is too slow: events have waited for {MAX_ESSENTIAL_WAIT:g} s."
        return None

    def take(self, max_size: int, last_applied: int, now: float) -> bytes | None:
        """A message of at most `max_size` bytes, or of one event."""
        self._drop_stale(now)
        message = (
            self._build_message(max_size, last_applied) if self._essential or self._nearby or self._dropped else None
        )
        if not self._nearby:
            self._behind_for = 0.0
        elif last_applied != self._last_applied:  # inputs are coming, so this is no outage
            self._behind_for += min(now - self._taken_at, _MAX_PAUSE)
        self._taken_at = now
        self._last_applied = last_applied
        return message

    def _drop_stale(self, now: float) -> None:
        max_wait = _MAX_OVERLOADED_WAIT if self._behind_for > _OVERLOADED_AFTER else MAX_NEARBY_WAIT
        while self._nearby and now - self._nearby[0].queued_at > max_wait:
            self._dropped += len(self._nearby.popleft().rows)

    def _build_message(self, max_size: int, last_applied: int) -> bytes:
        rows, inputs = self._peek_first(max_size)  # an event takes a byte at the least
        complete_before_input = self._essential[0].last_applied if self._essential else last_applied
        dropped = self._dropped
        self._dropped = 0
        message, count = encode_to_fit(
            lambda n: encode_events(complete_before_input, dropped, rows[:n], inputs[:n]), len(rows), max_size
        )
        self._remove_first(count)
        return message

    def _peek_first(self, limit: int) -> tuple[ByteRows, NDArray[np.uint32]]:
        """The first events' rows, and the input that each came after."""
        rows = []
        inputs = []
        for batch in (*self._essential, *self._nearby):
            if limit <= 0:
                break
            rows.append(batch.rows[:limit])
            inputs.append(np.full(len(rows[-1]), batch.last_applied, np.uint32))
            limit -= len(batch.rows)
        if not rows:
            return np.empty((0, 1), np.uint8), np.empty(0, np.uint32)
        return np.concatenate(rows), np.concatenate(inputs)

    def _remove_first(self, count: int) -> None:
        while count > 0:
            queue = self._essential or self._nearby
            batch = queue.popleft()
            if count < len(batch.rows):
                queue.appendleft(batch._replace(rows=batch.rows[count:]))
            count -= len(batch.rows)
