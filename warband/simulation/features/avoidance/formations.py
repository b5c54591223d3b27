"""Formations for `go_to`: the checks of its arguments, and each character's slot."""

import math
import reprlib

import numpy as np
from numpy.typing import NDArray

from warband.arguments import Floats, as_number
from warband.components.frames import UP, rotate_to_up
from warband.errors import UsageError, did_you_mean
from warband.kernel import Point, Vec3, dtype_of, local
from warband.spatial.formations import (
    DEFAULT_SPACING,
    MIN_SPACING,
    Formation,
    FormationMember,
    FormationShape,
    assign_formation,
)

_MAX_SPACING = 1e4  # metres


def checked_formation(
    name: object, centre: Floats, spacing: float | None, yaw: float | None, radius: float
) -> Formation:
    """`radius` is that of the widest body."""
    names = [shape.value for shape in FormationShape]
    if not isinstance(name, str) or name not in names:
        raise UsageError(f"`formation` is {reprlib.repr(name)}. {did_you_mean(str(name), names)}")
    spacing = DEFAULT_SPACING * radius if spacing is None else as_number(spacing, "`spacing`", 0, _MAX_SPACING)
    if spacing < (width := MIN_SPACING * radius) * (1 - 1e-6):
        raise UsageError(f"`spacing` is {spacing:g}, and the widest body is {width:g} m across. Give at least that.")
    yaw = math.nan if yaw is None else math.remainder(as_number(yaw, "`yaw`"), math.tau)
    return Formation(FormationShape(name), Point(*centre.tolist()), spacing, yaw)


def find_slots(formation: Formation, transforms: NDArray[np.void], up: Vec3) -> tuple[Floats, float]:
    """The slot of each of one or more characters, square to `up`; and the yaw that the formation faces."""
    if up == UP:
        return _find_level_slots(formation, transforms)
    axes = np.array([tuple(rotate_to_up(Vec3(*axis), up)) for axis in np.eye(3).tolist()])
    centre = np.array(tuple(formation.centre))
    levelled = transforms.copy()
    levelled["position"] = centre + ((transforms["position"] - centre)[:, None] * axes).sum(axis=2)
    slots, yaw = _find_level_slots(formation, levelled)
    return centre + ((slots - centre)[:, :, None] * axes).sum(axis=1), yaw


def _find_level_slots(formation: Formation, transforms: NDArray[np.void]) -> tuple[Floats, float]:
    members = np.zeros(len(transforms), dtype_of(FormationMember))
    members["position"] = transforms["position"]
    members["yaw"] = transforms["yaw"]
    members["number"] = np.arange(len(members))
    yaw = assign_formation(local(formation), members)
    slots = np.empty((len(members), 3))
    slots[members["number"]] = members["slot"]
    return slots, yaw
