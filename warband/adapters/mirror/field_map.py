"""Which of a mirror's attributes go with which of its fields, and by what conversion."""

from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from warband.adapters.mirror.attributes import Attribute, length_of
from warband.adapters.mirror.conversions import Conversion, EntityIds, IdTranslation, Members, Numbers
from warband.ecs.declarations import ENTITY
from warband.errors import UsageError, did_you_mean
from warband.kernel.annotations import hints_of
from warband.kernel.layout import ArrayLayout, EnumLayout, ScalarLayout
from warband.kernel.struct_layout import Field, StructLayout, VectorLayout

_AXES = "xyzw"


class _Pairing(NamedTuple):
    field: Field
    attributes: list[str]
    axes: list[str] | None  # as given, each perhaps with a minus


class FieldMap:
    """A mirror's fields with their attributes. It refuses at once all that it can without seeing a host object."""

    def __init__(
        self,
        host: type,
        attributes: list[str],
        layout: StructLayout,
        fields: list[str],
        axes: list[str] | None,
        scale: ArrayLike,
        offset: ArrayLike,
    ) -> None:
        self._host = host
        hints = hints_of(layout.cls, vars(layout.cls)["__struct__"].scope)
        self._id_fields = {name for name in fields if _holds_ids(hints.get(name))}
        chosen = [self._checked_field(layout, name) for name in fields]
        if len(set(fields)) < len(fields):
            raise UsageError(f"{fields} names a field of {layout.name} twice. Name each once.")
        self._pairings = _pair(layout, chosen, attributes, axes)
        self._scale = _as_numbers(scale)
        self._offset = _as_numbers(offset)
        fewest = sum(len(each.axes or each.attributes) for each in self._pairings)
        most = sum(_most_numbers(each) for each in self._pairings)
        self._check_scale_and_offset(range(fewest, most + 1))

    def conversions(self, sample: object, translation: IdTranslation | None, is_two_way: bool) -> list[Conversion]:
        """A host object shows which attributes hold whole vectors, and of which enums. Raw ids are numbers."""
        pairings = self._pairings
        attributes = [[Attribute(self._host, name) for name in each.attributes] for each in pairings]
        # Each is read, as a misspelt name would otherwise be written as a new attribute.
        samples = [[attribute.get([sample])[0] for attribute in each] for each in attributes]
        lengths = [_whole_length(pairing, values[0]) for pairing, values in zip(pairings, samples, strict=True)]
        counts = [length or len(pairing.attributes) for pairing, length in zip(pairings, lengths, strict=True)]
        self._check_scale_and_offset([sum(counts)])
        scales, offsets = (
            np.split(np.broadcast_to(each, sum(counts)), np.cumsum(counts)) for each in (self._scale, self._offset)
        )
        # A scale for a mirror's only field is meant for it, whatever it is. Among several it is for the quantities.
        is_scaled_alone = len(pairings) == 1 and bool((self._scale != 1).any() or self._offset.any())
        conversions: list[Conversion] = []
        for at, (field, _, axes) in enumerate(pairings):
            value = samples[at][0]
            is_id = field.name in self._id_fields
            if translation and is_id:
                conversions.append(EntityIds(field, attributes[at][0], translation, is_two_way))
            elif _is_enum(field, value, is_scaled_alone):
                conversions.append(Members(field, attributes[at][0], value))
            elif (is_id or field.layout.dtype.kind == "b") and not is_scaled_alone:
                conversions.append(Numbers(field, attributes[at], None, False, np.ones(1), np.zeros(1)))
            else:
                indices = [_AXES.index(each[-1]) for each in axes] if axes else list(range(counts[at]))
                scale = scales[at] * [-1 if each.startswith("-") else 1 for each in axes or ["x"]]
                chosen = indices if _length(field) else None
                conversions.append(Numbers(field, attributes[at], chosen, bool(lengths[at]), scale, offsets[at]))
        return conversions

    def _checked_field(self, layout: StructLayout, name: str) -> Field:
        if name not in layout.by_name:
            raise UsageError(f"{layout.name} has no field {name!r}. {did_you_mean(name, layout.by_name)}")
        field = layout.by_name[name]
        kind = field.layout
        is_numbers = isinstance(kind, ArrayLayout) and type(kind.item) is ScalarLayout and name not in self._id_fields
        if not (is_numbers or isinstance(kind, ScalarLayout | VectorLayout)):
            raise UsageError(f"{layout.name}.{name} is a {kind.name}. Mirror a number, a vector, an enum or one id.")
        return field

    def _check_scale_and_offset(self, counts: Sequence[int]) -> None:
        is_sound = all(np.isfinite(each).all() and len(each) in (1, *counts) for each in (self._scale, self._offset))
        if not (is_sound and self._scale.all()):
            raise UsageError(
                f"scale={self._scale.tolist()} with offset={self._offset.tolist()} is not possible. "
                "Give a scale that is not 0, and an offset: each as one number for all that is mirrored, or one each."
            )


