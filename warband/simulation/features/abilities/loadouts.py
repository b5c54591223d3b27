"""Batch tests of what characters wear."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from warband.components.abilities import MAX_WORN


def wears_any(loadouts: NDArray[np.void], ability_sets: Sequence[int]) -> NDArray[np.bool_]:
    """Whether each `Loadout` holds any of these rows of `RuleTable.sets`."""
    in_use = np.arange(MAX_WORN) < loadouts["count"][:, None]
    return np.asarray((np.isin(loadouts["equipment"], ability_sets) & in_use).any(axis=1))
