"""Event replication: named events go from the server to the clients near them, and reach each host exactly once."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from warband.components.body import Transform
from warband.ecs import World
from warband.ecs.internals import EventCapture, EventGroups
from warband.ecs.reflection import ByteRows, StructuredArray
from warband.net.protocol.schema import Schema
from warband.net.protocol.wire import (
    MalformedError,
    MessageKind,
    as_byte_rows,
    deflate_message,
    inflate_message,
    pack_rows,
    pack_uint,
)

_TYPE_BYTES = 2  # at the start of a row, for the event's index in the schema
_MATCH_SECONDS = 0.5  # by which the server's copy of a predicted event may differ in time
_MAX_UNCONFIRMED = 1024


class EventBatch(NamedTuple):
    """Events of every type, a row for each, with what decides who is sent them."""

    rows: ByteRows
    entities: NDArray[np.int64]  # those that each event names
    positions: NDArray[np.float64]  # NaN for an event that goes only to the owners of its entities
    is_broadcast: NDArray[np.bool_]

    @classmethod
    def from_groups(cls, world: World, schema: Schema, groups: EventGroups) -> "EventBatch":
        """An event happens at its `position`, or else at the first of its entities that has a `Transform`."""
        count = sum(len(records) for _, records in groups)
        rows = np.zeros((count, _TYPE_BYTES + schema.event_width), np.uint8)
        entities = np.zeros((count, max(len(each.codec.entity_fields) for each in schema.events)), np.int64)
        positions = np.full((count, 3), np.nan)
        is_broadcast = np.zeros(count, bool)
        needs_position = np.zeros(count, bool)
        start = 0
        for type_index, records in groups:
            spec = schema.events[type_index]
            codec = spec.codec
            group = slice(start, start + len(records))
            start = group.stop
            rows[group, :_TYPE_BYTES] = divmod(type_index, 256)[::-1]
            rows[group, _TYPE_BYTES : _TYPE_BYTES + codec.size] = as_byte_rows(records) & codec.mask
            for column, name in enumerate(codec.entity_fields):
                entities[group, column] = records[name]
            if codec.has_position and not spec.private:
                positions[group] = records["position"]
            elif not spec.private:
                (needs_position if codec.entity_fields else is_broadcast)[group] = True
        for ids in entities.T:
            if (found := np.flatnonzero(needs_position & (ids != 0))).size:
                found = found[world.has(ids[found], Transform)]
                positions[found] = world.read(ids[found], Transform)["position"]
                needs_position[found] = False
        return cls(rows, entities, positions, is_broadcast)

    @classmethod
    def joined(cls, batches: Sequence["EventBatch"]) -> "EventBatch":
        return cls(*map(np.concatenate, zip(*batches, strict=True)))

    def rows_for(self, owned: list[int], centre: NDArray[np.float64], reach: float) -> tuple[ByteRows, ByteRows]:
        """The essential events, which are broadcast or name one of these entities; and the others within reach."""
        is_essential = self.is_broadcast.copy()
        for entity in owned:
            is_essential |= (self.entities == entity).any(axis=1)
        is_near = ((self.positions - centre) ** 2).sum(axis=1) <= reach**2
        return self.rows[np.flatnonzero(is_essential)], self.rows[np.flatnonzero(is_near & ~is_essential)]


class EventMessage(NamedTuple):
    """A decoded message of events."""

    complete_before_input: int  # the player's own events from before this input have all been sent
    dropped: int  # events that were left out since the last message
    groups: EventGroups
    inputs: list[NDArray[np.uint32]]  # for each record of each group, the latest input that the server had used


def encode_events(complete_before_input: int, dropped: int, rows: ByteRows, inputs: NDArray[np.uint32]) -> bytes:
    table = np.hstack([rows, as_byte_rows(inputs.astype("<u4"))])[np.argsort(rows[:, 0], kind="stable")]
    return deflate_message(
        MessageKind.EVENTS, pack_uint(complete_before_input, 4) + pack_uint(dropped, 4) + pack_rows(table)
    )


def decode_events(message: bytes, schema: Schema) -> EventMessage:
    unpacker = inflate_message(message)
    decoded = EventMessage(unpacker.read_uint(4), unpacker.read_uint(4), [], [])
    rows = unpacker.read_rows(_TYPE_BYTES + schema.event_width + 4)
    unpacker.expect_end()
    type_indices = rows[:, 0] + 256 * rows[:, 1].astype(np.intp)
    inputs = np.frombuffer(rows[:, -4:].tobytes(), "<u4")
    for type_index in np.unique(type_indices).tolist():
        if type_index >= len(schema.events):
            raise MalformedError("there is no such event")
        codec = schema.events[type_index].codec
        chosen = type_indices == type_index
        decoded.groups.append((type_index, codec.records(rows[chosen, _TYPE_BYTES : _TYPE_BYTES + codec.size])))
        decoded.inputs.append(inputs[chosen])
    return decoded


@dataclass(eq=False)
class _UnconfirmedEvent:
    """A predicted event that was reported to the host, and that the server is expected to repeat."""

    key: tuple[int, ...]
    sequence: int  # of the input that caused it
    undone: bool = False  # by a rollback, so the prediction may make it again


class EventReceiver:
    """A client's events: those that it predicts and those from the server, with the duplicates removed."""

    def __init__(self, world: World, schema: Schema) -> None:
        self._schema = schema
        self._window = _MATCH_SECONDS * schema.tick_rate
        self._predicted = [at for at, each in enumerate(schema.events) if each.predicted and each.codec.entity_fields]
        self._capture = EventCapture(world, [schema.events[at].codec.layout for at in self._predicted])
        self._unconfirmed: deque[_UnconfirmedEvent] = deque(maxlen=_MAX_UNCONFIRMED)
        self._reported: dict[int, list[StructuredArray]] = {}  # by type index, since `clear`
        self.dropped = 0  # events that the server has left out

    def clear(self) -> None:
        self._reported.clear()

    def records(self, type_index: int) -> StructuredArray:
        codec = self._schema.events[type_index].codec
        return codec.records(b"".join(each.tobytes() for each in self._reported.get(type_index, ())))

    def roll_back(self, sequence: int) -> None:
        """Call it once the server's state after this input is in place."""
        self._capture.drain()
        for event in self._unconfirmed:
            event.undone |= event.sequence > sequence

    def add_predicted(self, sequence: int, character: int, replaying: bool) -> None:
        """Take the character's events of the latest tick. One that only a replay makes is left to the server."""
        for at, records in self._capture.drain():
            type_index = self._predicted[at]
            for row in self._own_rows(type_index, records, character):
                key = self._key(type_index, records[row])
                if event := self._find(key, sequence, must_be_undone=True):
                    event.sequence = sequence
                    event.undone = False
                elif not replaying:
                    self._unconfirmed.append(_UnconfirmedEvent(key, sequence))
                    self._reported.setdefault(type_index, []).append(records[row : row + 1])

    def add_replicated(self, message: EventMessage, character: int) -> None:
        """Take the server's events, apart from those that were predicted."""
        self.dropped += message.dropped
        for (type_index, records), inputs in zip(message.groups, message.inputs, strict=True):
            is_new = np.ones(len(records), bool)
            if type_index in self._predicted:
                for row in self._own_rows(type_index, records, character):
                    if event := self._find(self._key(type_index, records[row]), int(inputs[row]), must_be_undone=False):
                        self._unconfirmed.remove(event)
                        is_new[row] = False
            self._reported.setdefault(type_index, []).append(records[is_new])
        while self._unconfirmed and self._unconfirmed[0].sequence < message.complete_before_input - self._window:
            self._unconfirmed.popleft()

    def _own_rows(self, type_index: int, records: StructuredArray, character: int) -> NDArray[np.intp]:
        return np.flatnonzero(records[self._schema.events[type_index].codec.entity_fields[0]] == character)

    def _find(self, key: tuple[int, ...], sequence: int, must_be_undone: bool) -> _UnconfirmedEvent | None:
        for event in self._unconfirmed:
            if event.key == key and abs(event.sequence - sequence) <= self._window and event.undone >= must_be_undone:
                return event
        return None

    def _key(self, type_index: int, record: np.void) -> tuple[int, ...]:
        """What identifies an event: its type and integer codes. Floats and entities may differ on the server."""
        codec = self._schema.events[type_index].codec
        codes = [each for each in codec.layout.fields if each.layout.dtype.kind in "iu"]
        return (type_index, *(int(record[each.name]) for each in codes if each.name not in codec.entity_fields))
