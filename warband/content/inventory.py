"""Inventories and props in content, and the table that they compile to."""

from collections.abc import Iterator

from warband.components.items import MAX_STACKS
from warband.content.document import KeyPath
from warband.content.effects import EFFECTS, EffectName, check_takes_only_amount
from warband.content.items import ItemCounts
from warband.content.kinds import KINDS
from warband.content.rows import to_span
from warband.content.schema import Content, Model, Part, Section, Settings, setting
from warband.ecs import Span, f32, resource, struct, u16


class PropSettings(Model):
    """A loose object that can be thrown."""

    name: str = setting("", "", "Its name, for players.")
    radius: float = setting(0.25, "m", "Half its size.", ge=0.01, le=2)
    damage: float = setting(30.0, "health", "The effect's amount.", ge=0)
    effect: EffectName = setting("damage", "", "Applied to the enemy that it hits.")


class InventorySettings(Model):
    """How loot is picked up, and how props fly."""

    reach: float = setting(1.5, "m", "How far away `interact` picks up loot.", gt=0, le=100)
    gravity: float = setting(9.81, "m/s^2", "What pulls a thrown prop down.", gt=0, le=1000)
    throw_lift: float = setting(1.5, "m/s", "The upward speed of a throw.", ge=0, le=100)


class StartingItems(Model):
    """The items that a kind is spawned with."""

    items: ItemCounts = setting({}, "", "How many of each.", max_length=MAX_STACKS)


@struct
class PropRule:
    """One `PropSettings`, as kernels read it."""

    radius: f32
    damage: f32
    effect: u16


@resource
class InventoryTable:
    """The compiled inventory content."""

    props: Span[PropRule]
    reach: f32
    gravity: f32
    throw_lift: f32


def compile_inventory(content: Content) -> InventoryTable:
    props = [PropRule(each.radius, each.damage, content[EFFECTS].row(each.effect)) for each in content[PROPS].values()]
    rules = content[INVENTORY]
    return InventoryTable(to_span(PropRule, props), rules.reach, rules.gravity, rules.throw_lift)


def _check_props(content: Content) -> Iterator[tuple[KeyPath, str]]:
    for name, prop in content[PROPS].items():
        yield from check_takes_only_amount(content, ("props", name, "effect"), prop.effect)


PROPS = Section("props", PropSettings, _check_props)
INVENTORY = Settings("inventory", InventorySettings)
STARTING_ITEMS = Part(KINDS, "inventory", StartingItems)
