"""The character member for armour durability."""

import numpy as np
from numpy.typing import NDArray

from warband.components.abilities import Loadout
from warband.components.life import Armoured
from warband.content.abilities.schema import EQUIPMENT
from warband.content.armour.table import ArmourTable
from warband.content.tables import NO_INDEX
from warband.errors import UsageError
from warband.simulation.features.abilities.loadouts import wears_any
from warband.simulation.features.effects.members import EffectMembers
from warband.simulation.members.base import batch_method


class ArmourMembers(EffectMembers):
    __slots__ = ()

    @batch_method(float)
    def durability(self, equipment: str) -> NDArray[np.float32]:
        """How much more damage this piece of armour can take: 0 if it is broken, or not equipped."""
        self._require_feature("armour", "durability")
        world = self._context.world
        row = self._context.content[EQUIPMENT].row(equipment)
        piece = world.resource(ArmourTable).pieces[row]
        if piece.slot == NO_INDEX:
            raise UsageError(f"{equipment!r} is no armour. Give it an [equipment.{equipment}.armour] table.")
        self._require_character("durability")
        left = np.zeros(len(self._ids), np.float32)
        worn = wears_any(self._read(Loadout), [row])
        left[worn] = piece.durability - world.read(self._ids[worn], Armoured)["durability_lost"][:, piece.slot]
        return np.maximum(left, 0)
