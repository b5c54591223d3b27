"""The crafting feature: recipes and stations."""

import numpy as np
from numpy.typing import ArrayLike

from warband.components.crafting import Craft, Crafted, Station
from warband.content.crafting.schema import RECIPES, STATIONS
from warband.content.crafting.table import compile_crafting
from warband.content.items import ITEMS
from warband.content.loading.files import builtin_file
from warband.errors import UsageError
from warband.simulation.context import Context
from warband.simulation.feature import Feature, Report
from warband.simulation.features.movement.places import place_for_item
from warband.simulation.sharing import Sharing
from warband.systems.crafting import carry_stations, settle_stations
from warband.systems.order import systems_of


def spawn_station(context: Context, station: str, at: ArrayLike) -> int:
    context.require("crafting", "spawn_station")
    position = place_for_item(context, at)
    return context.world.spawn(Station(position, context.content[STATIONS].row(station)))


def _validate_request(context: Context, request: np.void) -> None:
    if request["recipe"] >= len(context.content[RECIPES]):
        raise UsageError("There is no such recipe. Use `Character.craft`.")


CRAFTING_FEATURE = Feature(
    "crafting",
    systems=systems_of("crafting"),
    sections=[ITEMS, RECIPES, STATIONS],
    joint_files={
        ("skills", "inventory"): builtin_file("crafting/crafting.toml"),
        ("melee",): builtin_file("crafting/legendary_melee.toml"),
    },
    tables=lambda context: [compile_crafting(context.content)],
    events={"crafted": Report(Crafted, recipe=lambda content: content[RECIPES].names)},
    sharing=Sharing(
        server_only=[carry_stations, settle_stations],
        shown={Station: ()},
        private=[Crafted],
        requests={Craft: _validate_request},
    ),
)
