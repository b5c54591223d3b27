"""The avoidance feature: a character that has a goal steers to it, round other bodies."""

from warband.components.formation import FormationCentre, FormationSlot
from warband.components.goal import Arrived, Chase, DeferredGoal, Unreachable
from warband.content.avoidance import AVOIDANCE, compile_avoidance
from warband.simulation.feature import Feature
from warband.simulation.sharing import Sharing
from warband.systems.avoidance.orders import give_orders
from warband.systems.goal_floors import take_nearer_floors
from warband.systems.order import systems_of

AVOIDANCE_FEATURE = Feature(
    "avoidance",
    systems=systems_of("avoidance"),
    sections=[AVOIDANCE],
    tables=lambda context: [compile_avoidance(context.content, context.tick_rate, context.seed)],
    events={"arrived": Arrived, "unreachable": Unreachable},
    prepare=[give_orders.prepare, take_nearer_floors.prepare],
    sharing=Sharing(
        server_only=[system for stage in systems_of("avoidance").values() for system in stage],
        hidden=[DeferredGoal, Chase, FormationSlot, FormationCentre],
        private=[Arrived, Unreachable],
    ),
)
