"""Spawn placement: scattering a crowd over the level, with no overlaps."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from warband.errors import LevelError, LimitError
from warband.kernel import libm
from warband.spatial import Level
from warband.spatial.sampling import WALKABLE_ANGLE_DEG
from warband.spatial.vector_arrays import lengths_of

SPAWN_GAP = 0.02  # m between neighbours, so that nobody starts out pushing
MAX_FLOOR_SLOPE = math.radians(60)  # generous: it only has to tell floors from walls
_MIN_ARRIVAL_PLACES, _MAX_ARRIVAL_PLACES = 256, 1 << 17


def apportion(total: int, shares: Sequence[float]) -> list[int]:
    """Whole numbers that add up to `total`, each within 1 of its exact share."""
    ends = np.cumsum(shares, dtype=np.float64)
    return [int(count) for count in np.diff(np.round(ends / ends[-1] * total), prepend=0)]


def scatter(level: Level, count: int, radius: float, height: float, seed: int) -> NDArray[np.float64]:
    """Standing positions for `count` capsules. What is plainly impossible is refused before anything is compiled."""
    floor = _floor_area(level)
    hints = level.hints
    if floor == 0:
        remedy = hints or ["Check which axis is up."]
        raise LevelError(" ".join(["The level has no floor: all of it is too steep to stand on.", *remedy]))
    capacity = math.ceil(floor / (math.pi * (radius * radius)))
    if count > capacity:
        problem = f"The level cannot hold even {capacity + 1:,} agents, and {count:,} were asked for."
        raise LimitError(" ".join([problem, "Ask for fewer, or use a larger level.", *hints]))
    return level.sample(count, seed, radius=radius, height=height, spacing=2 * radius + SPAWN_GAP)


def scatter_within(
    level: Level,
    box: NDArray[np.float64],
    count: int,
    radius: float,
    height: float,
    taken: NDArray[np.float64],
    random: np.random.Generator,
) -> NDArray[np.float64]:
    """Standing positions in a box, apart from one another and from those that are `taken`."""
    sampler = level._sampler_with_room(radius, height, WALKABLE_ANGLE_DEG)
    return sampler.sample_within(box, count, 2 * radius + SPAWN_GAP, taken, random)


def arrival_places(
    level: Level, box: NDArray[np.float64], count: int, radius: float, height: float, random: np.random.Generator
) -> NDArray[np.float64]:
    """Standing positions all over a box, in random order, from which `count` arrivals pick. They may overlap."""
    sampler = level._sampler_with_room(radius, height, WALKABLE_ANGLE_DEG)
    wanted = min(max(4 * count, _MIN_ARRIVAL_PLACES), _MAX_ARRIVAL_PLACES)
    places = sampler.draw_within(box, 4 * wanted, random)
    if len(places) < _MIN_ARRIVAL_PLACES:
        places = sampler.draw_within(box, _MAX_ARRIVAL_PLACES, random)
    if count and not len(places):
        raise LimitError("It has no standing room. Let it take in some floor.")
    return places[:wanted]


def _floor_area(level: Level) -> float:
    """At least the area that can be stood on, seen from above."""
    a, b, c = np.moveaxis(level.triangles, 1, 0)
    normals = np.cross(b - a, c - a)
    flat = np.abs(normals[:, 2])
    return float(flat[flat >= libm.cos(MAX_FLOOR_SLOPE) * lengths_of(normals)].sum() / 2)
