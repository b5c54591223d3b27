"""Attributes are a character's named numbers, such as health.

Instant and periodic effects change the base. The current value is the base under all running modifiers: it is
recomputed and never undone step by step, so it returns exactly to the base. Systems only read both.
"""

from enum import IntEnum
from typing import Annotated

from warband.ecs import EMPTY, Array, Entity, Lookup, Mut, Span, bundle, component, event, f32, jit, struct, u16

__all__ = ["AttributeLookup"]

INLINE_ATTRIBUTES = 12  # those that fit in `Attributes`
MAX_ATTRIBUTES = 40
ALL_ATTRIBUTE_BITS = 2**32 - 1


@jit
def attribute_bit(attribute: int) -> int:
    """Its bit in a set of stale attributes. Two may share one, as recomputing a value needlessly does no harm."""
    return 1 << (attribute & 31)


class Attribute(IntEnum):
    """The codes of the attributes that built-in systems know. Those that content adds are numbered after them."""

    HEALTH = 0
    MAX_HEALTH = 1
    ARMOUR = 2
    MOVE_SPEED = 3
    AIR_CONTROL = 4


@component
class Attributes:
    """A character's first attributes, which include every `Attribute`. Whatever has this can be hit and affected."""

    current: Annotated[Array[f32], INLINE_ATTRIBUTES] = EMPTY
    base: Annotated[Array[f32], INLINE_ATTRIBUTES] = EMPTY


@component
class MoreAttributes:
    """A character's remaining attributes. Characters have it only if the content defines that many."""

    current: Annotated[Array[f32], MAX_ATTRIBUTES - INLINE_ATTRIBUTES] = EMPTY
    base: Annotated[Array[f32], MAX_ATTRIBUTES - INLINE_ATTRIBUTES] = EMPTY


@bundle
class AttributeLookup:
    """Read access to any character's attributes."""

    first: Lookup[Attributes]
    more: Lookup[MoreAttributes]

    @jit
    def __contains__(self, who: Entity) -> bool:
        return who in self.first

    @jit
    def current(self, who: Entity, attribute: int) -> f32:
        if attribute < INLINE_ATTRIBUTES:
            return self.first[who].current[attribute]
        return self.more[who].current[attribute - INLINE_ATTRIBUTES]


@struct
class AttributeValues:
    """A number for each attribute, split between `Attributes` and `MoreAttributes`."""

    first: Span[Mut[f32]]
    more: Span[Mut[f32]] = EMPTY

    @jit
    def __getitem__(self, attribute: int) -> f32:
        return self.first[attribute] if attribute < INLINE_ATTRIBUTES else self.more[attribute - INLINE_ATTRIBUTES]

    @jit
    def __setitem__(self, attribute: int, value: f32) -> None:
        if attribute < INLINE_ATTRIBUTES:
            self.first[attribute] = value
        else:
            self.more[attribute - INLINE_ATTRIBUTES] = value


@struct
class AttributeView:
    """A view of all of one character's attributes, through which the runtime changes them."""

    current: AttributeValues
    base: AttributeValues


@jit
def view_attributes(first: Mut[Attributes], more: Mut[MoreAttributes]) -> AttributeView:
    return AttributeView(
        AttributeValues(first.current[:], more.current[:]), AttributeValues(first.base[:], more.base[:])
    )


@bundle
class AttributeAccess:
    """Write access to any character's attributes."""

    first: Lookup[Mut[Attributes]]
    more: Lookup[Mut[MoreAttributes]]

    @jit
    def __getitem__(self, who: Entity) -> AttributeView:
        first = self.first[who]
        if who in self.more:
            return view_attributes(first, self.more[who])
        return AttributeView(AttributeValues(first.current[:]), AttributeValues(first.base[:]))


@event
class SetAttribute:
    """Set an attribute's base, within its bounds."""

    who: Entity
    attribute: u16
    value: f32


@event
class AttributeChanged:
    """The current value of an attribute that content marks `watch` has changed."""

    who: Entity
    attribute: u16
    old: f32
    new: f32
