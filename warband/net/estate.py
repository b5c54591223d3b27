"""A player's estate is all that its client predicts: its character and belongings, whole, and what is about to happen
to them. The server sends it in a `State`; the client takes its own in the same way, to compare the two.
"""

import struct
import zlib
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from warband.components.body import Transform
from warband.ecs import System, World
from warband.ecs.directory import INDEX_MASK
from warband.kernel.primitives import address_of
from warband.net.shapes import Shape, shape_of
from warband.net.taps import unread
from warband.net.terms import Chained, Terms
from warband.net.wire import MAX_SLOTS, Kind, MalformedError, Unpacker, deflated, inflated, number, sized

_PROGRESS = struct.Struct("<IdIIHI")


class Holding(NamedTuple):
    entity: int
    components: dict[Shape, bytes]
    chains: list[bytes]  # its rows, for each of the terms' chains


class Estate(NamedTuple):
    holdings: list[Holding]  # the character is first
    resources: list[bytes]

    @property
    def ids(self) -> list[int]:
        return [holding.entity for holding in self.holdings]

    @property
    def position(self) -> NDArray[np.float64]:
        shape, data = next(each for each in self.holdings[0].components.items() if each[0].cls is Transform)
        return np.asarray(shape.records(data)["position"][0])

    def agrees_with(self, other: "Estate", terms: Terms) -> bool:
        return all(shape.is_close(*pair) for shape, *pair in self._pairs(other, terms)) and self.ids == other.ids

    def _pairs(self, other: "Estate", terms: Terms) -> Iterator[tuple[Shape, bytes, bytes]]:
        for mine, theirs in zip(self.holdings, other.holdings, strict=False):
            for shape in mine.components.keys() | theirs.components.keys():
                if shape.cls not in terms.unjudged:
                    yield shape, mine.components.get(shape, b""), theirs.components.get(shape, b"")
            yield from zip((each.row for each in terms.chains), mine.chains, theirs.chains, strict=True)
        yield from zip(terms.resources, self.resources, other.resources, strict=True)


class Mail(NamedTuple):
    """Events of one class that some system has yet to see."""

    shape: Shape
    records: bytes
    unseen: dict[int, int]  # for each reader's `reader_code`, how many of the last


class Progress(NamedTuple):
    tick: int
    seconds: float
    used: int  # the number of the latest input that is in the state
    received: int
    spare: int
    requests: int  # how many of the client's have been taken


class State(NamedTuple):
    progress: Progress
    estate: Estate
    mail: list[Mail]

    def encode(self) -> bytes:
        parts = [_PROGRESS.pack(*self.progress), *self.estate.resources, number(len(self.estate.holdings), 1)]
        for holding in self.estate.holdings:
            parts += [number(holding.entity, 8), *map(sized, holding.chains), number(len(holding.components), 2)]
            parts += [number(shape.code, 4) + sized(data) for shape, data in holding.components.items()]
        parts.append(number(len(self.mail), 2))
        for mail in self.mail:
            parts += [number(mail.shape.code, 4), sized(mail.records), number(len(mail.unseen), 2)]
            parts += [number(reader, 4) + number(count, 4) for reader, count in mail.unseen.items()]
        return deflated(Kind.STATE, b"".join(parts))

    @classmethod
    def decode(cls, message: bytes, terms: Terms, known: "Known") -> "State":
        """Components and events that this side does not know are left out."""
        unpacker = inflated(message)
        progress = Progress(*unpacker.fields(_PROGRESS))
        resources = [unpacker.take(shape.size) for shape in terms.resources]
        estate = Estate([_holding(unpacker, terms, known.components) for _ in range(unpacker.number(1))], resources)
        mail = [_mail(unpacker, known.events) for _ in range(unpacker.number(2))]
        unpacker.finish()
        check_ids(np.array(estate.ids, np.uint64).astype(np.int64))
        if not estate.holdings or not {shape.cls for shape in estate.holdings[0].components} >= known.needed:
            raise MalformedError("it has no character")
        if not (0 <= progress.seconds < 2**32 and np.isfinite(estate.position).all()):
            raise MalformedError("its time or place is impossible")
        return cls(progress, estate, [each for each in mail if each])


class Known(NamedTuple):
    """What a client can hold, by code."""

    components: Mapping[int, Shape]
    events: Mapping[int, Shape]
    needed: frozenset[type]  # by a character


