"""Tags are dotted names that say what state a character is in, such as `State.Melee.Striking`.

Holding `A.B` matches `A`, but holding `A` does not match `A.B`. Content gives each tag a code, and a character has
a bit for each code that it matches. The bits are derived from its equipment and running effects, so systems only
read them: to give a character a tag, apply an effect that grants it, or have it `Kept`.
"""

from enum import IntEnum
from typing import Annotated

from warband.ecs import EMPTY, Array, Entity, Mut, component, event, jit, u16, u64

__all__ = ["Tags"]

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


@component
class Tags:
    words: Annotated[Array[u64], TAG_WORDS] = EMPTY

    @jit
    def has(self, tag: int) -> bool:
        """Whether this tag, or one below it, is held."""
        return self.words[tag >> 6] >> u64(tag & 63) & 1 != 0

    @jit
    def has_any(self, other: "Tags") -> bool:
        shared = u64(0)
        for word in range(TAG_WORDS):
            shared |= self.words[word] & other.words[word]
        return shared != 0

    @jit
    def has_all(self, other: "Tags") -> bool:
        lacking = u64(0)
        for word in range(TAG_WORDS):
            lacking |= (self.words[word] & other.words[word]) ^ other.words[word]
        return lacking == 0

    @jit
    def include(self: Mut["Tags"], other: "Tags") -> None:
        for word in range(TAG_WORDS):
            self.words[word] |= other.words[word]


@component
class Kept:
    """Tags that a character holds for good, dead or alive. One that keeps none need not have this."""

    tags: Tags = Tags()


@event
class TagChanged:
    """A character began or ceased to match a tag that content marks `watch`."""

    who: Entity
    tag: u16
    held: bool
