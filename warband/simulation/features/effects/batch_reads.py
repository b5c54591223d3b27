"""Batch reads of characters' tags and attributes, each of which is stored in one component or two."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from warband.components.attributes import INLINE_ATTRIBUTES, Attributes, MoreAttributes
from warband.components.tags import MoreTags, Tags, TagSet
from warband.ecs import World, dtype_of, internals


def read_tags(world: World, ids: NDArray[np.int64]) -> NDArray[np.void]:
    """A `TagSet` for each character."""
    tags = np.zeros(len(ids), dtype_of(TagSet))
    tags["words"][:, 0] = world.read(ids, Tags)["word"]
    tags["is_wide"] = world.has(ids, MoreTags)
    tags["words"][tags["is_wide"], 1:] = world.read(ids[tags["is_wide"]], MoreTags)["words"]
    return tags


def read_tag(world: World, ids: NDArray[np.int64], code: int) -> NDArray[np.bool_]:
    """Whether each entity holds the tag that has this code. One that has no tags does not."""
    word, bit = divmod(code, 64)
    fields = _tag_word_range(word)
    holds = world.has(ids, fields.component)
    holds[holds] = internals.read_fields(world, ids[holds], fields) & (1 << bit)
    return holds


@cache
def attribute_range(attribute: int, field: str) -> internals.FieldRange:
    """Where a character's attribute is. `field` is "current" or "base"."""
    if attribute < INLINE_ATTRIBUTES:
        return internals.field_range(Attributes, field).item(attribute)
    return internals.field_range(MoreAttributes, field).item(attribute - INLINE_ATTRIBUTES)


@cache
def _tag_word_range(word: int) -> internals.FieldRange:
    return internals.field_range(MoreTags, "words").item(word - 1) if word else internals.field_range(Tags, "word")
