"""Tags are dotted names that say what state a character is in, such as `State.Melee.Striking`.

Holding `A.B` matches `A`, but holding `A` does not match `A.B`. Content gives each tag a code, and a character has
a bit for each code that it matches. The bits are derived from its equipment and active effects, so systems only
read them: to give a character a tag, apply an effect that grants it, or add it to its `PermanentTags`.
"""

from enum import IntEnum
from typing import Annotated

from warband.ecs import EMPTY, Array, Entity, Lookup, Mut, bundle, component, event, jit, local, struct, u16, u64

__all__ = ["TagLookup"]

TAG_WORDS = 11
MAX_TAGS = 64 * TAG_WORDS


class Tag(IntEnum):
    """The codes of the tags that built-in systems know. Those that content adds are numbered after them."""

    DISABLED = 0  # no ability starts; implied by staggered, stunned and knocked down
    HARD_CROWD_CONTROL = 1  # no steering either; implied by stunned and knocked down
    MOUNTED = 2
    DASHING = 3
    STRIKING = 4
    COUNTER_WINDOW = 5
    ABILITY_JUMP = 6
    ABILITY_DOUBLE_JUMP = 7
    ABILITY_DASH = 8
    ABILITY_STRIKE = 9
    ABILITY_COUNTER = 10
    EVENT_DAMAGED = 11
    EVENT_KILL = 12
    EVENT_LANDED = 13
    EVENT_RESPAWNED = 14


@struct
class TagSet:
    """A bit set of tags."""

    is_wide: bool = False  # otherwise all its bits are in the first word, and no other need be looked at
    words: Annotated[Array[u64], TAG_WORDS] = EMPTY

    @jit
    def has(self, tag: int) -> bool:
        """Whether this tag, or one below it, is held."""
        return self.words[tag >> 6] >> u64(tag & 63) & 1 != 0

    @jit
    def has_any(self, other: "TagSet") -> bool:
        shared = self.words[0] & other.words[0]
        if self.is_wide and other.is_wide:
            for word in range(1, TAG_WORDS):
                shared |= self.words[word] & other.words[word]
        return shared != 0

    @jit
    def has_all(self, other: "TagSet") -> bool:
        lacking = (self.words[0] & other.words[0]) ^ other.words[0]
        if other.is_wide:
            for word in range(1, TAG_WORDS):
                lacking |= (self.words[word] & other.words[word]) ^ other.words[word]
        return lacking == 0

    @jit
    def include(self: Mut["TagSet"], other: "TagSet") -> None:
        self.words[0] |= other.words[0]
        if other.is_wide:
            self.is_wide = True
            for word in range(1, TAG_WORDS):
                self.words[word] |= other.words[word]


@component
class Tags:
    """The first word of a character's tags, which holds every `Tag`."""

    word: u64 = 0

    @jit
    def has(self, tag: Tag) -> bool:
        return self.word >> u64(tag) & 1 != 0


@component
class MoreTags:
    """The other words of a character's tags. Characters have it only if the content defines that many."""

    words: Annotated[Array[u64], TAG_WORDS - 1] = EMPTY


@bundle
class TagLookup:
    """Read access to any character's tags."""

    first: Lookup[Tags]
    more: Lookup[MoreTags]

    @jit
    def __contains__(self, who: Entity) -> bool:
        return who in self.first

    @jit
    def has(self, who: Entity, tag: int) -> bool:
        """Whether a character holds this tag, or one below it."""
        if tag < 64:
            return self.first[who].word >> u64(tag) & 1 != 0
        return who in self.more and self.more[who].words[(tag >> 6) - 1] >> u64(tag & 63) & 1 != 0

    @jit
    def __getitem__(self, who: Entity) -> TagSet:
        """A copy of all a character's tags."""
        tags = local(TagSet())
        tags.words[0] = self.first[who].word
        if who in self.more:
            tags.is_wide = True
            for word, bits in enumerate(self.more[who].words):
                tags.words[word + 1] = bits
        return tags


@component
class PermanentTags:
    """Tags that a character holds permanently, dead or alive. One that has none need not have this."""

    tags: TagSet = TagSet()


@event
class TagChanged:
    """A character began or ceased to match a tag that content marks `watch`."""

    who: Entity
    tag: u16
    held: bool
