"""Character members for counting, giving, dropping and using items."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from warband.components.abilities import Equip
from warband.components.inventory import DropItems, GiveItems
from warband.components.items import Inventory
from warband.components.life import Respawn
from warband.content.abilities.schema import EQUIPMENT
from warband.content.items import ITEMS
from warband.ecs import Schedule, dtype_of
from warband.errors import UsageError
from warband.simulation import batch_arguments
from warband.simulation.command_order import ALL_COMMANDS, LATER_CONFLICTS
from warband.simulation.features.effects.members import EffectMembers
from warband.simulation.members.base import batch_method, batch_property
from warband.simulation.members.results import build_structured_array, true_field_names
from warband.systems.inventory.items import add_inventories, transfer_items

_IMMEDIATE_SCHEDULE = Schedule(add_inventories, transfer_items)


def _stacks_of(inventories: NDArray[np.void], item: int) -> NDArray[np.bool_]:
    return np.asarray((inventories["items"] == item) & (inventories["counts"] > 0))


def _count_of(inventories: NDArray[np.void], item: int) -> NDArray[np.int64]:
    return np.asarray(np.sum(inventories["counts"], axis=1, dtype=np.int64, where=_stacks_of(inventories, item)))


class InventoryMembers(EffectMembers):
    __slots__ = ()

    @batch_property(lambda row: {name: int(row[name]) for name in true_field_names(row)})
    def inventory(self) -> NDArray[np.void]:
        """How many it has of each item that it holds. A crowd gives records, with a count for every item."""
        inventories = self._read_inventories("inventory")
        items = self._context.content[ITEMS]
        return build_structured_array(
            len(self._ids), {name: _count_of(inventories, row) for row, name in enumerate(items)}
        )

    @batch_method(int)
    def count(self, item: str) -> NDArray[np.int64]:
        return _count_of(self._read_inventories("count"), self._context.content[ITEMS].row(item))

    def give(self, item: str, count: ArrayLike = 1) -> None:
        """Put items in its inventory, at once. What does not fit falls at its feet."""
        self._transfer(GiveItems, item, count, "give")

    def drop(self, item: str, count: ArrayLike = 1) -> None:
        """Drop items at its feet as loot, at once: this many, or all that it has if those are fewer."""
        self._transfer(DropItems, item, count, "drop")

    @batch_method(bool)
    def use(self, item: str) -> NDArray[np.bool_]:
        """Spend an item, to put on the equipment of that name as the next tick begins. False if it has none."""
        inventories = self._read_inventories("use")
        content = self._context.content
        world = self._context.world
        stacks = _stacks_of(inventories, content[ITEMS].row(item))
        if item not in content[EQUIPMENT]:
            raise UsageError(f"The item {item!r} cannot be put on. Give it an [equipment.{item}] table.")
        self._flush_pending(Respawn, *LATER_CONFLICTS[Equip])
        used: NDArray[np.bool_] = stacks.any(axis=1) & self.alive
        world.write(self._ids[used], Inventory, counts=(inventories["counts"] - stacks)[used])
        world.send_many(Equip, int(used.sum()), who=self._ids[used], equipment=content[EQUIPMENT].row(item))
        return used

    def _read_inventories(self, member: str) -> NDArray[np.void]:
        self._require_feature("inventory", member)
        self._require_character(member)
        world = self._context.world
        inventories = np.zeros(len(self._ids), dtype_of(Inventory))
        holders = world.has(self._ids, Inventory)
        inventories[holders] = world.read(self._ids[holders], Inventory)
        return inventories

    def _transfer(self, event: type[object], item: str, count: ArrayLike, member: str) -> None:
        self._require_feature("inventory", member)
        row = self._context.content[ITEMS].row(item)
        counts = batch_arguments.as_counts(count, "count", len(self._ids))
        self._require_character(member)
        self._flush_pending(*ALL_COMMANDS)
        self._send(event, item=row, count=counts)
        _IMMEDIATE_SCHEDULE.flush(self._context.world)
