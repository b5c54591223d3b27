"""Taking entities out of every query for a while. They keep their ids and relations, and get all else back."""

from collections.abc import Container
from typing import Any

import numpy as np
from numpy.typing import NDArray

from warband.adapters.esper.defaults import default_component
from warband.adapters.id_lookup import NO_IDS
from warband.ecs import World
from warband.ecs.declarations import relation_kind
from warband.ecs.internals import component_classes
from warband.ecs.storage.entities import Ids


class Parking:
    """The components of the parked entities of one world."""

    def __init__(self) -> None:
        self._asked = NO_IDS
        self._components: list[tuple[type, Ids, NDArray[Any]]] = []

    def copy(self) -> "Parking":
        other = Parking()
        other._asked = self._asked
        other._components = self._components.copy()
        return other

    def keep(self, world: World, ids: Ids, eligible: Container[int]) -> None:
        """Have those of these ids parked that are eligible, and no others."""
        if np.array_equal(ids, self._asked):
            return
        self._asked = ids
        self._unpark(world)
        self._park(world, np.array(sorted({each for each in ids.tolist() if each in eligible}), np.int64))

    def _park(self, world: World, ids: Ids) -> None:
        classes = [cls for cls in component_classes(world) if not relation_kind(cls)]
        for cls in classes:
            if len(owners := ids[world.has(ids, cls)]):
                self._components.append((cls, owners, world.read(owners, cls)))
        world.remove(ids[world.is_alive(ids)], *classes)

    def _unpark(self, world: World) -> None:
        while self._components:
            cls, ids, records = self._components.pop()
            alive = world.is_alive(ids)
            world.add(ids[alive], default_component(cls))
            world.write(ids[alive], cls, **{name: records[name][alive] for name in records.dtype.names or ()})
