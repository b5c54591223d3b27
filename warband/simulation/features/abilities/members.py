"""Character members for activating abilities, changing equipment and respawning."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from warband.components.abilities import Activate, Equip, Loadout
from warband.components.attributes import Attributes, MoreAttributes
from warband.components.body import Body
from warband.components.effects import EffectList
from warband.components.life import Life, Respawn
from warband.content.abilities.schema import ABILITIES, EQUIPMENT
from warband.simulation.features.abilities.cooldowns import read_cooldowns
from warband.simulation.features.abilities.loadouts import wears_any
from warband.simulation.features.effects.members import EffectMembers
from warband.simulation.features.movement.places import places_for_bodies
from warband.simulation.members.base import Members, batch_method


class AbilityMembers(EffectMembers):
    __slots__ = ()

    def activate(self, ability: str, other: Members | ArrayLike | None = None) -> None:
        """Try an ability on the next tick, whatever its trigger. A refusal is an `ability_refused` event."""
        row = self._context.content[ABILITIES].row(ability)
        others = self._entity_ids(other, "other")
        self._require_character("activate")
        self._send(Activate, ability=row, other=others)

    @batch_method(float)
    def cooldown(self, ability: str) -> NDArray[np.float64]:
        """The seconds until its cooldown is over and its cost is recharged. Infinity if nothing is recharging that."""
        row = self._context.content[ABILITIES].row(ability)
        self._require_character("cooldown")
        attributes = self._read(Attributes), self._read_optional(MoreAttributes)
        return read_cooldowns(self._context.world, row, self._read(EffectList), *attributes)

    def equip(self, equipment: str) -> None:
        """Put equipment on as the next tick begins, in place of whatever is in its slot."""
        self._change_equipment(equipment, "equip", worn=True)

    def unequip(self, equipment: str) -> None:
        """Take equipment off as the next tick begins, with all that it granted."""
        self._change_equipment(equipment, "unequip", worn=False)

    @batch_method(bool)
    def wears(self, equipment: str) -> NDArray[np.bool_]:
        row = self._context.content[EQUIPMENT].row(equipment)
        self._require_character("wears", Attributes)
        return wears_any(self._read(Loadout), [row])

    def respawn(self, at: ArrayLike | None = None, *, yaw: ArrayLike | None = None) -> None:
        """On the next tick, reset it to its kind's defaults, dead or not. By default it is where it was spawned."""
        self._require_character("respawn")
        lives = self._read(Life)
        position = lives["home"] if at is None else places_for_bodies(self._context, self._read(Body)["kind"], at, "at")
        self._send(Respawn, position=position, yaw=lives["home_yaw"] if yaw is None else self._numbers(yaw, "yaw"))

    def _change_equipment(self, equipment: str, member: str, worn: bool) -> None:
        row = self._context.content[EQUIPMENT].row(equipment)
        self._require_character(member)
        self._send(Equip, equipment=row, worn=worn)
