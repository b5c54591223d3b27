"""Reading and writing a few fields of a component, for one entity or many, with no copy of the rest."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from warband.ecs.declarations import Entity, require_layout
from warband.ecs.storage.accessors import ComponentLocator
from warband.ecs.storage.bulk_operations import PREFETCH_DISTANCE, copy_item, prefetch_slot
from warband.ecs.storage.directory import Directory
from warband.ecs.storage.entities import Ids
from warband.kernel import Mut, Span, native
from warband.kernel.span import MEMORY, array_address


class FieldRange(NamedTuple):
    """Adjacent bytes of a component, and the dtype that they are read as."""

    component: type
    offset: int
    dtype: np.dtype[Any]

    def item(self, index: int) -> "FieldRange":
        """One item of an array."""
        return FieldRange(self.component, self.offset + index * self.dtype.base.itemsize, self.dtype.base)


def field_range(component: type, *names: str) -> FieldRange:
    """One field; or several of one type that follow each other, as an array; or with no names, the whole component."""
    layout = require_layout(component, "component")
    if not names:
        return FieldRange(component, 0, layout.dtype)
    fields = [(layout.dtype[name], layout.by_name[name].offset) for name in names]
    first, offset = fields[0]
    assert fields == [(first, offset + at * first.itemsize) for at in range(len(names))]
    return FieldRange(component, offset, first if len(names) == 1 else np.dtype((first, len(names))))


def read_fields(locator: ComponentLocator, ids: Ids, fields: FieldRange) -> NDArray[Any]:
    """A copy, with a row for each entity."""
    _, offset, dtype = fields
    size = dtype.itemsize
    if len(ids) == 1:  # a native call would take several times as long
        start = locator.address(ids.item()) + offset
        return np.frombuffer(bytearray(MEMORY[start : start + size]), dtype)
    values = np.empty(len(ids), dtype)
    lacking = gather_fields(locator.directory, ids, locator.component, offset, size, array_address(values))
    if lacking >= 0:
        locator.address(ids.item(lacking))  # raises
    return values


def write_fields(locator: ComponentLocator, ids: Ids, fields: FieldRange, values: ArrayLike) -> None:
    """Write one row for all, or one each. The values are not checked. Nothing changes if an entity lacks the fields."""
    _, offset, dtype = fields
    size = dtype.itemsize
    rows = np.ascontiguousarray(values, dtype.base)
    assert rows.nbytes in (size, size * len(ids))
    if len(ids) == 1:
        start = locator.address(ids.item()) + offset
        MEMORY[start : start + size] = rows.tobytes()
        return
    stride = 0 if rows.nbytes == size else size
    lacking = scatter_fields(locator.directory, ids, locator.component, offset, size, array_address(rows), stride)
    if lacking >= 0:
        locator.address(ids.item(lacking))  # raises


@native
def find_holders(directory: Directory, ids: Span[Entity], component: int, found: Mut[Span[bool]]) -> None:
    """Whether each entity is alive and has the component."""
    for at, entity in enumerate(ids):
        prefetch_slot(directory, ids, at + PREFETCH_DISTANCE)
        found[at] = directory.is_alive(entity) and directory.column(directory.slot_of(entity).table, component) != 0


@native
def gather_fields(directory: Directory, ids: Span[Entity], component: int, offset: int, size: int, target: int) -> int:
    """Returns the index of the first entity that is not alive or lacks the component, or -1."""
    component_size = directory.components[component].size
    for at, entity in enumerate(ids):
        prefetch_slot(directory, ids, at + PREFETCH_DISTANCE)
        if not directory.is_alive(entity):
            return at
        slot = directory.slot_of(entity)
        column = directory.column(slot.table, component)
        if column == 0:
            return at
        copy_item(target + at * size, column + slot.row * component_size + offset, size)
    return -1


@native
def scatter_fields(
    directory: Directory, ids: Span[Entity], component: int, offset: int, size: int, source: int, stride: int
) -> int:
    """Returns as `gather_fields` does, and writes only if that is -1."""
    for at, entity in enumerate(ids):
        prefetch_slot(directory, ids, at + PREFETCH_DISTANCE)
        if not directory.is_alive(entity) or directory.column(directory.slot_of(entity).table, component) == 0:
            return at
    component_size = directory.components[component].size
    for at, entity in enumerate(ids):
        prefetch_slot(directory, ids, at + PREFETCH_DISTANCE)
        slot = directory.slot_of(entity)
        start = directory.column(slot.table, component) + slot.row * component_size
        copy_item(start + offset, source + at * stride, size)
    return -1
