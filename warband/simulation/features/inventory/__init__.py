"""The inventory feature: inventories, loot and props."""

import numpy as np
from numpy.typing import ArrayLike

from warband import arguments
from warband.components.inventory import Looted, Thrown
from warband.components.items import MAX_STACK_SIZE, MAX_STACKS, Inventory, Loot, Prop
from warband.content.inventory.schema import INVENTORY, PROPS, STARTING_ITEMS
from warband.content.inventory.table import compile_inventory
from warband.content.items import ITEMS
from warband.content.loading.files import builtin_file
from warband.content.tables import to_span
from warband.ecs import u16, u32
from warband.errors import InvariantError
from warband.simulation.context import Context, Spawn
from warband.simulation.feature import Feature, Report
from warband.simulation.features.movement.places import place_for_item
from warband.simulation.sharing import Sharing
from warband.systems.order import systems_of


def spawn_loot(context: Context, item: str, at: ArrayLike, count: int) -> int:
    context.require("inventory", "spawn_loot")
    row = context.content[ITEMS].row(item)
    position = place_for_item(context, at)
    return context.world.spawn(Loot(position, arguments.as_integer(count, "count", 1, MAX_STACK_SIZE), row))


def spawn_prop(context: Context, prop: str, at: ArrayLike) -> int:
    context.require("inventory", "spawn_prop")
    position = place_for_item(context, at)
    return context.world.spawn(Prop(position, context.content[PROPS].row(prop)))


def _components(context: Context, spawn: Spawn) -> list[object]:
    starting = spawn.kind.part(STARTING_ITEMS)
    if starting is None:
        return []
    unused = [0] * (MAX_STACKS - len(starting.items))
    items = [*map(context.content[ITEMS].row, starting.items), *unused]
    return [Inventory(to_span(u32, [*starting.items.values(), *unused]), to_span(u16, items))]


def _validate(context: Context) -> None:
    for ids, inventories in context.world.query(Inventory):
        items = np.sort(np.where(inventories["counts"] > 0, inventories["items"].astype(np.int32), -1))
        twice = ((items[:, 1:] == items[:, :-1]) & (items[:, 1:] >= 0)).any(axis=1)
        if twice.any():
            raise InvariantError(f"Entity {ids[twice][0]} has two stacks of one item. Use `Inventory.add`.")


INVENTORY_FEATURE = Feature(
    "inventory",
    systems=systems_of("inventory"),
    sections=[ITEMS, PROPS, INVENTORY, STARTING_ITEMS],
    files=[builtin_file("inventory/inventory.toml")],
    tables=lambda context: [compile_inventory(context.content)],
    components=_components,
    events={"looted": Report(Looted, what=lambda content: content[ITEMS].names), "thrown": Thrown},
    validate=_validate,
    sharing=Sharing(
        server_only=[system for systems in systems_of("inventory").values() for system in systems],
        shown={Loot: (), Prop: ["position", "prop"]},
    ),
)
