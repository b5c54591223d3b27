"""The movement stage: the only writer of position for whatever moves itself. These names serve custom modes.

`main_loop` moves the bodies 64 at a time. Most take the walk fast path: `batch_steering`, `broad_phase`, then
`walk_fast_path`. The rest are loaded into a `Mover` and go through the module of their mode.
"""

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
