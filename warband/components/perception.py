"""Perception tells who senses whom, and how."""

from enum import StrEnum

from warband.ecs import Entity, struct


class Sense(StrEnum):
    """Of the ways in which another is sensed, the first is given."""

    NONE = "none"
    SIGHT = "sight"
    NIGHT_VISION = "night_vision"
    THERMAL_VISION = "thermal_vision"
    SMELL = "smell"


@struct
class Sensed:
    who: Entity
    other: Entity
    sense: Sense
