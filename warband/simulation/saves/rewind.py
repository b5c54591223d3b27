"""The rewind check: a tick that is run again from a snapshot must come out the same."""

from warband.ecs.images import first_difference, image_of
from warband.errors import InvariantError
from warband.kernel.interrupts import atomic, safe_point
from warband.simulation.simulation import Simulation


def check_rewind(sim: Simulation, ticks: int) -> None:
    for _ in range(ticks):
        _check_one_tick(sim)
        safe_point()


@atomic
def _check_one_tick(sim: Simulation) -> None:
    tick, before = sim.tick, sim.snapshot()
    try:
        sim._run(1, keep_events=False)
        first = image_of(sim.world._state)
        sim._run(1, keep_events=False)  # so that whatever a snapshot misses is now from another moment
    finally:
        sim.restore(before)
    sim.step()
    if difference := first_difference(first, image_of(sim.world._state)):
        raise InvariantError(
            f"Tick {tick:,} came out differently when it was run again: {difference}. "
            "A system depends on something outside the state, such as a scratch resource that it did not rebuild."
        )
