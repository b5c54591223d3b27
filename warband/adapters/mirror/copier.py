"""Copying by a mirror between one world and its host, with the memory that tells what the host has changed."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import MISSING
from itertools import compress
from typing import TYPE_CHECKING, Any
from weakref import WeakSet

import numpy as np
from numpy.typing import NDArray

from warband.adapters.id_lookup import find_rows
from warband.adapters.mirror.baseline import Baseline
from warband.adapters.mirror.conversions import Columns, Conversion, IdTranslation, Numbers
from warband.adapters.mirror.selection import Selection
from warband.adapters.mirror.unboxing import unbox_floats
from warband.adapters.stepper import Stepper
from warband.components.body import Transform
from warband.ecs import World
from warband.ecs.internals import read_despawned
from warband.ecs.storage.entities import Ids
from warband.errors import UsageError

if TYPE_CHECKING:
    from warband.adapters.mirror.mirror import Mirror

# In the host's units. A smaller change keeps the fraction that the host rounded away, so that a slow walk adds up.
_LARGEST_NUDGE = 16

_SharedBaselines = list[tuple[Baseline, list[tuple[int, int]]]]  # of peers, each with the numbers that are in common


class Copier:
    """A mirror at work for one stepper. Entities that lack the component are skipped."""

    def __init__(
        self, mirror: "Mirror", translation: IdTranslation | None = None, peers: "WeakSet[Copier] | None" = None
    ) -> None:
        """It joins `peers`: the copiers between the same host objects and components, which share their baselines."""
        self.host = mirror.host
        self.component = mirror.component
        self._direction = mirror.direction
        self._field_map = mirror._field_map
        self._has_fields = bool(mirror.field)
        self._translation = translation
        self._conversions: list[Conversion] = []
        self._selection: Selection | None = None
        self._baselines: dict[Conversion, Baseline] = {}
        self._peers = WeakSet() if peers is None else peers
        self._peers.add(self)
        unbox_floats.prepare()  # now, and not when the game has grown

    def copy_in(self, stepper: Stepper, ids: Ids, objects: Sequence[object]) -> None:
        if self._direction == "out" or not self._has_fields:
            return
        selection = self._select(stepper.world, ids, objects)
        ids, objects = selection.ids, selection.objects
        if not objects:
            return
        if not self._baselines:
            self._store_all(stepper, ids, objects)
            for conversion in self._conversions:
                if shared := self._shared_baselines(conversion):
                    host = conversion.read(objects)
                    stored = conversion.to_field(host)
                    _update_all(shared, Baseline(ids, stored, stored, host))
        for conversion, baseline in self._baselines.items():
            baseline.follow(ids)
            self._store_changes(stepper, conversion, baseline, conversion.read(objects))

    def copy_out(self, stepper: Stepper, ids: Ids, objects: Sequence[object]) -> None:
        if self._direction == "in" or not self._has_fields:
            return
        selection = self._select(stepper.world, ids, objects)
        ids, objects = selection.ids, selection.objects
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
            shared = self._shared_baselines(conversion)
            if shared or self._direction == "both":
                host = conversion.read_back(objects, selection.classes, shown)
                baselines[conversion] = Baseline(ids, stored, shown, host)
                _update_all(shared, baselines[conversion])
        if self._direction == "both":
            self._baselines = baselines

    def copy_out_despawned(self, world: World) -> None:
        """After `copy_out`: give the last values to the objects of those that the world has logged as despawned."""
        if self._direction == "in" or self._selection is None or self._selection.is_complete:
            return
        despawned, records = read_despawned(world, self.component)
        if len(despawned) == 0:
            return
        ids, objects = self._selection.left_out()
        rows, found = find_rows(ids, despawned)
        if objects := list(compress(objects, found)):
            self._settle_conversions(objects[0])
            for conversion in self._conversions:
                conversion.write(objects, conversion.columns_of(records[conversion.field.name][rows[found]]))

    def find_cause(self, error: UsageError, objects: Sequence[object]) -> int | None:
        """The index of the first object whose values are refused with this error."""
        for index, each in enumerate(objects):
            try:
                for conversion in self._conversions:
                    conversion.to_field(conversion.read([each]))
            except UsageError as own:
                if own.args == error.args:
                    return index
        return None

    def forget(self, ids: Ids) -> None:
        """Treat these ids as new, as they may be given to other entities."""
        for baseline in self._baselines.values():
            baseline.forget(ids)

    def start_component(self, stepper: Stepper, ids: Ids, objects: Sequence[object]) -> None:
        """Give new components their host's values, before a `copy_out` can wipe those."""
        if self._direction == "out" or not self._has_fields:
            return
        selection = self._select(stepper.world, ids, objects)
        if selection.objects:
            self._store_all(stepper, selection.ids, selection.objects)

    def start_host(self, world: World, ids: Ids, objects: Sequence[object], *, skip_defaults: bool) -> None:
        """Give new host objects their component's values, before a `copy_in` can wipe those."""
        if self._direction != "in" or not self._has_fields:  # the frame's `copy_out` does it
            return
        selection = self._select(world, ids, objects)
        ids, objects = selection.ids, selection.objects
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

    def _select(self, world: World, ids: Ids, objects: Sequence[object]) -> Selection:
        if self._selection is None or not self._selection.is_valid_for(world, ids):
            self._selection = Selection(world, self.component, ids, objects)
        if self._selection.objects:
            self._settle_conversions(self._selection.objects[0])
        return self._selection

    def _settle_conversions(self, sample: object) -> None:
        """The first host object that is seen decides them."""
        if not self._conversions:
            self._conversions = self._field_map.conversions(sample, self._translation, self._direction == "both")

    def _shared_baselines(self, conversion: Conversion) -> _SharedBaselines:
        if len(self._peers) == 1:
            return []
        rows = {key: row for row, key in enumerate(conversion.keys)}
        return [
            (baseline, numbers)
            for peer in self._peers
            if peer is not self
            for other, baseline in peer._baselines.items()
            if (numbers := [(row, rows[key]) for row, key in enumerate(other.keys) if key in rows])
        ]

    def _store_all(self, stepper: Stepper, ids: Ids, objects: Sequence[object]) -> None:
        self._store(stepper, ids, {each: each.to_field(each.read(objects)) for each in self._conversions})

    def _store_changes(self, stepper: Stepper, conversion: Conversion, baseline: Baseline, host: Columns) -> None:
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
        self, numbers: Numbers, baseline: Baseline, rows: NDArray[np.intp], host: Columns, current: Columns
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


def _update_all(shared: _SharedBaselines, later: Baseline) -> None:
    for baseline, numbers in shared:
        baseline.update(later, numbers)
