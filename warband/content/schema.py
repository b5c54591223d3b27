"""A schema says which tables content files may hold. Each feature declares its own."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, TypeAlias

from warband.content.model import M

if TYPE_CHECKING:
    from warband.content.catalogue import Content

Key: TypeAlias = tuple[str | int, ...]
"""The way to a value: `("kinds", "soldier", "radius")`."""

Check: TypeAlias = Callable[["Content"], Iterable[tuple[Key, str]]]
"""A rule that spans entries. It yields the key and a message for each breach."""


@dataclass(frozen=True, eq=False)
class Section(Generic[M]):
    """Named entries of one model: `[effects.damage]`, `[effects.poison]`."""

    name: str
    model: type[M]
    check: Check | None = None


@dataclass(frozen=True, eq=False)
class Settings(Generic[M]):
    """A single table: `[melee]`."""

    name: str
    model: type[M]
    check: Check | None = None


@dataclass(frozen=True, eq=False)
class Part(Generic[M]):
    """An optional table in each entry of another feature's section: `[kinds.soldier.movement]`."""

    section: Section[Any]
    name: str
    model: type[M]
    check: Check | None = None
    implied: bool = False  # an entry that leaves it out has it all the same, with every default


Declaration: TypeAlias = Section[Any] | Settings[Any] | Part[Any]
