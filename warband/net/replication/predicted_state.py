"""Predicted state: every component of the entities that one player owns, and the shared resources.

The server sends it in a `StateUpdate`, with the events that are in flight to those entities. The client reads its own
in the same way, to compare the two.
"""

import struct
import zlib
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from warband.components.body import Transform
from warband.ecs import World
from warband.ecs.internals import component_addresses, unread_events
from warband.ecs.reflection import StructuredArray
from warband.ecs.storage.directory import INDEX_MASK
from warband.ecs.storage.entities import Ids
from warband.ecs.storage.event_channels import EventReader
from warband.kernel.primitives import address_of
from warband.net.protocol.codecs import RecordCodec, codec_of
from warband.net.protocol.schema import ChainSpec, Schema
from warband.net.protocol.wire import (
    MAX_SLOTS,
    MalformedError,
    MessageKind,
    Unpacker,
    deflate_message,
    inflate_message,
    pack_sized,
    pack_uint,
)

_HEADER = struct.Struct("<IdIIHI")


class EntityState(NamedTuple):
    """The predicted state of one entity."""

    entity: int
    components: dict[RecordCodec, bytes]
    chains: list[bytes]  # its rows, for each of the schema's chains

    def codec_for(self, cls: type) -> RecordCodec | None:
        """None if it lacks that component."""
        return next((codec for codec in self.components if codec.cls is cls), None)


class PredictedState(NamedTuple):
    """The predicted state of one player, on one tick."""

    entities: list[EntityState]  # the character is first
    resources: list[bytes]

    @property
    def ids(self) -> list[int]:
        return [each.entity for each in self.entities]

    @property
    def position(self) -> NDArray[np.float64]:
        """The character's position."""
        codec, data = next(each for each in self.entities[0].components.items() if each[0].cls is Transform)
        return np.asarray(codec.records(data)["position"][0])

    def agrees_with(self, other: "PredictedState", schema: Schema) -> bool:
        """Whether the two are close enough to need no rollback."""
        return all(codec.is_close(*pair) for codec, *pair in self._pairs(other, schema)) and self.ids == other.ids

    def _pairs(self, other: "PredictedState", schema: Schema) -> Iterator[tuple[RecordCodec, bytes, bytes]]:
        for mine, theirs in zip(self.entities, other.entities, strict=False):
            for codec in mine.components.keys() | theirs.components.keys():
                if codec.cls not in schema.unjudged:
                    yield codec, mine.components.get(codec, b""), theirs.components.get(codec, b"")
            yield from zip((each.row for each in schema.chains), mine.chains, theirs.chains, strict=True)
        yield from zip(schema.resources, self.resources, other.resources, strict=True)


class PendingEvents(NamedTuple):
    """Events of one type that some system has yet to read."""

    codec: RecordCodec
    records: bytes
    unread: dict[int, int]  # by `reader_code`: how many of the last records that system has yet to read

    def unread_by(self, system: EventReader) -> int:
        return self.unread.get(reader_code(system), 0)


class UpdateHeader(NamedTuple):
    """The server's clock, and what it has acknowledged of one client."""

    tick: int
    seconds: float
    last_applied: int  # the sequence number of the latest input that is in the state
    last_received: int  # and of the latest that has arrived with none missing before it
    spare: int  # `InputQueue.spare`
    handled_requests: int  # how many of the client's have been taken


class KnownTypes(NamedTuple):
    """The types that a client's world can hold, by their codes on the wire."""

    components: Mapping[int, RecordCodec]
    events: Mapping[int, RecordCodec]
    required: frozenset[type]  # of a character


class StateUpdate(NamedTuple):
    """The message that gives a client the authoritative value of its predicted state."""

    header: UpdateHeader
    state: PredictedState
    events: list[PendingEvents]

    def encode(self) -> bytes:
        parts = [_HEADER.pack(*self.header), *self.state.resources, pack_uint(len(self.state.entities), 1)]
        for each in self.state.entities:
            parts += [pack_uint(each.entity, 8), *map(pack_sized, each.chains), pack_uint(len(each.components), 2)]
            parts += [pack_uint(codec.code, 4) + pack_sized(data) for codec, data in each.components.items()]
        parts.append(pack_uint(len(self.events), 2))
        for pending in self.events:
            parts += [pack_uint(pending.codec.code, 4), pack_sized(pending.records), pack_uint(len(pending.unread), 2)]
            parts += [pack_uint(reader, 4) + pack_uint(count, 4) for reader, count in pending.unread.items()]
        return deflate_message(MessageKind.STATE, b"".join(parts))

    @classmethod
    def decode(cls, message: bytes, schema: Schema, known: KnownTypes) -> "StateUpdate":
        """Components and events that this side does not know are left out."""
        unpacker = inflate_message(message)
        header = UpdateHeader(*unpacker.read_struct(_HEADER))
        resources = [unpacker.read_bytes(codec.size) for codec in schema.resources]
        entities = [_decode_entity(unpacker, schema, known.components) for _ in range(unpacker.read_uint(1))]
        events = [_decode_events(unpacker, known.events) for _ in range(unpacker.read_uint(2))]
        unpacker.expect_end()
        state = PredictedState(entities, resources)
        check_ids(np.array(state.ids, np.uint64).astype(np.int64))
        if not entities or not {codec.cls for codec in entities[0].components} >= known.required:
            raise MalformedError("it has no character")
        if not (0 <= header.seconds < 2**32 and np.isfinite(state.position).all()):
            raise MalformedError("its time or place is impossible")
        return cls(header, state, [each for each in events if each])


