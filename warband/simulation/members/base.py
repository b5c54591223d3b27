"""The base of `Character` and `Crowd` members. Each member is written once, on arrays with a row per character.

A command is a plain method. One that gives a value is marked `batch_property`, `batch_method` or `entity_property`.
Those give a `Crowd` the whole array and a `Character` its only row.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from types import FunctionType
from typing import Any, Concatenate, Generic, NoReturn, ParamSpec, Self, TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from warband.components.goal import Goal
from warband.components.movement import Mode
from warband.ecs import dtype_of, internals
from warband.errors import EntityError, UsageError
from warband.kernel.interrupts import uninterruptible
from warband.simulation import batch_arguments
from warband.simulation.command_order import LATER_CONFLICTS, flush_if_pending
from warband.simulation.context import Context

Row = TypeVar("Row")
Rows = TypeVar("Rows")
Owner = TypeVar("Owner", bound="Members")
One = TypeVar("One", bound="SingleCharacter")
P = ParamSpec("P")

_NO_GOAL = Goal()


class Members:
    """The base of each feature's members."""

    __slots__ = ("_context", "_ids")

    def __init__(self, context: Context, ids: NDArray[np.int64]) -> None:
        self._context = context
        self._ids = ids

    def __init_subclass__(cls) -> None:
        """Makes each public method atomic, so that Ctrl-C never leaves one half done."""
        for name, member in list(vars(cls).items()):
            if isinstance(member, FunctionType) and not name.startswith("_"):
                setattr(cls, name, uninterruptible(member))

    def _require_feature(self, feature: str, member: str) -> None:
        self._context.require(feature, member)

    def _require_controllable(self, member: str) -> None:
        """Hook: a feature that permanently controls a body's `Intent` raises here."""

    def _require_own(self, member: str) -> None:
        """Hook: a client raises here for characters of which it is told only what is shown."""

    def _carrier_kinds(self, ids: NDArray[np.int64]) -> set[int]:
        """Hook: the kinds of body that these characters ride, or have chosen to."""
        return set()

    def _prepare_for_goals(self, ids: NDArray[np.int64], *more: object) -> None:
        """Give these characters a `Goal`, and `more`, if they lack it. A feature extends it with what goals need.

        Those who lack them all get them at once, as each addition moves their rows.
        """
        world = self._context.world
        components = _NO_GOAL, *more
        lacking = [~world.has(ids, type(each)) for each in components]
        lacks_all = np.all(lacking, axis=0)
        if lacks_all.any():
            world.add(batch_arguments.distinct(ids[lacks_all]), *components)
        for component, lacks in zip(components, lacking, strict=True):
            if (lacks_it := lacks & ~lacks_all).any():
                world.add(batch_arguments.distinct(ids[lacks_it]), component)

    def _prepare_for_mode(self, mode: Mode) -> None:
        """Hook: each character is about to be put in this movement mode."""

    def _existing_ids(self) -> NDArray[np.int64]:
        """The ids, after a check that none has been despawned. The dead still exist."""
        present = np.asarray(self._context.world.is_alive(self._ids))
        if not present.all():
            remedy = "Check `exists` before using it" if isinstance(self, SingleCharacter) else "Use `crowd.existing()`"
            raise EntityError(f"Character {self._ids[~present][0]} has been despawned. {remedy}.")
        return self._ids

    def _read(self, component: type[object]) -> NDArray[np.void]:
        try:
            return self._context.world.read(self._ids, component)
        except EntityError:
            self._existing_ids()
            raise

    def _read_fields(self, fields: internals.FieldRange) -> NDArray[Any]:
        try:
            return internals.read_fields(self._context.world, self._ids, fields)
        except EntityError:
            self._existing_ids()
            raise

    def _has(self, component: type[object]) -> NDArray[np.bool_]:
        return self._context.world.has(self._existing_ids(), component)

    def _read_optional(self, component: type[object]) -> NDArray[np.void]:
        """Zeros for those that lack it."""
        world = self._context.world
        rows = np.zeros(len(self._ids), dtype_of(component))
        present = world.has(self._existing_ids(), component)
        rows[present] = world.read(self._ids[present], component)
        return rows

    def _write(self, component: type[object], **fields: object) -> None:
        try:
            self._context.world.write(self._ids, component, **fields)
        except EntityError:
            self._existing_ids()
            raise

    def _write_fields(self, fields: internals.FieldRange, values: ArrayLike) -> None:
        """The caller has checked the values."""
        try:
            internals.write_fields(self._context.world, self._ids, fields, values)
        except EntityError:
            self._existing_ids()
            raise

    def _send(self, event: type[object], /, **fields: object) -> None:
        """Send an event for each character, with its id as `who`."""
        ids = self._existing_ids()
        self._flush_pending(*LATER_CONFLICTS.get(event, ()))
        self._context.world.send_many(event, len(ids), who=ids, **fields)

    def _flush_pending(self, *commands: type) -> None:
        """Flushes the pending commands that must act before this one. Call it once the arguments are checked."""
        flush_if_pending(self._context, self._ids, commands)

    def _numbers(self, value: ArrayLike, name: str) -> NDArray[np.float64]:
        return batch_arguments.as_numbers(value, name, len(self._ids))

    def _points(self, value: ArrayLike, name: str) -> NDArray[np.float64]:
        return batch_arguments.as_points(value, name, len(self._ids))


