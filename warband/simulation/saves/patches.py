"""A patch is a list of changes to serialised state, as a file holds it. A whole state is the patch from nothing.

Each array is described once, under "arrays" in a manifest, and patches name it by its number. The parts of a recording
go on with the numbers where the part before left off.
"""

from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cache, cached_property

import numpy as np

from warband.ecs.reflection import ByteRows, container_leaves
from warband.ecs.state.serialisation import ArrayChange, ArrayKey, SerialisedState
from warband.ecs.state.tracker import RawChange
from warband.ecs.storage.tables import NameOf
from warband.errors import SaveError
from warband.kernel.annotations import layout_of, role_of, struct_layout_of
from warband.kernel.layout import EnumLayout, Layout
from warband.kernel.struct_layout import StructLayout
from warband.simulation.saves import prefabs
from warband.simulation.saves.container import Chunk, JsonObject
from warband.simulation.saves.conversion import Conversion, SavedType, describe_type
from warband.simulation.saves.renames import Renames, detector_layout_name, full_name, is_detector_class, short_name

Patch = list[JsonObject]

# The role of an array's class, by the array's kind. Any other kind that has a class is of an event.
_ROLES = {"column": "component", "prefab": "component", "resource": "resource", "items": "resource"}


class PatchWriter:
    """Writes patches into chunks, and describes each array and type the first time that it is used."""

    def __init__(self, chunk: Chunk, components: Collection[type]) -> None:
        """`components` is a live view of those that the world knows."""
        self._components = components
        self._numbers: dict[ArrayKey, int] = {}
        self._type_numbers: dict[Layout, int] = {}
        self._classes: dict[str, type] = {}
        self.continue_in(chunk)

    def continue_in(self, chunk: Chunk) -> None:
        self._chunk = chunk
        chunk.manifest |= {"arrays": [], "shapes": []}

    def write_state(self, arrays: SerialisedState) -> Patch:
        for key in prefabs.keys_for(arrays, self._components):
            self._array_number(key)
        return self.write_patch([], [ArrayChange(key, items) for key, items in arrays.items()])

    def write_patch(self, raw: Iterable[RawChange], replaced: Iterable[ArrayChange]) -> Patch:
        put = self._chunk.put
        patch: Patch = [
            {"array": self._array_number(key), "kept": kept, "rows": put(rows), "items": put(items)}
            for key, kept, rows, items in raw
        ]
        for key, items, _, _ in replaced:
            if items is not None:
                patch.append(
                    {"array": self._array_number(key), "kept": 0, "rows": [0, 0], "items": put(items.tobytes())}
                )
            elif _is_flat(key):
                patch.append({"array": self._array_number(key)})
        return patch

    def _array_number(self, key: ArrayKey) -> int:
        number = self._numbers.get(key)
        if number is None:
            if not _is_flat(key):
                raise SaveError(f"{key.cls.__name__}.{key.name} has containers within a container. Use one flat list.")
            if key.kind == "items":
                self._array_number(ArrayKey("resource", key.cls))  # whose shape says how its fields are to be matched
            described = {"kind": key.kind, "class": key.cls and self._class_name(key.cls), "name": key.name}
            described["table"] = sorted(map(self._class_name, key.table))
            if key.layout not in self._type_numbers:
                self._type_numbers[key.layout] = len(self._type_numbers)
                self._chunk.manifest["shapes"].append(describe_type(key.layout))
            self._chunk.manifest["arrays"].append(described | {"shape": self._type_numbers[key.layout]})
            number = self._numbers[key] = len(self._numbers)
        return number

    def _class_name(self, cls: type) -> str:
        if self._classes.setdefault(full_name(cls), cls) is not cls:
            raise SaveError(f"The world uses two classes named {full_name(cls)}, which a file cannot tell apart.")
        return full_name(cls)


def _is_flat(key: ArrayKey) -> bool:
    return key.kind != "items" or not container_leaves(key.layout)


