"""A perk is what a tag is worth: it is in force for whoever holds that very tag, however it was granted.

The runtime has no section of perks. Any section whose model is a `Perk` brings its own, as the skills do.
"""

from collections.abc import Iterator, Mapping
from typing import Annotated

from warband.content.effects import Operation
from warband.content.references import Ref
from warband.content.schema import Content, Model, setting
from warband.content.tags import TagName


class Perk(Model):
    tag: TagName = setting(..., "", "Whoever holds this tag has it.")

    def modifiers(self, content: Content) -> Iterator[tuple[Operation, str, float]]:
        """Its changes to attributes."""
        raise NotImplementedError

    def tuning(self, part: str) -> Mapping[str, object]:
        """Values that take the place of those in this part of each ability that requires the tag."""
        raise NotImplementedError


class Healing(Model):
    """The numbers of a heal, which a perk may tune."""

    amount: float = setting(30.0, "health", "What each of them gets.", ge=0)
    radius: float = setting(6.0, "m", "How far it reaches.", gt=0, le=100)


class Squad(Model):
    """Allies who are summoned for a while, which a perk may tune."""

    kind: Annotated[str, Ref("kinds")] = setting("soldier", "", "What they are.")
    count: int = setting(3, "", "How many come.", ge=1, le=100)
    seconds: float = setting(20.0, "s", "How long they stay.", gt=0)


def perks(content: Content) -> Iterator[Perk]:
    for entries in content.sections().values():
        yield from (entry for entry in entries.values() if isinstance(entry, Perk))
