"""Sorting the rows of a batch's worlds now and then, in compiled code. It gives the order that `World.sort` does."""

from collections.abc import Callable
from typing import NamedTuple

from warband.ecs.storage.bulk_operations import gather_rows
from warband.ecs.storage.directory import ID_COLUMN, Directory
from warband.kernel import EMPTY, Buffer, Mut, Span, jit, local, struct, u8
from warband.kernel.faults import Fault
from warband.kernel.primitives import address_of, call_address, load_word, move_bytes


@struct
class SortKey:
    value: int


class RowOrder(NamedTuple):
    """The order that rows are put in, as each tick that is a multiple of `interval` begins."""

    component: type
    write_key: Callable[..., None]  # it takes the component and a `Mut[SortKey]`, and is compiled
    interval: int
    min_entities: int  # a world with fewer is left as it is


@struct
class _Columns:
    components: int
    keys: int


@struct
class RowSorter:
    """A `RowOrder` for one host, with the memory that it needs."""

    component: int
    key_loop: int  # the address of `write_key`'s
    interval: int
    min_entities: int
    keys: Buffer[SortKey] = EMPTY
    order: Buffer[int] = EMPTY
    column: Buffer[u8] = EMPTY

    @jit
    def is_due(self, directory: Directory, tick: int) -> bool:
        if tick % self.interval:
            return False
        entities = 0
        for table in directory.tables:
            entities += table.length
        return entities >= self.min_entities

    @jit(inline=False)
    def sort(self: Mut["RowSorter"], directory: Directory) -> None:
        for table in range(len(directory.tables)):
            if directory.column(table, self.component):
                self._find_order(directory, table)
                self._reorder(directory, table)

    @jit
    def _find_order(self: Mut["RowSorter"], directory: Directory, table: int) -> None:
        rows = directory.tables[table].length
        self.keys.set_length(rows)
        columns = local(_Columns(directory.column(table, self.component), address_of(self.keys.items)))
        if call_address(self.key_loop, address_of(columns), 0, 0, rows, address_of(local(Fault()))) != 0:
            raise RuntimeError("the key of a row could not be found")
        self.order.set_length(rows)
        for row in range(rows):
            self.order[row] = row
        _shell_sort(self.order.items, self.keys.items)

    @jit
    def _reorder(self: Mut["RowSorter"], directory: Directory, table: int) -> None:
        for number in directory.tables[table].components:
            column = directory.column(table, number)
            size = directory.components[number].size
            self.column.set_length(len(self.order) * size)
            gather_rows(address_of(self.column.items), column, size, self.order.items)
            move_bytes(column, address_of(self.column.items), len(self.column))
        for row in range(len(self.order)):
            directory.slot_of(load_word(directory.column(table, ID_COLUMN) + 8 * row)).row = row


@jit
def _shell_sort(rows: Span[Mut[int]], keys: Span[SortKey]) -> None:
    """By key, and then by row. It allocates nothing, and is quickest on rows that are nearly in order."""
    gap = 1
    while gap < len(rows) // 9:
        gap = 3 * gap + 1
    while gap > 0:
        for start in range(gap, len(rows)):
            row = rows[start]
            at = start
            while at >= gap and (keys[row].value, row) < (keys[rows[at - gap]].value, rows[at - gap]):
                rows[at] = rows[at - gap]
                at -= gap
            rows[at] = row
        gap //= 3
