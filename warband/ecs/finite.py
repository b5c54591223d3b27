"""Components and events whose floats must be finite, and the checks of what Python writes to them.

One NaN in a body's controls spreads to its position and to its neighbours', so the gameplay's classes refuse it. A
field may also hold its *sentinel*: its default, or the value given to `with_sentinel`. `scheduling/finite_guards.py`
checks what systems write.
"""

import dataclasses
import math
import struct
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple, NoReturn

import numpy as np
from numpy.typing import NDArray

from warband.errors import UsageError
from warband.kernel.layout import ArrayLayout, Layout
from warband.kernel.struct_layout import StructLayout, VectorLayout

MAX_COORDINATE = 1e15  # of a vector, whose squared length must fit 32 bits, with room to spare

_checked_packages: set[str] = set()


def require_finite(package: str) -> None:
    """Give a `FiniteRule` to every component and event that is defined in this package."""
    _checked_packages.add(package)


def with_sentinel(sentinel: float, default: object = dataclasses.MISSING) -> Any:
    """Declares a field that may also hold one value that is not finite."""
    return dataclasses.field(default=default, metadata={"sentinel": sentinel})


class FloatField(NamedTuple):
    """One float within a class."""

    path: str
    offset: int
    dtype: np.dtype[np.generic]
    sentinel: float
    max_magnitude: float

    def allows(self, value: float) -> bool:
        return (
            abs(value) <= self.max_magnitude
            or value == self.sentinel
            or (math.isnan(value) and math.isnan(self.sentinel))
        )


class FiniteRule:
    """The check that every float of one class is finite or its sentinel. `fields` are in order of offset."""

    def __init__(self, layout: StructLayout, fields: list[FloatField]) -> None:
        self.layout = layout
        self.fields = fields
        format = "="
        end = 0
        for field in fields:
            format += f"{field.offset - end}x{field.dtype.char}"
            end = field.offset + field.dtype.itemsize
        self._unpack = struct.Struct(format).unpack_from

    def check(self, data: bytes | bytearray, entity: int | None = None) -> None:
        """Check one packed value."""
        values = self._unpack(data)
        if not sum(map(abs, values)) <= MAX_COORDINATE:
            for field, value in zip(self.fields, values, strict=True):
                if not field.allows(value):
                    self._refuse(field, value, entity or self.entity_of(data))

    def check_records(self, records: NDArray[np.void], entities: NDArray[np.int64] | None = None) -> None:
        if len(records) > 1:
            suspect = np.zeros(len(records), bool)
            for field in self.fields:
                values = records.getfield(field.dtype, field.offset)
                is_sentinel = np.isnan(values) if math.isnan(field.sentinel) else values == field.sentinel
                suspect |= ~((np.abs(values) <= field.max_magnitude) | is_sentinel)
            row = int(suspect.argmax())
        else:
            row = 0
        if len(records):
            self.check(records[row : row + 1].tobytes(), None if entities is None else int(entities[row]))

    def check_column(self, name: str, values: NDArray[np.generic], entities: NDArray[np.int64]) -> None:
        """Check what is about to be written to one field of many entities, perhaps from wider floats."""
        stored = self.layout.dtype[name].base
        if stored.kind in "iub" or not values.size:
            return
        if stored.kind == "f" and _max_magnitude(values) <= MAX_COORDINATE:
            return
        records = np.zeros(len(values), self.layout.dtype)
        with np.errstate(over="ignore"):
            records[name] = values
        self.check_records(records, entities)

    def entity_of(self, data: bytes | bytearray) -> int:
        """The entity that an event is about, or 0."""
        who = self.layout.by_name.get("who")
        return who.layout.packer.unpack_from(data, who.offset)[0] if who else 0

    def describe_field(self, field: FloatField, entity: int) -> str:
        return f"{self.layout.name}.{field.path}" + (f" of entity {entity}" if entity else "")

    def _refuse(self, field: FloatField, value: float, entity: int) -> NoReturn:
        remedy = f"Give a finite number, within {field.max_magnitude:.3g} of zero."
        raise UsageError(f"{self.describe_field(field, entity)} cannot be {value}. {remedy}")


def _max_magnitude(values: NDArray[np.generic]) -> float:
    """The largest magnitude; NaN if any value is."""
    return float(abs(float(values.item())) if values.size == 1 else np.abs(values).max())


@cache
def finite_rule(layout: StructLayout) -> FiniteRule | None:
    """A class's rule; None if it may hold any float, or has none."""
    if not any(layout.cls.__module__.startswith(f"{package}.") for package in _checked_packages):
        return None
    fields = list(_float_fields(layout, "", 0, None, math.inf))
    return FiniteRule(layout, fields) if fields else None


def _float_fields(layout: Layout, path: str, offset: int, default: object, limit: float) -> Iterator[FloatField]:
    """`default` is that of the field which has this layout. Its parts take the place of the layout's own defaults."""
    if isinstance(layout, StructLayout):
        limit = MAX_COORDINATE if isinstance(layout, VectorLayout) else limit
        declared = {each.name: each for each in dataclasses.fields(layout.cls)}
        for name, part, at, part_default in layout.fields:
            own = getattr(default, name) if isinstance(default, layout.cls) else part_default
            own = declared[name].metadata.get("sentinel", own)
            yield from _float_fields(part, f"{path}.{name}".lstrip("."), offset + at, own, limit)
    elif isinstance(layout, ArrayLayout):
        for index in range(layout.length):
            yield from _float_fields(layout.item, f"{path}[{index}]", offset + index * layout.item.size, default, limit)
    elif layout.dtype.kind == "f":
        sentinel = default if isinstance(default, float) else 0.0
        yield FloatField(path, offset, layout.dtype, sentinel, min(limit, float(np.finfo(layout.dtype).max)))
