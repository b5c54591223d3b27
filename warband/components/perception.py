"""The results of perception queries: who senses whom, and how."""

from enum import StrEnum

from warband.ecs import Entity, struct


class Sense(StrEnum):
    """How another is sensed. Where several apply, the first is given."""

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
