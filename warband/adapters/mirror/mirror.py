"""A mirror declares that fields of a Warband component are copied to or from attributes of the host's own objects."""

from collections.abc import Sequence
from typing import Literal, Self
from weakref import WeakKeyDictionary

from numpy.typing import ArrayLike

from warband.adapters.mirror.copier import Copier
from warband.adapters.mirror.field_map import FieldMap
from warband.adapters.stepper import Stepper
from warband.ecs.declarations import relation_kind, require_layout
from warband.ecs.storage.entities import Ids, as_ids
from warband.errors import UsageError


class Mirror:
    """A binding of fields to the host's attributes: `host value = value along the axis * scale + offset`.

    A game in pixels with Y down has `Mirror(Sprite, "x y", Transform, "position", axes="x -y", scale=32)`. A name may
    be dotted, as `rect.centerx`. With the direction "both", a value is copied in only if the host has changed it.
    With `optional`, a processor makes the component come and go with the host's.
    """

    def __init__(
        self,
        host: type,
        attributes: str | Sequence[str],
        component: type,
        field: str | Sequence[str],
        *,
        direction: Literal["out", "in", "both"] = "out",
        axes: str | Sequence[str] | None = None,
        scale: ArrayLike = 1.0,
        offset: ArrayLike = 0.0,
        optional: bool = False,
    ) -> None:
        layout = require_layout(component, "component")
        if not isinstance(host, type):
            raise UsageError(f"{host!r:.60} is not a class. Give the class of the host's component first.")
        if direction not in ("out", "in", "both"):
            raise UsageError(f"direction={direction!r} is not possible. Give 'out', 'in' or 'both'.")
        if relation_kind(component) and (optional or direction != "out"):
            raise UsageError(f"The relation {layout.name} can only be copied out. To write it, use an Entity field.")
        fields = _split_names(field)
        if not (fields or optional):
            raise UsageError(f"No field of {layout.name} is named. Name one, or use Mirror.marker.")
        self.host = host
        self.component = component
        self.field = " ".join(fields)
        self.direction = direction
        self.optional = optional
        self._attributes = _split_names(attributes)
        axis_names = None if axes is None else _split_names(axes)
        self._field_map = FieldMap(host, self._attributes, layout, fields, axis_names, scale, offset)
        self._copiers: WeakKeyDictionary[Stepper, Copier] = WeakKeyDictionary()

    @classmethod
    def marker(cls, host: type, component: type, *, direction: Literal["out", "in", "both"] = "in") -> Self:
        """An optional mirror with no fields."""
        return cls(host, (), component, (), direction=direction, optional=True)

    def copy_in(self, stepper: Stepper, ids: ArrayLike, objects: Sequence[object]) -> None:
        """Copy from each host object to the entity at the same index in `ids`, if that has the component."""
        self._copier(stepper).copy_in(stepper, _checked_ids(ids, objects), list(objects))

    def copy_out(self, stepper: Stepper, ids: ArrayLike, objects: Sequence[object]) -> None:
        """Copy from each entity to its host object. A `Transform` is interpolated for drawing."""
        self._copier(stepper).copy_out(stepper, _checked_ids(ids, objects), list(objects))

    def _copier(self, stepper: Stepper) -> Copier:
        if stepper not in self._copiers:
            self._copiers[stepper] = Copier(self)
        return self._copiers[stepper]


def _split_names(names: str | Sequence[str]) -> list[str]:
    if isinstance(names, str):
        return names.replace(",", " ").split()
    if not (isinstance(names, Sequence) and all(isinstance(each, str) for each in names)):
        raise UsageError(f"{names!r:.60} is not a list of names. Give text, such as 'x y'.")
    return list(names)


def _checked_ids(ids: ArrayLike, objects: Sequence[object]) -> Ids:
    entities = as_ids(ids)
    if len(entities) != len(objects):
        raise UsageError(f"There are {len(entities)} ids and {len(objects)} host objects. Give one id for each.")
    return entities
