"""The movement stage: the only writer of position for whatever moves itself. The names here serve custom modes.

Start at `main_loop`, which moves the bodies 64 at a time. Each takes one of two paths:

- The fast path, for plain walking: `batch_steering`, then `broad_phase`, then `walk_fast_path`.
- The full path: `load_and_store` copies the body into a `Mover` (see `mover_state`), `moving_platforms` carries it, and
  its mode moves it: `walking`, `falling`, `swimming_and_flying`, `nav_walking`, or one of the user's `custom_modes`.

The modes are built from `acceleration`, `body_collision`, `collide_and_slide`, `ground_probe` and `stair_stepping`.
Both paths end with `volume_events`. `teleport_and_launch` and `root_motion` handle other systems' requests before the
main loop, and `neighbour_grid_build` records where the bodies are after it.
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
