"""A perk is what a tag is worth: it is in force for whoever holds that very tag, however it was granted.

The runtime has no section of perks. Any section whose model is a `Perk` brings its own, as the skills do.
"""

from collections.abc import Iterator, Mapping

from warband.content.catalogue import Content
from warband.content.effects import Operation
from warband.content.model import Model, setting
from warband.content.tags import TagName


class Perk(Model):
    tag: TagName = setting(..., "", "Whoever holds this tag has it.")

    def modifiers(self) -> Iterator[tuple[Operation, str, float]]:
        """Its changes to attributes."""
        raise NotImplementedError

    def tuning(self, part: str) -> Mapping[str, object]:
        """Values that take the place of those in this part of each ability that requires the tag."""
        raise NotImplementedError


def perks(content: Content) -> Iterator[Perk]:
    for entries in content.sections().values():
        yield from (entry for entry in entries.values() if isinstance(entry, Perk))
