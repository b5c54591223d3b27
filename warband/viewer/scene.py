"""What the window shows: a simulation here or a client of one elsewhere, and whoever is being played."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from warband.adapters import Stepper
from warband.content import KINDS
from warband.content.mounts.schema import MOUNT
from warband.ecs import World
from warband.simulation.characters import Character
from warband.simulation.simulation import Simulation

if TYPE_CHECKING:
    from warband.net import Client


@dataclass
class ViewerScene:
    title: str
    sim: Simulation
    driver: "Stepper | Client"
    player: Character | None = None

    @property
    def world(self) -> World:
        return self.sim.world

    @property
    def is_local(self) -> bool:
        return isinstance(self.driver, Stepper)

    @property
    def hero(self) -> Character | None:
        """The player, while it is in the world."""
        return self.player if self.player is not None and self.player.exists else None

    @cached_property
    def is_mount(self) -> NDArray[np.bool_]:
        """By kind."""
        return np.array([kind.part(MOUNT) is not None for kind in self.sim.content[KINDS].values()])

    def events(self, name: str) -> Any:
        """Those of the latest frame; none if their feature is off."""
        return self.driver.events(name) if name in self.driver.event_names else ()
