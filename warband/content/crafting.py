"""Recipes and stations in content, and the table that they compile to."""

from collections.abc import Iterator
from typing import Annotated

from warband.components.items import MAX_STACKS
from warband.content.document import KeyPath
from warband.content.items import ITEMS, ItemCounts
from warband.content.references import Ref
from warband.content.rows import IndexRange, SpanBuilder, to_span
from warband.content.rulebook import NO_INDEX
from warband.content.schema import Content, Model, Section, setting
from warband.content.tags import TagRef, tag_index
from warband.ecs import Span, f32, i16, resource, struct, u16, u32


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


@struct
class ItemAmount:
    """An item and a count."""

    item: u16
    count: u32


@struct
class RecipeRule:
    """One `Recipe` and its station, as kernels read them."""

    needs: IndexRange
    makes: IndexRange
    reach: f32
    tag: i16  # these three may be `NO_INDEX`
    station: i16
    station_tag: i16


@resource
class CraftingTable:
    """The compiled crafting content."""

    recipes: Span[RecipeRule]
    amounts: Span[ItemAmount]


def compile_crafting(content: Content) -> CraftingTable:
    amounts = SpanBuilder[ItemAmount]()

    def listed(counts: dict[str, int]) -> IndexRange:
        return amounts.add(ItemAmount(content[ITEMS].row(item), count) for item, count in counts.items())

    def code(tag: str | None) -> int:
        return tag_index(content).code(tag) if tag else NO_INDEX

    def rule(recipe: Recipe) -> RecipeRule:
        station = content[STATIONS][recipe.station] if recipe.station else StationSettings()
        row = content[STATIONS].row(recipe.station) if recipe.station else NO_INDEX
        needs = listed(recipe.needs)
        makes = listed(recipe.makes)
        return RecipeRule(needs, makes, station.reach, code(recipe.tag), row, code(station.tag))

    return CraftingTable(to_span(RecipeRule, map(rule, content[RECIPES].values())), to_span(ItemAmount, amounts))


def _check_tags(content: Content) -> Iterator[tuple[KeyPath, str]]:
    for section in (RECIPES, STATIONS):
        tags = (((section.name, name, "tag"), [entry.tag]) for name, entry in content[section].items() if entry.tag)
        yield from tag_index(content).check_defined(tags)


STATIONS = Section("stations", StationSettings)
RECIPES = Section("recipes", Recipe, _check_tags)
