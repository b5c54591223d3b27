"""The movement stage: the only writer of position for whatever moves itself. These names serve custom modes."""

from warband.systems.movement.custom import custom_mode
from warband.systems.movement.falling import fall
from warband.systems.movement.fluids import immersion, move_freely
from warband.systems.movement.footing import find_floor
from warband.systems.movement.mover import Mover, Scene, enter, probe
from warband.systems.movement.sliding import advance, slide
from warband.systems.movement.steering import steer

__all__ = [
    "Mover",
    "Scene",
    "advance",
    "custom_mode",
    "enter",
    "fall",
    "find_floor",
    "immersion",
    "move_freely",
    "probe",
    "slide",
    "steer",
]
