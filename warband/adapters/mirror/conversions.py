"""How the values of one field become the host's, and back: numbers, vectors, enums and entity ids.

Values travel as *columns*: an array with a row for each number in the field, and a column for each entity.
"""

import inspect
from collections.abc import Callable, Iterable, Sequence
from enum import Enum
from functools import cache
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from warband.adapters.mirror.attributes import Attribute
from warband.adapters.mirror.unboxing import as_array
from warband.ecs.storage.entities import Ids
from warband.errors import UsageError
from warband.kernel.layout import EnumLayout
from warband.kernel.struct_layout import Field

Columns = NDArray[Any]


class IdTranslation(Protocol):
    """The pairing of the host's entities with Warband's. On both sides 0 is none."""

    def to_warband(self, entities: Sequence[int | None]) -> Ids: ...

    def to_host(self, ids: Ids) -> list[int]: ...

    def exists(self, entity: int) -> bool: ...


class Conversion:
    """One field and its attributes. `axes` are the items of a vector that are mirrored, or None for a single value."""

    axes: list[int] | None = None

    def __init__(self, field: Field, sources: Sequence[str]) -> None:
        """`sources` names where the host keeps each number."""
        self.field = field
        # For each number. They are equal for two mirrors of one host class and component that copy the same thing.
        self.keys = [(type(self), field.name, *pair) for pair in zip(self.axes or [0], sources, strict=True)]

    def read(self, objects: Sequence[object]) -> Columns:
        """The host's values, in a form that shows whether they have changed."""
        raise NotImplementedError

    def to_field(self, host_values: Columns) -> Columns:
        """What the field holds for values that `read` gave."""
        return host_values

    def write(self, objects: Sequence[object], values: Columns) -> None:
        """Give the field's values to the host."""
        raise NotImplementedError

    def read_back(self, objects: Sequence[object], classes: Iterable[type], values: Columns) -> Columns:
        """What `read` gives just after these values were written, to objects of these classes."""
        return self.read(objects)

    def columns_of(self, items: NDArray[Any]) -> Columns:
        """The mirrored part of a field's items, of which there is one for each entity."""
        return items[None] if self.axes is None else items.T[self.axes]


