"""The rewind check: a tick that is run again from a snapshot must come out the same."""

from warband.ecs.images import first_difference
from warband.errors import InvariantError
from warband.simulation.saves.saving import state_of
from warband.simulation.simulation import Simulation


def check_rewind(sim: Simulation, ticks: int) -> None:
    for _ in range(ticks):
        tick, before = sim.tick, sim.snapshot()
        sim._run(1, keep_events=False)
        first = state_of(sim)
        sim._run(1, keep_events=False)  # so that whatever a snapshot misses is now from another moment
        sim.restore(before)
        sim.step()
        if difference := first_difference(first, state_of(sim)):
            raise InvariantError(
                f"Tick {tick:,} came out differently when it was run again: {difference}. "
                "A system depends on something outside the state, such as a scratch resource that it did not rebuild."
            )