def check_ids(ids: Ids) -> None:
    """Refuse ids from a message that no world could hold at once."""
    slots = np.sort(ids & INDEX_MASK)
    if len(ids) and not (ids.min() > 0 and 0 < slots[0] <= slots[-1] < MAX_SLOTS and (slots[1:] > slots[:-1]).all()):
        raise MalformedError("an entity is impossible, or is there twice")


def _decode_entity(unpacker: Unpacker, schema: Schema, known: Mapping[int, RecordCodec]) -> EntityState:
    entity = unpacker.read_uint(8)
    chains = [_require_whole_records(unpacker.read_sized(), each.row) for each in schema.chains]
    components = {}
    for _ in range(unpacker.read_uint(2)):
        codec = known.get(unpacker.read_uint(4))
        data = unpacker.read_sized()
        if codec and len(data) != codec.size:
            raise MalformedError(f"a {codec.cls.__name__} has the wrong size")
        if codec:
            components[codec] = data
    return EntityState(entity, components, chains)


def _decode_events(unpacker: Unpacker, known: Mapping[int, RecordCodec]) -> PendingEvents | None:
    codec = known.get(unpacker.read_uint(4))
    records = unpacker.read_sized()
    unread = {unpacker.read_uint(4): unpacker.read_uint(4) for _ in range(unpacker.read_uint(2))}
    if codec and max(unread.values(), default=0) * codec.size > len(records):
        raise MalformedError("a system has more events to see than there are")
    return PendingEvents(codec, _require_whole_records(records, codec), unread) if codec else None


def _require_whole_records(data: bytes, codec: RecordCodec) -> bytes:
    if len(data) % codec.size:
        raise MalformedError(f"a {codec.cls.__name__} is cut short")
    return data


def find_owned_entities(world: World, schema: Schema, character: int) -> list[int]:
    """The character, and every entity that `Sharing.belongings` leads to from it."""
    owned = [character]
    for entity in owned:  # which grows
        for component, field in schema.belongings.items():
            other = getattr(world.get(entity, component), field) if world.has(entity, component) else 0
            if other and other not in owned and world.is_alive(other):
                owned.append(other)
    return owned


def capture_predicted_state(world: World, schema: Schema, owned: list[int]) -> PredictedState:
    entities = [_capture_entity(world, schema, entity) for entity in owned]
    return PredictedState(entities, [each.read(address_of(world.resource(each.cls))) for each in schema.resources])


def _capture_entity(world: World, schema: Schema, entity: int) -> EntityState:
    state = EntityState(entity, {}, [])
    for layout, address in component_addresses(world, entity).items():
        if layout.cls not in schema.hidden:
            codec = codec_of(layout)
            state.components[codec] = codec.read(address)
    state.chains.extend(_unlinked_rows(world, state, each) for each in schema.chains)
    return state


def _unlinked_rows(world: World, state: EntityState, spec: ChainSpec) -> bytes:
    """An entity's rows of one chain. Row numbers mean nothing elsewhere, so they are cleared, in `state` too."""
    chain, codec = spec
    head_codec = state.codec_for(chain.component)
    if head_codec is None:
        return b""
    head = head_codec.records(state.components[head_codec])
    row = int(head[chain.head][0])
    if row < 0:
        return b""
    head[chain.head] = -1
    state.components[head_codec] = head.tobytes()
    buffer = getattr(world.resource(chain.resource), chain.buffer)
    rows = []
    while row >= 0:
        item = buffer[row]
        rows.append(codec.read(address_of(item)))
        row = getattr(item, chain.link)
    records = codec.records(b"".join(reversed(rows) if chain.backwards else rows))
    records[chain.link] = -1
    return records.tobytes()


def reader_code(system: EventReader) -> int:
    """The number that names a system on the wire."""
    return zlib.crc32(system.name.encode())


class EventsInFlight:
    """The events that name an entity and are still unread at the end of a tick, gathered once for all players."""

    def __init__(self, world: World) -> None:
        self._groups: list[tuple[RecordCodec, StructuredArray, NDArray[np.int64], dict[int, int]]] = []
        for layout, records, starts in unread_events(world):
            if (codec := codec_of(layout)).entity_fields:
                by_code = {reader_code(reader): start for reader, start in starts.items()}
                self._groups.append((codec, records, codec.entities_in(records), by_code))

    def for_entities(self, ids: list[int]) -> list[PendingEvents]:
        """Those that name one of these entities."""
        pending = []
        owned = np.array(ids)
        for codec, records, entities, starts in self._groups:
            if len(rows := np.flatnonzero((entities[:, :, None] == owned).any(axis=(1, 2)))):
                unread = {reader: int((rows >= start).sum()) for reader, start in starts.items()}
                pending.append(PendingEvents(codec, codec.byte_rows(records[rows].tobytes()).tobytes(), unread))
        return pending
