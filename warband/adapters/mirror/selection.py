"""Which of a mirror's entities have its component."""

from collections.abc import Sequence
from functools import cached_property
from itertools import compress

import numpy as np

from warband.ecs import World
from warband.ecs.storage.entities import Ids


class Selection:
    """The entities that have a component, and their host objects.

    Whoever changes the ids or the objects must give another array of ids.
    """

    def __init__(self, world: World, component: type, ids: Ids, objects: Sequence[object]) -> None:
        self._component = component
        self._given_ids = ids
        self._given_objects = objects
        self._has = world.has(ids, component)
        self._owners: Ids | None = None  # all in the world that had the component when `_has` was last checked
        self.is_complete = bool(self._has.all())
        self.ids = ids if self.is_complete else ids[self._has]
        self.objects = objects if self.is_complete else list(compress(objects, self._has.tolist()))

    @cached_property
    def classes(self) -> set[type]:
        """Those of the objects."""
        return set(map(type, self.objects))

    def left_out(self) -> tuple[Ids, list[object]]:
        rows = np.flatnonzero(~self._has)
        return self._given_ids[rows], [self._given_objects[row] for row in rows.tolist()]

    def is_valid_for(self, world: World, ids: Ids) -> bool:
        """Comparing the world's ids with last time's is quicker than looking each one up."""
        if ids is not self._given_ids:
            return False
        (owners,) = world.gather(having=[self._component])
        if self._owners is not None and np.array_equal(owners, self._owners):
            return True
        if not np.array_equal(world.has(ids, self._component), self._has):
            return False
        self._owners = owners
        return True
