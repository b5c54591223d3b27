"""Scattering a crowd over a level, with nobody inside anybody else."""

import itertools
import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from warband.errors import LevelError, LimitError
from warband.spatial import Level

GAP = 0.02  # m between neighbours, so that nobody starts out pushing
MAX_ROUNDS = 40
DENSEST = 0.55  # of a floor, that circles dropped at random can cover
STEEPEST_FLOOR = math.radians(60)  # looser than any kind's limit: it only has to tell floors from walls

# With each cell's own, these meet every pair of touching cells once.
_NEIGHBOURS = [offset for offset in itertools.product((-1, 0, 1), repeat=3) if offset > (0, 0, 0)]


def apportion(total: int, shares: Sequence[float]) -> NDArray[np.int64]:
    """Whole numbers that add up to `total`, each within 1 of its exact share."""
    ends = np.cumsum(shares, dtype=np.float64)
    return np.diff(np.round(ends / ends[-1] * total).astype(np.int64), prepend=0)


def scatter(level: Level, name: str, count: int, radius: float, height: float, seed: int) -> NDArray[np.float64]:
    """Standing places for `count` capsules. Each round draws more, and keeps those that have room."""
    spacing = 2 * radius + GAP
    floor = _floor_area(level)
    if floor == 0:
        raise LevelError(f"{name} has no floor: all its triangles are too steep to stand on. Is its up axis right?")
    bound = math.ceil(floor * DENSEST / (math.pi * spacing**2 / 4))
    if count > 2 * bound:  # so far out that it is not worth finding the true number
        raise _too_many(name, count, f"fewer than {2 * bound:,}")

    places, kept_share = np.empty((0, 3)), 1.0
    for round_seed in np.random.default_rng(seed).integers(2**31, size=MAX_ROUNDS):
        draws = int(min((count - len(places)) / kept_share * 1.5, 2 * count)) + 256
        drawn = level.sample(draws, seed=int(round_seed), radius=radius, height=height)
        before = len(places)
        places = _thinned(np.concatenate([places, drawn]), spacing, height)
        if len(places) >= count:
            return places[:count]
        kept_share = (len(places) - before) / draws
        if kept_share < 0.01:
            break
    raise _too_many(name, count, f"about {len(places):,}")


def _too_many(name: str, count: int, room: str) -> LimitError:
    return LimitError(f"{name} has room for {room} agents, and {count:,} were asked for. Use fewer, or a larger level.")


def _floor_area(level: Level) -> float:
    """At least the area that can be stood on, seen from above. It needs nothing compiled."""
    a, b, c = np.moveaxis(level.triangles, 1, 0)
    normals = np.cross(b - a, c - a)
    flat = np.abs(normals[:, 2])
    return float(flat[flat >= math.cos(STEEPEST_FLOOR) * np.linalg.norm(normals, axis=1)].sum() / 2)


def _thinned(places: NDArray[np.float64], spacing: float, height: float) -> NDArray[np.float64]:
    """Without each place that shares a cell with an earlier one, or is too near to an earlier one that does not."""
    cells = ((places - places.min(axis=0)) / (spacing, spacing, height)).astype(np.int64) + 1
    _, depth, tall = cells.max(axis=0) + 2
    strides = np.array([depth * tall, tall, 1])
    keys, rows = np.unique(cells @ strides, return_index=True)
    kept = np.zeros(len(places), dtype=bool)
    kept[rows] = True
    for offset in _NEIGHBOURS:
        wanted = keys + strides @ offset
        found = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
        occupied = keys[found] == wanted
        one, other = rows[occupied], rows[found[occupied]]
        apart = places[one] - places[other]
        touching = (np.hypot(apart[:, 0], apart[:, 1]) < spacing) & (np.abs(apart[:, 2]) < height)
        kept[np.maximum(one, other)[touching]] = False
    return places[kept]
