"""A simulation as a host, which runs the worlds of a batch just as its own `step` would."""

from collections.abc import Collection, Mapping

from warband.content import KINDS
from warband.ecs import Schedule
from warband.ecs.batch.host import HostSetup
from warband.simulation.features.navigation.baking import ensure_navmeshes
from warband.simulation.row_order import SPATIAL_ORDER
from warband.simulation.simulation import Simulation


def host_setup(
    sim: Simulation,
    before: Mapping[Schedule, float],
    after: Mapping[Schedule, float],
    changing_tables: Collection[type],
) -> HostSetup:
    """`before` and `after` are schedules to run round the simulation's own, each with its `dt`."""
    schedules = {**before, sim._schedule: 1 / sim.tick_rate, **after}
    requests = sim._requests
    return HostSetup(sim.world, schedules, SPATIAL_ORDER, changing_tables, requests.idle_tests(), requests.serve)


def bake_for_requests(sim: Simulation, other: Schedule) -> None:
    """Bake every navmesh that a system might ask for. Worlds share the bakes, so none may add one of its own."""
    if "navigation" in sim.features and any(map(sim._requests.may_come_from, (sim._schedule, other))):
        ensure_navmeshes(sim._context, range(len(sim.content[KINDS])))
