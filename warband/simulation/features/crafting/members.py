"""The character member for crafting."""

from warband.components.crafting import Craft, Crafted, CraftRefusal
from warband.content.crafting.schema import RECIPES
from warband.ecs import Schedule
from warband.simulation.command_order import ALL_COMMANDS
from warband.simulation.features.effects.members import EffectMembers
from warband.simulation.members.base import batch_method
from warband.simulation.members.results import Records, build_outcomes, outcome_converter
from warband.systems.crafting import add_stations_to_grid, craft

_IMMEDIATE_SCHEDULE = Schedule(add_stations_to_grid, craft)


class CraftingMembers(EffectMembers):
    __slots__ = ()

    @batch_method(outcome_converter(CraftRefusal))
    def craft(self, recipe: str) -> Records:
        """Make a recipe once, at once. The outcome has `ok` and `reason`."""
        self._require_feature("crafting", "craft")
        world = self._context.world
        row = self._context.content[RECIPES].row(recipe)
        self._require_character("craft")
        self._flush_pending(*ALL_COMMANDS)
        self._send(Craft, recipe=row)
        _IMMEDIATE_SCHEDULE.flush(world)
        results = world.events(Crafted)
        return build_outcomes(CraftRefusal, results["reason"][len(results) - len(self._ids) :])
