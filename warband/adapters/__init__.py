"""Running Warband inside another game's loop. `warband.adapters.esper` joins these parts to esper."""

from warband.adapters.mirror.mirror import Mirror
from warband.adapters.poses import Poses
from warband.adapters.stepper import Stepper

__all__ = ["Mirror", "Poses", "Stepper"]
