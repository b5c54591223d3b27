"""The schema of inventories: `[inventory]`, `[props]` and each kind's starting items."""

from collections.abc import Iterator

from warband.components.items import MAX_STACKS
from warband.content.core.schema import KINDS
from warband.content.documents import KeyPath
from warband.content.effects.schema import EffectName, check_takes_only_amount
from warband.content.items import ItemCounts
from warband.content.schema import Content, Model, Part, Section, Settings, setting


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


def _check_props(content: Content) -> Iterator[tuple[KeyPath, str]]:
    for name, prop in content[PROPS].items():
        yield from check_takes_only_amount(content, ("props", name, "effect"), prop.effect)


PROPS = Section("props", PropSettings, _check_props)
INVENTORY = Settings("inventory", InventorySettings)
STARTING_ITEMS = Part(KINDS, "inventory", StartingItems)
