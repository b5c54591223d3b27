"""An image is a world's state packed into words, which compiled code moves into and out of a host.

It starts with a header that tells how much room it needs: the count of slots, the count of archetypes, and the rows of
each. Hosts number their tables as they meet them, so an image goes by the batch's own numbers of archetypes.
"""

from warband.ecs.storage.directory import FREE_COUNT, ID_COLUMN, SLOTS_USED, VACANT, Directory
from warband.ecs.storage.event_channels import NEVER, EventLog
from warband.kernel import EMPTY, Buffer, Mut, Span, jit, local, struct, u8
from warband.kernel.containers import free_old_blocks
from warband.kernel.primitives import address_of, load_word, move_bytes, span_at, store_word
from warband.kernel.span import Pointer

HEADER_WORDS = 2  # before the rows of each archetype
ABSENT = -1  # as the number of a table that a host has yet to make


@struct
class HostTable:
    """A host's table for one archetype."""

    number: int = ABSENT
    columns: Span[int] = EMPTY  # the numbers of its components, in an order that all hosts share


@struct
class ByteRange:
    address: int
    size: int


@struct
class BufferField:
    """A `Buffer` in a resource. It is three words: the address of its items, their count and its capacity."""

    address: int
    item_size: int
    _bytes: Span[Mut[Buffer[u8]]] = EMPTY  # only its type is used

    @jit
    def set_length(self, length: int) -> int:
        """Gives the address of the items, which may hold anything. It grows as a buffer of as many bytes would."""
        if length > load_word(self.address + 16):
            as_bytes = span_at(self._bytes, self.address, 1)[0]
            as_bytes.clear()
            as_bytes.set_length(length * self.item_size)
            as_bytes.capacity //= self.item_size
        store_word(self.address + 8, length)
        return load_word(self.address)


@struct
class ImageLayout:
    """Where one host keeps each part of the state."""

    directory: Pointer[Directory]
    fields: Span[ByteRange]  # of resources, apart from their buffers
    buffers: Span[BufferField]
    logs: Span[Pointer[Mut[EventLog]]]
    tables: Span[HostTable] = EMPTY  # by archetype


@jit
def fits(layout: ImageLayout, image: Span[int]) -> bool:
    """Whether the host has the slots, tables and rows for an image."""
    directory = layout.directory
    if image[0] > len(directory.slots) or image[1] > len(layout.tables):
        return False
    for table, rows in zip(layout.tables, image[HEADER_WORDS : HEADER_WORDS + image[1]]):  # noqa: B905
        if rows > 0 and (table.number == ABSENT or rows > directory.tables[table.number].capacity):
            return False
    return True


@jit(inline=False)
def save_image(layout: ImageLayout, image: Mut[Buffer[int]]) -> None:
    image.clear()
    _save_entities(layout, image)
    for field in layout.fields:
        _write(image, field.address, field.size)
    for buffer in layout.buffers:
        length = load_word(buffer.address + 8)
        image.append(length)
        _write(image, load_word(buffer.address), length * buffer.item_size)
    for log in layout.logs:
        _save_log(log, image)
    free_old_blocks(address_of(image.items))


@jit(inline=False)
def load_image(layout: ImageLayout, image: Span[int]) -> None:
    """It must fit."""
    reader = local(_ImageReader(image))
    _load_entities(layout, reader)
    for field in layout.fields:
        reader.read(field.address, field.size)
    for buffer in layout.buffers:
        length = reader.word()
        reader.read(buffer.set_length(length), length * buffer.item_size)
    for log in layout.logs:
        _load_log(log, reader)


@jit
def _words_for(size: int) -> int:
    return (size + 7) >> 3


@jit
def _write(image: Mut[Buffer[int]], address: int, size: int) -> None:
    used = len(image)
    image.set_length(used + _words_for(size))
    move_bytes(address_of(image.items) + 8 * used, address, size)


@struct
class _ImageReader:
    words: Span[int]
    at: int = 0

    @jit
    def take(self: Mut["_ImageReader"], count: int) -> Span[int]:
        self.at += count
        return self.words[self.at - count : self.at]

    @jit
    def word(self: Mut["_ImageReader"]) -> int:
        return self.take(1)[0]

    @jit
    def read(self: Mut["_ImageReader"], address: int, size: int) -> None:
        move_bytes(address, address_of(self.take(_words_for(size))), size)


@jit
def _save_entities(layout: ImageLayout, image: Mut[Buffer[int]]) -> None:
    """The slots are left out, as the tables' ids tell all that they hold."""
    directory = layout.directory
    image.append(directory.counts[SLOTS_USED])
    image.append(len(layout.tables))
    for table in layout.tables:
        image.append(0 if table.number == ABSENT else directory.tables[table.number].length)
    for archetype, table in enumerate(layout.tables):
        rows = image[HEADER_WORDS + archetype]
        for column in table.columns[: len(table.columns) if rows else 0]:
            _write(image, directory.column(table.number, column), rows * directory.components[column].size)
    marks = min(directory.counts[SLOTS_USED], len(directory.link_targets))
    for ids in (directory.free[: directory.counts[FREE_COUNT]], directory.link_targets[:marks]):
        image.append(len(ids))
        _write(image, address_of(ids), 8 * len(ids))


@jit
def _load_entities(layout: ImageLayout, reader: Mut[_ImageReader]) -> None:
    directory = layout.directory
    for slot in directory.slots[: min(directory.counts[SLOTS_USED], len(directory.slots))]:
        slot.entity = VACANT
    for header in directory.tables:
        header.length = 0
    directory.counts[SLOTS_USED] = reader.word()
    for table, rows in zip(layout.tables, reader.take(reader.word())):  # noqa: B905
        if rows:
            _load_table(directory, table, rows, reader)
    free = directory.counts[FREE_COUNT] = reader.word()
    reader.read(address_of(directory.free), 8 * free)
    marks = reader.take(reader.word())
    move_bytes(address_of(directory.link_targets), address_of(marks), 8 * min(len(marks), len(directory.link_targets)))


@jit
def _load_table(directory: Directory, table: HostTable, rows: int, reader: Mut[_ImageReader]) -> None:
    directory.tables[table.number].length = rows
    for column in table.columns:
        reader.read(directory.column(table.number, column), rows * directory.components[column].size)
    for row in range(rows):
        entity = load_word(directory.column(table.number, ID_COLUMN) + 8 * row)
        slot = directory.slot_of(entity)
        slot.entity = entity
        slot.table = table.number
        slot.row = row


@jit
def _save_log(log: EventLog, image: Mut[Buffer[int]]) -> None:
    """Most types of event have never been sent, and take one word."""
    image.append(log.end)
    if log.end:
        for number in (log.first, log.run_start, log.tick_start, log.held_from, len(log.cursors)):
            image.append(number)
        for cursor in log.cursors:
            image.append(load_word(cursor))
        _write(image, address_of(log.data.items), len(log.data))


@jit
def _load_log(log: Mut[EventLog], reader: Mut[_ImageReader]) -> None:
    end = reader.word()
    if end:
        log.first, log.run_start, log.tick_start, log.held_from, cursor_count = reader.take(5)
        if cursor_count != len(log.cursors):
            raise ValueError("a system has been added to a host, which must keep those that it began with")
        for cursor in log.cursors:
            store_word(cursor, reader.word())
        log.data.set_length((end - log.first) * log.size)
        reader.read(address_of(log.data.items), len(log.data))
    elif log.end:
        log.first = log.run_start = log.tick_start = 0
        log.held_from = NEVER
        for cursor in log.cursors:
            store_word(cursor, 0)
        log.data.clear()
    log.end = end
