"""Batch reads of characters' tags and attributes, each of which is stored in one component or two."""

import numpy as np
from numpy.typing import NDArray

from warband.components.attributes import INLINE_ATTRIBUTES, Attributes, MoreAttributes
from warband.components.tags import MoreTags, Tags, TagSet
from warband.ecs import World, dtype_of


def read_tags(world: World, ids: NDArray[np.int64]) -> NDArray[np.void]:
    """A `TagSet` for each character."""
    tags = np.zeros(len(ids), dtype_of(TagSet))
    tags["words"][:, 0] = world.read(ids, Tags)["word"]
    tags["is_wide"] = world.has(ids, MoreTags)
    tags["words"][tags["is_wide"], 1:] = world.read(ids[tags["is_wide"]], MoreTags)["words"]
    return tags


def read_attribute(world: World, ids: NDArray[np.int64], attribute: int, field: str) -> NDArray[np.float32]:
    """One attribute of each character. `field` is "current" or "base"."""
    if attribute < INLINE_ATTRIBUTES:
        return np.ascontiguousarray(world.read(ids, Attributes)[field][:, attribute])
    return np.ascontiguousarray(world.read(ids, MoreAttributes)[field][:, attribute - INLINE_ATTRIBUTES])
