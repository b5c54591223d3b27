"""The character member for crafting."""

from warband.components.crafting import Craft, Crafted, CraftRefusal
from warband.content.crafting import RECIPES
from warband.ecs import Schedule
from warband.simulation.commands import ALL
from warband.simulation.members.base import query
from warband.simulation.members.effects import EffectMembers
from warband.simulation.members.outcomes import Records, outcome_of, outcomes
from warband.systems.abilities.crafting import craft, list_stations

_IMMEDIATE = Schedule(list_stations, craft)


class CraftingMembers(EffectMembers):
    __slots__ = ()

    @query(outcome_of(CraftRefusal))
    def craft(self, recipe: str) -> Records:
        """Make a recipe once, at once. The outcome has `ok` and `reason`."""
        self._require("crafting", "craft")
        world = self._context.world
        row = self._context.content[RECIPES].row(recipe)
        self._require_character("craft")
        self._follow(*ALL)
        self._send(Craft, recipe=row)
        _IMMEDIATE.flush(world)
        results = world.events(Crafted)
        return outcomes(CraftRefusal, results["reason"][len(results) - len(self._ids) :])
