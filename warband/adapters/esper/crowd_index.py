"""Which esper entity has the crowd that an id is a member of."""

import numpy as np

from warband.adapters.id_lookup import NO_IDS
from warband.ecs.storage.entities import Ids


class CrowdIndex:
    """The members of all the crowds, each with its crowd's esper entity."""

    def __init__(self, crowds: dict[int, Ids]) -> None:
        self.ids = np.concatenate([NO_IDS, *crowds.values()])
        self.entities = np.repeat(np.array(list(crowds), np.int64), [len(each) for each in crowds.values()])
        self._by_id: dict[int, int] | None = None

    def entity_of(self, warband_id: int) -> int | None:
        if self._by_id is None:
            self._by_id = dict(zip(self.ids.tolist(), self.entities.tolist(), strict=True))
        return self._by_id.get(warband_id)
