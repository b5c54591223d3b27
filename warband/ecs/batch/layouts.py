"""The Python side of images: finding where a host keeps its state, and making room in it for an image."""

from collections.abc import Iterable, Iterator, Sequence
from threading import Lock

import numpy as np

from warband.ecs.batch.images import HEADER_WORDS, BufferField, ByteRange, HostTable, ImageLayout
from warband.ecs.reflection import container_leaves
from warband.ecs.state.capture import WorldState, stateful_resources
from warband.ecs.storage.directory import ID_COLUMN
from warband.ecs.storage.resources import Resource
from warband.ecs.storage.spans import addresses_of, as_span
from warband.kernel import Span, local
from warband.kernel.primitives import address_of


class Archetypes:
    """The sets of components that the worlds of one batch have had, each with a number and an order of columns."""

    def __init__(self) -> None:
        self.columns: list[tuple[type, ...]] = []
        self._numbers: dict[frozenset[type], int] = {}
        self._lock = Lock()

    def number_of(self, classes: Sequence[type]) -> int:
        """Any thread may call it."""
        with self._lock:
            number = self._numbers.setdefault(frozenset(classes), len(self.columns))
            if number == len(self.columns):
                self.columns.append(tuple(classes))
            return number


class HostLayout:
    """The `ImageLayout` of one host. An image has all the state but the tables of content that never change."""

    def __init__(self, state: WorldState, archetypes: Archetypes, changing_tables: Iterable[type]) -> None:
        storage, resources, channels = state
        self._storage = storage
        self._archetypes = archetypes
        self._known_tables = 0
        self._tables: dict[int, HostTable] = {}  # by archetype
        changing = set(changing_tables)
        held = [
            each for each in stateful_resources(resources.values()) if not each.is_table or each.layout.cls in changing
        ]
        held.sort(key=lambda each: each.layout.code)
        fields = [each for resource in held for each in _fields_of(resource)]
        buffers = [each for resource in held for each in _buffers_of(resource)]
        logs = addresses_of(each.log for each in sorted(channels.values(), key=lambda each: each.layout.code))
        self.compiled = local(ImageLayout(storage.directory, as_span(fields), as_span(buffers), as_span(logs)))
        self.list_new_tables()

    def list_new_tables(self) -> None:
        """Call it whenever the host may have gained a table."""
        storage = self._storage
        if self._known_tables == len(storage.tables):
            return
        for table in storage.tables[self._known_tables :]:
            archetype = self._archetypes.number_of([storage.layouts[each].cls for each in table.components])
            columns = [ID_COLUMN, *map(storage.number_of, self._archetypes.columns[archetype])]
            self._tables[archetype] = HostTable(table.number, as_span(np.array(columns, np.int64)))
        self._known_tables = len(storage.tables)
        self._publish()

    def make_room(self, image: Span[int]) -> None:
        """Grow the host until the image fits."""
        storage = self._storage
        storage.entities.ensure_capacity(image[0])
        for archetype, rows in enumerate(image[HEADER_WORDS : HEADER_WORDS + image[1]]):
            if rows:
                table = storage.table_for(frozenset(map(storage.number_of, self._archetypes.columns[archetype])))
                table.reserve_rows(rows - len(table))
        self.list_new_tables()
        self._publish()

    def _publish(self) -> None:
        count = len(self._archetypes.columns)
        self.compiled.tables = as_span([self._tables.get(archetype, HostTable()) for archetype in range(count)])


def _fields_of(resource: Resource) -> Iterator[ByteRange]:
    """What lies between its buffers."""
    address = address_of(resource.accessor)
    start = 0
    for offset, buffer in resource.layout.buffer_leaves:
        if offset > start:
            yield ByteRange(address + start, offset - start)
        start = offset + buffer.size
    if resource.layout.size > start:
        yield ByteRange(address + start, resource.layout.size - start)


def _buffers_of(resource: Resource) -> Iterator[BufferField]:
    for leaf in container_leaves(resource.layout).values():
        if leaf.is_buffer:
            yield BufferField(address_of(resource.accessor) + leaf.offset, leaf.item.size)
