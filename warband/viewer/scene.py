"""What the window shows: a local simulation or a client of a remote one, and the player's character."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from warband.adapters import Stepper
from warband.content import KINDS
from warband.content.mounts.schema import MOUNT
from warband.ecs import World
from warband.simulation.characters import Character
from warband.simulation.members.results import Records
from warband.simulation.simulation import Simulation

if TYPE_CHECKING:
    from warband.net import Client

_NO_EVENTS: Records = np.recarray(0, dtype=[])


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
    def live_player(self) -> Character | None:
        """The player, while it is in the world."""
        return self.player if self.player is not None and self.player.exists else None

    @cached_property
    def is_mount(self) -> NDArray[np.bool_]:
        """Whether each kind is a mount."""
        return np.array([kind.part(MOUNT) is not None for kind in self.sim.content[KINDS].values()])

    def events(self, name: str) -> Records:
        """The events of the latest frame. If their feature is off, an empty array with no fields."""
        return self.driver.events(name) if name in self.driver.event_names else _NO_EVENTS
