"""Render interpolation: the pose of each body on a frame that falls between two ticks."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from warband.adapters.id_lookup import find_rows
from warband.components.body import Transform
from warband.ecs import World, dtype_of


class Poses(NamedTuple):
    """The positions and yaws of some bodies, with a row for each."""

    ids: NDArray[np.int64]
    positions: NDArray[np.float64]
    yaws: NDArray[np.float32]


def all_poses(world: World) -> Poses:
    tables = [(np.empty(0, np.int64), np.empty(0, dtype_of(Transform))), *world.query(Transform)]
    return Poses(
        np.concatenate([ids for ids, _ in tables]),
        np.concatenate([transforms["position"] for _, transforms in tables]),
        np.concatenate([transforms["yaw"] for _, transforms in tables]),
    )


def poses_of(world: World, ids: NDArray[np.int64]) -> Poses:
    transforms = world.read(ids, Transform)
    return Poses(ids, transforms["position"].copy(), transforms["yaw"].copy())


def interpolate_poses(before: Poses, now: Poses, blend: float, teleported: NDArray[np.int64]) -> Poses:
    """The poses `blend` of the way from `before` to `now`. A new or teleported body is not interpolated."""
    if len(before.ids) == 0:
        return now
    if not np.array_equal(before.ids, now.ids):
        rows, _ = find_rows(now.ids, before.ids)
        before = Poses(before.ids[rows], before.positions[rows], before.yaws[rows])
    lag = (1 - blend) * ((before.ids == now.ids) & ~np.isin(now.ids, teleported))
    turn = (now.yaws - before.yaws + math.pi) % math.tau - math.pi
    positions = now.positions - (now.positions - before.positions) * lag[:, None]
    return Poses(now.ids, positions, (now.yaws - turn * lag).astype(np.float32))
