"""Attributes are a character's named numbers, such as health.

Instant and periodic effects change the base. The current value is the base under all running modifiers: it is
recomputed and never undone step by step, so it returns exactly to the base. Systems only read both.
"""

from enum import IntEnum
from typing import Annotated

from warband.ecs import EMPTY, Array, Entity, component, event, f32, jit, u16

__all__ = ["Attributes"]

MAX_ATTRIBUTES = 40
EVERY_ATTRIBUTE = 2**32 - 1


@jit
def attribute_bit(attribute: int) -> int:
    """Its bit in a set of stale attributes. Two may share one, as deriving a value needlessly does no harm."""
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
    """Whatever has this component can be hit, hurt and affected."""

    current: Annotated[Array[f32], MAX_ATTRIBUTES] = EMPTY
    base: Annotated[Array[f32], MAX_ATTRIBUTES] = EMPTY


@event
class AttributeChanged:
    """The current value of an attribute that content marks `watch` has changed."""

    who: Entity
    attribute: u16
    old: f32
    new: f32
