"""The table that recipes and stations compile to."""

from warband.content.crafting.schema import RECIPES, STATIONS, Recipe, StationSettings
from warband.content.items import ITEMS
from warband.content.schema import Content
from warband.content.tables import NO_INDEX, IndexRange, SpanBuilder, to_span
from warband.content.tags import tag_index
from warband.ecs import Span, f32, i16, resource, struct, u16, u32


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

    def add_amounts(counts: dict[str, int]) -> IndexRange:
        return amounts.add(ItemAmount(content[ITEMS].row(item), count) for item, count in counts.items())

    def code(tag: str | None) -> int:
        return tag_index(content).code(tag) if tag else NO_INDEX

    def rule(recipe: Recipe) -> RecipeRule:
        station = content[STATIONS][recipe.station] if recipe.station else StationSettings()
        row = content[STATIONS].row(recipe.station) if recipe.station else NO_INDEX
        needs = add_amounts(recipe.needs)
        makes = add_amounts(recipe.makes)
        return RecipeRule(needs, makes, station.reach, code(recipe.tag), row, code(station.tag))

    return CraftingTable(to_span(RecipeRule, map(rule, content[RECIPES].values())), to_span(ItemAmount, amounts))
