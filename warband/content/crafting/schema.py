"""The schema of crafting: `[recipes]` and `[stations]`."""

from collections.abc import Iterator
from typing import Annotated

from warband.components.items import MAX_STACKS
from warband.content.documents import KeyPath
from warband.content.items import ItemCounts
from warband.content.references import Ref
from warband.content.schema import Content, Model, Section, setting
from warband.content.tags import TagRef, tag_index


class StationSettings(Model):
    """A crafting station."""

    name: str = setting("", "", "Its name, for players.")
    tag: TagRef | None = setting(None, "", "Only those who have this tag can work at it.")
    reach: float = setting(2.5, "m", "How near they must stand.", gt=0, le=100)


class Recipe(Model):
    """A recipe that turns items into others."""

    needs: ItemCounts = setting(..., "", "The ingredients, which are used up.", min_length=1, max_length=MAX_STACKS)
    makes: ItemCounts = setting(..., "", "The products.", min_length=1, max_length=MAX_STACKS)
    tag: TagRef | None = setting(None, "", "Only those who have this tag can make it.")
    station: Annotated[str, Ref("stations")] | None = setting(None, "", "It can be made only at one of these.")


def _check_tags(content: Content) -> Iterator[tuple[KeyPath, str]]:
    sections: list[Section[Recipe | StationSettings]] = [RECIPES, STATIONS]
    for section in sections:
        tags = (((section.name, name, "tag"), [entry.tag]) for name, entry in content[section].items() if entry.tag)
        yield from tag_index(content).check_defined(tags)


STATIONS = Section("stations", StationSettings)
RECIPES = Section("recipes", Recipe, _check_tags)
