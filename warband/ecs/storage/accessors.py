"""Per-entity access from Python: component accessors and spawn templates. They make few calls, as each is costly.

The accessor of a component looks the row up each time it is used, so it is right wherever that is.
"""

from copy import copy
from functools import cache, partial
from typing import Any

from warband.ecs.declarations import refuse_relation_write, relation_kind
from warband.ecs.finite import FiniteRule, finite_rule
from warband.ecs.storage.directory import INDEX_MASK
from warband.ecs.storage.tables import Table
from warband.ecs.storage.world_storage import Storage
from warband.errors import EntityError, UsageError
from warband.kernel.layout import PACKING_ERRORS, ScalarLayout
from warband.kernel.owner import Owner
from warband.kernel.span import MEMORY
from warband.kernel.struct_layout import Field, StructLayout


class ComponentLocator:
    """Finds the address of one component type, for any entity of one world. It sets the speed of `World.get`."""

    def __init__(self, storage: Storage, component: int) -> None:
        self._storage = storage
        self._entities = storage.entities
        self._tables = storage.tables
        self.component = component
        self.directory = storage.directory
        self.accessor_class = _accessor_class(storage.layouts[component])

    def is_held_by(self, entity: int) -> bool:
        """Whether an entity is alive and has the component."""
        entities = self._entities
        index = entity & INDEX_MASK
        is_alive = index < len(entities.id_at) and entities.id_at[index] == entity
        return is_alive and self.component in self._tables[entities.table_at[index]].components

    def address(self, entity: int) -> int:
        entities = self._entities
        try:
            index = entity & INDEX_MASK
            if entities.id_at[index] == entity:
                start, size = self._tables[entities.table_at[index]].address_and_stride[self.component]
                return start + entities.row_at[index] * size
        except LookupError:
            pass
        raise missing_component_error(self._storage, entity, self._storage.table_of(entity), self.component)


class SpawnTemplate:
    """The fast path of `World.spawn`, for one list of plain component classes."""

    def __init__(self, storage: Storage, numbers: list[int]) -> None:
        self._table = storage.table_for(frozenset(numbers))
        self._entities = storage.entities
        layouts = [storage.layouts[each] for each in numbers]
        self._parts = [
            (at, numbers[at], layout.packer.pack, layout.scalar_getter or partial(_flatten_value, layout))
            for at, layout in enumerate(layouts)
        ]

    def spawn(self, components: tuple[object, ...]) -> int:
        """The new id; or 0, with nothing done, if the table is full or a value needs the full checks.

        Python raises Ctrl-C only at a call or a loop, and there is none after the id is taken.
        """
        table = self._table
        entities = self._entities
        counts = table.counts
        columns = table.address_and_stride
        row = counts[0]
        if row == counts[1]:
            return 0
        try:
            for at, number, pack, numbers_of in self._parts:
                start, size = columns[number]
                start += row * size
                MEMORY[start : start + size] = pack(*numbers_of(components[at]))
        except (*PACKING_ERRORS, UsageError):
            return 0
        entity = entities.reserve()
        index = entity & INDEX_MASK
        counts[0] = row + 1
        table.id_at[row] = entities.id_at[index] = entity
        entities.table_at[index] = table.number
        entities.row_at[index] = row
        return entity


def find_spawn_template(storage: Storage, classes: tuple[type, ...]) -> SpawnTemplate | None:
    """A template, or None if a class is an accessor or needs checks: a relation, or one with a `FiniteRule`."""
    numbers = [storage.numbers.get(each, 0) for each in classes]
    if not all(numbers) or any(each in storage.relations or finite_rule(storage.layouts[each]) for each in numbers):
        return None
    return SpawnTemplate(storage, numbers)


def _flatten_value(layout: StructLayout, value: object) -> tuple[object, ...]:
    return layout.packer.unpack(layout.pack(value))


class _ComponentAddress:
    """Acts as an address within an entity's component."""

    __slots__ = ("entity", "locator", "offset")

    def __init__(self, locator: ComponentLocator, entity: int, offset: int) -> None:
        self.locator = locator
        self.entity = entity
        self.offset = offset

    def __add__(self, offset: int) -> "_ComponentAddress":
        return _ComponentAddress(self.locator, self.entity, self.offset + offset)

    def __index__(self) -> int:
        return self.locator.address(self.entity) + self.offset


class _FiniteOwner(Owner):
    """Checks each write through the accessor of a component that has a `FiniteRule`, however deep the field."""

    def __init__(self, rule: FiniteRule) -> None:
        self._rule = rule

    def store(self, address: Any, data: bytes, targets: list[object]) -> None:
        value = bytearray(self._rule.layout.size)
        value[address.offset : address.offset + len(data)] = data
        self._rule.check(value, address.entity)
        MEMORY[address : address + len(data)] = data


@cache
def _accessor_class(layout: StructLayout) -> type:
    """The class of a component's accessors. Its instances have a `_locator` and an `_entity`."""
    members: dict[str, object] = {
        field.name: _scalar_property(field) for field in layout.fields if type(field.layout) is ScalarLayout
    }
    members["_owner"] = _FiniteOwner(rule) if (rule := finite_rule(layout)) else None
    members["_address"] = property(lambda accessor: _ComponentAddress(accessor._locator, accessor._entity, 0))
    members["__repr__"] = _accessor_repr
    if relation_kind(layout.cls):
        members["__setattr__"] = lambda accessor, name, value: refuse_relation_write(layout.cls)
    return type(layout.cls.__name__, (layout.accessor,), members)


def _accessor_repr(accessor: Any) -> str:
    try:
        return repr(copy(accessor))
    except EntityError:
        return f"<{accessor._layout.name} of entity {accessor._entity}, which is gone>"


def _scalar_property(field: Field) -> property:
    unpack = field.layout.packer.unpack_from
    offset = field.offset
    return property(lambda accessor: unpack(MEMORY, accessor._locator.address(accessor._entity) + offset)[0])


def missing_component_error(storage: Storage, entity: int, table: Table, component: int) -> EntityError:
    name = storage.layouts[component].name
    return EntityError(f"Entity {entity} has no {name}; it has {table}. Add it, or ask has first.")
