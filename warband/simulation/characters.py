"""Handles on characters. They hold only ids, so they stay right as rows move and snapshots are restored."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from warband.errors import UsageError
from warband.simulation.members import AllMembers
from warband.simulation.members.base import Single


class Character(Single, AllMembers):
    """One character. Two are equal if they have the same id in the same simulation."""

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
    """Many characters, with the members of one. Each gives an array, and takes one value for all or one for each.

    Indexing with a number gives a `Character`, and with a slice, mask or array of rows a smaller `Crowd`.
    """

    __slots__ = ()

    def __len__(self) -> int:
        return len(self._ids)

    @overload
    def __getitem__(self, index: int | np.integer[Any]) -> Character: ...
    @overload
    def __getitem__(self, index: slice | list[int] | NDArray[Any]) -> Crowd: ...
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