class Numbers(Conversion):
    """A number or a vector. With `is_whole`, one attribute holds the vector; otherwise each holds a number."""

    def __init__(
        self,
        field: Field,
        attributes: list[Attribute],
        axes: list[int] | None,
        is_whole: bool,
        scale: NDArray[np.float64],
        offset: NDArray[np.float64],
    ) -> None:
        self.axes = axes
        names = [each.name for each in attributes]
        super().__init__(field, [f"{names[0]}[{item}]" for item in range(len(scale))] if is_whole else names)
        self.scale = scale[:, None]
        self.is_float = field.layout.dtype.base.kind == "f"
        self._attributes = attributes
        self._is_whole = is_whole
        self._offset = offset[:, None]
        self._is_identity = (scale == 1).all() and not offset.any()  # then ints stay ints

    def read(self, objects: Sequence[object]) -> Columns:
        if self._is_whole:
            [attribute] = self._attributes
            items = self._as_array(attribute, attribute.get_items(objects, len(self.scale)))
            return items.reshape(len(objects), -1).T.copy()
        return np.array([self._as_array(each, each.get(objects)) for each in self._attributes])

    def to_field(self, host_values: Columns) -> Columns:
        if host_values.dtype.kind == "f" and not np.isfinite(host_values).all():
            self._check_not_finite(host_values)
        values = host_values if self._is_identity else (host_values - self._offset) / self.scale
        if self.is_float:
            if self.axes is not None and values.size > 0:
                self._check_range(values, host_values)
            return values
        whole = np.rint(values) if values.dtype.kind == "f" else values
        if self.axes is None and whole.size > 0:
            self._check_range(whole, host_values)
        return np.array(whole, np.int64) if values.dtype.kind == "f" else whole

    def to_host(self, values: Columns) -> Columns:
        return values if self._is_identity else values * self.scale + self._offset

    def write(self, objects: Sequence[object], values: Columns) -> None:
        # A memoryview makes each number as it is stored, in the memory of one that was just replaced.
        columns = [column.data for column in self.to_host(values).copy()]
        if self._is_whole:
            self._attributes[0].set_items(objects, columns)
        else:
            for attribute, column in zip(self._attributes, columns, strict=True):
                attribute.set(objects, column)

    def read_back(self, objects: Sequence[object], classes: Iterable[type], values: Columns) -> Columns:
        if self._is_whole or not all(each.is_plain_in(cls) for cls in classes for each in self._attributes):
            return self.read(objects)
        return self.to_host(values).copy()

    def _as_array(self, attribute: Attribute, values: list[object]) -> NDArray[Any]:
        if (array := as_array(values, "d" if self.is_float else "qQd")) is not None:
            return array
        wrong = next((each for each in values if not isinstance(each, int | float | np.number)), values[0])
        if self.field.layout.dtype.base.kind == "b":
            raise UsageError(f"A {attribute.label} is {wrong!r:.60}. Give it True or False.")
        raise UsageError(f"A {attribute.label} is {wrong!r:.60}, which is not a finite number. Give it one.")

    def _check_range(self, values: Columns, host_values: Columns) -> None:
        low, high = _range_of(self.field.layout.dtype.base)
        for index in (values.argmin(), values.argmax()):
            if not low <= values.item(index) <= high:
                attribute = self._attributes[0 if self._is_whole else index // values.shape[1]]
                raise UsageError(
                    f"A {attribute.label} is {host_values.item(index)}, which its field cannot hold. "
                    f"That takes {self.field.layout.expected}."
                )

    def _check_not_finite(self, host_values: Columns) -> None:
        """Only a single float may be infinite, as a time that never comes is."""
        is_wrong = np.isnan(host_values) if self.is_float and self.axes is None else ~np.isfinite(host_values)
        for row, column in np.argwhere(is_wrong)[:1]:
            label = self._attributes[0 if self._is_whole else row].label
            raise UsageError(f"A {label} is {host_values[row, column]}, which is not a finite number. Give it one.")


@cache
def _range_of(dtype: np.dtype[Any]) -> tuple[float, float]:
    if dtype.kind == "f":
        return float(np.finfo(dtype).min), float(np.finfo(dtype).max)
    return (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)


class Members(Conversion):
    """An enum, on either side or on both. Two enums are matched by their members' names, or else by their values."""

    def __init__(self, field: Field, attribute: Attribute, sample: object) -> None:
        super().__init__(field, [attribute.name])
        self._attribute = attribute
        self._host_kind: Any = type(sample)
        self._enum = field.layout if isinstance(field.layout, EnumLayout) else None
        self._codes = _Memo(self._code_of)
        self._host_values = _Memo(self._host_value_of)

    def read(self, objects: Sequence[object]) -> Columns:
        values = self._attribute.get(objects)
        try:
            return np.fromiter(map(self._codes.__getitem__, values), np.int64, len(values))[None]
        except (ValueError, TypeError) as error:
            remedy = f"Give it {self.field.layout.expected}."
            raise UsageError(f"A {self._attribute.label} cannot be mirrored: {error}. {remedy}") from None

    def write(self, objects: Sequence[object], values: Columns) -> None:
        try:
            members = list(map(self._host_values.__getitem__, values[0].tolist()))
        except ValueError as error:
            remedy = "Give both sides the same members."
            raise UsageError(f"{self._attribute.label} cannot be written: {error}. {remedy}") from None
        self._attribute.set(objects, members)

    def _code_of(self, value: Any) -> int:
        if self._enum is None:
            return int(value.value if isinstance(value, Enum) else value)
        member = _matching_member(self._enum.cls, value)
        return int(member.value) if self._enum.is_integer else self._enum.codes[member]

    def _host_value_of(self, code: int) -> object:
        kind = self._host_kind
        if self._enum is None or (self._enum.is_integer and kind in (int, float)):
            return kind(code)
        if not self._enum.is_integer and code not in self._enum.members:
            raise ValueError(f"{code} is not a valid {self._enum.name}")
        member = self._enum.cls(code) if self._enum.is_integer else self._enum.members[code]
        if issubclass(kind, Enum):
            return _matching_member(kind, member)
        if type(member.value) is kind:
            return member.value
        return member.name if kind is str else member


class EntityIds(Conversion):
    """An `Entity` field. The host sees its own entities, and for none 0, or None where that is what it uses."""

    def __init__(self, field: Field, attribute: Attribute, translation: IdTranslation, is_two_way: bool) -> None:
        super().__init__(field, [attribute.name])
        self._attribute = attribute
        self._translation = translation
        self._is_two_way = is_two_way
        self._none = None if _is_declared_optional(attribute) else 0

    def read(self, objects: Sequence[object]) -> Columns:
        """Warband's ids, so that an entity which is linked or deleted later counts as a change."""
        return self._translation.to_warband(self._entities(objects))[None]

    def write(self, objects: Sequence[object], values: Columns) -> None:
        ids = values[0]
        before = self._entities(objects)
        entities: list[int | None] = [each or self._none for each in self._translation.to_host(ids)]
        if self._is_two_way:
            for row in np.flatnonzero((ids == 0) & (self._translation.to_warband(before) == 0)).tolist():
                entity = before[row]
                if entity is None or entity <= 0 or self._translation.exists(entity):
                    entities[row] = entity  # the host's own mark for none, or an entity that Warband does not have
        self._attribute.set(objects, entities)

    def _entities(self, objects: Sequence[object]) -> Sequence[int | None]:
        entities = self._attribute.get(objects)
        for kind in set(map(type, entities)):
            if kind is type(None):
                self._none = None
            elif not issubclass(kind, int | np.integer):
                raise UsageError(f"A {self._attribute.label} is a {kind.__name__}. Give it an entity, or 0 or None.")
        return entities


class _Memo(dict[Any, Any]):
    """A function's results, which are looked up with no call."""

    def __init__(self, function: Callable[[Any], object]) -> None:
        self._function = function

    def __missing__(self, key: object) -> object:
        self[key] = self._function(key)
        return self[key]


def _matching_member(cls: type[Enum], value: object) -> Enum:
    if isinstance(value, Enum):
        return cls[value.name] if value.name in cls.__members__ else cls(value.value)
    try:
        return cls(value)
    except ValueError:
        if isinstance(value, str) and value in cls.__members__:
            return cls[value]
        raise


def _is_declared_optional(attribute: Attribute) -> bool:
    """Whether its class gives it None as a default, or in its annotation, which may be text."""
    hints = [str(inspect.get_annotations(cls).get(attribute.name, "")) for cls in attribute.host.__mro__]
    is_in_hint = any("None" in hint or "Optional" in hint for hint in hints)
    return is_in_hint or getattr(attribute.host, attribute.name, 0) is None
