"""Copying by a mirror between one world and its host, with the memory that tells what the host has changed."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import MISSING, dataclass
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from warband.adapters.id_lookup import find_rows
from warband.adapters.mirror.conversions import Columns, Conversion, IdTranslation, Numbers
from warband.adapters.stepper import Stepper
from warband.components.body import Transform
from warband.ecs import World
from warband.ecs.storage.entities import Ids
from warband.errors import UsageError

if TYPE_CHECKING:
    from warband.adapters.mirror.mirror import Mirror

# In the host's units. A smaller change keeps the fraction that the host rounded away, so that a slow walk adds up.
_LARGEST_NUDGE = 16


@dataclass
class _Baseline:
    """One field of some entities, as it was when the two sides last agreed."""

    ids: Ids
    stored: Columns  # in the world
    shown: Columns  # what the host was given: the same, or an interpolated pose
    host: Columns  # what it then held, as it may round: a pygame Rect does
    is_new: NDArray[np.bool_] | None = None  # those that were not there

    def follow(self, ids: Ids) -> None:
        """Put it in the order of these ids."""
        if ids is self.ids or np.array_equal(ids, self.ids):
            return
        rows, found = find_rows(ids, self.ids)
        self.is_new = ~found if self.is_new is None else ~found | self.is_new[rows]
        self.ids = ids
        self.stored, self.shown, self.host = (each.take(rows, axis=1) for each in (self.stored, self.shown, self.host))


class Copier:
    """A mirror at work for one stepper. Entities that lack the component are skipped."""

    def __init__(self, mirror: "Mirror", translation: IdTranslation | None = None) -> None:
        self.host = mirror.host
        self.component = mirror.component
        self._direction = mirror.direction
        self._field_map = mirror._field_map
        self._has_fields = bool(mirror.field)
        self._translation = translation
        self._conversions: list[Conversion] = []
        self._baselines: dict[Conversion, _Baseline] = {}

    def copy_in(self, stepper: Stepper, ids: Ids, objects: Sequence[object]) -> None:
        if self._direction == "out" or not self._has_fields:
            return
        ids, objects = self._select(stepper.world, ids, objects)
        if not objects:
            return
        if not self._baselines:
            self._store_all(stepper, ids, objects)
        for conversion, baseline in self._baselines.items():
            baseline.follow(ids)
            self._store_changes(stepper, conversion, baseline, conversion.read(objects))

    def copy_out(self, stepper: Stepper, ids: Ids, objects: Sequence[object]) -> None:
        if self._direction == "in" or not self._has_fields:
            return
        ids, objects = self._select(stepper.world, ids, objects)
        if not objects:
            self._baselines.clear()
            return
        records = stepper.world.read(ids, self.component)
        poses = stepper.poses(ids) if self.component is Transform else None
        baselines = {}
        for conversion in self._conversions:
            name = conversion.field.name
            stored = shown = conversion.columns_of(records[name])
            if poses:
                shown = conversion.columns_of(poses.positions if name == "position" else poses.yaws)
            conversion.write(objects, shown)
            if self._direction == "both":
                baselines[conversion] = _Baseline(ids, stored, shown, conversion.read(objects))
        self._baselines = baselines

    def start_component(self, stepper: Stepper, ids: Ids, objects: Sequence[object]) -> None:
        """Give new components their host's values, before a `copy_out` can wipe those."""
        ids, objects = self._select(stepper.world, ids, objects)
        if objects and self._has_fields and self._direction != "out":
            self._store_all(stepper, ids, objects)

    def start_host(self, world: World, ids: Ids, objects: Sequence[object], *, skip_defaults: bool) -> None:
        """Give new host objects their component's values, before a `copy_in` can wipe those."""
        if self._direction != "in" or not self._has_fields:  # the frame's `copy_out` does it
            return
        ids, objects = self._select(world, ids, objects)
        records = world.read(ids, self.component)
        for conversion in self._conversions:
            name, layout, _, default = conversion.field
            values = conversion.columns_of(records[name])
            is_due = np.ones(len(ids), bool)
            if skip_defaults and default is not MISSING:
                is_due = (values != conversion.columns_of(np.frombuffer(layout.pack(default), layout.dtype))).any(0)
            if is_due.any():
                with suppress(UsageError):  # an attribute that is only copied in may be read-only
                    conversion.write(list(compress(objects, is_due)), values[:, is_due])

    def _select(self, world: World, ids: Ids, objects: Sequence[object]) -> tuple[Ids, Sequence[object]]:
        """Those that have the component. The first that is seen settles the conversions."""
        has = world.has(ids, self.component)
        if not has.all():
            ids = ids[has]
            objects = list(compress(objects, has.tolist()))
        if objects and self._has_fields and not self._conversions:
            self._conversions = self._field_map.conversions(objects[0], self._translation, self._direction == "both")
        return ids, objects

    def _store_all(self, stepper: Stepper, ids: Ids, objects: Sequence[object]) -> None:
        self._store(stepper, ids, {each: each.to_field(each.read(objects)) for each in self._conversions})

    def _store_changes(self, stepper: Stepper, conversion: Conversion, baseline: _Baseline, host: Columns) -> None:
        changed = host != baseline.host
        if changed.any():
            changed &= (host == host) | (baseline.host == baseline.host)  # a NaN that was copied out is no change
        if baseline.is_new is not None:
            changed |= baseline.is_new
        rows = np.flatnonzero(changed.any(axis=0))
        if len(rows) == 0:
            return
        ids = baseline.ids[rows]
        changed = changed.take(rows, axis=1)
        current = conversion.columns_of(stepper.world.read(ids, self.component)[conversion.field.name])
        wanted = values = conversion.to_field(np.where(changed, host.take(rows, axis=1), 0))
        if isinstance(conversion, Numbers) and conversion.is_float:
            values = wanted + self._unseen(conversion, baseline, rows, host, current)
        values = np.where(changed, values, current.astype(values.dtype))
        self._store(stepper, ids, {conversion: values})
        baseline.shown[:, rows] = np.where(changed, wanted, baseline.shown[:, rows])
        baseline.stored[:, rows] = values
        baseline.host = host
        baseline.is_new = None

    def _unseen(
        self, numbers: Numbers, baseline: _Baseline, rows: NDArray[np.intp], host: Columns, current: Columns
    ) -> Columns:
        """What the world holds beyond what the host saw. A change from the host must not undo it."""
        stored, shown, before, after = (
            each.take(rows, axis=1) for each in (baseline.stored, baseline.shown, baseline.host, host)
        )
        with np.errstate(invalid="ignore"):  # for infinities, which leave nothing unseen
            change = after - before
            rounding = numbers.to_host(shown) - before
            unseen = np.where((abs(rounding) < 1) & (abs(change) <= _LARGEST_NUDGE), rounding / numbers.scale, 0)
        if self.component is Transform:
            moved = current - stored  # since the frame: by a teleport, say, which the host may have repeated
            is_relative = (moved == 0) | (abs(change / numbers.scale) < abs(moved) / 2)
            unseen = np.where(is_relative, unseen + (current - shown), 0)
        return unseen if baseline.is_new is None else np.where(baseline.is_new[rows], 0, unseen)

    def _store(self, stepper: Stepper, ids: Ids, values: dict[Conversion, Columns]) -> None:
        fields = {each.field.name: self._items(stepper.world, ids, each, columns) for each, columns in values.items()}
        if self.component is Transform:
            stepper._displace(ids, fields)
        else:
            stepper.world.write(ids, self.component, **fields)

    def _items(self, world: World, ids: Ids, conversion: Conversion, values: Columns) -> NDArray[Any]:
        """A field's whole value for each entity. Axes that are not mirrored stay as they are."""
        name, layout, _, _ = conversion.field
        if conversion.axes is None:
            return values.reshape(-1)
        if conversion.axes == list(range(*layout.dtype.shape)):
            return values.T
        wide = np.result_type(layout.dtype.base, values.dtype)  # so that `write` sees what does not fit
        whole: Columns = world.read(ids, self.component)[name].T.astype(wide, order="C")
        whole[conversion.axes] = values
        return whole.T
