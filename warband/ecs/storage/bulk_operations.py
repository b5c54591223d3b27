"""Compiled code that finds and moves the rows of many entities at once, for a world's calls that take arrays of ids."""

from warband.ecs.declarations import Entity
from warband.ecs.storage.directory import ID_COLUMN, INDEX_MASK, Directory
from warband.kernel import Mut, Span, i32, jit, native, u8
from warband.kernel.primitives import address_of, load_word, move_bytes, prefetch

NO_TABLE = -1  # as a table's number
PREFETCH_DISTANCE = 48  # in ids


@jit
def copy_item(target: int, source: int, size: int) -> None:
    """Copy one item. A short one goes as two pieces of a fixed size that may overlap, which takes no call."""
    if size > 128 or size < 2:
        move_bytes(target, source, size)
    elif size > 64:
        _copy_ends(target, source, size, 64)
    elif size > 32:
        _copy_ends(target, source, size, 32)
    elif size > 16:
        _copy_ends(target, source, size, 16)
    elif size >= 8:
        _copy_ends(target, source, size, 8)
    elif size >= 4:
        _copy_ends(target, source, size, 4)
    else:
        _copy_ends(target, source, size, 2)


@jit
def _copy_ends(target: int, source: int, size: int, piece: int) -> None:
    move_bytes(target, source, piece)
    move_bytes(target + size - piece, source + size - piece, piece)


@jit
def prefetch_slot(directory: Directory, ids: Span[Entity], at: int) -> None:
    if at < len(ids):
        prefetch(directory.slots, ids[at] & INDEX_MASK)


@native
def locate_entities(directory: Directory, ids: Span[Entity], tables: Mut[Span[i32]], rows: Mut[Span[int]]) -> bool:
    """Find each entity's table and row. False if one is not alive."""
    for at, entity in enumerate(ids):
        prefetch_slot(directory, ids, at + PREFETCH_DISTANCE)
        if not directory.is_alive(entity):
            return False
        slot = directory.slot_of(entity)
        tables[at] = slot.table
        rows[at] = slot.row
    return True


@native
def read_components(directory: Directory, ids: Span[Entity], component: int, out: Mut[Span[u8]]) -> bool:
    """Copy each entity's component to `out`. False if one is not alive, or lacks the component."""
    size = directory.components[component].size
    for at, entity in enumerate(ids):
        prefetch_slot(directory, ids, at + PREFETCH_DISTANCE)
        if not directory.is_alive(entity):
            return False
        slot = directory.slot_of(entity)
        column = directory.column(slot.table, component)
        if column == 0:
            return False
        copy_item(address_of(out) + at * size, column + slot.row * size, size)
    return True


@native
def write_components(directory: Directory, ids: Span[Entity], component: int, items: Span[u8]) -> None:
    """Overwrite each entity's component, which each must have."""
    size = directory.components[component].size
    for at, entity in enumerate(ids):
        prefetch_slot(directory, ids, at + PREFETCH_DISTANCE)
        slot = directory.slot_of(entity)
        copy_item(directory.column(slot.table, component) + slot.row * size, address_of(items) + at * size, size)


@native
def move_rows(directory: Directory, source: int, target: int, rows: Span[int], scratch: Mut[Span[int]]) -> None:
    transfer_rows(directory, source, target, rows, scratch)


@jit(inline=False)
def transfer_rows(directory: Directory, source: int, target: int, rows: Span[int], scratch: Mut[Span[int]]) -> None:
    """Move rows to the end of a table that has room, or `NO_TABLE`. `rows` ascend, and `scratch` is as long."""
    ids = directory.column(source, ID_COLUMN)
    table = directory.tables[source]
    if target == NO_TABLE:
        for at in range(len(rows) - 1, -1, -1):  # so that the ids come back in order
            directory.release(load_word(ids + 8 * rows[at]))
    else:
        first = directory.tables[target].length
        for at, row in enumerate(rows):
            slot = directory.slot_of(load_word(ids + 8 * row))
            slot.table = target
            slot.row = first + at
        directory.tables[target].length += len(rows)
    backfill = _rows_to_backfill(table.length, rows, scratch)
    for at, row in enumerate(backfill):
        directory.slot_of(load_word(ids + 8 * row)).row = rows[at]
    for number in table.components:
        size = directory.components[number].size
        column = directory.column(source, number)
        if target != NO_TABLE and (other := directory.column(target, number)):
            start = other + (directory.tables[target].length - len(rows)) * size
            if rows[len(rows) - 1] - rows[0] == len(rows) - 1:
                move_bytes(start, column + rows[0] * size, len(rows) * size)
            else:
                gather_rows(start, column, size, rows)
        _copy_within(column, size, backfill, rows)
    table.length -= len(rows)


@jit
def _rows_to_backfill(length: int, leaving: Span[int], found: Mut[Span[int]]) -> Span[int]:
    """The last rows of the table that are not leaving. They fill the gaps."""
    if leaving[0] == length - len(leaving):  # they are the last, and leave none
        return found[:0]
    count = len(found)
    at = len(leaving) - 1
    for row in range(length - 1, length - len(leaving) - 1, -1):
        leaves = leaving[at] == row
        found[count - 1] = row
        count = count - (not leaves)
        at = at - leaves
    return found[count:]


@jit(inline=False)
def gather_rows(target: int, column: int, size: int, rows: Span[int], mask: int = -1) -> None:
    """Copy these rows of a column. It is not inlined, so that LLVM makes a loop for each way to copy."""
    for at, row in enumerate(rows):
        copy_item(target + at * size, column + (row & mask) * size, size)


@jit(inline=False)
def _copy_within(column: int, size: int, sources: Span[int], targets: Span[int]) -> None:
    for at, source in enumerate(sources):
        copy_item(column + targets[at] * size, column + source * size, size)