class PatchReader:
    """Reads patches, and maps their classes and fields to the present ones."""

    def __init__(
        self, chunk: Chunk, in_use: Iterable[type], renames: Renames, register: Callable[[type], object]
    ) -> None:
        """A class that is `in_use` is chosen over others of its name. `register` makes one known to the world."""
        self._register = register
        self._in_use = list(dict.fromkeys(in_use))
        self._renames = renames
        self._classes: dict[str, type | None] = {}
        self._saved_arrays: list[JsonObject] = []
        self._saved_types: list[SavedType] = []
        self._conversions: dict[tuple[int, Layout, str | None], Conversion] = {}
        self._arrays: list[tuple[ArrayKey, int, Conversion] | None] = []  # each with the size of a saved item
        self.continue_in(chunk)

    def continue_in(self, chunk: Chunk) -> None:
        self._chunk = chunk
        self._saved_types += chunk.manifest["shapes"]
        self._saved_arrays += chunk.manifest["arrays"]
        self._arrays += map(self._resolve_array, chunk.manifest["arrays"])
        if guesses := {old: new for each in self._conversions.values() for old, new in each.rename_guesses.items()}:
            classes = " and ".join(dict.fromkeys(old.partition(".")[0] for old in guesses))
            raise SaveError(
                f"{classes} lost a field and gained another since it was written, so one may have been renamed. Give "
                f"each its new name, or None to drop it. By their types it may be: "
                f"{self._renames.suggested_argument(guesses)}"
            )

    def read_changes(self, patch: Patch) -> Iterator[ArrayChange]:
        for change in patch:
            if (array := self._arrays[change["array"]]) is None:
                continue
            key, size, convert = array
            if "items" in change:
                items = convert(self._chunk.get(change["items"], np.uint8, size))
                if prefabs.may_hold_codes(key, items):
                    items = self._with_present_prefabs(key, items)
                yield ArrayChange(key, items, change["kept"], self._chunk.get(change["rows"], "<i8"))
            else:
                yield ArrayChange(key)

    def read_state(self, patch: Patch) -> SerialisedState:
        """The state that a patch from nothing gives. Tables that differed only by a dropped class become one."""
        parts: dict[ArrayKey, list[ByteRows]] = {}
        for key, items, _, _ in self.read_changes(patch):
            if items is None:
                raise ValueError("an array of a whole state has no items")
            parts.setdefault(key, []).append(items)
        return {key: each[0] if len(each) == 1 else np.concatenate(each) for key, each in parts.items()}

    def saved_naming(self, predates_renames: bool) -> NameOf:
        """Gives the name that a type had when the file was written.

        For a user's class that the file has not named so far, that depends on whether it `predates_renames`.
        """
        known = {cls: name for name, cls in self._classes.items() if cls}

        @cache
        def name_of(layout: Layout) -> str:
            if not isinstance(layout, StructLayout | EnumLayout):
                return layout.name
            cls = layout.cls
            if cls in known and is_detector_class(known[cls]):
                return detector_layout_name(known[cls])
            if is_detector_class(full_name(cls)):
                system = self._renames.saved_system_name if predates_renames else str
                return detector_layout_name(full_name(cls), name_of(_observed_layout(cls)), system)
            is_renamed = predates_renames or cls.__module__.startswith("warband.")
            saved = self._renames.saved_name(cls) if is_renamed else full_name(cls)
            saved = known.get(cls, saved)
            name = layout.name if saved == full_name(cls) else layout.name.replace(cls.__name__, short_name(saved), 1)
            for argument in map(layout_of, getattr(layout, "bindings", {}).values()):
                name = name.replace(f"[{argument.name}]", f"[{name_of(argument)}]")
            return name

        return name_of

    def _with_present_prefabs(self, key: ArrayKey, items: ByteRows) -> ByteRows:
        converters: dict[int, prefabs.Converter | None] = {
            int(described["name"]): array and (struct_layout_of(array[0].cls), array[1], array[2])
            for described, array in zip(self._saved_arrays, self._arrays, strict=True)
            if described["kind"] == "prefab"
        }
        items = prefabs.convert_prefabs(key, items, converters)
        for cls in prefabs.classes_in(items, [cls for cls in self._declared_classes if role_of(cls) == "component"]):
            self._register(cls)
        return items

    @cached_property
    def _declared_classes(self) -> list[type]:
        return [cls for cls in dict.fromkeys(_all_subclasses(object)) if role_of(cls)]

    def _resolve_array(self, described: JsonObject) -> tuple[ArrayKey, int, Conversion] | None:
        """The key, saved item size and conversion of an array; None if it is dropped."""
        kind = described["kind"]
        saved = described["class"]
        name = described["name"]
        if saved and self._find_class(saved) is None and (kind == "count" or is_detector_class(saved)):
            return None
        cls = saved and self._resolve_class(saved, _ROLES.get(kind, "event"))
        if kind == "unseen":
            name = self._renames.of_reader(saved, name)
        elif kind == "items" and cls:
            name = self._resource_conversion(saved, cls).container_paths.get(name)
        if (saved and cls is None) or name is None:
            return None
        table = frozenset(filter(None, (self._resolve_class(each, "component") for each in described["table"])))
        key = ArrayKey(kind, cls, table, name)
        shape = described["shape"]
        if kind == "resource" and cls:
            return key, self._saved_types[shape]["size"], self._resource_conversion(saved, cls)
        conversion = self._conversion(shape, (), key.layout, saved if kind in ("column", "events", "prefab") else None)
        return key, self._saved_types[shape]["size"], conversion

    def _resource_conversion(self, saved: str, cls: type) -> Conversion:
        own = [each for each in self._saved_arrays if each["class"] == saved]
        shape = next(each["shape"] for each in own if each["kind"] == "resource")
        containers = [each["name"] for each in own if each["kind"] == "items"]  # version 1 names them nowhere else
        return self._conversion(shape, self._saved_types[shape].get("containers", containers), layout_of(cls), saved)

    def _conversion(self, shape: int, containers: Iterable[str], layout: Layout, saved: str | None) -> Conversion:
        if (shape, layout, saved) not in self._conversions:
            self._conversions[shape, layout, saved] = Conversion(
                self._saved_types[shape], containers, layout, saved, self._renames
            )
        return self._conversions[shape, layout, saved]

    def _resolve_class(self, saved: str, role: str) -> type | None:
        """The present class for a saved name; None if it is dropped."""
        cls = self._find_class(saved)
        name = self._renames.of_class(saved)
        if name is not None and cls is None:
            now = "" if name == saved else f", renamed to {short_name(name)}"
            line = self._renames.suggested_argument({short_name(saved): "NewName"})
            raise SaveError(
                f"It holds {saved}{now}, which is not defined. Import or define that class first; or give its new "
                f"name, or None to drop it: {line}"
            )
        if cls is not None and role_of(cls) != role:
            raise SaveError(f"It holds {saved} as a {role}, which {cls.__name__} is not. Drop it with `renamed`.")
        return cls

    def _find_class(self, saved: str) -> type | None:
        """Look among the classes that exist already: nothing is ever imported because a file names it."""
        if saved not in self._classes:
            name = self._renames.of_class(saved)
            found = _classes_named(name, self._in_use, exactly=True) if name else []
            if name and not found:
                declared = self._declared_classes
                # The latest, if it was defined again; else by its own name alone, if it has moved to another module.
                found = _classes_named(name, declared, exactly=True)[-1:]
                found = (
                    found
                    or _classes_named(name, self._in_use, exactly=False)
                    or _classes_named(name, declared, exactly=False)
                )
            cls = found[0] if len(found) == 1 else None
            if duplicate := next((other for other, each in self._classes.items() if cls and each is cls), None):
                raise SaveError(f"It holds {duplicate} and {saved}, which are now one class. Drop one with `renamed`.")
            self._classes[saved] = cls
        return self._classes[saved]


def _observed_layout(detector_class: type) -> Layout:
    """The component of a change detector's event, or of the resource that has a buffer of those events."""
    layout = struct_layout_of(detector_class)
    if role_of(detector_class) == "event":
        return layout.by_name["value"].layout
    (buffer,) = container_leaves(layout).values()
    assert isinstance(buffer.item, StructLayout)
    return _observed_layout(buffer.item.cls)


def _classes_named(name: str, classes: list[type], exactly: bool) -> list[type]:
    if exactly:
        return [cls for cls in classes if full_name(cls) == name]
    is_built_in = name.partition(".")[0] == "warband"
    alike = [cls for cls in classes if cls.__name__ == short_name(name) and role_of(cls) != "struct"]
    return [cls for cls in alike if (cls.__module__.partition(".")[0] == "warband") == is_built_in]


def _all_subclasses(cls: type) -> Iterator[type]:
    children: list[type] = type.__subclasses__(cls)
    for child in children:
        yield child
        yield from _all_subclasses(child)
