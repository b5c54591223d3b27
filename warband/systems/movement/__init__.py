"""The movement stage: the only writer of position for whatever moves itself. These names serve custom modes.

`main_loop` moves the bodies 64 at a time. Most take the walk fast path: `batch_steering`, `broad_phase`, then
`walk_fast_path`. The rest are loaded into a `Mover` and go through the module of their mode.
"""

from warband.systems.movement.acceleration import steer
from warband.systems.movement.collide_and_slide import advance, slide
from warband.systems.movement.custom_modes import custom_mode
from warband.systems.movement.falling import fall
from warband.systems.movement.ground_probe import find_floor
from warband.systems.movement.mover_state import Mover, Scene, enter, probe
from warband.systems.movement.swimming_and_flying import immersion, move_freely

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
