"""Perks: passive bonuses that apply to whoever holds an exact tag, however it was granted.

The runtime has no section of perks. Any section whose model is a `Perk` defines some, as the skills do.
"""

from collections.abc import Iterator, Mapping
from typing import Annotated

from warband.content.effects.schema import Operation
from warband.content.references import Ref
from warband.content.schema import Content, Model, setting
from warband.content.tags import TagName


class Perk(Model):
    """The base of entries that are perks."""

    tag: TagName = setting(..., "", "Whoever holds this tag has it.")

    def modifiers(self, content: Content) -> Iterator[tuple[Operation, str, float]]:
        """Its changes to attributes."""
        raise NotImplementedError

    def overrides_for(self, part: str) -> Mapping[str, object]:
        """Overrides for this part of each ability that requires the tag."""
        raise NotImplementedError


class HealOverrides(Model):
    """The settings of a heal that a perk may override."""

    amount: float = setting(30.0, "health", "What each of them gets.", ge=0)
    radius: float = setting(6.0, "m", "How far it reaches.", gt=0, le=100)


class SquadOverrides(Model):
    """The settings of a squad, temporarily summoned allies, that a perk may override."""

    kind: Annotated[str, Ref("kinds")] = setting("soldier", "", "What they are.")
    count: int = setting(3, "", "How many come.", ge=1, le=100)
    seconds: float = setting(20.0, "s", "How long they stay.", gt=0)


def all_perks(content: Content) -> Iterator[Perk]:
    for entries in content.sections().values():
        yield from (entry for entry in entries.values() if isinstance(entry, Perk))
