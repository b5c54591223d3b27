"""The arguments of a feature's hooks: the context, and a batch that is being spawned."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from warband.content import Content, Kind
from warband.ecs import World, internals
from warband.errors import UsageError
from warband.spatial import Level


@dataclass(frozen=True)
class Spawn:
    """A batch of characters of one kind that is being spawned. The arrays have a row for each."""

    kind: Kind
    kind_row: int
    brain: str | None
    positions: NDArray[np.float64]
    yaws: NDArray[np.float64]
    teams: NDArray[np.int32]
    group: str | None = None  # the name of its group, in a scenario


@dataclass(eq=False)
class Context:
    """The part of a simulation that a feature's hooks and members can see."""

    world: World
    level: Level
    seed: int
    tick_rate: int  # ticks a second
    features: tuple[str, ...]  # the names of those that are on
    despawn_hooks: list[Callable[[Context, NDArray[np.int64]], object]] = field(default_factory=list, repr=False)
    component_hooks: list[Callable[[Context, Spawn], Iterable[object]]] = field(default_factory=list, repr=False)

    @property
    def content(self) -> Content:
        """The current content. A reload or a restore replaces it, so do not keep it."""
        content = internals.content_of(self.world)
        assert isinstance(content, Content)
        return content

    @content.setter
    def content(self, content: Content) -> None:
        internals.set_content(self.world, content)

    def set_table(self, table: object) -> None:
        """Set a resource that is built from the level and the content, so that a save need not hold it."""
        internals.set_table(self.world, table)

    def require(self, feature: str, member: str) -> None:
        if feature not in self.features:
            raise UsageError(f"`{member}` needs the {feature!r} feature, which is off. Add it to `features`.")

    def components_for(self, spawn: Spawn) -> list[object]:
        """What every feature gives each character of a new batch."""
        return [component for hook in self.component_hooks for component in hook(self, spawn)]
