"""Handles to characters. They hold only ids, so they stay valid as rows move and snapshots are restored."""

from __future__ import annotations

from collections.abc import Iterator
from typing import overload

import numpy as np
from numpy.typing import NDArray

from warband.errors import UsageError
from warband.simulation.features.abilities.members import AbilityMembers
from warband.simulation.features.armour.members import ArmourMembers
from warband.simulation.features.avoidance.members import AvoidanceMembers
from warband.simulation.features.brains.members import BrainMembers
from warband.simulation.features.core.members import CoreMembers
from warband.simulation.features.crafting.members import CraftingMembers
from warband.simulation.features.effects.members import EffectMembers
from warband.simulation.features.firearms.members import FirearmMembers
from warband.simulation.features.inventory.members import InventoryMembers
from warband.simulation.features.melee.members import MeleeMembers
from warband.simulation.features.mounts.members import MountMembers
from warband.simulation.features.movement.members import MovementMembers
from warband.simulation.features.navigation.members import NavigationMembers
from warband.simulation.features.perception.members import PerceptionMembers
from warband.simulation.features.skills.members import SkillMembers
from warband.simulation.members.base import SingleCharacter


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

    def __add__(self, other: Crowd | Character) -> Crowd:
        """The union: this one and then the others, each once."""
        return self._as_crowd() + other

    def _as_crowd(self) -> Crowd:
        return Crowd(self._context, self._ids)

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
    def __getitem__(self, index: int | np.integer) -> Character: ...
    @overload
    def __getitem__(self, index: slice | list[int] | NDArray[np.integer | np.bool_]) -> Crowd: ...
    def __getitem__(
        self, index: int | np.integer | slice | list[int] | NDArray[np.integer | np.bool_]
    ) -> Character | Crowd:
        try:
            ids = self._ids[index]
        except (IndexError, TypeError, ValueError) as error:
            raise CrowdIndexError(f"A crowd of {len(self)} cannot be indexed so: {error}.") from None
        if ids.ndim > 1:
            raise CrowdIndexError("Index a crowd with a number, a slice, or a flat mask or array of rows.")
        return Crowd(self._context, ids.copy()) if ids.ndim else Character(self._context, np.array([ids]))

    def __iter__(self) -> Iterator[Character]:
        return (self[row] for row in range(len(self)))

    def __add__(self, other: Crowd | Character) -> Crowd:
        """The union: these and then the others, each once."""
        if not isinstance(other, AllMembers) or other._context is not self._context:
            raise UsageError(f"{other!r:.60} cannot be added to a crowd. Give characters of the same simulation.")
        ids = np.concatenate([self._ids, other._ids])
        _, first_rows = np.unique(ids, return_index=True)
        return type(self)(self._context, ids[np.sort(first_rows)])

    def __radd__(self, other: int) -> Crowd:
        """For `sum`, which starts from 0."""
        return self + self if type(other) is int and other == 0 else NotImplemented

    def existing(self) -> Crowd:
        """Those that have not been despawned. The dead still exist."""
        return self[self.exists]

    def __repr__(self) -> str:
        return f"<Crowd of {len(self):,}>"


class CrowdIndexError(UsageError, IndexError):
    """An index is outside a crowd, or of a type that picks no rows."""
