"""Writing users' values, one for all or one each, into the fields of record arrays."""

import dataclasses
from collections.abc import Iterable, Mapping
from enum import Enum
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from warband.errors import UsageError, did_you_mean
from warband.kernel.annotations import is_struct
from warband.kernel.layout import EnumLayout
from warband.kernel.struct_layout import Field, FixedListLayout, StructLayout


def checked_columns(layout: StructLayout, count: int, values: Mapping[str, object]) -> dict[str, NDArray[np.generic]]:
    """For each named field, an array of `count` items that it can hold."""
    for name in values:
        if name not in layout.by_name:
            raise UsageError(f"{layout.name} has no field {name!r}. {did_you_mean(name, layout.by_name)}")
    return {name: _checked_column(layout, layout.by_name[name], count, value) for name, value in values.items()}


def new_records(layout: StructLayout, count: int, values: Mapping[str, object]) -> NDArray[np.void]:
    """A record array from users' values. Fields that are left out take their defaults."""
    columns = checked_columns(layout, count, values)
    records = np.zeros(count, layout.dtype)
    for field in layout.fields:
        if field.name in columns:
            records[field.name] = columns[field.name]
        elif field.default is dataclasses.MISSING:
            raise UsageError(f"{layout.name}.{field.name} has no default. Give it a value.")
        else:
            records[field.name] = np.frombuffer(field.layout.pack(field.default), field.layout.dtype)
    return records


def _checked_column(layout: StructLayout, field: Field, count: int, value: object) -> NDArray[np.generic]:
    where = f"{layout.name}.{field.name}"
    dtype = field.layout.dtype
    if isinstance(value, Enum | str) or is_struct(type(value)):
        array = np.frombuffer(field.layout.pack(value, None, where), dtype)
    elif isinstance(field.layout, FixedListLayout) and getattr(value, "dtype", None) != dtype:
        array = _packed_lists(field.layout, value, where)
    else:
        array = _checked_numbers(field, value, where)
    if array.shape == (count, *dtype.shape):
        return array
    if count == 1 and array.shape == dtype.shape:
        return array[None]
    try:
        return np.broadcast_to(array, (count, *dtype.shape))
    except ValueError:
        shapes = f"{dtype.shape} for all, or {(count, *dtype.shape)} for one each"
        raise UsageError(f"{where} cannot take values of shape {array.shape}. Give the shape {shapes}.") from None


def _packed_lists(layout: FixedListLayout, value: object, where: str) -> NDArray[np.void]:
    """One list for all, or else a list each."""
    try:
        return np.frombuffer(layout.pack(value, None, where), layout.dtype)
    except UsageError:
        if not isinstance(value, Iterable) or not all(isinstance(each, Iterable) for each in value):
            raise
        return np.frombuffer(b"".join(layout.pack(each, None, where) for each in value), layout.dtype)


def _checked_numbers(field: Field, value: object, where: str) -> NDArray[np.generic]:
    layout = field.layout
    wanted = field.layout.dtype.base
    try:
        array = np.asarray(value)
    except ValueError:
        raise layout.value_error(value, where) from None
    if isinstance(layout, EnumLayout) and array.dtype.kind in "UO":
        members = array.ravel().tolist()
        packed = {each: layout.pack(each, None, where) for each in set(members)}
        return np.frombuffer(b"".join(map(packed.__getitem__, members)), wanted).reshape(array.shape)
    if isinstance(layout, EnumLayout) and not layout.is_integer and array.dtype.kind in "iu" and array.size:
        for extreme in _min_and_max(array):
            if extreme not in layout.members:
                raise layout.value_error(extreme, where)
    if not array.size or array.dtype == wanted:
        return array
    if wanted.kind in "iub" and array.dtype.kind in "iub":
        for extreme in _min_and_max(array):
            if extreme not in _range_of(wanted):
                raise layout.value_error(extreme, where)
    elif not (wanted.kind == "f" and array.dtype.kind in "fiub"):
        raise layout.value_error(value, where)
    return array


def _min_and_max(array: NDArray[np.integer]) -> list[int]:
    return [int(array.item())] if array.size == 1 else [int(array.min()), int(array.max())]


@cache
def _range_of(dtype: np.dtype[Any]) -> range:
    return range(2) if dtype.kind == "b" else range(np.iinfo(dtype).min, np.iinfo(dtype).max + 1)
