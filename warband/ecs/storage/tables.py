"""A table holds all entities that have one set of components: a row for each entity, a column for each component."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from warband.ecs.storage.columns import Column, Rows, as_slice, new_column
from warband.ecs.storage.directory import ID_COLUMN, INDEX_MASK, Directory, TableHeader
from warband.ecs.storage.entities import EntityAllocator, Ids
from warband.ecs.storage.sorting import Permutation
from warband.ecs.storage.spans import as_span, set_spans
from warband.kernel import local
from warband.kernel.layout import Layout
from warband.kernel.primitives import address_of
from warband.kernel.span import MEMORY, array_address
from warband.kernel.struct_layout import StructLayout

_MIN_CAPACITY = 8  # rows
_LARGE_TABLE_ROWS = 2**14  # fewer are copied or sorted in about the time that a thread takes to start

NameOf = Callable[[Layout], str]  # gives the name by which a type is ordered and hashed


class ColumnAddresses:
    """Where each column is, for compiled code."""

    def __init__(self, directory: Directory) -> None:
        self._directory = directory
        self.by_component = np.zeros((0, 0), np.int64)  # by component, then by table

    def ensure_capacity(self, components: int, tables: int) -> None:
        if components > len(self.by_component) or tables > self.by_component.shape[1]:
            more = [
                (0, need * (need > has))
                for need, has in zip((components, tables), self.by_component.shape, strict=True)
            ]
            self.by_component = np.pad(self.by_component, more)
            self._directory.column_stride = self.by_component.shape[1]
            set_spans(self._directory, columns=self.by_component.ravel())


class Table:
    """One archetype's rows.

    Columns go by component number, and hold opaque items, which NumPy moves faster than records.
    """

    def __init__(
        self, number: int, layouts: dict[int, Any], signature: int, addresses: ColumnAddresses, name_of: NameOf
    ) -> None:
        self.number = number
        self.layouts = layouts
        self._addresses = addresses
        self.components = frozenset(layouts) - {ID_COLUMN}
        # Tables are always visited in this order, so the order in which they were made is not part of the state.
        self.sort_key = self.sort_key_under(name_of)
        numbers = as_span(np.array(list(layouts)))
        self.header = local(TableHeader(signature=signature, components=numbers))
        self.counts = MEMORY[address_of(self.header) : address_of(self.header) + 16].cast("q")  # length, capacity
        self.columns = {each: np.empty(0, f"V{layout.size}") for each, layout in layouts.items()}
        self.address_and_stride: dict[int, tuple[int, int]] = {}
        self._grow(_MIN_CAPACITY)

    def sort_key_under(self, name_of: NameOf) -> list[tuple[str, str, str]]:
        layouts = [self.layouts[each] for each in self.components]
        return sorted(_component_sort_key(layout, name_of(layout)) for layout in layouts)

    def __len__(self) -> int:
        return self.counts[0]

    def __repr__(self) -> str:
        return f"({', '.join(name for name, *_ in self.sort_key)})"

    @property
    def ids(self) -> Ids:
        return self.view(ID_COLUMN)

    def view(self, component: int) -> NDArray[Any]:
        dtype: np.dtype[np.generic] = self.layouts[component].dtype
        return self.columns[component][: self.counts[0]].view(dtype)

    def reserve_rows(self, more: int) -> None:
        length, capacity = self.counts
        if length + more > capacity:
            self._grow(length + more)

    def _grow(self, needed: int) -> None:
        """Reallocate a column at a time, so that the rows are never all held twice. Stopping part way is harmless."""
        length, capacity = self.counts
        # Without spare rows, the next spawn after a large batch would copy them all.
        spare = needed // 4 if needed >= _LARGE_TABLE_ROWS else 0
        capacity = max(needed + spare, 2 * capacity)
        for each, column in self.columns.items():
            grown = new_column(column.dtype, capacity, needed, each)
            grown[:length] = column[:length]
            self._set_column(each, grown)
        self.counts[1] = capacity

    def _set_column(self, component: int, column: Column) -> None:
        self.columns[component] = column
        self._addresses.by_component[component, self.number] = array_address(column)
        self.address_and_stride[component] = array_address(column), column.itemsize
        if component == ID_COLUMN:
            self.id_at = column.view(np.int64).data

    def take_all_rows(self, source: "Table", entities: EntityAllocator) -> None:
        """Fill an empty table with all of another's rows, by taking its columns. New memory is slow to touch."""
        length, capacity = source.counts
        columns = {
            each: source.columns[each] if each in source.columns else new_column(column.dtype, capacity, length, each)
            for each, column in self.columns.items()
        }
        source.counts[0] = source.counts[1] = 0
        source._grow(_MIN_CAPACITY)
        for each, column in columns.items():
            self._set_column(each, column)
        self.counts[0], self.counts[1] = length, capacity
        entities.tables[self.ids & INDEX_MASK] = self.number

    def set_length(self, length: int) -> None:
        self.reserve_rows(length - len(self))
        self.counts[0] = length

    def append(self, entity: int, entities: EntityAllocator) -> int:
        """A new row, whose components are still to be written."""
        counts = self.counts
        row = counts[0]
        if row == counts[1]:
            self._grow(row + 1)
        counts[0] = row + 1
        index = entity & INDEX_MASK
        self.id_at[row] = entities.id_at[index] = entity
        entities.table_at[index] = self.number
        entities.row_at[index] = row
        return row

    def append_many(self, ids: Ids, entities: EntityAllocator) -> slice:
        rows = slice(len(self), len(self) + len(ids))
        self.set_length(rows.stop)
        self.ids[rows] = ids
        slots = as_slice(ids & INDEX_MASK)
        entities.ids[slots] = ids
        entities.tables[slots] = self.number
        entities.rows[slots] = np.arange(rows.start, rows.stop, dtype=np.int32)
        return rows

    def delete(self, row: int, entities: EntityAllocator) -> None:
        """Swap-remove a row: the last one fills the gap."""
        last = self.counts[0] = self.counts[0] - 1
        if row != last:
            for address, size in self.address_and_stride.values():
                gap = address + row * size
                source = address + last * size
                MEMORY[gap : gap + size] = MEMORY[source : source + size]
            entities.row_at[self.id_at[row] & INDEX_MASK] = row

    def fill(self, component: int, rows: Rows, data: bytes) -> None:
        column = self.columns[component]
        if not isinstance(rows, slice):
            column[rows] = np.void(data)
        elif rows.stop > rows.start:  # by doubling, which is as quick as memory allows for items of any size
            items = column[rows].view(np.uint8)
            done = len(data)
            items[:done] = np.frombuffer(data, np.uint8)
            while done < len(items):
                items[done : 2 * done] = items[: min(done, len(items) - done)]
                done *= 2

    def reorder(self, order: NDArray[np.int64], entities: EntityAllocator, threads: int) -> None:
        apply = Permutation(order).apply
        columns = sorted(self.columns.values(), key=lambda column: -column.itemsize)
        if threads > 1 and len(order) >= _LARGE_TABLE_ROWS:
            with ThreadPoolExecutor(threads) as pool:
                list(pool.map(apply, columns))
        else:
            list(map(apply, columns))
        entities.rows[self.ids & INDEX_MASK] = np.arange(len(order), dtype=np.int32)


def _component_sort_key(layout: StructLayout, name: str) -> tuple[str, str, str]:
    """A component's place in the order of tables. Classes of one name go by their fields, and then by module."""
    return name, _dtype_text(layout), layout.cls.__module__


@cache
def _dtype_text(layout: StructLayout) -> str:
    return str(layout.dtype)
