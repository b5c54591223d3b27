"""The member that makes items from others."""

from typing import Any

import numpy as np

from warband.components.crafting import Craft, Crafted, CraftRefusal
from warband.content.crafting import RECIPES
from warband.ecs import Schedule
from warband.simulation.commands import ALL
from warband.simulation.members.base import query
from warband.simulation.members.effects import EffectMembers
from warband.simulation.members.outcomes import outcome_of, outcomes
from warband.systems.abilities.crafting import craft, list_stations

_AT_ONCE = Schedule(list_stations, craft)


class CraftingMembers(EffectMembers):
    __slots__ = ()

    @query(outcome_of(CraftRefusal))
    def craft(self, recipe: str) -> np.recarray[Any, Any]:
        """Make a recipe once, at once. The outcome has `ok` and `reason`."""
        self._require("crafting", "craft")
        world, row = self._context.world, self._context.content[RECIPES].row(recipe)
        self._require_character("craft")
        self._follow(*ALL)
        self._send(Craft, recipe=row)
        _AT_ONCE.flush(world)
        answers = world.events(Crafted)
        return outcomes(CraftRefusal, answers["reason"][len(answers) - len(self._ids) :])
