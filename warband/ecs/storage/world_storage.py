"""All of a world's entities and tables, and the structural changes that move rows between them.

Callers have checked their arguments. `values` maps a component's number to its packed bytes.
"""

import bisect
import hashlib
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from warband.ecs.declarations import relation_kind, require_layout
from warband.ecs.storage.bulk_operations import NO_TABLE, move_rows
from warband.ecs.storage.columns import Rows, as_slice
from warband.ecs.storage.dangling_links import LinkCleanup
from warband.ecs.storage.despawn_log import DespawnLog
from warband.ecs.storage.directory import ID_COLUMN, ComponentInfo, Directory
from warband.ecs.storage.entities import MAX_ENTITIES, EntityAllocator, EntityId, Ids
from warband.ecs.storage.memory_limit import memory_limit
from warband.ecs.storage.spans import set_spans
from warband.ecs.storage.tables import ColumnAddresses, NameOf, Table
from warband.errors import LimitError
from warband.kernel import dtype_of, local
from warband.kernel.annotations import layout_of
from warband.kernel.interrupts import uninterruptible
from warband.kernel.layout import Layout
from warband.kernel.primitives import address_of
from warband.kernel.span import MEMORY
from warband.kernel.struct_layout import StructLayout

PackedComponents = dict[int, bytes]


def present_name(layout: Layout) -> str:
    return layout.name


_MIN_ROWS_TO_TAKE = 1024  # fewer are as quick to copy


