"""What riders own. One that has no `Stable` owns what its kind does."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from warband.components.body import Body
from warband.components.riders import Stable
from warband.content import Names
from warband.content.mount_table import WORDS, MountTable
from warband.content.mounts import mount_kinds
from warband.ecs import dtype_of
from warband.simulation.context import Context


def mount_names(context: Context) -> Names:
    """In the order of their bits in `Stable.entitled`."""
    return Names("kind of mount", mount_kinds(context.content))


def stables_of(context: Context, ids: NDArray[np.int64]) -> NDArray[Any]:
    """A copy of each rider's `Stable`, or of the one that it would start with."""
    world, stables = context.world, np.zeros(len(ids), dtype_of(Stable))
    born_with = np.asarray(world.resource(MountTable).entitlements).reshape(-1, WORDS)
    stables["entitled"] = born_with[world.read(ids, Body)["kind"]]
    has_one = world.has(ids, Stable)
    stables[has_one] = world.read(ids[has_one], Stable)
    return stables


def set_stables(context: Context, ids: NDArray[np.int64], stables: NDArray[Any]) -> None:
    world = context.world
    world.add(np.unique(ids[~world.has(ids, Stable)]), Stable())
    world.write(ids, Stable, **{name: stables[name] for name in stables.dtype.names or ()})


def entitled_numbers(words: NDArray[np.uint64]) -> list[int]:
    return np.flatnonzero(np.unpackbits(words.copy().view(np.uint8), bitorder="little")).tolist()
