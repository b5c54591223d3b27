"""Finding ids among ids in linear time, by a table of their slots."""

import numpy as np
from numpy.typing import NDArray

from warband.ecs.storage.directory import INDEX_MASK
from warband.ecs.storage.entities import Ids

NO_IDS: Ids = np.empty(0, np.int64)


def find_rows(ids: Ids, among: Ids) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
    """The row of `among` that holds each id, and whether there is one. If there is none, the row is any."""
    if len(among) == 0:
        return np.zeros(len(ids), np.intp), np.zeros(len(ids), bool)
    slots = among & INDEX_MASK
    rows_by_slot = np.zeros(slots.max() + 1, np.intp)
    rows_by_slot[slots] = np.arange(len(among))
    rows = rows_by_slot.take(ids & INDEX_MASK, mode="clip")
    found = among[rows]
    if (clashes := np.flatnonzero((found != ids) & ((found ^ ids) & INDEX_MASK == 0))).size:
        # `among` may hold several generations of one slot, and the table keeps one.
        rivals = np.flatnonzero(np.isin(slots, ids[clashes] & INDEX_MASK, kind="table"))
        rivals = rivals[np.argsort(among[rivals])]
        rows[clashes] = rivals.take(np.searchsorted(among[rivals], ids[clashes]), mode="clip")
        found[clashes] = among[rows[clashes]]
    return rows, found == ids


def is_among(ids: Ids, among: Ids) -> NDArray[np.bool_]:
    return find_rows(ids, among)[1]
