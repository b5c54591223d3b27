"""Compiled code that removes every link whose target is gone, or despawns its entity if the relation is owned.

It stops if a table must be made or grown, and goes on from there, so the order of rows never depends on that.
"""

from warband.ecs.declarations import Entity
from warband.ecs.storage.bulk_operations import NO_TABLE, transfer_rows
from warband.ecs.storage.despawn_log import DespawnBuffers
from warband.ecs.storage.directory import ID_COLUMN, INDEX_MASK, OWNED, Directory
from warband.kernel import EMPTY, Buffer, Mut, Span, jit, native, struct, u8
from warband.kernel.primitives import load_word
from warband.kernel.span import Pointer

_UNKNOWN, _KEPT, _DOOMED = range(3)


@struct
class LinkCleanup:
    """One world's clean-up, and how far it has come."""

    directory: Pointer[Directory]
    despawn_log: Pointer[Mut[DespawnBuffers]]
    entry: int = 0  # the address of `remove_dangling_links`; 0 while Python has yet to bring the next two up to date
    relations: Span[int] = EMPTY  # their numbers, in the order that they are cleaned up
    tables: Span[int] = EMPTY  # likewise
    position: int = 0  # in `relations`
    has_despawned: bool = False  # in this round of them
    blocked_table: int = NO_TABLE  # that whose `rows` have nowhere to go
    rows: Buffer[int] = EMPTY
    scratch: Buffer[int] = EMPTY
    fates: Buffer[u8] = EMPTY  # by slot


@native
def remove_dangling_links(cleanup: Mut[LinkCleanup]) -> None:
    """It has finished if `blocked_table` is then `NO_TABLE`."""
    cleanup.blocked_table = NO_TABLE
    while cleanup.position < len(cleanup.relations):
        relation = cleanup.relations[cleanup.position]
        if cleanup.directory.components[relation].relation == OWNED:
            _despawn_orphans(cleanup, relation)
        elif not _remove_broken_links(cleanup, relation):
            return
        cleanup.position += 1
        if cleanup.position == len(cleanup.relations) and cleanup.has_despawned:  # those may be targets in their turn
            cleanup.position = 0
            cleanup.has_despawned = False
    cleanup.position = 0


@jit
def _target_at(directory: Directory, relation: int, table: int, row: int) -> Entity:
    return load_word(directory.column(table, relation) + row * directory.components[relation].size)


@jit
def _id_at(directory: Directory, table: int, row: int) -> Entity:
    return load_word(directory.column(table, ID_COLUMN) + 8 * row)


@jit
def _linked_rows(directory: Directory, relation: int, table: int) -> int:
    return directory.tables[table].length if directory.column(table, relation) else 0


@jit
def _remove_broken_links(cleanup: Mut[LinkCleanup], relation: int) -> bool:
    """False if it is blocked."""
    directory = cleanup.directory
    for table in cleanup.tables:
        cleanup.rows.clear()
        for row in range(_linked_rows(directory, relation, table)):
            target = _target_at(directory, relation, table, row)
            if directory.is_alive(target):
                directory.mark_target(target)
            else:
                cleanup.rows.append(row)
        if len(cleanup.rows):
            other = directory.find_table(directory.tables[table].signature ^ directory.components[relation].key)
            if other < 0 or directory.tables[other].length + len(cleanup.rows) > directory.tables[other].capacity:
                cleanup.blocked_table = table
                return False
            _move_rows(cleanup, table, other)
    return True


@jit
def _despawn_orphans(cleanup: Mut[LinkCleanup], relation: int) -> None:
    directory = cleanup.directory
    cleanup.fates.clear()
    cleanup.fates.resize(len(directory.slots))
    for table in cleanup.tables:
        for row in range(_linked_rows(directory, relation, table)):
            _decide_fate(cleanup, relation, _id_at(directory, table, row))
    for table in cleanup.tables:
        cleanup.rows.clear()
        for row in range(_linked_rows(directory, relation, table)):
            entity = _id_at(directory, table, row)
            if cleanup.fates[entity & INDEX_MASK] == _DOOMED:
                cleanup.despawn_log.record(directory, entity)
                cleanup.rows.append(row)
        if len(cleanup.rows):
            _move_rows(cleanup, table, NO_TABLE)
            cleanup.has_despawned = True


@jit
def _decide_fate(cleanup: Mut[LinkCleanup], relation: int, entity: Entity) -> None:
    """Walk up the owners until one is gone, has none, or is decided. All on the way share its fate."""
    directory = cleanup.directory
    path = cleanup.scratch
    path.clear()
    while directory.is_alive(entity) and cleanup.fates[entity & INDEX_MASK] == _UNKNOWN:
        cleanup.fates[entity & INDEX_MASK] = _KEPT
        slot = directory.slot_of(entity)
        if directory.column(slot.table, relation):
            path.append(entity & INDEX_MASK)
            entity = _target_at(directory, relation, slot.table, slot.row)
            if directory.is_alive(entity):
                directory.mark_target(entity)
    if not directory.is_alive(entity) or cleanup.fates[entity & INDEX_MASK] == _DOOMED:
        for index in path:
            cleanup.fates[index] = _DOOMED


@jit
def _move_rows(cleanup: Mut[LinkCleanup], source: int, target: int) -> None:
    cleanup.scratch.set_length(len(cleanup.rows))
    transfer_rows(cleanup.directory, source, target, cleanup.rows.items, cleanup.scratch.items)
