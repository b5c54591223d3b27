"""How a type's fields are described in a file, and how records of an earlier shape are matched to today's by name."""

import dataclasses
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from warband.ecs.images import Bytes, is_container, named_leaves
from warband.errors import SaveError
from warband.kernel.layout import EnumLayout, Layout

_NUMBERS = {np.dtype(each).str for each in ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8"]}

Shape = dict[str, Any]


@cache
def shape_of(layout: Layout) -> Shape:
    fields = {}
    for path, offset, leaf in named_leaves(layout):
        if not is_container(leaf):
            number = getattr(leaf, "item", leaf)
            fields[path] = {"offset": offset, "type": number.dtype.str, "count": leaf.size // number.size}
            if isinstance(number, EnumLayout) and not number.is_integer:
                fields[path]["members"] = [member.name for member in number.cls]
    return {"size": layout.size, "fields": fields}


def converted(records: Bytes, saved: Shape, layout: Layout) -> Bytes:
    """A field that is new takes its default, and one that is gone is dropped. No value is changed to make it fit."""
    wanted = shape_of(layout)
    if saved == wanted:
        result = records
    else:
        result = np.tile(_defaults(layout, saved), (len(records), 1))
        for path in wanted["fields"].keys() & saved["fields"].keys():
            _copy_field(records, saved["fields"][path], result, wanted["fields"][path], f"{layout.name}.{path}")
    for path, field in wanted["fields"].items():
        limit = len(field["members"]) if "members" in field else 2 if field["type"] == "|b1" else None
        if limit and (_view(result, {**field, "type": field["type"].replace("b", "u")}) >= limit).any():
            raise SaveError(f"{layout.name}.{path} holds a number that it cannot have. Use an earlier copy.")
    return result


def _view(records: Bytes, field: dict[str, Any]) -> NDArray[Any]:
    if field["type"] not in _NUMBERS:
        raise ValueError(f"{field['type']} is no type of number")
    dtype = np.dtype(field["type"])
    values = records[:, field["offset"] : field["offset"] + field["count"] * dtype.itemsize]
    return np.reshape(values.view(dtype), (len(records), int(field["count"])))


def _copy_field(records: Bytes, saved: dict[str, Any], result: Bytes, wanted: dict[str, Any], where: str) -> None:
    values, target = _view(records, saved), _view(result, wanted)
    if "members" in saved and "members" in wanted:
        codes = [wanted["members"].index(name) if name in wanted["members"] else -1 for name in saved["members"]]
        values = np.array(codes)[values]
    kept = values[:, : wanted["count"]]
    with np.errstate(all="ignore"):
        target[:, : kept.shape[1]] = kept
    only_rounded = values.dtype.kind == target.dtype.kind == "f"
    fits = only_rounded or np.array_equal(target[:, : kept.shape[1]], kept)
    if not fits or values[:, wanted["count"] :].any() or ("members" in saved) != ("members" in wanted):
        raise SaveError(f"{where} can no longer hold a value that was saved. Give the field its earlier type.")


def _defaults(layout: Any, saved: Shape, path: str = "") -> Bytes:
    data = np.zeros(layout.size, np.uint8)
    for field in getattr(layout, "fields", ()):
        name = f"{path}{field.name}"
        if is_container(field.layout):
            continue
        if field.default is not dataclasses.MISSING:
            part = np.frombuffer(field.layout.pack(field.default), np.uint8)
        elif hasattr(field.layout, "fields"):
            part = _defaults(field.layout, saved, f"{name}.")
        elif any(each == name or each.startswith(f"{name}[") for each in saved["fields"]):
            continue
        else:
            raise SaveError(f"{layout.name}.{field.name} is not in the file, and has no default. Give it one.")
        data[field.offset : field.offset + field.layout.size] = part
    return data
