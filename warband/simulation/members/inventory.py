"""Character members for counting, giving, dropping and using items."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from warband.components.abilities import Equip
from warband.components.inventory import Drop, Give
from warband.components.items import Inventory
from warband.components.life import Respawn
from warband.content.abilities import EQUIPMENT
from warband.content.items import ITEMS
from warband.ecs import Schedule, dtype_of
from warband.errors import UsageError
from warband.simulation import arguments
from warband.simulation.commands import ALL, OVERTAKES
from warband.simulation.members.base import query, reading
from warband.simulation.members.effects import EffectMembers
from warband.simulation.members.outcomes import by_name, names_in
from warband.systems.abilities.inventory import hand_over, open_inventories

_IMMEDIATE = Schedule(open_inventories, hand_over)


def _stacks_of(inventories: NDArray[np.void], item: int) -> NDArray[np.bool_]:
    return np.asarray((inventories["items"] == item) & (inventories["counts"] > 0))


def _count_of(inventories: NDArray[np.void], item: int) -> NDArray[np.int64]:
    return np.asarray(np.sum(inventories["counts"], axis=1, dtype=np.int64, where=_stacks_of(inventories, item)))


class InventoryMembers(EffectMembers):
    __slots__ = ()

    @reading(lambda row: {name: int(row[name]) for name in names_in(row)})
    def inventory(self) -> NDArray[np.void]:
        """How many it has of each item that it holds. A crowd gives records, with a count for every item."""
        inventories = self._inventories("inventory")
        items = self._context.content[ITEMS]
        return by_name(len(self._ids), {name: _count_of(inventories, row) for row, name in enumerate(items)})

    @query(int)
    def count(self, item: str) -> NDArray[np.int64]:
        return _count_of(self._inventories("count"), self._context.content[ITEMS].row(item))

    def give(self, item: str, count: ArrayLike = 1) -> None:
        """Put items in its inventory, at once. What does not fit falls at its feet."""
        self._transfer(Give, item, count, "give")

    def drop(self, item: str, count: ArrayLike = 1) -> None:
        """Drop items at its feet as loot, at once: this many, or all that it has if those are fewer."""
        self._transfer(Drop, item, count, "drop")

    @query(bool)
    def use(self, item: str) -> NDArray[np.bool_]:
        """Spend an item, to put on the equipment of that name as the next tick begins. False if it has none."""
        inventories = self._inventories("use")
        content = self._context.content
        world = self._context.world
        stacks = _stacks_of(inventories, content[ITEMS].row(item))
        if item not in content[EQUIPMENT]:
            raise UsageError(f"The item {item!r} cannot be put on. Give it an [equipment.{item}] table.")
        self._follow(Respawn, *OVERTAKES[Equip])
        used: NDArray[np.bool_] = stacks.any(axis=1) & self.alive
        world.write(self._ids[used], Inventory, counts=(inventories["counts"] - stacks)[used])
        world.send_many(Equip, int(used.sum()), who=self._ids[used], equipment=content[EQUIPMENT].row(item))
        return used

    def _inventories(self, member: str) -> NDArray[np.void]:
        self._require("inventory", member)
        self._require_character(member)
        world = self._context.world
        inventories = np.zeros(len(self._ids), dtype_of(Inventory))
        holders = world.has(self._ids, Inventory)
        inventories[holders] = world.read(self._ids[holders], Inventory)
        return inventories

    def _transfer(self, event: type[object], item: str, count: ArrayLike, member: str) -> None:
        self._require("inventory", member)
        row = self._context.content[ITEMS].row(item)
        counts = arguments.counts(count, "count", len(self._ids))
        self._require_character(member)
        self._follow(*ALL)
        self._send(event, item=row, count=counts)
        _IMMEDIATE.flush(self._context.world)
