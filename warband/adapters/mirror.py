"""A mirror copies one field of a Warband component to or from attributes of the host's own objects."""

from collections.abc import Sequence
from itertools import compress
from operator import attrgetter
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from warband.adapters.stepper import Stepper
from warband.components.body import Transform
from warband.ecs.declarations import require_layout
from warband.ecs.storage.entities import Ids, as_ids
from warband.errors import UsageError, did_you_mean
from warband.kernel.layout import EnumLayout, Layout, ScalarLayout
from warband.kernel.struct_layout import VectorLayout

_AXES = ("x", "y", "z", "-x", "-y", "-z")

_Values = NDArray[np.number]


class Mirror:
    """A binding of a field to the host's attributes: `host value = value along the axis * scale + offset`.

    A game in pixels with Y down has `Mirror(Sprite, "x y", Transform, "position", axes="x -y", scale=32)`. A name may
    be dotted, as `rect.centerx`. With the direction "both", a value is copied in only if the host has changed it.
    """

    def __init__(
        self,
        host: type,
        attributes: str | Sequence[str],
        component: type,
        field: str,
        *,
        direction: Literal["out", "in", "both"] = "out",
        axes: str | Sequence[str] | None = None,
        scale: float = 1.0,
        offset: ArrayLike = 0.0,
    ) -> None:
        layout = require_layout(component, "component")
        if not isinstance(host, type):
            raise UsageError(f"{host!r:.60} is not a class. Give the class of the host's component first.")
        if field not in layout.by_name:
            raise UsageError(f"{layout.name} has no field {field!r}. {did_you_mean(field, layout.by_name)}")
        if direction not in ("out", "in", "both"):
            raise UsageError(f"direction={direction!r} is not possible. Give 'out', 'in' or 'both'.")
        self.host = host
        self.component = component
        self.field = field
        self.direction = direction
        self._names = _split_names(attributes)
        self._axes, signs = _parse_axes(layout.by_name[field].layout, f"{layout.name}.{field}", self._names, axes)
        if not (np.isfinite(scale) and scale and np.isfinite(offset).all() and np.size(offset) in (1, len(signs))):
            raise UsageError(
                f"scale={scale!r} with offset={offset!r} is not possible. "
                "Give a scale that is not 0, and one offset for all attributes or one for each."
            )
        self._scale = signs * scale
        self._offset = np.asarray(offset, np.float64)
        self._is_identity = self._axes is None and scale == 1 and not self._offset.any()  # then ints stay ints
        self._last_written: tuple[Ids, _Values] | None = None  # sorted ids, and the host's values after `copy_out`

    def copy_in(self, stepper: Stepper, ids: ArrayLike, objects: Sequence[object]) -> None:
        """Copy from each host object to the entity at the same index in `ids`, if that has the component."""
        if self.direction == "out":
            return
        entities, objects = self._with_component(stepper, ids, objects)
        host_values = self._read_host(objects)
        changed = self._changed(entities, host_values)
        rows = changed.any(axis=1)
        entities = entities[rows]
        host_values = host_values[rows]
        changed = changed[rows]
        values = host_values if self._is_identity else (host_values - self._offset) / self._scale
        field_values = stepper.world.read(entities, self.component)[self.field]
        if self._axes is None:
            field_values = np.rint(values[:, 0]).astype(np.int64) if field_values.dtype.kind != "f" else values[:, 0]
        else:
            field_values[:, self._axes] = np.where(changed, values, field_values[:, self._axes])
        stepper.world.write(entities, self.component, **{self.field: field_values})

    def copy_out(self, stepper: Stepper, ids: ArrayLike, objects: Sequence[object]) -> None:
        """Copy from each entity to its host object. A `Transform` is interpolated for drawing."""
        if self.direction == "in":
            return
        entities, objects = self._with_component(stepper, ids, objects)
        if self.component is Transform:
            poses = stepper.poses(entities)
            field_values: _Values = poses.positions if self.field == "position" else poses.yaws
        else:
            field_values = stepper.world.read(entities, self.component)[self.field]
        values = field_values[:, None] if self._axes is None else field_values[:, self._axes]
        values = values if self._is_identity else values * self._scale + self._offset
        for name, column in zip(self._names, values.T.tolist(), strict=True):
            path, _, last = name.rpartition(".")
            owners = self._read_attribute(path, objects) if path else objects
            self._read_attribute(name, objects[:1])  # a misspelt name would otherwise become a new attribute
            for owner, value in zip(owners, column, strict=True):
                setattr(owner, last, value)
        if self.direction == "both":  # read back, as the host may round: a pygame Rect does
            order = np.argsort(entities)
            self._last_written = entities[order], self._read_host(objects)[order]

    def _with_component(
        self, stepper: Stepper, ids: ArrayLike, objects: Sequence[object]
    ) -> tuple[Ids, Sequence[object]]:
        entities = as_ids(ids)
        if len(entities) != len(objects):
            raise UsageError(f"There are {len(entities)} ids and {len(objects)} host objects. Give one id for each.")
        has = stepper.world.has(entities, self.component)
        return (entities, objects) if has.all() else (entities[has], list(compress(objects, has)))

    def _read_attribute(self, name: str, objects: Sequence[object]) -> list[object]:
        try:
            return list(map(attrgetter(name), objects))
        except AttributeError as error:
            raise UsageError(f"{self.host.__name__}.{name} cannot be mirrored: {error}. Correct the name.") from None

    def _read_host(self, objects: Sequence[object]) -> _Values:
        columns = [np.array(self._read_attribute(name, objects)) for name in self._names]
        for name, column in zip(self._names, columns, strict=True):
            if column.ndim != 1 or column.dtype.kind not in "biuf" or not np.isfinite(column).all():
                raise UsageError(f"A {self.host.__name__}.{name} is not a finite number. Mirror numbers only.")
        return np.stack(columns, axis=1)

    def _changed(self, entities: Ids, host_values: _Values) -> NDArray[np.bool_]:
        if self._last_written is None or len(self._last_written[0]) == 0:
            return np.ones(host_values.shape, bool)
        written_ids, written = self._last_written
        rows = np.minimum(np.searchsorted(written_ids, entities), len(written_ids) - 1)
        changed: NDArray[np.bool_] = (written[rows] != host_values) | (written_ids[rows] != entities)[:, None]
        return changed


def _split_names(names: str | Sequence[str]) -> list[str]:
    return names.replace(",", " ").split() if isinstance(names, str) else list(names)


def _parse_axes(
    layout: Layout, where: str, names: list[str], axes: str | Sequence[str] | None
) -> tuple[list[int] | None, NDArray[np.float64]]:
    """Each attribute's index in the vector, or None for a scalar field, and each one's sign."""
    if isinstance(layout, VectorLayout):
        given = list(_AXES[: len(names)]) if axes is None else _split_names(axes)
        indices = [_AXES.index(each) % 3 for each in given if each in _AXES]
        if not names or not len(names) == len(given) == len(set(indices)):
            raise UsageError(f"{names} and the axes {given} do not match. Give each attribute its own of {_AXES}.")
        return indices, np.array([-1.0 if each.startswith("-") else 1.0 for each in given])
    if not isinstance(layout, ScalarLayout) or (isinstance(layout, EnumLayout) and not layout.is_integer):
        raise UsageError(f"{where} is a {layout.name}. Mirror a number or a vector.")
    if len(names) != 1 or axes is not None:
        raise UsageError(f"{where} is one number. Give one attribute, and no axes.")
    return None, np.ones(1)