def _pair(layout: StructLayout, fields: list[Field], attributes: list[str], axes: list[str] | None) -> list[_Pairing]:
    """A single value takes one attribute. Vectors take one for each item, or else equal shares of the rest."""
    lengths = list(map(_length, fields))
    vector_count = sum(map(bool, lengths))
    if not vector_count and (len(attributes) != len(fields) or axes is not None):
        where = " and ".join(f"{layout.name}.{each.name}" for each in fields) or "nothing"
        raise UsageError(f"Each of {where} is one number. Give one attribute for each, and no axes.")
    counts = [length or 1 for length in lengths]
    if sum(counts) != len(attributes):
        share = (len(attributes) - lengths.count(0)) // vector_count
        counts = [min(max(share, 1), length) if length else 1 for length in lengths]
    if sum(counts) != len(attributes):
        names = [each.name for each in fields]
        raise UsageError(f"{attributes} and the fields {names} do not match. Give each field, or each axis, its own.")
    remaining = iter(attributes)
    pairings = [
        _Pairing(field, [next(remaining) for _ in range(count)], axes if length else None)
        for field, count, length in zip(fields, counts, lengths, strict=True)
    ]
    for field, names, given in pairings:
        known = list(_AXES[: _length(field)])
        if given is not None and not _are_distinct_axes(given, known, len(names)):
            raise UsageError(f"{names} and the axes {given} do not match. Give each its own of {known}, or its minus.")
    return pairings


def _are_distinct_axes(axes: list[str], known: list[str], attribute_count: int) -> bool:
    distinct = {each.removeprefix("-") for each in axes}.intersection(known)
    return 0 < len(distinct) == len(axes) and attribute_count in (1, len(axes))


def _length(field: Field) -> int:
    """That of a vector; 0 for a single value."""
    return sum(field.layout.dtype.shape)


def _most_numbers(pairing: _Pairing) -> int:
    if pairing.axes or len(pairing.attributes) > 1:
        return len(pairing.axes or pairing.attributes)
    return _length(pairing.field) or 1


def _whole_length(pairing: _Pairing, value: object) -> int:
    """The length of the vector that one attribute holds whole; 0 if each attribute holds a number."""
    if len(pairing.attributes) > 1 or not _length(pairing.field):
        return 0
    most = _most_numbers(pairing)
    if most > 1 and (pairing.axes or value is None):
        return most
    return min(length_of(value) or 0, most)


def _is_enum(field: Field, value: object, is_scaled: bool) -> bool:
    if isinstance(field.layout, EnumLayout):
        return not (field.layout.is_integer and is_scaled)
    return isinstance(value, Enum) and field.layout.dtype.kind in "iu" and not is_scaled


def _holds_ids(hint: object) -> bool:
    return hint == ENTITY or any(map(_holds_ids, get_args(hint)))


def _as_numbers(value: ArrayLike) -> NDArray[np.float64]:
    try:
        return np.array(value, np.float64).ravel()
    except (TypeError, ValueError):
        raise UsageError(f"{value!r:.60} is no scale or offset. Give a number, or one for each attribute.") from None