class SingleCharacter:
    """Marks the class whose members give one value and not an array."""

    __slots__ = ()


class BatchProperty(Generic[Row, Rows]):
    """A read-only property that gives a `Crowd` an array, and a `Character` its only row."""

    def __init__(self, read: Callable[[Any], Rows], single: Callable[[Any, Any], Row]) -> None:
        self._read = read
        self._single = single
        self.__doc__ = read.__doc__

    @overload
    def __get__(self, members: None, owner: type) -> Self: ...
    @overload
    def __get__(self, members: SingleCharacter, owner: type) -> Row: ...
    @overload
    def __get__(self, members: Members, owner: type) -> Rows: ...
    def __get__(self, members: object, owner: type) -> object:
        if members is None:
            return self
        rows: Any = self._read(members)
        return self._single(members, rows[0]) if isinstance(members, SingleCharacter) else rows

    def __set__(self, members: Members, value: NoReturn) -> None:
        _refuse_assignment(self._read.__name__)


class BatchMethod(Generic[P, Row, Rows]):
    """A method that gives a `Crowd` an array, and a `Character` its only row."""

    def __init__(self, method: Callable[Concatenate[Any, P], Rows], single: Callable[[Any], Row]) -> None:
        method = uninterruptible(method)

        @wraps(method)
        def for_one(members: Members, /, *args: P.args, **kwargs: P.kwargs) -> Row:
            rows: Any = method(members, *args, **kwargs)
            return single(rows[0])

        self._for_crowd: Callable[..., object] = method
        self._for_character: Callable[..., object] = for_one

    @overload
    def __get__(self, members: SingleCharacter, owner: type) -> Callable[P, Row]: ...
    @overload
    def __get__(self, members: Members | None, owner: type) -> Callable[P, Rows]: ...
    def __get__(self, members: object, owner: type) -> object:
        method = self._for_character if isinstance(members, SingleCharacter) else self._for_crowd
        return method.__get__(members, owner)


class EntityProperty:
    """A read-only property that refers to another character."""

    def __init__(self, read: Callable[[Owner], NDArray[np.int64]]) -> None:
        self._read: Callable[[Any], NDArray[np.int64]] = uninterruptible(read)
        self.__doc__ = read.__doc__

    @overload
    def __get__(self, members: None, owner: type) -> Self: ...
    @overload
    def __get__(self, members: One, owner: type) -> One | None: ...
    @overload
    def __get__(self, members: Members, owner: type) -> NDArray[np.int64]: ...
    def __get__(self, members: Any, owner: type) -> object:
        if members is None:
            return self
        ids = self._read(members)
        if not issubclass(type(members), SingleCharacter):
            return ids
        return owner(members._context, ids[:1].copy()) if ids[0] else None

    def __set__(self, members: Members, value: NoReturn) -> None:
        _refuse_assignment(self._read.__name__)


def _refuse_assignment(member: str) -> NoReturn:
    raise UsageError(f"`{member}` is read-only. Use a method, or write to `Simulation.world`.")


def batch_property(single: Callable[[Any], Row]) -> Callable[[Callable[[Owner], Rows]], BatchProperty[Row, Rows]]:
    """A property. `single` turns a row into what a `Character` gives."""
    return lambda read: BatchProperty(read, lambda _, row: single(row))


def batch_method(
    single: Callable[[Any], Row],
) -> Callable[[Callable[Concatenate[Owner, P], Rows]], BatchMethod[P, Row, Rows]]:
    """A method that gives a value. `single` turns a row into what a `Character` gives."""
    return lambda method: BatchMethod(method, single)


def entity_property(read: Callable[[Owner], NDArray[np.int64]]) -> EntityProperty:
    """A property that gives a `Crowd` entity ids, 0 for none, and a `Character` another character or None."""
    return EntityProperty(read)


def to_vector(row: ArrayLike) -> NDArray[np.float64]:
    return np.array(row, dtype=np.float64)
