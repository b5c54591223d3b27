"""The last copied values of a field, against which the host's changes are found."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from warband.adapters.id_lookup import find_rows, is_among
from warband.adapters.mirror.conversions import Columns
from warband.ecs.storage.entities import Ids


@dataclass
class Baseline:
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

    def forget(self, ids: Ids) -> None:
        self.ids = np.where(is_among(self.ids, ids), 0, self.ids)

    def update(self, later: "Baseline", numbers: Sequence[tuple[int, int]]) -> None:
        """Take over what another mirror has copied since. `numbers` pairs its rows of columns with the other's."""
        mine: slice | NDArray[np.bool_] = slice(None)
        theirs: slice | NDArray[np.intp] = slice(None)
        if not np.array_equal(self.ids, later.ids):
            rows, mine = find_rows(self.ids, later.ids)
            theirs = rows[mine]
        self.host = self.host.astype(np.result_type(self.host, later.host), copy=False)
        for own, other in numbers:
            self.shown[own, mine] = later.shown[other, theirs]
            self.stored[own, mine] = later.stored[other, theirs]
            self.host[own, mine] = later.host[other, theirs]
