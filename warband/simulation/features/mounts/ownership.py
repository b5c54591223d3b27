"""Mount ownership. A rider that has no `OwnedMounts` owns its kind's defaults."""

import numpy as np
from numpy.typing import NDArray

from warband.components.body import Body
from warband.components.mounts.rider import OwnedMounts
from warband.content import Names
from warband.content.mounts.schema import mount_kinds
from warband.content.mounts.table import ENTITLEMENT_WORDS, MountTable
from warband.ecs import dtype_of
from warband.simulation.context import Context


def mount_names(context: Context) -> Names:
    """The mount kinds, in the order of their bits in `OwnedMounts.entitled`."""
    return Names("kind of mount", mount_kinds(context.content))


def read_owned_mounts(context: Context, ids: NDArray[np.int64]) -> NDArray[np.void]:
    """A copy of each rider's `OwnedMounts`, or of the one that it would start with."""
    world = context.world
    owned = np.zeros(len(ids), dtype_of(OwnedMounts))
    defaults = np.asarray(world.resource(MountTable).entitlements).reshape(-1, ENTITLEMENT_WORDS)
    owned["entitled"] = defaults[world.read(ids, Body)["kind"]]
    has_one = world.has(ids, OwnedMounts)
    owned[has_one] = world.read(ids[has_one], OwnedMounts)
    return owned


def write_owned_mounts(context: Context, ids: NDArray[np.int64], owned: NDArray[np.void]) -> None:
    world = context.world
    world.add(np.unique(ids[~world.has(ids, OwnedMounts)]), OwnedMounts())
    world.write(ids, OwnedMounts, **{name: owned[name] for name in owned.dtype.names or ()})


def entitled_mount_indices(words: NDArray[np.uint64]) -> list[int]:
    return np.flatnonzero(np.unpackbits(words.copy().view(np.uint8), bitorder="little")).tolist()
