"""The mobility feature: dash, double jump and equipment pickups."""

from numpy.typing import ArrayLike

from warband.components.mobility import Dashed, Pickup
from warband.content.abilities.schema import EQUIPMENT
from warband.content.loading.files import builtin_file
from warband.content.mobility.schema import MODULE
from warband.content.mobility.table import compile_mobility
from warband.errors import UsageError
from warband.simulation import batch_arguments
from warband.simulation.context import Context
from warband.simulation.feature import Feature
from warband.simulation.features.movement.places import place_for_item
from warband.simulation.sharing import Sharing
from warband.systems.mobility.pickups import carry_pickups, settle_pickups, take_pickups
from warband.systems.order import systems_of

MAX_PICKUP_REACH = 100.0  # m


def spawn_pickup(context: Context, equipment: str, at: ArrayLike, reach: float, on_touch: bool) -> int:
    context.require("mobility", "spawn_pickup")
    row = context.content[EQUIPMENT].row(equipment)
    position = place_for_item(context, at)
    if not 0 < batch_arguments.as_numbers(reach, "reach", 1)[0] <= MAX_PICKUP_REACH:
        raise UsageError(f"`reach` is {reach}. Give more than 0 and at most {MAX_PICKUP_REACH:g} metres.")
    return context.world.spawn(Pickup(position, row, reach, on_touch))


MOBILITY_FEATURE = Feature(
    "mobility",
    systems=systems_of("mobility"),
    sections=[MODULE],
    files=[builtin_file("mobility/mobility.toml")],
    tables=lambda context: [compile_mobility(context.content)],
    events={"dash": Dashed},
    sharing=Sharing(server_only=[take_pickups, carry_pickups, settle_pickups], shown={Pickup: ()}, predicted=[Dashed]),
)
