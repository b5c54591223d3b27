"""Items in content. Every feature that gives, takes or makes them declares this section."""

from typing import Annotated

from pydantic import Field

from warband.content.references import Ref
from warband.content.schema import Model, Section, setting

ItemName = Annotated[str, Ref("items")]
ItemCounts = dict[ItemName, Annotated[int, Field(ge=1)]]


class Item(Model):
    """A stackable item. One that shares its key with equipment can be equipped, by `use`."""

    name: str = setting("", "", "Its name, for players.")
    description: str = setting("", "", "What it is, for players.")
    icon: str = setting("", "", "Its icon, as the host game names it.")


ITEMS = Section("items", Item)