class Storage:
    """A world's component types, entities and tables."""

    def __init__(self) -> None:
        self.directory = local(Directory())
        self.entities = EntityAllocator(self.directory)
        self.despawn_log = DespawnLog(self.directory)
        self.link_cleanup = local(LinkCleanup(self.directory, self.despawn_log.buffers))
        self.layouts: list[Any] = [layout_of(int)]  # by component number
        self.numbers: dict[type, int] = {}
        self.relations: dict[int, int] = {}  # the kind of each component that is one
        self.tables: list[Table] = []  # by number; none is ever removed
        self.sorted_tables: list[Table] = []
        self.order_version = 0  # goes up by one whenever `sorted_tables` changes
        self.name_of: NameOf = present_name
        self._by_components: dict[frozenset[int], Table] = {}
        self._addresses = ColumnAddresses(self.directory)
        self._component_infos = np.array([(8, 0, 0, 0)], dtype_of(ComponentInfo))
        self._table_index = np.zeros((3, 8), np.int64)  # the directory's `tables`, `signatures` and `by_signature`
        set_spans(self.directory, components=self._component_infos)

    def __len__(self) -> int:
        return sum(map(len, self.tables))

    def number_of(self, cls: type) -> int:
        try:
            return self.numbers[cls]
        except (KeyError, TypeError):
            return self._register(require_layout(cls, "component"))

    @uninterruptible
    def _register(self, layout: StructLayout) -> int:
        cls = layout.cls
        number = self.numbers[cls] = len(self.layouts)
        self.layouts.append(layout)
        key = int.from_bytes(hashlib.sha256(b"%d" % number).digest()[:8], signed=True)
        if kind := relation_kind(cls):
            self.relations[number] = kind
            self.directory.has_relations = True
            self.entities.track_link_targets()
        self._component_infos = np.append(
            self._component_infos, np.array((layout.size, key, layout.code, kind), self._component_infos.dtype)
        )
        set_spans(self.directory, components=self._component_infos)
        self._addresses.ensure_capacity(len(self.layouts), len(self.tables))
        return number

    def table_for(self, components: frozenset[int]) -> Table:
        table = self._by_components.get(components)
        return self._new_table(components) if table is None else table

    @uninterruptible
    def _new_table(self, components: frozenset[int]) -> Table:
        numbers = [ID_COLUMN, *sorted(components)]
        count = len(self.tables)
        signature = int(np.bitwise_xor.reduce(self._component_infos["key"][numbers]))
        self._addresses.ensure_capacity(len(self.layouts), count + 1)
        table = Table(count, {each: self.layouts[each] for each in numbers}, signature, self._addresses, self.name_of)
        self.tables.append(table)
        bisect.insort(self.sorted_tables, table, key=lambda each: each.sort_key)
        self._note_new_order()
        self._by_components[components] = table
        if count == self._table_index.shape[1]:
            self._table_index = np.pad(self._table_index, [(0, 0), (0, count)])
        headers, signatures, by_signature = self._table_index[:, : count + 1]
        headers[count] = address_of(table.header)
        place = np.searchsorted(signatures[:count], signature)
        signatures[place + 1 :] = signatures[place:count]
        by_signature[place + 1 :] = by_signature[place:count]
        signatures[place] = signature
        by_signature[place] = count
        set_spans(self.directory, tables=headers, signatures=signatures, by_signature=by_signature)
        return table

    @uninterruptible
    def set_naming(self, name_of: NameOf) -> None:
        self.name_of = name_of
        for table in self.tables:
            table.sort_key = table.sort_key_under(name_of)
        self.sorted_tables.sort(key=lambda each: each.sort_key)
        self._note_new_order()

    def _note_new_order(self) -> None:
        self.order_version += 1
        self.link_cleanup.entry = 0

    def matching_tables(self, required: Iterable[int], excluded: Iterable[int] = ()) -> list[Table]:
        required = frozenset(required)
        excluded = frozenset(excluded)
        return [
            each for each in self.sorted_tables if required <= each.components and excluded.isdisjoint(each.components)
        ]

    def table_of(self, entity: EntityId) -> Table:
        return self.tables[self.entities.table_at[self.entities.index_of(entity)]]

    def spawn(self, values: PackedComponents) -> int:
        table = self.table_for(frozenset(values))
        entity = self.entities.reserve()
        _write_components(table, table.append(entity, self.entities), values)
        return entity

    def spawn_many(self, count: int, values: PackedComponents) -> Ids:
        _check_memory(count, 48 + sum(map(len, values.values())))
        table = self.table_for(frozenset(values))
        table.reserve_rows(count)
        ids = self.entities.reserve_many(count)
        rows = table.append_many(ids, self.entities)
        for component, data in values.items():
            table.fill(component, rows, data)
        return ids

    def change_components(
        self, entity: EntityId, values: PackedComponents, removed: frozenset[int] = frozenset()
    ) -> None:
        index = self.entities.index_of(entity)
        table = self.tables[self.entities.table_at[index]]
        row = self.entities.row_at[index]
        target = self.table_for(table.components.union(values) - removed)
        if target is not table:
            old_row = row
            row = target.append(int(entity), self.entities)
            for component in table.components & target.components:
                source, size = table.address_and_stride[component]
                address, _ = target.address_and_stride[component]
                source += old_row * size
                address += row * size
                MEMORY[address : address + size] = MEMORY[source : source + size]
            table.delete(old_row, self.entities)
        _write_components(target, row, values)

    def change_components_many(self, ids: Ids, values: PackedComponents, removed: frozenset[int] = frozenset()) -> None:
        moves = [
            (table, self.table_for(table.components.union(values) - removed), rows)
            for table, rows in self._rows_by_table(ids)
        ]
        # Those that stay go first, so that no row is renumbered before it is used.
        for table, target, rows in sorted(moves, key=lambda move: move[0] is not move[1]):
            if len(target) == 0 and len(rows) == len(table) >= _MIN_ROWS_TO_TAKE:
                target.take_all_rows(table, self.entities)
            elif target is not table:
                target.reserve_rows(len(rows))
                self._move_rows(table, target.number, rows)
            place = as_slice(rows) if target is table else slice(len(target) - len(rows), len(target))
            for component, data in values.items():
                target.fill(component, place, data)

    def despawn(self, entity: EntityId) -> None:
        index = self.entities.index_of(entity)
        self.despawn_log.record(entity)
        self.tables[self.entities.table_at[index]].delete(self.entities.row_at[index], self.entities)
        self.entities.release(int(entity))

    def despawn_many(self, ids: Ids) -> None:
        self.despawn_log.record(ids)
        for table, rows in self._rows_by_table(ids):
            self._move_rows(table, NO_TABLE, rows)

    def group_by_table(self, ids: Ids) -> Iterator[tuple[Table, Rows, NDArray[np.int64]]]:
        """Each table that holds some of the entities, their indices in `ids`, and their rows."""
        if len(ids) == 1:  # as for one character; NumPy would take ten times as long
            index = self.entities.index_of(ids.item())
            yield self.tables[self.entities.table_at[index]], slice(None), np.array([self.entities.row_at[index]])
            return
        numbers, rows = self.entities.locate(ids)
        if len(ids) and (numbers == numbers[0]).all():
            yield self.tables[numbers[0]], slice(None), rows
        elif len(ids):
            order = np.argsort(numbers, kind="stable")
            groups = np.split(order, np.flatnonzero(np.diff(numbers[order])) + 1)
            for indices in sorted(groups, key=lambda indices: self.tables[numbers[indices[0]]].sort_key):
                yield self.tables[numbers[indices[0]]], indices, rows[indices]

    def _rows_by_table(self, ids: Ids) -> list[tuple[Table, NDArray[np.int64]]]:
        return [(table, _sorted_unique(rows, len(table))) for table, _, rows in self.group_by_table(ids)]

    def _move_rows(self, source: Table, target: int, rows: NDArray[np.int64]) -> None:
        move_rows(self.directory, source.number, target, rows, np.empty_like(rows))


def _sorted_unique(rows: NDArray[np.int64], length: int) -> NDArray[np.int64]:
    """The rows in ascending order, each once."""
    if (rows[1:] > rows[:-1]).all():
        return rows
    if length > 64 * len(rows):
        return np.unique(rows)
    is_named = np.zeros(length, bool)
    is_named[rows] = True
    return np.flatnonzero(is_named)


def _write_components(table: Table, row: int, values: PackedComponents) -> None:
    for component, data in values.items():
        address, size = table.address_and_stride[component]
        address += row * size
        MEMORY[address : address + size] = data


def _check_memory(count: int, bytes_each: int) -> None:
    limit = min(MAX_ENTITIES, (memory_limit() or 2**63) // bytes_each)
    if count > limit:
        raise LimitError(f"{count:,} entities of {bytes_each} bytes do not fit. This machine holds at most {limit:,}.")
