"""A patch is what turns one image of a world into another. A whole state is the patch from nothing."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from warband.ecs.images import Image, Key, containers, is_container, named_leaves
from warband.ecs.snapshots import State
from warband.errors import SaveError
from warband.kernel.annotations import layout_of, role_of
from warband.simulation.saves.container import Parcel
from warband.simulation.saves.fields import converted, shape_of

Patch = list[dict[str, Any]]


class PatchWriter:
    """Each array is described once, under "arrays" in the manifest; patches name it by its place there."""

    def __init__(self, parcel: Parcel) -> None:
        self._parcel = parcel
        self._numbers: dict[Key, int] = {}
        self._classes: dict[str, type] = {}
        parcel.manifest |= {"arrays": [], "shapes": []}

    def patch(self, before: Image, after: Image) -> Patch:
        changes: Patch = [{"array": self._number(key)} for key in before if key not in after]
        for key, new in after.items():
            old = before.get(key, new[:0])[: len(new)]
            rows = np.flatnonzero((old != new[: len(old)]).any(axis=1))
            if len(rows) or key not in before or len(before[key]) != len(new):
                change = {"array": self._number(key), "kept": len(old), "rows": self._parcel.put(rows.astype("<i8"))}
                changes.append(change | {"items": self._parcel.put(np.concatenate([new[rows], new[len(old) :]]))})
        return changes

    def _number(self, key: Key) -> int:
        if key not in self._numbers:
            if key.kind == "items" and any(is_container(leaf) for _, _, leaf in named_leaves(key.layout)):
                raise SaveError(f"{key.cls.__name__}.{key.name} has containers within a container. Use one flat list.")
            arrays, shapes, shape = (
                self._parcel.manifest["arrays"],
                self._parcel.manifest["shapes"],
                shape_of(key.layout),
            )
            if shape not in shapes:
                shapes.append(shape)
            self._numbers[key] = len(arrays)
            described = {"kind": key.kind, "class": key.cls and self._name(key.cls), "name": key.name}
            arrays.append(described | {"table": sorted(map(self._name, key.table)), "shape": shapes.index(shape)})
        return self._numbers[key]

    def _name(self, cls: type) -> str:
        if self._classes.setdefault(_full_name(cls), cls) is not cls:
            raise SaveError(f"The world uses two classes named {_full_name(cls)}, which a file cannot tell apart.")
        return _full_name(cls)


class PatchReader:
    def __init__(self, parcel: Parcel, state: State) -> None:
        self._parcel = parcel
        self._in_use = [*state.storage.numbers, *state.resources, *state.channels]
        self._classes: dict[str, type | None] = {}

    def apply(self, image: Image, patch: Patch) -> None:
        for change in patch:
            described = self._parcel.manifest["arrays"][change["array"]]
            key = self._key(described)
            if key is None:
                continue
            if "items" not in change:
                image.pop(key, None)
                continue
            shape = self._parcel.manifest["shapes"][described["shape"]]
            items = converted(self._parcel.get(change["items"], np.uint8, shape["size"]), shape, key.layout)
            rows = self._parcel.get(change["rows"], "<i8")
            image[key] = np.concatenate([image.get(key, items[:0])[: change["kept"]], items[len(rows) :]])
            image[key][rows] = items[: len(rows)]

    def _key(self, described: dict[str, Any]) -> Key | None:
        """None for what has no place any more: a resource's field that is gone, or events that nobody reads."""
        kind, name = described["kind"], described["class"]
        if kind == "count" and self._find(name) is None:
            return None
        key = Key(kind, name and self._class(name), frozenset(map(self._class, described["table"])), described["name"])
        return None if kind == "items" and key.name not in containers(layout_of(key.cls)) else key

    def _class(self, name: str) -> type:
        if (cls := self._find(name)) is None:
            raise SaveError(f"It holds {name}, which is not defined. Import or define that class first.")
        return cls

    def _find(self, name: str) -> type | None:
        """Among the classes that exist already: nothing is ever imported because a file names it."""
        if name not in self._classes:
            found = _named(name, self._in_use, exactly=True)
            if not found:
                declared = [cls for cls in dict.fromkeys(_descendants(object)) if role_of(cls)]
                # The latest, if it was defined again; else by its own name alone, if it has moved to another module.
                found = _named(name, declared, exactly=True)[-1:] or _named(name, declared, exactly=False)
            self._classes[name] = found[0] if len(found) == 1 else None
        return self._classes[name]


def _full_name(cls: type) -> str:
    return f"{cls.__module__}.{cls.__qualname__}"


def _named(name: str, classes: list[type], exactly: bool) -> list[type]:
    if exactly:
        return [cls for cls in classes if _full_name(cls) == name]
    package, own_name = name.partition(".")[0], name.rpartition(".")[2]
    alike = [cls for cls in classes if cls.__name__ == own_name and role_of(cls) != "struct"]
    return [cls for cls in alike if (cls.__module__.partition(".")[0] == "warband") == (package == "warband")]


def _descendants(cls: type) -> Iterator[type]:
    children: list[type] = type.__subclasses__(cls)
    for child in children:
        yield child
        yield from _descendants(child)
