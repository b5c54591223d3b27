"""Warband as an esper processor.

An esper entity is linked to Warband by a component: a `Character`, a whole `Crowd`, or for a bare world a `Linked`.
Deleting either side deletes the other.
"""

from warband.adapters.esper.linked import Linked
from warband.adapters.esper.processor import SimulationProcessor

__all__ = ["Linked", "SimulationProcessor"]
