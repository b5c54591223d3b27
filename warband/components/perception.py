"""The results of perception queries: who senses whom, and how."""

from enum import StrEnum
from typing import TYPE_CHECKING

from warband.components.lazy_exports import lazy_export
from warband.ecs import Entity, struct

if TYPE_CHECKING:
    from warband.systems.perception import SenseLookup
else:
    __getattr__ = lazy_export(__name__, "SenseLookup", "warband.systems.perception")

__all__ = ["Sense", "SenseLookup"]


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
