"""The kinds of data in a world. Each is a struct: a dataclass whose fields have a fixed layout.

An *entity* is an id. A *component* is data that an entity has. A *resource* is data that the world has once.
An *event* is a message that each system that reads its type sees once.
"""

import dataclasses
from collections.abc import Callable
from functools import cache
from typing import Annotated, TypeVar, dataclass_transform, overload

import numpy as np

from warband.errors import DefinitionError, UsageError
from warband.kernel import f32, f64
from warband.kernel.annotations import defining_scope, hints_of, role_of, struct_layout_of
from warband.kernel.layout import ArrayLayout, ScalarLayout
from warband.kernel.span import Pointer
from warband.kernel.struct_layout import PointerLayout, StructLayout
from warband.kernel.structs import define_struct

T = TypeVar("T")

ENTITY = "entity"
Entity = Annotated[int, np.int64, ENTITY]  # 0 is no entity
ORDINAL = "ordinal"
Ordinal = Annotated[int, np.int64, ORDINAL]  # how many of a system's rows, in all tables, come before this row or batch


@dataclass_transform(field_specifiers=(dataclasses.field,))
def component(cls: type[T]) -> type[T]:
    """Make a class a component. One with no fields is a marker."""
    return _require_plain_data(define_struct(cls, "component"))


@dataclass_transform(field_specifiers=(dataclasses.field,))
def event(cls: type[T]) -> type[T]:
    """Make a class an event."""
    return _require_plain_data(define_struct(cls, "event"))


@overload
def resource(cls: type[T], /) -> type[T]: ...
@overload
def resource(*, scratch: bool) -> Callable[[type[T]], type[T]]: ...
@dataclass_transform(field_specifiers=(dataclasses.field,))
def resource(cls: type[T] | None = None, /, *, scratch: bool = False) -> type[T] | Callable[[type[T]], type[T]]:
    """Make a class a resource. A scratch one is rebuilt from other state on each tick, so snapshots leave it out."""

    def define(cls: type[T]) -> type[T]:
        layout = struct_layout_of(define_struct(cls, "resource"))
        cls.__scratch__ = scratch  # type: ignore[attr-defined]
        for _, leaf in layout.leaves():
            if isinstance(leaf, PointerLayout) or getattr(leaf, "mutable", False):
                raise DefinitionError(
                    f"{layout.name} holds a {leaf.name}. For items that change, use a Buffer or an Array."
                )
        return cls

    return define if cls is None else define(cls)


@dataclass_transform()
def bundle(cls: type[T]) -> type[T]:
    """Make a class a group of system parameters, to take as one and hand to helpers.

    Its fields may be resources, lookups, queries, readers, writers, commands and other bundles.
    """
    cls.__annotations__ = {name: Pointer[hint] for name, hint in hints_of(cls, defining_scope(cls)).items()}  # type: ignore[misc, valid-type]
    return define_struct(cls, "bundle")


@resource
class Time:
    """The world's clock."""

    dt: f32 = 0.0  # seconds in this tick
    tick: int = 0  # ticks finished before this one
    seconds: f64 = 0.0  # as this tick began


def _require_plain_data(cls: type[T]) -> type[T]:
    layout = struct_layout_of(cls)
    for _, leaf in layout.leaves():
        if not isinstance(leaf, ScalarLayout | ArrayLayout):
            remedy = "Use Array[T, n] or FixedList[T, n]."
            raise DefinitionError(f"{layout.name} holds a {leaf.name}, which only a resource can. {remedy}")
    return cls


def relation_kind(cls: type) -> int:
    """The kind of relation that a component is, or 0."""
    kind: int = vars(cls).get("__relation__", 0)
    return kind


def refuse_relation_write(cls: type, error: type[Exception] = UsageError) -> None:
    if relation_kind(cls):
        raise error(f"The relation {cls.__name__} cannot be written in place. Add a new one, which replaces it.")


_cached_layout_of = cache(struct_layout_of)  # every read of a world from Python asks for one


def require_layout(cls: object, role: str) -> StructLayout:
    """The layout of a class that must have this role."""
    if role_of(cls) == role:
        return _cached_layout_of(cls)
    if role_of(type(cls)) == role:
        raise UsageError(f"The class {type(cls).__name__} is needed here, not an instance. Leave out the parentheses.")
    name = getattr(cls, "__name__", f"{cls!r:.60}")
    raise UsageError(f"{name} is not {'an' if role == 'event' else 'a'} {role}. Use a class that is marked @{role}.")


def require_instance_layout(value: object, role: str) -> StructLayout:
    """The layout of an instance, or an accessor, of a class that must have this role."""
    if isinstance(value, type):
        raise UsageError(f"{value.__name__} is a class. Pass an instance of it: {value.__name__}().")
    layout = getattr(type(value), "_layout", None)
    return require_layout(layout.cls if isinstance(layout, StructLayout) else type(value), role)
