"""A view is what one client is sent of the other entities on one tick: the pose and the shown fields of each."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from warband.adapters.poses import Poses
from warband.ecs.reflection import ByteRows

MAX_IN_VIEW = 4096
STEPS_PER_METRE = 512  # to which positions are quantised
MAX_SPEED = 80.0  # metres a second; what goes faster was teleported, and is not interpolated

Position = NDArray[np.float64]


class View(NamedTuple):
    """The replicated state of some entities on one tick."""

    tick: int
    poses: Poses  # in order of id, each relative to its platform, and quantised as on the wire
    shown: ByteRows  # a row for each entity, as `Schema.viewed` lays it out, and then its platform

    def take(self, rows: NDArray[np.intp]) -> "View":
        ids, positions, yaws = self.poses
        return View(self.tick, Poses(ids[rows], positions[rows], yaws[rows]), self.shown[rows])