def check_ids(ids: NDArray[np.int64]) -> None:
    slots = np.sort(ids & INDEX_MASK)
    if len(ids) and not (ids.min() > 0 and 0 < slots[0] <= slots[-1] < MAX_SLOTS and (slots[1:] > slots[:-1]).all()):
        raise MalformedError("an entity is impossible, or is there twice")


def _holding(unpacker: Unpacker, terms: Terms, known: Mapping[int, Shape]) -> Holding:
    holding = Holding(unpacker.number(8), {}, [_whole(unpacker.sized(), each.row) for each in terms.chains])
    for _ in range(unpacker.number(2)):
        shape, data = known.get(unpacker.number(4)), unpacker.sized()
        if shape and len(data) != shape.size:
            raise MalformedError(f"a {shape.cls.__name__} has the wrong size")
        if shape:
            holding.components[shape] = data
    return holding


def _mail(unpacker: Unpacker, known: Mapping[int, Shape]) -> Mail | None:
    shape, records = known.get(unpacker.number(4)), unpacker.sized()
    unseen = {unpacker.number(4): unpacker.number(4) for _ in range(unpacker.number(2))}
    if shape and max(unseen.values(), default=0) * shape.size > len(records):
        raise MalformedError("a system has more events to see than there are")
    return Mail(shape, _whole(records, shape), unseen) if shape else None


def _whole(data: bytes, shape: Shape) -> bytes:
    if len(data) % shape.size:
        raise MalformedError(f"a {shape.cls.__name__} is cut short")
    return data


def owned_by(world: World, terms: Terms, character: int) -> list[int]:
    owned = [character]
    for entity in owned:  # which grows
        for component, field in terms.belongings.items():
            other = getattr(world.get(entity, component), field) if world.has(entity, component) else 0
            if other and other not in owned and world.is_alive(other):
                owned.append(other)
    return owned


def estate_of(world: World, terms: Terms, character: int) -> Estate:
    holdings = [_holding_of(world, terms, entity) for entity in owned_by(world, terms, character)]
    return Estate(holdings, [each.read(address_of(world.resource(each.cls))) for each in terms.resources])


def _holding_of(world: World, terms: Terms, entity: int) -> Holding:
    storage = world._storage
    table, row = storage.table_of(entity), storage.entities.row_at[entity & INDEX_MASK]
    places = {shape_of(table.layouts[each]): table.places[each][0] for each in table.components}
    components = {
        shape: shape.read(address + row * shape.size)
        for shape, address in places.items()
        if shape.cls not in terms.hidden
    }
    return Holding(entity, components, [_unchain(world, components, each) for each in terms.chains])


def _unchain(world: World, components: dict[Shape, bytes], chained: Chained) -> bytes:
    """An entity's rows. Their numbers mean nothing elsewhere, so they are cleared, in its component too."""
    chain, shape = chained
    holder = next((each for each in components if each.cls is chain.component), None)
    if holder is None:
        return b""
    record = holder.records(components[holder])
    row, rows = int(record[chain.head][0]), []
    if row < 0:
        return b""
    record[chain.head] = -1
    components[holder], buffer = record.tobytes(), getattr(world.resource(chain.resource), chain.buffer)
    while row >= 0:
        item = buffer[row]
        rows.append(shape.read(address_of(item)))
        row = getattr(item, chain.link)
    records = shape.records(b"".join(reversed(rows) if chain.backwards else rows))
    records[chain.link] = -1
    return records.tobytes()


def reader_code(system: System) -> int:
    return zlib.crc32(system.name.encode())


class Postbag:
    """The events that are on their way from one tick to the next, for everyone."""

    def __init__(self, world: World) -> None:
        self._pending: list[tuple[Shape, NDArray[Any], NDArray[np.int64], dict[int, int]]] = []
        for channel, cursors in unread(world):
            if (shape := shape_of(channel.layout)).parties:
                oldest = min(cursors.values())
                records = channel.since(oldest)
                starts = {reader_code(reader): at - oldest for reader, at in cursors.items()}
                self._pending.append((shape, records, shape.parties_in(records), starts))

    def mail_for(self, ids: list[int]) -> list[Mail]:
        mail, owned = [], np.array(ids)
        for shape, records, parties, starts in self._pending:
            if len(rows := np.flatnonzero((parties[:, :, None] == owned).any(axis=(1, 2)))):
                unseen = {reader: int((rows >= start).sum()) for reader, start in starts.items()}
                mail.append(Mail(shape, shape.rows(records[rows].tobytes()).tobytes(), unseen))
        return mail
