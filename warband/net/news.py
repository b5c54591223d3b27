"""Named events, from the server to the clients that are near them, and from a client to its host exactly once."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from warband.components.body import Transform
from warband.ecs import World
from warband.net.taps import News, Tap
from warband.net.terms import Terms
from warband.net.wire import Kind, MalformedError, Rows, as_rows, deflated, inflated, number, packed_rows

_LABEL = 2  # bytes at the start of a row, for the event's place in the terms
_ECHO_SECONDS = 0.5  # by which the server's word on a predicted event may differ in time
_MOST_ECHOES = 1024


class Bulletin(NamedTuple):
    """Events of every class, a row for each."""

    rows: Rows
    parties: NDArray[np.int64]
    places: NDArray[np.float64]  # NaN for what goes to its parties alone
    is_for_all: NDArray[np.bool_]

    @classmethod
    def of(cls, world: World, terms: Terms, news: News) -> "Bulletin":
        """An event happens at its `position`, or else at the first of its entities that has a place."""
        count, most = sum(len(records) for _, records in news), max(len(each.shape.parties) for each in terms.events)
        rows, parties = np.zeros((count, _LABEL + terms.event_width), np.uint8), np.zeros((count, most), np.int64)
        places, (is_for_all, is_unplaced), start = np.full((count, 3), np.nan), np.zeros((2, count), bool), 0
        for label, records in news:
            shape, private = terms.events[label].shape, terms.events[label].private
            run, start = slice(start, start + len(records)), start + len(records)
            rows[run, :_LABEL] = divmod(label, 256)[::-1]
            rows[run, _LABEL : _LABEL + shape.size] = as_rows(records) & shape.mask
            for column, name in enumerate(shape.parties):
                parties[run, column] = records[name]
            if shape.is_placed and not private:
                places[run] = records["position"]
            elif not private:
                (is_unplaced if shape.parties else is_for_all)[run] = True
        for entities in parties.T:
            if (found := np.flatnonzero(is_unplaced & (entities != 0))).size:
                found = found[world.has(entities[found], Transform)]
                places[found], is_unplaced[found] = world.read(entities[found], Transform)["position"], False
        return cls(rows, parties, places, is_for_all)

    @classmethod
    def joined(cls, bulletins: Sequence["Bulletin"]) -> "Bulletin":
        return cls(*map(np.concatenate, zip(*bulletins, strict=True)))

    def rows_for(self, owned: list[int], centre: NDArray[np.float64], reach: float) -> tuple[Rows, Rows]:
        """Those that are for everyone or name one of these entities, and the others within reach."""
        is_essential = self.is_for_all.copy()
        for entity in owned:
            is_essential |= (self.parties == entity).any(axis=1)
        is_near = ((self.places - centre) ** 2).sum(axis=1) <= reach**2
        return self.rows[np.flatnonzero(is_essential)], self.rows[np.flatnonzero(is_near & ~is_essential)]


class EventMessage(NamedTuple):
    complete_to: int  # the player's own events from before this input have all been sent
    dropped: int  # events that were left out since the last message
    news: News
    inputs: list[NDArray[np.uint32]]  # for each record of the news, the latest input that the server had used


def encode_events(complete_to: int, dropped: int, rows: Rows, inputs: NDArray[np.uint32]) -> bytes:
    table = np.hstack([rows, as_rows(inputs.astype("<u4"))])[np.argsort(rows[:, 0], kind="stable")]
    return deflated(Kind.EVENTS, number(complete_to, 4) + number(dropped, 4) + packed_rows(table))


def decode_events(message: bytes, terms: Terms) -> EventMessage:
    unpacker = inflated(message)
    decoded = EventMessage(unpacker.number(4), unpacker.number(4), [], [])
    rows = unpacker.rows(_LABEL + terms.event_width + 4)
    unpacker.finish()
    labels = rows[:, 0] + 256 * rows[:, 1].astype(np.intp)
    inputs = np.frombuffer(rows[:, -4:].tobytes(), "<u4")
    for label in np.unique(labels).tolist():
        if label >= len(terms.events):
            raise MalformedError("there is no such event")
        shape, chosen = terms.events[label].shape, labels == label
        decoded.news.append((label, shape.records(rows[chosen, _LABEL : _LABEL + shape.size])))
        decoded.inputs.append(inputs[chosen])
    return decoded


@dataclass(eq=False)
class _Echo:
    """A predicted event that the host has heard of, and that the server is expected to repeat."""

    key: tuple[int, ...]
    sequence: int
    undone: bool = False  # by a rollback, so the prediction may make it again


class Newsdesk:
    """A client's events."""

    def __init__(self, world: World, terms: Terms) -> None:
        self._terms, self._window = terms, _ECHO_SECONDS * terms.tick_rate
        self._labels = [label for label, each in enumerate(terms.events) if each.predicted and each.shape.parties]
        self._tap = Tap(world, [terms.events[label].shape for label in self._labels])
        self._echoes: deque[_Echo] = deque(maxlen=_MOST_ECHOES)
        self._heard: dict[int, list[NDArray[Any]]] = {}
        self.dropped = 0  # events that the server has left out

    def clear(self) -> None:
        self._heard.clear()

    def records(self, label: int) -> NDArray[Any]:
        shape = self._terms.events[label].shape
        return shape.records(b"".join(each.tobytes() for each in self._heard.get(label, ())))

    def roll_back(self, sequence: int) -> None:
        """Call it once the server's state after this input is in place."""
        self._tap.drain()
        for echo in self._echoes:
            echo.undone |= echo.sequence > sequence

    def note_predicted(self, sequence: int, character: int, replaying: bool) -> None:
        """What only a replay makes is left for the server to tell."""
        for at, records in self._tap.drain():
            label = self._labels[at]
            for row in np.flatnonzero(records[self._terms.events[label].shape.parties[0]] == character):
                key = self._key(label, records[row])
                if echo := self._find(key, sequence, must_be_undone=True):
                    echo.sequence, echo.undone = sequence, False
                elif not replaying:
                    self._echoes.append(_Echo(key, sequence))
                    self._heard.setdefault(label, []).append(records[row : row + 1])

    def note_told(self, message: EventMessage, character: int) -> None:
        self.dropped += message.dropped
        for (label, records), inputs in zip(message.news, message.inputs, strict=True):
            is_new = np.ones(len(records), bool)
            if label in self._labels:
                for row in np.flatnonzero(records[self._terms.events[label].shape.parties[0]] == character):
                    if echo := self._find(self._key(label, records[row]), int(inputs[row]), must_be_undone=False):
                        self._echoes.remove(echo)
                        is_new[row] = False
            self._heard.setdefault(label, []).append(records[is_new])
        while self._echoes and self._echoes[0].sequence < message.complete_to - self._window:
            self._echoes.popleft()

    def _find(self, key: tuple[int, ...], sequence: int, must_be_undone: bool) -> _Echo | None:
        for echo in self._echoes:
            if echo.key == key and abs(echo.sequence - sequence) <= self._window and echo.undone >= must_be_undone:
                return echo
        return None

    def _key(self, label: int, record: Any) -> tuple[int, ...]:
        """Which event it is: its class and codes, without the measures and other entities, which may come out apart."""
        shape = self._terms.events[label].shape
        codes = [each for each in shape.layout.fields if each.layout.dtype.kind in "iu"]
        return (label, *(int(record[each.name]) for each in codes if each.name not in shape.parties))
