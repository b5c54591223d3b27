"""Handles to characters. They hold only ids, so they stay valid as rows move and snapshots are restored."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from warband.errors import UsageError
from warband.simulation.members.abilities import AbilityMembers
from warband.simulation.members.armour import ArmourMembers
from warband.simulation.members.avoidance import AvoidanceMembers
from warband.simulation.members.base import SingleCharacter
from warband.simulation.members.brains import BrainMembers
from warband.simulation.members.core import CoreMembers
from warband.simulation.members.crafting import CraftingMembers
from warband.simulation.members.effects import EffectMembers
from warband.simulation.members.firearms import FirearmMembers
from warband.simulation.members.inventory import InventoryMembers
from warband.simulation.members.melee import MeleeMembers
from warband.simulation.members.mounts import MountMembers
from warband.simulation.members.movement import MovementMembers
from warband.simulation.members.navigation import NavigationMembers
from warband.simulation.members.perception import PerceptionMembers
from warband.simulation.members.skills import SkillMembers


class AllMembers(
    CoreMembers,
    MovementMembers,
    NavigationMembers,
    AvoidanceMembers,
    BrainMembers,
    AbilityMembers,
    MeleeMembers,
    MountMembers,
    SkillMembers,
    InventoryMembers,
    CraftingMembers,
    ArmourMembers,
    FirearmMembers,
    PerceptionMembers,
    EffectMembers,
):
    """The members of every built-in feature. Those of a feature that is off raise `UsageError`."""

    __slots__ = ()


class Character(SingleCharacter, AllMembers):
    """A handle to one character. Two are equal if they have the same id in the same simulation."""

    __slots__ = ()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Character) and self._context is other._context and self.id == other.id

    def __hash__(self) -> int:
        return hash(self.id)

    def __repr__(self) -> str:
        if not self.exists:
            return f"<Character {self.id}, despawned>"
        x, y, z = self.position
        return f"<Character {self.id}: {self.kind} of team {self.team} at ({x:.2f}, {y:.2f}, {z:.2f})>"


class Crowd(AllMembers):
    """A batch of characters, with the members of one. Each gives an array, and takes one value or one for each.

    Indexing with a number gives a `Character`, and with a slice, mask or array of rows a smaller `Crowd`.
    """

    __slots__ = ()

    def __len__(self) -> int:
        return len(self._ids)

    @overload
    def __getitem__(self, index: int | np.integer[Any]) -> Character: ...
    @overload
    def __getitem__(self, index: slice | list[int] | NDArray[np.integer[Any] | np.bool_]) -> Crowd: ...
    def __getitem__(self, index: Any) -> Character | Crowd:
        try:
            ids = self._ids[index]
        except (IndexError, TypeError, ValueError) as error:
            raise CrowdIndexError(f"A crowd of {len(self)} cannot be indexed so: {error}.") from None
        if ids.ndim > 1:
            raise CrowdIndexError("Index a crowd with a number, a slice, or a flat mask or array of rows.")
        return Crowd(self._context, ids.copy()) if ids.ndim else Character(self._context, np.array([ids]))

    def __iter__(self) -> Iterator[Character]:
        return (self[row] for row in range(len(self)))

    def __repr__(self) -> str:
        return f"<Crowd of {len(self):,}>"


class CrowdIndexError(UsageError, IndexError):
    """An index is outside a crowd, or of a type that picks no rows."""
