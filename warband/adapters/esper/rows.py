"""A table of esper entities, kept as the lists and arrays that mirrors copy between."""

from array import array
from collections.abc import Sequence

import numpy as np

from warband.adapters.esper.hooks import all_entities
from warband.ecs.storage.entities import Ids

Pairs = Sequence[tuple[int, int]]  # esper entities, each with its Warband id


class Rows:
    """Esper entities, each with a Warband id and a host object. A change costs the same whatever their number."""

    def __init__(self) -> None:
        self.entities: list[int] = []
        self.objects: list[object] = []
        self._ids = array("q")
        self._id_array: Ids | None = None
        self._row_of: dict[int, int] = {}

    @property
    def ids(self) -> Ids:
        """The same array until an id or an object changes. It is never written."""
        if self._id_array is None:
            self._id_array = np.array(self._ids, np.int64)
        return self._id_array

    def id_of(self, entity: int) -> int | None:
        row = self._row_of.get(entity)
        return None if row is None else self._ids[row]

    def object_of(self, entity: int) -> object:
        return self.objects[self._row_of[entity]]

    def put(self, entity: int, warband_id: int, host_object: object = None) -> None:
        row = self._row_of.setdefault(entity, len(self.entities))
        if row == len(self.entities):
            self.entities.append(entity)
            self.objects.append(host_object)
            self._ids.append(warband_id)
            self._id_array = None
            return
        if self._ids[row] != warband_id or self.objects[row] is not host_object:
            self.objects[row] = host_object
            self._ids[row] = warband_id
            self._id_array = None

    def discard(self, entity: int) -> None:
        """The last row takes its place."""
        row = self._row_of.pop(entity, None)
        if row is None:
            return
        last = self.entities.pop(), self.objects.pop(), self._ids.pop()
        self._id_array = None
        if row < len(self.entities):
            self.entities[row], self.objects[row], self._ids[row] = last
            self._row_of[last[0]] = row


def with_host(pairs: Pairs, host: type) -> tuple[Ids, list[object]]:
    """The ids and the host objects of those that have a host class."""
    database = all_entities()
    found = [(warband_id, database[entity][host]) for entity, warband_id in pairs if host in database.get(entity, ())]
    return np.array([warband_id for warband_id, _ in found], np.int64), [each for _, each in found]
