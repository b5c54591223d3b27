"""Record conversion: how a file describes a type, and how its records are matched to the present type by name."""

import dataclasses
import re
from collections.abc import Iterable, Iterator
from enum import Flag
from functools import cache
from typing import Any, NamedTuple, NotRequired, TypeAlias, TypedDict

import numpy as np
from numpy.typing import NDArray

from warband.ecs.reflection import (
    ByteRows,
    Leaf,
    clear_unused_slots,
    container_leaves,
    first_invalid_leaf,
    fixed_lists,
    is_container,
    list_lengths,
    value_leaves,
)
from warband.errors import SaveError, did_you_mean
from warband.kernel.layout import ArrayLayout, EnumLayout, Layout, ScalarLayout
from warband.kernel.struct_layout import FixedListLayout, StructLayout
from warband.simulation.saves.renames import Renames, full_name, short_name

_NUMBERS = {np.dtype(each).str for each in ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8"]}
_PATH_PARTS = re.compile(r"\[(\d+)\]|([^.\[]+)")


class SavedLeaf(TypedDict):
    """A number, or an array of them, as a file describes it."""

    offset: int
    type: str  # NumPy's name for it
    count: int
    members: NotRequired[list[str]]  # of an enum
    values: NotRequired[list[int]]  # of an integer enum's members
    bits: NotRequired[bool]  # whether that is a `Flag`


class SavedType(TypedDict):
    """A type, as a file describes it. Version 1 lacks the last two keys."""

    size: int
    fields: dict[str, SavedLeaf]  # by path
    containers: NotRequired[list[str]]  # their paths
    classes: NotRequired[dict[str, str]]  # the full names of structs and enums, by path


@cache
def describe_type(layout: Layout) -> SavedType:
    """A type's reflection as JSON, for the manifest's "shapes"."""
    return {
        "size": layout.size,
        "fields": {leaf.path: _describe_leaf(leaf) for leaf in value_leaves(layout)},
        "containers": list(container_leaves(layout)),
        "classes": dict(_nested_classes(layout, "")),
    }


def _describe_leaf(leaf: Leaf) -> SavedLeaf:
    number = leaf.item
    saved: SavedLeaf = {"offset": leaf.offset, "type": number.dtype.str, "count": leaf.layout.size // number.size}
    if isinstance(number, EnumLayout):
        saved["members"] = [member.name for member in number.cls]
        if number.is_integer:
            saved["values"] = [member.value for member in number.cls]
            saved["bits"] = issubclass(number.cls, Flag)
    return saved


def _nested_classes(layout: Layout, path: str) -> Iterator[tuple[str, str]]:
    """The path and full name of each struct and enum within. All the items of an array go by its path."""
    if isinstance(layout, ArrayLayout):
        yield from _nested_classes(layout.item, path)
    elif isinstance(layout, StructLayout | EnumLayout) and not is_container(layout):
        yield path, full_name(layout.cls)
        for field in getattr(layout, "fields", ()):
            yield from _nested_classes(field.layout, _join_path(path, field.name))


def check_values(records: ByteRows, layout: Layout) -> None:
    """Refuse a bool or an enum whose number stands for nothing."""
    if leaf := first_invalid_leaf(layout, records):
        raise SaveError(f"{layout.name}.{leaf.path} holds a number that it cannot have.")


@dataclasses.dataclass
class _SavedNode:
    """A saved struct, or a saved array of structs."""

    fields: dict[str, "_SavedPart"] = dataclasses.field(default_factory=dict)
    elements: dict[int, "_SavedPart"] = dataclasses.field(default_factory=dict)

    def child(self, index: str, name: str, default: "_SavedPart") -> "_SavedPart":
        """The field with this name, or else the element at this index. A missing one is set to `default`."""
        return self.fields.setdefault(name, default) if name else self.elements.setdefault(int(index), default)


_SavedPart: TypeAlias = _SavedNode | SavedLeaf | None  # None is a container


class _LeafCopy(NamedTuple):
    """A saved leaf, and the present one that takes its values."""

    saved: SavedLeaf
    wanted: SavedLeaf
    where: str  # the field's name, for errors
    enum: str | None  # the saved name of its enum


class Conversion:
    """Converts records of a saved type to a present layout. No value is changed to make it fit.

    A field that is new takes its default, and one that is gone is dropped. If one struct has both kinds, some may be
    renames: `rename_guesses` then holds the likeliest, and the records are not to be converted.
    """

    def __init__(
        self, saved: SavedType, containers: Iterable[str], layout: Layout, name: str | None, renames: Renames
    ) -> None:
        """`name` is the saved class's full name, if it is a class."""
        self._layout = layout
        self._renames = renames
        self._saved_classes = {**saved.get("classes", {}), **({"": name} if name else {})}
        self._copies: list[_LeafCopy] = []
        self._truncated: list[tuple[SavedLeaf, str]] = []  # items that an array no longer has, which must be zero
        self._defaults = np.zeros(layout.size, np.uint8)
        self.rename_guesses: dict[str, str | None] = {}
        self.container_paths: dict[str, str] = {}  # the present one, by the saved
        self._is_unchanged = saved == describe_type(layout) and not renames
        self._match(_build_tree({**saved["fields"], **dict.fromkeys(containers)}), layout, 0, "", "")

    def __call__(self, records: ByteRows) -> ByteRows:
        result = records
        if not self._is_unchanged:
            result = np.tile(self._defaults, (len(records), 1))
            for copy in self._copies:
                self._copy_leaf(copy, records, result)
            for leaf in fixed_lists(self._layout):
                assert isinstance(leaf.layout, FixedListLayout)
                if (list_lengths(leaf, result) > leaf.layout.slots.length).any():
                    raise _does_not_fit_error(self._layout.name + leaf.path)
            clear_unused_slots(self._layout, result)  # added ones hold the default's items
            for saved, where in self._truncated:
                if _leaf_view(records, saved).any():
                    raise _does_not_fit_error(where)
        check_values(result, self._layout)
        return result

    def _match(self, saved: _SavedPart, layout: Layout, offset: int, old_path: str, path: str) -> None:
        where = _join_path(self._layout.name, path)
        is_numbers = isinstance(layout, ScalarLayout) or isinstance(getattr(layout, "item", None), ScalarLayout)
        if is_container(layout) or saved is None:
            if not (is_container(layout) and saved is None):
                raise _does_not_fit_error(where)
            self.container_paths[old_path] = path
        elif is_numbers == isinstance(saved, _SavedNode):
            raise _does_not_fit_error(where)
        elif not isinstance(saved, _SavedNode):
            leaf = Leaf(path, offset, layout)
            enum = self._saved_class(old_path, leaf.item) if isinstance(leaf.item, EnumLayout) else None
            self._copies.append(_LeafCopy(saved, _describe_leaf(leaf), where, enum))
        elif saved.fields if isinstance(layout, ArrayLayout) else saved.elements:
            raise _does_not_fit_error(where)
        elif isinstance(layout, ArrayLayout):
            for index, item in saved.elements.items():
                if index < layout.length:
                    at = offset + index * layout.item.size
                    self._match(item, layout.item, at, f"{old_path}[{index}]", f"{path}[{index}]")
                else:
                    self._truncated += [(each, where) for each in _leaves(item)]
        else:
            assert isinstance(layout, StructLayout)
            self._match_struct(saved.fields, layout, offset, old_path, path)

    def _match_struct(
        self, saved: dict[str, _SavedPart], layout: StructLayout, offset: int, old_path: str, path: str
    ) -> None:
        owner = self._saved_class(old_path, layout)
        sources: dict[str, str] = {}  # the saved name, by the present one
        lost = []
        for old in saved:
            name = self._renames.of_member(owner, old)
            if name is not None and name != old and name not in layout.by_name:
                hint = did_you_mean(name, layout.by_name)
                raise SaveError(
                    f"`renamed` gives {short_name(owner)}.{old} the name {name!r}, which {layout.name} lacks. {hint}"
                )
            if name in sources:
                raise SaveError(
                    f"`renamed` makes {layout.name}.{name} of both {sources[name]} and {old}. Drop one, with None."
                )
            if name in layout.by_name:
                sources[name] = old
            elif name is not None:
                lost.append(old)
        gained = [field for field in layout.fields if field.name not in sources]
        if lost and gained:
            self._guess_renames(
                owner, {old: saved[old] for old in lost}, {field.name: field.layout for field in gained}
            )
            return
        for field in layout.fields:
            at = offset + field.offset
            is_saved = field.name in sources
            if not (is_saved and self._is_unchanged):
                self._fill_default(field.layout, field.default, at, _join_path(path, field.name), is_saved)
            if is_saved:
                old = sources[field.name]
                self._match(saved[old], field.layout, at, _join_path(old_path, old), _join_path(path, field.name))

    def _fill_default(self, layout: Layout, default: object, offset: int, path: str, is_saved: bool) -> None:
        if is_container(layout):
            return
        if default is not dataclasses.MISSING:
            self._defaults[offset : offset + layout.size] = np.frombuffer(layout.pack(default), np.uint8) & layout.mask
        elif is_saved:
            return
        elif isinstance(layout, StructLayout):
            for field in layout.fields:
                self._fill_default(
                    field.layout, field.default, offset + field.offset, _join_path(path, field.name), False
                )
        else:
            raise SaveError(f"{self._layout.name}.{path} is not in the file, and has no default. Give it one.")

    def _saved_class(self, old_path: str, layout: StructLayout | EnumLayout) -> str:
        return self._saved_classes.get(re.sub(r"\[\d+\]", "", old_path)) or self._renames.saved_name(layout.cls)

    def _guess_renames(self, owner: str, lost: dict[str, _SavedPart], gained: dict[str, Layout]) -> None:
        """Pair lost fields with gained ones: first by type, then by kind of number, and then in order."""
        pairs: dict[str, str] = {}
        for likeness in (slice(None), slice(1, 2), slice(0)):  # of NumPy's names: all, the kind of number, nothing
            for old, saved in lost.items():
                types = [leaf["type"][likeness] for leaf in _leaves(saved)]
                for name, layout in gained.items():
                    is_alike = types == [leaf["type"][likeness] for leaf in describe_type(layout)["fields"].values()]
                    if old not in pairs and name not in pairs.values() and (is_alike or likeness == slice(0)):
                        pairs[old] = name
        self.rename_guesses |= {f"{short_name(owner)}.{old}": pairs.get(old) for old in lost}

    def _copy_leaf(self, copy: _LeafCopy, records: ByteRows, result: ByteRows) -> None:
        saved, wanted, where, enum = copy
        values = _leaf_view(records, saved)
        target = _leaf_view(result, wanted)
        kept = values[:, : wanted["count"]]
        count = min(saved["count"], wanted["count"])
        if "members" in saved and enum:
            kept = self._remap_enum_codes(kept, saved, target[:, :count], wanted, where, enum)
        elif any("members" in leaf and "values" not in leaf for leaf in (saved, wanted)):
            raise _does_not_fit_error(where)
        with np.errstate(all="ignore"):
            target[:, :count] = kept
        only_rounded = kept.dtype.kind == target.dtype.kind == "f"
        fits = np.isinf(target[:, :count]) == np.isinf(kept) if only_rounded else target[:, :count] == kept
        if not fits.all() or values[:, count:].any():
            raise _does_not_fit_error(where)

    def _remap_enum_codes(
        self,
        codes: NDArray[np.integer],
        saved: SavedLeaf,
        defaults: NDArray[np.integer],
        wanted: SavedLeaf,
        where: str,
        enum: str,
    ) -> NDArray[np.int64]:
        """Map enum codes by the members' names. A number that was no member, such as a content code, stays."""
        codes = codes.astype(np.int64)
        now = dict(zip(wanted["members"], wanted.get("values", range(len(wanted["members"]))), strict=True))
        before = dict(zip(saved["members"], saved.get("values", range(len(saved["members"]))), strict=True))
        is_bits = bool(saved.get("bits"))
        result = codes & ~sum(before.values()) if is_bits else codes.copy()
        for old, code in before.items():
            holders = codes & code != 0 if is_bits else codes == code
            name = self._renames.of_member(enum, old)
            if not holders.any():
                continue
            if name is not None and name not in now:
                guess = next((each for each in now if each not in before), None)
                line = self._renames.suggested_argument({f"{short_name(enum)}.{old}": guess})
                raise SaveError(
                    f"{where} can no longer hold {old}, which {short_name(enum)} lacks. Say what became of it: {line}"
                )
            if is_bits:
                result[holders] |= 0 if name is None else now[name]
            else:
                result[holders] = defaults[holders] if name is None else now[name]
        return result


def _does_not_fit_error(where: str) -> SaveError:
    return SaveError(
        f"{where} can no longer hold a value that was saved. Give it its earlier type, or drop it with `renamed`."
    )


def _join_path(path: str, name: str) -> str:
    return f"{path}.{name}" if path and name else path or name


def _build_tree(leaves: dict[str, SavedLeaf | None]) -> _SavedPart:
    if "" in leaves:
        return leaves[""]
    root = _SavedNode()
    for path, leaf in leaves.items():
        *parents, last = _PATH_PARTS.findall(path)
        node = root
        for index, name in parents:
            child = node.child(index, name, _SavedNode())
            if not isinstance(child, _SavedNode):
                raise ValueError(f"{path} lies within a leaf")
            node = child
        node.child(last[0], last[1], leaf)
    return root


def _leaves(saved: _SavedPart) -> list[SavedLeaf]:
    if isinstance(saved, _SavedNode):
        return [leaf for part in (*saved.fields.values(), *saved.elements.values()) for leaf in _leaves(part)]
    return [] if saved is None else [saved]


def _leaf_view(records: ByteRows, leaf: SavedLeaf) -> NDArray[Any]:
    if leaf["type"] not in _NUMBERS:
        raise ValueError(f"{leaf['type']} is no type of number")
    dtype = np.dtype(leaf["type"])
    values = records[:, leaf["offset"] : leaf["offset"] + leaf["count"] * dtype.itemsize]
    return np.reshape(values.view(dtype), (len(records), int(leaf["count"])))
