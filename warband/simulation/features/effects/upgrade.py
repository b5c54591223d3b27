"""Migration of saved tags, attributes and active effects to newer content."""

import numpy as np
from numpy.typing import NDArray

from warband.components.attributes import INLINE_ATTRIBUTES, Attributes, MoreAttributes
from warband.components.body import Body
from warband.components.effects import ApplyEffect, Cue, EffectPool, RemoveEffect
from warband.components.life import IncomingHit
from warband.components.tags import MoreTags, PermanentTags, TagChanged, Tags
from warband.content import Content
from warband.content.attributes import ATTRIBUTES
from warband.content.effects.schema import EFFECTS
from warband.content.rule_table.compiler import all_effects
from warband.content.rule_table.table import RuleTable
from warband.content.tags import TagIndex, tag_index
from warband.ecs import World
from warband.ecs.internals import retained_events
from warband.errors import SaveError
from warband.kernel.span import MEMORY
from warband.simulation.context import Context
from warband.simulation.features.effects.batch_reads import read_tags
from warband.simulation.renumbering import Renumbering, pack_bits, qualified_names, stored_records, unpack_bits


def upgrade_effects(context: Context, old: Content) -> None:
    world = context.world
    new = context.content
    characters = np.concatenate([np.empty(0, np.int64), *(ids for ids, _ in world.query(Attributes))])
    _upgrade_tags(world, characters, tag_index(old), tag_index(new))
    _add_attributes(world, characters, len(old[ATTRIBUTES]), len(new[ATTRIBUTES]))
    _check_magnitudes(world, old, new)
    effects = Renumbering(qualified_names(all_effects(old)), qualified_names(all_effects(new)), "effect")
    effects.remap_fields(world, (ApplyEffect, "effect"), (RemoveEffect, "effect"), (IncomingHit, "effect"))
    effects.remap_codes(pool_rows(world)["effect"])
    for field, terms in (("tag", "cues"), ("socket", "sockets")):
        Renumbering(old.terms(terms), new.terms(terms), "name").remap_fields(world, (Cue, field))


def _check_magnitudes(world: World, old: Content, new: Content) -> None:
    """Refuses a change to the inputs of an active effect: it stores them by index, and has no value for a new one."""
    rows = pool_rows(world)
    in_use = set(rows["effect"][world.is_alive(rows["owner"])].tolist())
    if (waiting := retained_events(world, ApplyEffect)) is not None:
        in_use |= set(waiting["effect"].tolist())
    for row, (name, effect) in enumerate(old[EFFECTS].items()):
        if row in in_use and new[EFFECTS][name].inputs() != effect.inputs()[: len(new[EFFECTS][name].inputs())]:
            raise SaveError(
                f"The new content gives [effects.{name}] other varying magnitudes, and the save has it running. "
                "Give the new effect a name of its own."
            )


def pool_rows(world: World) -> NDArray[np.void]:
    """A writable view of the effect pool."""
    rows = world.resource(EffectPool).rows.items
    dtype = rows._item.dtype
    return np.frombuffer(MEMORY[rows._address : rows._address + len(rows) * dtype.itemsize], dtype)


def _upgrade_tags(world: World, characters: NDArray[np.int64], old: TagIndex, new: TagIndex) -> None:
    """`Tags` are derived again on the next tick, so a removed tag is an error only if it is in `PermanentTags`."""
    held = read_tags(world, characters)["words"]
    _renumber_tags(held, old, new, may_lose=True)
    world.write(characters, Tags, word=held[:, 0])
    if world.resource(RuleTable).has_more_tags:
        world.add(characters, MoreTags())
        world.write(characters, MoreTags, words=held[:, 1:])
    for permanent in stored_records(world, PermanentTags):
        tags = permanent["tags"]
        _renumber_tags(tags["words"], old, new, may_lose=False)
        tags["is_wide"] = tags["words"][:, 1:].any(axis=1)
    Renumbering(old.names, new.names, "tag").remap_fields(world, (TagChanged, "tag"))


def _renumber_tags(words: NDArray[np.uint64], old: TagIndex, new: TagIndex, may_lose: bool) -> None:
    """Renumbers tag bits in place. A tag that has gained others below it has gained an exact bit too."""
    before = unpack_bits(words)
    after = np.zeros_like(before)
    for name in old.names:
        for exact in (False, True):
            holders = before[:, old.code(name, exact)]
            if holders.any() and name in new.names:
                after[:, new.code(name, exact)] |= holders
            elif holders.any() and not may_lose:
                raise SaveError(
                    f"The new content lacks the tag {name!r}, which a character keeps. Declare it in [tags]."
                )
    after[:, -1] = False  # the code of a tag that nobody can hold
    words[:] = pack_bits(after)


def _add_attributes(world: World, characters: NDArray[np.int64], old_count: int, count: int) -> None:
    """Gives each added attribute the value that it has in a new character of the kind."""
    kinds = np.asarray(world.resource(RuleTable).kinds)[world.read(characters, Body)["kind"]]
    if count > INLINE_ATTRIBUTES:
        world.add(characters[~world.has(characters, MoreAttributes)], MoreAttributes())
    for cls, first, fresh in (
        (Attributes, 0, kinds["attributes"]),
        (MoreAttributes, INLINE_ATTRIBUTES, kinds["more_attributes"]),
    ):
        added = slice(max(old_count - first, 0), max(count - first, 0))
        if added.stop > added.start:
            rows = world.read(characters, cls)
            for field in ("current", "base"):
                rows[field][:, added] = fresh[field][:, added]
            world.write(characters, cls, current=rows["current"], base=rows["base"])
